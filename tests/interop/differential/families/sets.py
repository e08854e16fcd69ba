"""Set commands, on integer and text members."""

from differential.grammar import commands

OPENING = commands("""
    !SADD 't1' elements
    !SADD 't2' elements
""")

COMMANDS = commands("""
    4x SADD set element...
    3x SADD set integer...
    2x SADD set elements
    2x SREM set (element|integer)...
    SREM set elements
    2x (SCARD|SMEMBERS) set
    SISMEMBER set element
    SMISMEMBER set (element|integer)...
    2x SMOVE set set (element|integer)
    2x SPOP set [count]
    2x SRANDMEMBER set [signed]
    3x (SINTER|SUNION|SDIFF) set...
    3x (SINTERSTORE|SUNIONSTORE|SDIFFSTORE) set set...
    2x SINTERCARD {set} [LIMIT count]
    2x SSCAN set cursor [MATCH glob] [COUNT count]
    (DEL set|SET string value|PEXPIREAT set unixmillis)
""")
