"""String commands."""

from differential.grammar import commands

COMMANDS = commands("""
    3x SET string value
    6x SET string value [NX|XX|IFEQ value|IFNE value] [GET] \
        [EX seconds|PX millis|EXAT unixtime|PXAT unixmillis|KEEPTTL]
    SET string value; SET $1 value IFEQ $2 [GET]
    SET string ('hello'|value); SET $1 value (IFDEQ|IFDNE) ('9555e8555c62dcfd'|'9555')
    SETNX string value
    SETEX string seconds value
    PSETEX string millis value
    2x GET (string|counter)
    GETSET string value
    GETDEL string
    2x GETEX string [EX seconds|PX millis|EXAT unixtime|PXAT unixmillis|PERSIST]
    MGET key...
    (MSET|MSETNX) (string value)...
    3x MSETEX {string value} [NX|XX] [EX seconds|PX millis|EXAT unixtime|PXAT unixmillis|KEEPTTL]
    MSETEX 1 string value (EXAT|PXAT) 1; EXISTS $2
    2x APPEND (string|counter) value
    STRLEN (string|counter)
    3x (GETRANGE|SUBSTR) (string|counter) index index
    2x SETRANGE (string|counter) offset value
    SET counter (integer|float)
    2x (INCR|DECR) counter
    3x (INCRBY|DECRBY) counter integer
    2x INCRBYFLOAT counter float
    MSET string text string text
    3x LCS string string [LEN|IDX|IDX] [MINMATCHLEN signed] [WITHMATCHLEN]
    (TTL|PEXPIRETIME) string
    DEL (string|counter)
""")
