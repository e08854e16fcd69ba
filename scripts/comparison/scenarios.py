"""Everything that is measured, one entry each.

Scenarios with equal data sets share one filled server. So a write either replaces an element or
is paired with the command that undoes it, and the data stays the same size for every server.
They run in the order given here, so one that spoils its server comes last among them.
"""

from dataclasses import replace

from . import lua
from .datasets import (
    BIG_BITMAPS,
    BIG_HASH,
    BIG_LIST,
    BIG_SET,
    BIG_ZSET,
    CACHE,
    COUNTERS,
    EMPTY,
    ENTRY,
    EXPIRING,
    GET,
    HYPERLOGLOGS,
    KEY,
    LIMITED,
    LONG_COUNTERS,
    MIDDLE,
    MILLION,
    MIXED,
    PLACES,
    POSITION,
    SCRIPTED,
    SET,
    SET_PAIR,
    SMALL_BITMAPS,
    SMALL_CACHE,
    SMALL_HASHES,
    SMALL_LISTS,
    SMALL_SETS,
    SMALL_ZSETS,
    STREAM,
    STRINGS,
    STRINGS_1M,
    STRINGS_16K,
    UNFILLED,
)
from .model import Client, Dataset, Load, Procedure, Scenario, Trial
from .procedures import memory, pauses, replication, snapshots
from .procedures.hit_rates import HitRate
from .sweep import EPOLL, ONE_NET_CORE, SWEEP

STOCK = Client.REDIS_BENCHMARK

