"""A brief look at every command family, to find the slow ones. Its table is sorted by ratio.

Its rows share the data sets of the other groups, and like theirs leave the data the same size.
"""

from collections.abc import Iterator
from dataclasses import replace

from . import lua
from .datasets import (
    BIG_BITMAPS,
    BIG_HASH,
    BIG_LIST,
    BIG_SET,
    BIG_ZSET,
    COUNTERS,
    ENTRY,
    GET,
    HYPERLOGLOGS,
    KEY,
    MEDIUM,
    MIDDLE,
    PLACES,
    POSITION,
    SCRIPTED,
    SET,
    SMALL_HASHES,
    SMALL_LISTS,
    SMALL_SETS,
    SMALL_ZSETS,
    STREAM,
    STRINGS,
)
from .model import Client, Dataset, Load

# The commands that make up most traffic, and must be well ahead at pipeline 16.
COMMON = {"GET", "SET", "INCRBY", "EXISTS", "EXPIRE", "TTL", "HGET", "HSET", "HINCRBY", "LPUSH"}
COMMON |= {"SADD", "SISMEMBER", "ZADD", "ZSCORE", "ZINCRBY"}
# The most bytes that the keys of one value size take.
VALUE_BUDGET = 100 << 20
TEN_SETS = "MULTI" + f" ; {SET}" * 10 + " ; EXEC"
EPOLL = ("--io-backend", "epoll")
ONE_NET_CORE = ("--net-cores", "1")
# The other rows have io_uring and one thread.
SET_UPS = {
    "epoll": EPOLL,
    "net-core": ONE_NET_CORE,
    "epoll-net-core": EPOLL + ONE_NET_CORE,
}


def row(case: str, dataset: Dataset, commands: str, pipeline: int = 16, clients: int = 50) -> Load:
    common = commands.split()[0] in COMMON and pipeline == 16 and dataset.size < 1024
    load = Load(f"sweep/{case}", dataset, commands, target=1.5 if common else 1, brief=True)
    return replace(load, pipeline=pipeline, connections=clients)


def rows(prefix: str, dataset: Dataset, *templates: str) -> Iterator[Load]:
    """A row is named after its commands, or after what stands before `: ` in its template."""
    for template in templates:
        name, _, commands = template.rpartition(": ")
        words = dict.fromkeys(command.split()[0].lower() for command in commands.split(" ; "))
        yield row(f"{prefix}-{name or '-'.join(words)}", dataset, commands)


def hashes(size: str, dataset: Dataset, key: str, field: str) -> Iterator[Load]:
    same = key.replace("{key}", "{same}")
    return rows(
        f"hash-{size}",
        dataset,
        f"HEXISTS {key} {field}",
        f"HSTRLEN {key} {field}",
        f"HLEN {key}",
        f"HRANDFIELD {key}",
        f"HSCAN {key} 0",
        f"HSETNX {key} {field} x",
        f"HTTL {key} FIELDS 1 {field}",
        f"HINCRBY {key} extra 1 ; HDEL {same} extra",
    )


def lists(size: str, dataset: Dataset, key: str, index: str) -> Iterator[Load]:
    same = key.replace("{key}", "{same}")
    return rows(
        f"list-{size}",
        dataset,
        f"LLEN {key}",
        f"LSET {key} {index} {{value}}",
        f"LPUSH {key} {{value}} ; RPOP {same}",
        f"LMOVE {key} {same} LEFT RIGHT",
        f"LPUSH {key} first ; LPOS {same} first ; LREM {same} 1 first",
        f"RPUSH {key} {{value}} ; BLPOP {same} 1",
        f"LPUSH {key} first ; LTRIM {same} 1 -1",
    )


def sets(size: str, dataset: Dataset, key: str, member: str) -> Iterator[Load]:
    return rows(
        f"set-{size}",
        dataset,
        f"SCARD {key}",
        f"SADD {key} {member}",
        f"SMISMEMBER {key} {member} {member} absent",
        f"SRANDMEMBER {key}",
        f"SSCAN {key} 0",
    )


