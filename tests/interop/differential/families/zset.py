"""Sorted set commands that never block. Lexical ranges use keys whose scores are all zero."""

from differential.grammar import commands

OPENING = commands("""
    !ZADD 'z1' scored
    !ZADD 'z2' scored
    !ZADD 'x1' unscored
""")

COMMANDS = commands("""
    6x ZADD zset (score element)...
    5x ZADD zset [NX|XX] [GT|LT] [CH] [INCR] (score element|(score element)...)
    2x ZADD zset scored
    4x ZADD lexset ((0 element)...|(0 element)...|unscored)
    2x ZINCRBY zset score element
    2x ZREM zset (element...|element...|elements)
    2x (ZCARD zset|ZSCORE zset element)
    ZMSCORE zset element...
    2x (ZRANK|ZREVRANK) zset element [WITHSCORE]
    ZCOUNT zset min max
    ZLEXCOUNT lexset lexmin lexmax
    2x ZRANGE zset index index [REV] [WITHSCORES]
    2x ZRANGE zset (min max BYSCORE|max min BYSCORE REV) [LIMIT signed signed] [WITHSCORES]
    2x ZRANGE lexset (lexmin lexmax BYLEX|lexmax lexmin BYLEX REV) [LIMIT signed signed]
    ZRANGE zset index index [BYSCORE] [BYLEX] [REV] [LIMIT signed signed] [WITHSCORES]
    ZREVRANGE zset index index [WITHSCORES]
    2x (ZRANGEBYSCORE zset min max|ZREVRANGEBYSCORE zset max min) [WITHSCORES] [LIMIT signed signed]
    2x (ZRANGEBYLEX lexset lexmin lexmax|ZREVRANGEBYLEX lexset lexmax lexmin) [LIMIT signed signed]
    ZRANGESTORE zset zset index index [REV]
    ZRANGESTORE zset zset (min max BYSCORE|max min BYSCORE REV) [LIMIT signed signed]
    ZRANGESTORE lexset lexset (lexmin lexmax BYLEX|lexmax lexmin BYLEX REV) [LIMIT signed signed]
    2x (ZREMRANGEBYRANK zset index index|ZREMRANGEBYSCORE zset min max)
    ZREMRANGEBYLEX lexset lexmin lexmax
    2x (ZPOPMIN|ZPOPMAX) zset [count]
    2x ZMPOP {zset} (MIN|MAX) [COUNT count]
    2x ZRANDMEMBER zset [signed [WITHSCORES]]
    2x (ZUNION|ZINTER) {zset|zset|set} [AGGREGATE (SUM|MIN|MAX)] [WITHSCORES]
    2x (ZUNION|ZINTER) 2 zset (zset|set) WEIGHTS weight weight [AGGREGATE (SUM|MIN|MAX)] WITHSCORES
    2x (ZUNIONSTORE|ZINTERSTORE) zset ({zset|zset|set}|2 zset zset WEIGHTS weight weight) \
        [AGGREGATE (SUM|MIN|MAX)]
    ZDIFF {zset|zset|set} [WITHSCORES]
    ZDIFFSTORE zset {zset|zset|set}
    ZINTERCARD {zset|zset|set} [LIMIT count]
    2x ZSCAN zset cursor [MATCH glob] [COUNT count]
    2x (SADD set element...|DEL zset|SET string value|PEXPIREAT zset unixmillis)
""")
