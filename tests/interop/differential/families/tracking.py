"""The options of client-side caching, and the refusals of MIGRATE, SLOWLOG and CLIENT PAUSE."""

from differential.grammar import commands

# With NOLOOP the one client gets no invalidation. No key exists, so MIGRATE connects nowhere.
COMMANDS = commands("""
    6x CLIENT TRACKING (ON|ON|OFF|BOGUS) NOLOOP [OPTIN] [OPTOUT]
    4x CLIENT TRACKING ON NOLOOP BCAST [PREFIX ('a'|'ab'|'b')] [PREFIX ('a'|'c')]
    CLIENT TRACKING ON NOLOOP (PREFIX 'a'|REDIRECT (0|-1|'x')|BCAST OPTIN)
    4x CLIENT CACHING (YES|NO|BOGUS)
    4x CLIENT (TRACKINGINFO|GETREDIR)
    HELLO (2|3)
    RESET
    2x (PING|BOGUS|EXISTS 'absent')
    !CLIENT PAUSE (-1|'x') [(WRITE|ALL|BOGUS)]
    CLIENT UNPAUSE
    !SLOWLOG (GET (0|-2|'x')|GET 0 0|RESET|BOGUS)
    !MIGRATE '127.0.0.1' 0 'absent' (0|'x') (1|'x') [COPY] [(AUTH|AUTH 'a'|AUTH2 'a'|KEYS 'a')]
""")
