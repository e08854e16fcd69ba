"""Commands of several families together, so that each meets keys of the other types."""

from differential.families import (
    bitmaps,
    blocking,
    databases,
    expiry,
    field_ttl,
    hashes,
    keys,
    lists,
    sets,
    sort,
    streams,
    strings,
    zset,
)
from differential.grammar import share

TYPES = [strings, hashes, field_ttl, lists, sets, zset, sort, bitmaps, blocking, streams]
GENERIC = [keys, expiry, databases]
DATA = [family.COMMANDS for family in TYPES + GENERIC]

TOPICS = [family.COMMANDS for family in TYPES]
COMMANDS = share(8, keys.COMMANDS) + share(5, expiry.COMMANDS) + share(2, databases.COMMANDS)
