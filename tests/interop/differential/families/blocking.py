"""Blocking commands that are served at once, time out at once or run inside MULTI."""

from differential.grammar import commands

COMMANDS = commands("""
    7x RPUSH list element...
    5x ZADD zset (score element)...
    3x (BLPOP|BRPOP) list... timeout
    2x BLMOVE list list (LEFT|RIGHT) (LEFT|RIGHT) timeout
    BRPOPLPUSH list list timeout
    2x BLMPOP timeout {list} (LEFT|RIGHT) [COUNT count]
    2x (BZPOPMIN|BZPOPMAX) zset... timeout
    2x BZMPOP timeout {zset} (MIN|MAX) [COUNT count]
    CLIENT UNBLOCK (0|-1|'abc') [TIMEOUT|ERROR]
    2x !MULTI
    2x !EXEC
    SET string value
""")
