"""Commands for keys of any type."""

from differential.grammar import commands

COMMANDS = commands("""
    6x SET string value [PXAT unixmillis]
    MSET (pairs|key value|key value|key value|key value)
    (DEL|UNLINK) key...
    (EXISTS|TOUCH) key...
    TYPE key
    3x (RENAME|RENAMENX) key (key|string)
    3x COPY key (key|string) [DB db] [REPLACE]
    2x KEYS glob
    3x SCAN cursor [MATCH glob] [COUNT count] [TYPE ('string'|'list'|'hash'|'set'|'zset'|STRING)]
    RANDOMKEY
    2x OBJECT (ENCODING|REFCOUNT|IDLETIME|FREQ) key
    OBJECT (HELP|BOGUS)
    (GET|PEXPIRETIME) key
""")
