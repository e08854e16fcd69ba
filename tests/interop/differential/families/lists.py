"""List commands that never block."""

from differential.grammar import commands

OPENING = commands("""
    !RPUSH 'l1' elements
    !RPUSH 'l2' element... element... element...
""")

COMMANDS = commands("""
    7x (LPUSH|RPUSH) list element...
    (LPUSH|RPUSH) list elements
    (LPUSHX|RPUSHX) list element...
    3x (LPOP|RPOP) list [count]
    2x LMPOP {list} (LEFT|RIGHT) [COUNT count]
    LLEN list
    2x LINDEX list index
    3x LRANGE list index index
    2x LSET list index element
    3x LINSERT list (BEFORE|AFTER) element element
    2x LREM list signed element
    LTRIM list index index
    4x LPOS list element [RANK signed] [COUNT count] [MAXLEN count]
    2x LMOVE list list (LEFT|RIGHT) (LEFT|RIGHT)
    RPOPLPUSH list list
    (DEL list|SET string value|PEXPIREAT list unixmillis)
""")