NO_REWRITES = ("--auto-aof-rewrite-percentage", "0")
EVERYSEC = ("--appendonly", "yes", "--appendfsync", "everysec", *NO_REWRITES)
ALWAYS = ("--appendonly", "yes", "--appendfsync", "always", *NO_REWRITES)
EVICTING = ("--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
NEW_GROUP = (("XGROUP", "DESTROY", "x", "g"), ("XGROUP", "CREATE", "x", "g", "0"))
SHORT_SLICES = {"slice_us": 1000.0}
# What a virtual machine adds at p99.9 with nothing going on; see pauses/quiet.
NOISE = {"p999_us": 3000.0}


def bulk(name: str, dataset: Dataset, commands: str) -> Load:
    """A request so heavy that a few connections without pipelining keep a server busy."""
    return Load(name, dataset, commands, target=1, pipeline=1, connections=4)


def alone(name: str, dataset: Dataset, commands: str) -> Load:
    """One request at a time, for the bare round trip."""
    flags = ("--net-cores", "0")
    return Load(name, dataset, commands, target=1, pipeline=1, connections=1, ringkv_flags=flags)


def enlarged(dataset: Dataset) -> Dataset:
    """Three million elements, so that a server's fixed costs and spare pages hardly count."""
    return replace(dataset, keys=3 * MILLION, fixed=False)


def weight(name: str, dataset: Dataset, most_bytes: int) -> Trial:
    limits = {"each_bytes": float(most_bytes)}
    return Trial(name, enlarged(dataset), memory.weigh, "each_bytes", limits=limits, together=True)


def pause(
    name: str,
    about: str,
    event: Procedure,
    target: float | None = None,
    limits: dict[str, float] | None = None,
    dataset: Dataset = CACHE,
) -> Trial:
    """What 20,000 GETs a second see of an event."""
    return Trial(name, dataset, event, "p999_us", about=about, target=target, limits=limits or {})


def hit_rate(name: str, about: str, trace: HitRate) -> Trial:
    row = Trial(name, EMPTY, trace, "hit_share", about=f"Hits (RSS): {about}", together=True)
    return replace(row, target=1, rival="Redis", aside="resident_bytes", spoils=True)


def holes(name: str, about: str, dataset: Dataset, work: Procedure) -> Trial:
    row = Trial(name, dataset, work, "rss_ratio", about=f"RSS / used_memory (RSS) {about}")
    limits = {"rss_ratio": 1.3}
    return replace(row, limits=limits, aside="resident_bytes", together=True, spoils=True)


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
    Load("layout/net-core-get-p1", STRINGS, GET, pipeline=1, ringkv_flags=ONE_NET_CORE),
    Load("layout/net-core-get-p64", STRINGS, GET, pipeline=64, ringkv_flags=ONE_NET_CORE),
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
    Load("transactions/get-set", STRINGS, f"MULTI ; {GET} ; {SET} ; EXEC"),
    Load("pubsub/publish-100", EMPTY, "PUBLISH news {value}", subscribers=100, target=1.5),
    Load(
        "scripts/rate-limiter",
        LIMITED,
        lua.call(lua.RATE_LIMITER, "r:{key}", "100 3600000"),
        target=2,
    ),
    Load("scripts/cjson", LIMITED, lua.call(lua.CJSON, "job:json"), target=1),
    Load("scripts/cmsgpack", LIMITED, lua.call(lua.CMSGPACK, "job:packed"), target=1),
    Load("scripts/get", SCRIPTED, lua.call(lua.GET, KEY)),
    Load("scripts/set", SCRIPTED, lua.call(lua.SET, KEY, "{value}")),
    Load("streams/xadd", STREAM, f"XADD capped MAXLEN ~ 100000 {ENTRY}", target=1.5),
    Load(
        "streams/xreadgroup",
        STREAM,
        "XREADGROUP GROUP g c{0-9} COUNT 1 STREAMS x >",
        rewind=NEW_GROUP,
        target=1.5,
    ),
    Load("others/pfadd", HYPERLOGLOGS, "PFADD p:{0-99} e{0-999999999}", target=1.5),
    Load(
        "others/geosearch",
        PLACES,
        f"GEOSEARCH g FROMLONLAT {POSITION} BYRADIUS 1 km ASC",
        target=1.5,
    ),
    weight("memory/string-key", STRINGS, 68),
    weight("memory/expiring-key", EXPIRING, 84),
    weight("memory/counter", LONG_COUNTERS, 48),
    weight("memory/three-field-hash", SMALL_HASHES, 104),
    weight("memory/zset-member", BIG_ZSET, 58),
    weight("memory/set-member", BIG_SET, 30),
    pause("pauses/quiet", "Nothing: the machine's noise", pauses.nothing),
    pause("pauses/bgsave", "Three BGSAVEs on the same CPU", snapshots.save_under_reads, 4),
    Trial(
        "persistence/first-fork",
        CACHE,
        snapshots.save_under_reads,
        "fork_us",
        about="Fork pause, 10M keys",
        target=5,
    ),
    Trial(
        "persistence/later-fork",
        CACHE,
        snapshots.save_under_writes,
        "fork_us",
        about="Fork pause after heavy writes",
        target=5,
    ),
    Trial(
        "persistence/copy-on-write",
        CACHE,
        snapshots.save_under_writes,
        "copied_bytes",
        about="Copied on write at 20k SET/s",
        target=1,
    ),
    Trial(
        "persistence/save",
        MIXED,
        snapshots.save_and_load,
        "save_us",
        about="SAVE of 4M strings, 500k hashes and a sorted set",
        target=2,
    ),
    Trial(
        "persistence/load",
        MIXED,
        snapshots.save_and_load,
        "load_us",
        about="Loading that at start, two CPUs",
        target=3,
    ),
    Load(
        "persistence/everysec",
        STRINGS,
        SET,
        about="SET at pipeline 16, `everysec`",
        flags=EVERYSEC,
        least_seconds=1.2,
        target=2,
    ),
    Load(
        "persistence/always",
        STRINGS,
        SET,
        about="SET from 50 clients, `always`",
        flags=ALWAYS,
        pipeline=1,
        target=1,
    ),
    pause("pauses/del", "DEL of a 2M-member set", pauses.delete_big_set, limits=NOISE),
    pause("pauses/expiry", "1.5M keys expire at once", pauses.expire_together, 6, {"p99_us": 1000}),
    pause("pauses/maxmemory", "maxmemory lowered by 15%", pauses.lower_the_limit, 100),
    pause("pauses/flushall", "FLUSHALL", pauses.flush, 1, SHORT_SLICES),
    pause("pauses/growth", "Growing from 0 to 20M keys", pauses.grow, 1, SHORT_SLICES, UNFILLED),
    Load(
        "eviction/set",
        SMALL_CACHE,
        "SET n:{0-999999999999} {value}",
        about="SET at pipeline 16, each evicting a key",
        flags=EVICTING,
        target=2,
    ),
    hit_rate("eviction/lru-zipf", "LRU, Zipf", HitRate("allkeys-lru")),
    hit_rate("eviction/lru-scans", "LRU, Zipf with scans", HitRate("allkeys-lru", scans=True)),
    hit_rate("eviction/lfu-zipf", "LFU, Zipf", HitRate("allkeys-lfu")),
    hit_rate("eviction/lfu-scans", "LFU, Zipf with scans", HitRate("allkeys-lfu", scans=True)),
    Trial(
        "eviction/notification",
        enlarged(EXPIRING),
        pauses.expire_unread,
        "late_us",
        about="Delay of one unread key's expiry among 3M",
        limits={"late_us": 100_000},
        together=True,
    ),
    holes("reclaim/delete-most", "after deleting 80%", enlarged(SMALL_CACHE), memory.delete_most),
    holes("reclaim/churn", "after a churn of sizes", SMALL_CACHE, memory.churn),
    Trial(
        "reclaim/after-flush",
        CACHE,
        pauses.flush,
        "resident_bytes",
        about="RSS 5 s after FLUSHALL of 10M keys",
        limits={"resident_bytes": 64 << 20},
    ),
    Trial(
        "replication/feed",
        STRINGS,
        replication.feed,
        "each_ns",
        about="The primary's CPU per SET at pipeline 16, with a replica",
        target=2,
    ),
    Trial(
        "replication/apply",
        STRINGS,
        replication.apply,
        "applied_rate",
        about="SETs that a replica applies",
        limits={"lag_ratio": 1},
    ),
    Trial(
        "replication/full-sync",
        replace(STRINGS, keys=5 * MILLION),
        replication.full_sync,
        "sync_us",
        about="Full sync of 5M keys",
        target=2,
    ),
    Load("tls/get-p16", STRINGS, GET, tls=True, target=1.5),
    Load("tls/set-p16", STRINGS, SET, tls=True, target=1.5),
    *SWEEP,
]
