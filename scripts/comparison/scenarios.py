"""Everything that is measured, one line each.

Scenarios with equal data sets share one filled server. So a write either replaces an element or
is paired with the command that undoes it, and the data stays the same size for every server.
"""

from dataclasses import replace

from .model import Client, Dataset, Load, Memory, Scenario

MILLION = 1_000_000
STOCK = Client.REDIS_BENCHMARK
EPOLL = ("--io-backend", "epoll")
ONE_NET_CORE = ("--net-cores", "1")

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
BIG_LIST = Dataset("RPUSH l {value}", MILLION)
BIG_SET = Dataset("SADD s m{key}", MILLION)
BIG_ZSET = Dataset("ZADD z {key} m{same}", MILLION)
# Two bitmaps of eight million bits each.
BIG_BITMAPS = Dataset("SET b1 {value} ; SET b2 {value}", 1, size=MILLION)
# Two sets of 100,000 members that have half of them in common.
SET_PAIR = Dataset("SADD s1 both{key} one{key} ; SADD s2 both{key} two{key}", 50_000)


def bulk(name: str, dataset: Dataset, commands: str) -> Load:
    """A request so heavy that a few connections without pipelining keep a server busy."""
    return Load(name, dataset, commands, target=1, pipeline=1, connections=4)


def alone(name: str, dataset: Dataset, commands: str) -> Load:
    """One request at a time, for the bare round trip."""
    flags = ("--net-cores", "0")
    return Load(name, dataset, commands, target=1, pipeline=1, connections=1, ringkv_flags=flags)


def enlarged(dataset: Dataset) -> Dataset:
    """Three million elements, so that a server's fixed costs and spare pages hardly count."""
    return replace(dataset, keys=3 * MILLION)


