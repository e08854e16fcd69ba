"""Streams and consumer groups. No ID comes from the clock, and no idle time is a close call."""

from differential.grammar import commands

OPENING = commands("""
    !XGROUP CREATE 'e1' 'g1' 0 MKSTREAM
""")

COMMANDS = commands("""
    16x XADD stream newid ('a' digit 'b' name|'a' digit|(name digit)...)
    3x XADD stream [NOMKSTREAM] (MAXLEN ['='|'~'] count|MINID ['='] entry) [LIMIT count] \
        (newid|entry) 'a' digit
    2x XTRIM stream (MAXLEN ['='|'~'] count|MINID ['='] entry) [LIMIT count]
    3x XDEL stream entry...
    XSETID stream (newid|entry) [ENTRIESADDED count] [MAXDELETEDID entry]
    XLEN stream
    2x XRANGE stream ('-'|edge) ('+'|edge) [COUNT count]
    2x XREVRANGE stream ('+'|edge) ('-'|edge) [COUNT count]
    2x XREAD [COUNT count] [BLOCK 1] STREAMS stream (0|entry|'$'|'+')
    XREAD [COUNT count] STREAMS stream stream (0|entry|'$') (0|entry|'$')
    3x XGROUP CREATE stream group (0|entry|'$') [MKSTREAM] [ENTRIESREAD count]
    2x XGROUP SETID stream group (0|entry|'$'|'-') [ENTRIESREAD count]
    XGROUP (CREATECONSUMER|DELCONSUMER) stream group consumer
    XGROUP (DESTROY stream group|HELP)
    8x XREADGROUP GROUP group consumer [COUNT count] [BLOCK 1] STREAMS stream ('>'|'>'|0|entry)
    2x XREADGROUP GROUP group consumer [COUNT count] [NOACK] STREAMS stream stream ('>'|0) ('>'|0)
    3x XACK stream group entry...
    2x XPENDING stream group
    3x XPENDING stream group [IDLE idle] ('-'|edge) ('+'|edge) count [consumer]
    5x XCLAIM stream group consumer idle entry... [IDLE 50000000|TIME 1000] [RETRYCOUNT count] \
        [FORCE] [JUSTID] [LASTID entry]
    3x XAUTOCLAIM stream group consumer idle ('-'|edge) [COUNT count] [JUSTID]
    3x XINFO STREAM stream [FULL [COUNT count]]
    4x XINFO GROUPS stream
    XINFO (CONSUMERS stream group|HELP)
    (COPY stream stream REPLACE|RENAME stream stream|OBJECT ENCODING stream|SET string value)
    XADD stream newid 'a' 1; WATCH $1; XGROUP CREATECONSUMER $1 'g1' consumer; \
        XREADGROUP GROUP 'g1' consumer STREAMS $1 '>'; MULTI; XREAD BLOCK 0 STREAMS $1 '$'; EXEC
    DEL 'blocks'; CONFIG SET 'stream-node-max-entries' 2; XADD $1 1 'a' 1; XADD $1 2 'a' 1; \
        XADD $1 3 'a' 1; XADD $1 4 'a' 1; XADD $1 5 'a' 1; \
        XTRIM $1 (MINID|MAXLEN) '~' (0|1|2|3|4|5|6) [LIMIT count]; \
        CONFIG SET 'stream-node-max-entries' 100; XRANGE $1 '-' '+'; DEL $1
""")
