"""What servers are filled with, and the templates that name its keys."""

from . import lua
from .model import Dataset

MILLION = 1_000_000

# Keys are 14 bytes long. Their number has 12 digits, like those that redis-benchmark makes up.
KEY = "k:00{key}"
GET = f"GET {KEY}"
SET = f"SET {KEY} {{value}}"
PROFILE = "HSET user:{key} name {value} age 33 city x"
# An index or a score within a million-element collection.
MIDDLE = "{100000-899999}"

EMPTY = Dataset("PING", 1)
STRINGS = Dataset(SET, MILLION)
STRINGS_16K = Dataset(SET, 10_000, size=16 << 10)
STRINGS_1M = Dataset(SET, 200, size=1 << 20)
COUNTERS = Dataset("SET n:{key} 1000", MILLION)
SMALL_HASHES = Dataset(PROFILE, MILLION)
SMALL_LISTS = Dataset("RPUSH l:{key}" + " {value}" * 5, MILLION)
SMALL_SETS = Dataset("SADD s:{key} m0 m1 m2 m3 m4", MILLION)
SMALL_ZSETS = Dataset("ZADD z:{key} 0 m0 1 m1 2 m2 3 m3 4 m4", MILLION)
SMALL_BITMAPS = Dataset("SETBIT b:{key} 255 1", MILLION)
BIG_HASH = Dataset("HSET h f{key} {value}", MILLION)
BIG_LIST = Dataset("RPUSH l {value}", MILLION, fixed=True)
BIG_SET = Dataset("SADD s m{key}", MILLION)
BIG_ZSET = Dataset("ZADD z {key} m{same}", MILLION, fixed=True)
# Two bitmaps of eight million bits each.
BIG_BITMAPS = Dataset("SET b1 {value} ; SET b2 {value}", 1, size=MILLION)
# Two sets of 100,000 members that have half of them in common.
SET_PAIR = Dataset("SADD s1 both{key} one{key} ; SADD s2 both{key} two{key}", 50_000)

HUNDRED = range(100, 200)
# Collections of a hundred elements, which every server still packs.
MEDIUM = Dataset(
    " ; ".join(
        [
            "HSET h:{key}" + "".join(f" f{number} {number}" for number in HUNDRED),
            "RPUSH l:{key}" + " {value}" * len(HUNDRED),
            "SADD s:{key}" + "".join(f" m{number}" for number in HUNDRED),
            "SADD i:{key}" + "".join(f" {number}" for number in HUNDRED),
            "ZADD z:{key}" + "".join(f" {number} m{number}" for number in HUNDRED),
        ]
    ),
    5000,
)

SCRIPTED = Dataset(SET, MILLION, setup=lua.SETUP)
# A window for each of 100,000 callers is open already.
LIMITED = Dataset("SET r:{key} 1 PX 3600000", 100_000, setup=lua.SETUP)
ENTRY = "* sensor {1000-9999} reading {value}"
STREAM = Dataset(
    f"XADD x {ENTRY}", 300_000, setup=(("XGROUP", "CREATE", "x", "g", "0", "MKSTREAM"),)
)
# A hundred counters, each past the sparse encoding.
HYPERLOGLOGS = Dataset("PFADD p:{0-99} e{key}", 500_000)
# Two or three places to the square kilometre.
POSITION = "{10-12}.{0-9999} {40-42}.{0-9999}"
PLACES = Dataset(f"GEOADD g {POSITION} m{{key}}", 200_000)

EXPIRING = Dataset(f"{SET} EX 86400", MILLION)
LONG_COUNTERS = Dataset(f"INCRBY {KEY} 123456", MILLION)
CACHE = Dataset(SET, 10 * MILLION, size=100)
# A server to itself, for a procedure that does the filling.
UNFILLED = Dataset("PING", 1, size=100)
SMALL_CACHE = Dataset(SET, MILLION, size=100)
MIXED = Dataset(
    f"SET {KEY} {{text}}",
    4 * MILLION,
    extras=(
        Dataset(PROFILE.replace("{value}", "{text}"), 500_000),
        Dataset(BIG_ZSET.fill, 500_000),
    ),
)
