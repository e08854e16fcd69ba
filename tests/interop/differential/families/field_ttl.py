"""Expiry of hash fields, and how other commands keep or clear it."""

from differential.grammar import commands

OPENING = commands("""
    !HSET 'h1' pairs
""")

COMMANDS = commands("""
    6x HSET hash (field (value|integer))...
    HSET hash pairs
    2x HEXPIRE hash seconds [NX|XX|GT|LT] FIELDS {field}
    2x HPEXPIRE hash millis [NX|XX|GT|LT] FIELDS {field}
    2x HEXPIREAT hash unixtime [NX|XX|GT|LT] FIELDS {field}
    2x HPEXPIREAT hash unixmillis [NX|XX|GT|LT] FIELDS {field}
    6x (HTTL|HPTTL|HEXPIRETIME|HPEXPIRETIME) hash FIELDS {field}
    2x HPERSIST hash FIELDS {field}
    3x HGETEX hash [EX seconds|PX millis|EXAT unixtime|PXAT unixmillis|PERSIST] FIELDS {field}
    5x HSETEX hash [FNX|FXX] [EX seconds|PX millis|EXAT unixtime|PXAT unixmillis|KEEPTTL] \
        FIELDS {field value}
    HGETDEL hash FIELDS {field}
    2x (HDEL hash field|HINCRBY hash field 1|HINCRBYFLOAT hash field 1|HSETNX hash field value)
    (HGETALL|HLEN) hash
    (COPY hash hash REPLACE|RENAME hash hash|MOVE hash 1|DEL hash|SET string value)
    HPEXPIRE hash 1 FIELDS 1 field; PAUSE; (HGET $1 $5|HEXISTS $1 $5|HMGET $1 $5)
""")
