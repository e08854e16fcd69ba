"""MULTI, EXEC and WATCH around commands of every type, while a second connection writes."""

from differential.families import mixed
from differential.grammar import commands, share

TOPICS = [share(3, topic) + share(1, topic, connection="other") for topic in mixed.DATA]

COMMANDS = commands("""
    7x MULTI
    9x EXEC
    2x DISCARD
    5x WATCH key...
    20x MULTI; EXEC; WATCH key key key
    UNWATCH
    (RESET|BOGUS|PING|SELECT db)
    3x other: (SET key value [NX|XX]|DEL key|PERSIST key|PEXPIREAT key unixmillis|GET key)
    other: (FLUSHDB|FLUSHALL|SWAPDB db db|MOVE key db|RENAME key key)
    other: PEXPIRE key 1; PAUSE; EXISTS $1
""")