SCENARIOS: list[Scenario] = [
    Load("strings/get-p1", STRINGS, GET, pipeline=1, target=1.4),
    Load("strings/set-p1", STRINGS, SET, pipeline=1, target=1.4),
    Load("strings/get-p16", STRINGS, GET, target=2.2),
    Load("strings/set-p16", STRINGS, SET, target=2.2),
    Load("strings/get-p64", STRINGS, GET, pipeline=64, target=3),
    Load("strings/set-p64", STRINGS, SET, pipeline=64, target=3),
    Load("strings/mixed-p16", STRINGS, f"{GET} | {SET}", target=2.2),
    Load("strings/get-miss", STRINGS, "GET absent:{key}", expects_nils=True),
    Load("strings/mget-10", STRINGS, "MGET" + f" {KEY}" * 10, target=1.5),
    Load("strings/incr", COUNTERS, "INCR n:{key}", target=2),
    Load("layout/net-core-get", STRINGS, GET, ringkv_flags=ONE_NET_CORE, target=2),
    Load("layout/net-core-set", STRINGS, SET, ringkv_flags=ONE_NET_CORE, target=2),
    Load("layout/epoll-get", STRINGS, GET, ringkv_flags=EPOLL, target=1.8),
    Load("layout/epoll-set", STRINGS, SET, ringkv_flags=EPOLL, target=1.8),
    Load("values/get-16k", STRINGS_16K, GET, pipeline=1, target=1),
    Load("values/set-16k", STRINGS_16K, SET, pipeline=1, target=1),
    Load("values/get-1m", STRINGS_1M, GET, pipeline=1, target=1),
    Load("values/set-1m", STRINGS_1M, SET, pipeline=1, target=1),
    alone("latency/one-connection-get", STRINGS, GET),
    alone("latency/one-connection-set", STRINGS, SET),
    Load("latency/open-loop-20k", STRINGS, GET, rate=20_000),
    Load("redis-benchmark/get-p1", STRINGS, GET, pipeline=1, client=STOCK),
    Load("redis-benchmark/set-p1", STRINGS, SET, pipeline=1, client=STOCK),
    Load("redis-benchmark/get-p16", STRINGS, GET, client=STOCK),
    Load("redis-benchmark/set-p16", STRINGS, SET, client=STOCK),
    Load("redis-benchmark/get-p64", STRINGS, GET, pipeline=64, client=STOCK),
    Load("dedicated/get-p1", STRINGS, GET, pipeline=1, connections=200, dedicated=True),
    Load("dedicated/set-p1", STRINGS, SET, pipeline=1, connections=200, dedicated=True),
    Load("dedicated/get-p16", STRINGS, GET, connections=200, dedicated=True),
    Load("dedicated/set-p16", STRINGS, SET, connections=200, dedicated=True),
    Load("hashes/small-hget", SMALL_HASHES, "HGET user:{key} name", target=2),
    Load("hashes/small-hset", SMALL_HASHES, "HSET user:{key} age {10-99}", target=2),
    Load("hashes/small-hgetall", SMALL_HASHES, "HGETALL user:{key}", target=1.5),
    Load("hashes/big-hget", BIG_HASH, "HGET h f{key}", target=2),
    Load("hashes/big-hset", BIG_HASH, "HSET h f{key} {value}", target=2),
    Load("hashes/big-hmget-10", BIG_HASH, "HMGET h" + " f{key}" * 10, target=1.5),
    Load("lists/small-lindex", SMALL_LISTS, "LINDEX l:{key} {0-4}", target=2),
    Load("lists/small-push-pop", SMALL_LISTS, "RPUSH l:{key} {value} ; LPOP l:{same}", target=2),
    Load("lists/small-lrange", SMALL_LISTS, "LRANGE l:{key} 0 -1", target=1.5),
    Load("lists/big-lindex", BIG_LIST, f"LINDEX l {MIDDLE}", target=2),
    Load("lists/big-push-pop", BIG_LIST, "RPUSH l {value} ; LPOP l", target=2),
    Load("lists/big-lrange-100", BIG_LIST, "LRANGE l 0 99", target=1.5),
    Load("sets/small-sismember", SMALL_SETS, "SISMEMBER s:{key} m{0-4}", target=2),
    Load("sets/small-add-remove", SMALL_SETS, "SADD s:{key} new ; SREM s:{same} new", target=2),
    Load("sets/small-smembers", SMALL_SETS, "SMEMBERS s:{key}", target=1.5),
    Load("sets/big-sismember", BIG_SET, "SISMEMBER s m{key}", target=2),
    Load("sets/big-add-remove", BIG_SET, "SADD s n{key} ; SREM s n{same}", target=2),
    bulk("sets/sinter-100k", SET_PAIR, "SINTER s1 s2"),
    bulk("sets/sunionstore-100k", SET_PAIR, "SUNIONSTORE out s1 s2"),
    bulk("sets/sdiffstore-100k", SET_PAIR, "SDIFFSTORE out s1 s2"),
    Load("zsets/small-zscore", SMALL_ZSETS, "ZSCORE z:{key} m{0-4}", target=2),
    Load("zsets/small-zadd", SMALL_ZSETS, "ZADD z:{key} {10-99} m{0-4}", target=2),
    Load("zsets/small-zrange", SMALL_ZSETS, "ZRANGE z:{key} 0 -1 WITHSCORES", target=1.5),
    Load("zsets/big-zscore", BIG_ZSET, "ZSCORE z m{key}", target=2),
    Load("zsets/big-zrank", BIG_ZSET, "ZRANK z m{key}", target=2),
    Load("zsets/big-zrange-100", BIG_ZSET, "ZRANGE z {1000-9999}00 {same}99", target=1.5),
    Load("zsets/big-by-score-10", BIG_ZSET, f"ZRANGEBYSCORE z {MIDDLE} inf LIMIT 0 10", target=1.5),
    Load("zsets/big-zadd", BIG_ZSET, "ZADD z {0-999999} m{key}", target=2),
    Load("bitmaps/small-getbit", SMALL_BITMAPS, "GETBIT b:{key} {100-255}", target=2),
    Load("bitmaps/small-setbit", SMALL_BITMAPS, "SETBIT b:{key} {100-255} {0-1}", target=2),
    Load("bitmaps/big-getbit", BIG_BITMAPS, "GETBIT b1 {1000000-7999999}", target=2),
    Load("bitmaps/big-setbit", BIG_BITMAPS, "SETBIT b1 {1000000-7999999} {0-1}", target=2),
    Load("bitmaps/bitcount-1m", BIG_BITMAPS, "BITCOUNT b1", connections=4, target=1),
    Load("bitmaps/bitop-1m", BIG_BITMAPS, "BITOP AND out b1 b2", connections=4, target=1),
    Load("transactions/multi-exec", COUNTERS, "MULTI ; INCR n:{key} ; DECR n:{key} ; EXEC"),
    Load("pubsub/publish-100", EMPTY, "PUBLISH news {value}", subscribers=100, target=1.5),
    Memory("memory/string-key", enlarged(STRINGS), target=68),
    Memory("memory/three-field-hash", enlarged(SMALL_HASHES), target=104),
    Memory("memory/zset-member", enlarged(BIG_ZSET), target=58),
    Memory("memory/set-member", enlarged(BIG_SET), target=30),
]
