"""Hash commands, apart from field expiry."""

from differential.grammar import commands

OPENING = commands("""
    !HSET 'h1' pairs
""")

COMMANDS = commands("""
    6x (HSET|HMSET) hash (field (value|integer))...
    HSET hash pairs
    2x HSETNX hash field value
    3x (HGET|HEXISTS|HSTRLEN) hash field
    HMGET hash field...
    3x HDEL hash field...
    HDEL hash elements
    2x HGETDEL hash FIELDS {field}
    3x (HLEN|HKEYS|HVALS|HGETALL) hash
    3x HINCRBY hash field integer
    2x HINCRBYFLOAT hash field float
    3x HRANDFIELD hash [signed [WITHVALUES]]
    2x HSCAN hash cursor [MATCH glob] [COUNT count] [NOVALUES]
    (DEL hash|DEL hash|SET string value|PEXPIREAT hash unixmillis)
""")
