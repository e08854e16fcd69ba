"""GEO commands. Positions are random, so no two places are equally far from a third."""

from differential.grammar import commands

OPENING = commands("""
    !GEOADD 'g1' places
    !CONFIG SET 'notify-keyspace-events' 'EA'
    subscriber: !PSUBSCRIBE '__key*__:*'
""")

COMMANDS = commands("""
    6x GEOADD map [NX|XX] [CH] (point element)...
    2x GEOADD map places
    2x (GEOPOS|GEOHASH) map [element...]
    2x GEODIST map element element [unit]
    8x GEOSEARCH map (FROMMEMBER element|FROMLONLAT point) \
        (BYRADIUS length unit|BYBOX length length unit) [ASC|DESC] [COUNT count] \
        [WITHCOORD] [WITHDIST] [WITHHASH]
    !GEOSEARCH map [FROMMEMBER element] [FROMLONLAT point] [BYRADIUS length unit] \
        [BYBOX length length unit] ASC [COUNT 1000] [ANY]
    2x GEOSEARCHSTORE 'near' map (FROMMEMBER element|FROMLONLAT point) \
        (BYRADIUS length unit|BYBOX length length unit) [ASC|DESC] [COUNT count] [STOREDIST]
    4x (GEORADIUS map point|GEORADIUS_RO map point|GEORADIUSBYMEMBER map element| \
        GEORADIUSBYMEMBER_RO map element) length unit [WITHCOORD] [WITHDIST] [WITHHASH] \
        [COUNT count] [ASC|DESC]
    3x (GEORADIUS map point|GEORADIUSBYMEMBER map element) length unit [COUNT count] [DESC] \
        (STORE map|STOREDIST 'near'|STORE 'near' WITHDIST)
    3x ZRANGE (map|'near') 0 -1 WITHSCORES
    (DEL map|ZREM map element|SET string value)
""")
