"""Bit commands."""

from differential.grammar import commands

OPENING = commands("""
    !MSET 'b1' bytes 'b2' bytes
""")

COMMANDS = commands("""
    3x SET bitmap (bytes|bytes|value)
    4x SETBIT bitmap offset bit
    2x GETBIT bitmap offset
    4x BITCOUNT bitmap [index index [BYTE|BIT]]
    5x BITPOS bitmap bit [index|index index [BYTE|BIT]]
    3x BITOP (AND|OR|XOR|DIFF|DIFF1|ANDOR|ONE) bitmap bitmap...
    BITOP NOT bitmap (bitmap|bitmap...)
    8x BITFIELD bitmap (GET width position|[OVERFLOW (WRAP|SAT|FAIL)] \
        (SET|INCRBY) width position integer)...
    2x BITFIELD_RO bitmap (GET width position)...
    BITFIELD_RO bitmap [OVERFLOW SAT] [SET width position integer]
    GET bitmap
    (DEL bitmap|PEXPIREAT bitmap unixmillis)
""")