def sorted_sets(size: str, dataset: Dataset, key: str, member: str) -> Iterator[Load]:
    same = key.replace("{key}", "{same}")
    return rows(
        f"zset-{size}",
        dataset,
        f"ZCARD {key}",
        f"ZINCRBY {key} {{1-9}} {member}",
        f"ZREVRANK {key} {member}",
        f"ZCOUNT {key} {{100-999}} +inf",
        f"ZREVRANGE {key} 0 9 WITHSCORES",
        f"ZRANDMEMBER {key}",
        f"ZADD {key} -1 first ; ZPOPMIN {same}",
        f"ZADD {key} 150 new ; ZREM {same} new",
    )


def values(name: str, size: int, key: str = KEY) -> Iterator[Load]:
    dataset = Dataset(f"SET {key} {{value}}", min(200_000, VALUE_BUDGET // size), size=size)
    pipeline = 16 if size <= 4096 else 1
    yield row(f"{name}-get", dataset, f"GET {key}", pipeline)
    yield row(f"{name}-set", dataset, dataset.fill, pipeline)


def connections(count: int, pipeline: int) -> Iterator[Load]:
    for name, command in ("get", GET), ("set", SET):
        load = row(f"clients-{count}-{name}-p{pipeline}", STRINGS, command, pipeline, count)
        # One turn of thousands of connections takes much of a brief run.
        yield replace(load, least_seconds=0.5 if count > 1000 else 0)


def churn() -> Load:
    """A connection for each request."""
    load = row("churn-get", STRINGS, GET, pipeline=1)
    return replace(load, client=Client.REDIS_BENCHMARK, reconnects=True, by_cpu=True)


def in_each_set_up(*loads: Load) -> Iterator[Load]:
    for name, flags in SET_UPS.items():
        for load in loads:
            yield replace(load, name=f"sweep/{name}-{load.case}", ringkv_flags=flags)


SWEEP: list[Load] = [
    *rows(
        "string",
        STRINGS,
        f"STRLEN {KEY}",
        f"GETRANGE {KEY} 4 12",
        f"SETRANGE {KEY} 4 edited",
        f"GETSET {KEY} {{value}}",
        f"SETNX {KEY} {{value}}",
        "mset-10: MSET" + f" {KEY} {{value}}" * 10,
        "set-ex-del: SET new:{key} {value} EX 1000 ; DEL new:{same}",
        "APPEND new:{key} {value} ; GETDEL new:{same}",
        f"LCS {KEY} {KEY} LEN",
    ),
    *rows("counter", COUNTERS, "INCRBY n:{key} {10-99}", "INCRBYFLOAT f:{0-9999} 0.25"),
    *rows(
        "key",
        STRINGS,
        f"EXISTS {KEY}",
        f"TYPE {KEY}",
        f"TTL {KEY}",
        f"EXPIRE {KEY} 1000 ; PERSIST k:00{{same}}",
        f"RENAME {KEY} away ; RENAME away k:00{{same}}",
        f"COPY {KEY} copy ; UNLINK copy",
        f"DUMP {KEY}",
        f"OBJECT ENCODING {KEY}",
        "SCAN {100000-999999}",
        "RANDOMKEY",
    ),
    *rows("server", STRINGS, "PING", "ECHO {value}", "DBSIZE", "TIME", "CLIENT ID", "INFO"),
    *rows("pubsub", STRINGS, "PUBLISH nobody {value}"),
    *hashes("3", SMALL_HASHES, "user:{key}", "age"),
    *hashes("100", MEDIUM, "h:{key}", "f{100-199}"),
    *hashes("1m", BIG_HASH, "h", "f{key}"),
    *rows(
        "hash-100",
        MEDIUM,
        "HGET h:{key} f{100-199}",
        "HSET h:{key} f{100-199} {100-199}",
        "HGETALL h:{key}",
        "HEXPIRE h:{key} 1000 FIELDS 1 f150 ; HPERSIST h:{same} FIELDS 1 f150",
    ),
    *lists("5", SMALL_LISTS, "l:{key}", "{0-4}"),
    *lists("100", MEDIUM, "l:{key}", "{10-99}"),
    *lists("1m", BIG_LIST, "l", MIDDLE),
    *rows("list-100", MEDIUM, "LRANGE l:{key} 0 -1", "SORT l:{key} ALPHA LIMIT 0 10"),
    *sets("5", SMALL_SETS, "s:{key}", "m{0-4}"),
    *sets("100", MEDIUM, "s:{key}", "m{100-199}"),
    *sets("1m", BIG_SET, "s", "m{key}"),
    *rows(
        "set-100",
        MEDIUM,
        "SISMEMBER s:{key} m{100-199}",
        "SMEMBERS s:{key}",
        "SINTER s:{key} s:{key}",
        "SUNION s:{key} s:{key}",
        "SADD new:{key} m ; SPOP new:{same}",
    ),
    *rows("intset-100", MEDIUM, "SISMEMBER i:{key} {100-199}", "SINTERCARD 2 i:{key} i:{key}"),
    *sorted_sets("5", SMALL_ZSETS, "z:{key}", "m{0-4}"),
    *sorted_sets("100", MEDIUM, "z:{key}", "m{100-199}"),
    *sorted_sets("1m", BIG_ZSET, "z", "m{key}"),
    *rows(
        "zset-100",
        MEDIUM,
        "ZSCORE z:{key} m{100-199}",
        "ZRANGE z:{key} 0 -1 WITHSCORES",
        "ZUNIONSTORE out 2 z:{key} z:{key}",
        "ZINTER 2 z:{key} z:{key}",
    ),
    *rows(
        "bitmap",
        BIG_BITMAPS,
        "BITFIELD b1 INCRBY u8 {1000000-7000000} 1",
        "BITPOS b1 1 {100000-899999}",
        "BITCOUNT b1 {100-999}000 {same}999",
    ),
    *rows(
        "stream",
        STREAM,
        "XLEN x",
        "XRANGE x - + COUNT 10",
        "XREVRANGE x + - COUNT 10",
        "XREAD COUNT 10 STREAMS x 0",
        f"xadd-exact: XADD short MAXLEN 1000 {ENTRY}",
        "XPENDING x g - + 10",
    ),
    *rows("hll", HYPERLOGLOGS, "PFCOUNT p:{0-99}"),
    row("hll-pfmerge", HYPERLOGLOGS, "PFMERGE out p:{0-99} p:{0-99}", pipeline=1, clients=4),
    *rows("hll-sparse", HYPERLOGLOGS, "PFADD few:{0-9999} e{0-99}"),
    *rows("geo", PLACES, f"GEOADD g {POSITION} m{{key}}", "GEOPOS g m{key}"),
    *rows("geo", PLACES, "GEODIST g m{key} m{key}"),
    *values("value-8", 8),
    *values("value-256", 256),
    *values("value-4k", 4 << 10),
    *values("value-64k", 64 << 10),
    *values("key-200", 32, "k" * 190 + "{key}"),
    *rows(
        "multi",
        STRINGS,
        f"10-sets: {TEN_SETS}",
        f"watch: WATCH {KEY} ; MULTI ; SET k:00{{same}} {{value}} ; EXEC",
    ),
    *rows(
        "lua",
        SCRIPTED,
        "eval: EVAL return(1) 0",
        f"10-gets: {lua.call(lua.TEN_GETS, KEY)}",
        f"hash: {lua.call(lua.HASH, 'h:{0-9999}', '{value}')}",
    ),
    *connections(1, 1),
    *connections(1, 16),
    *connections(5000, 1),
    *connections(5000, 16),
    churn(),
    *in_each_set_up(
        row("get-p1", STRINGS, GET, pipeline=1),
        row("multi-10-sets", STRINGS, TEN_SETS),
        row("lua-10-gets", SCRIPTED, lua.call(lua.TEN_GETS, KEY)),
        row("hash-100-hgetall", MEDIUM, "HGETALL h:{key}"),
        *values("value-64k", 64 << 10),
        *connections(5000, 16),
        churn(),
    ),
]
