"""Selecting, moving between, swapping and flushing databases."""

from differential.grammar import commands

COMMANDS = commands("""
    10x SET string value [PXAT unixmillis]
    5x SELECT db
    4x MOVE key db
    3x COPY key key DB db [REPLACE]
    3x SWAPDB db db
    FLUSHDB [SYNC|ASYNC]
    FLUSHALL [SYNC|ASYNC]
    3x (DBSIZE|RANDOMKEY|KEYS '*'|SCAN 0)
    4x (GET|PEXPIRETIME) key
    2x other: (GET key|DBSIZE|SELECT db)
""")
