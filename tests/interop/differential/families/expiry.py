"""Setting, reading and reaching the deadlines of keys."""

from differential.grammar import commands

COMMANDS = commands("""
    6x SET string value [EX seconds|PXAT unixmillis|KEEPTTL]
    3x EXPIRE key seconds [NX|XX] [GT|LT]
    3x PEXPIRE key millis [NX|XX] [GT|LT]
    3x EXPIREAT key unixtime [NX|XX] [GT|LT]
    3x PEXPIREAT key unixmillis [NX|XX] [GT|LT]
    8x (TTL|PTTL|EXPIRETIME|PEXPIRETIME) key
    2x PERSIST key
    2x (APPEND key value|INCR key|GETSET key value|SETRANGE key 1 value|RENAME key string)
    DBSIZE
    PEXPIRE key 1; PAUSE; (GET $1|TTL $1|DEL $1|INCR $1|PERSIST $1|SET $1 value (NX|XX|KEEPTTL))
""")
