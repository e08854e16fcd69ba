"""A long run of mixed writes with eviction, saves, log rewrites and a replica that loses its link.

Memory must stay flat, and at the end the replica, the log and a snapshot must each hold the
primary's data. It runs only when named, on the first wiring given:

    RINGKV_BIN=target/release/ringkv scripts/interop soak.py --capture no --seconds 1200
"""

import random
import time
from contextlib import ExitStack, closing
from itertools import count
from statistics import median

from conftest import subject_commands
from resp import Connection, words
from servers import Server, eventually, info
from test_dump import OK
from test_persistence import assert_loads, state, wait_for
from test_replication import assert_same, catch_up, follow

MB = 1 << 20
LIMITS = ["--repl-backlog-size", "1mb", "--maxmemory", "16mb", "--maxmemory-policy", "allkeys-lru"]
LOG = ["--appendonly", "yes", "--auto-aof-rewrite-min-size", "4mb"]
STEPS_PER_BATCH = 50
BATCHES_PER_SECOND = 25
SAMPLES = 120
LONGEST_BRIEF_MS = 3000
DAY_MS = 86_400_000
# The number makes thousands of different scripts, so the cache has to drop some.
SCRIPT = """
redis.call('sadd', KEYS[1], ARGV[1], ARGV[2])
local record = {member = redis.call('spop', KEYS[1]), time = redis.call('time')}
return redis.call('set', KEYS[2], cjson.encode(record)) -- %d"""
LIBRARY = """#!lua name=soak
redis.register_function('push', function(keys, args)
    redis.call('lpush', keys[1], cmsgpack.pack(args))
    return redis.call('ltrim', keys[1], 0, 300)
end)"""


class Workload:
    """Each method in `steps` gives the requests of one step. None of them may get an error."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.steps = [
            *(self.string, self.counter, self.bitmap, self.hash, self.list, self.set),
            *(self.sorted_set, self.geo, self.hyperloglog, self.stream, self.script, self.generic),
        ]

    def batch(self):
        steps = self.rng.choices(self.steps, k=STEPS_PER_BATCH)
        requests = [("SELECT", self.rng.randrange(2)), *(args for it in steps for args in it())]
        return [words(*args) for args in requests]

    def key(self, kind):
        """A few keys are hot and outgrow their packed forms. The rest are soon evicted."""
        return f"{kind}:{self.rng.randrange(self.rng.choice([3, 300, 10**6]))}"

    def member(self):
        return self.rng.choice(["", "m"]) + str(self.rng.randrange(400))

    def value(self):
        (longest,) = self.rng.choices([16, 200, 2000, 40_000], [100, 80, 20, 1])
        return self.rng.randbytes(self.rng.randrange(longest))

    def lifetime(self):
        return self.rng.choice([self.rng.randint(1, LONGEST_BRIEF_MS), DAY_MS])

    def one_of(self, *requests):
        return [self.rng.choice(requests)]

    def string(self):
        key, value = self.key("string"), self.value()
        return self.one_of(
            ("SET", key, value),
            ("SET", key, value, "PX", self.lifetime()),
            ("APPEND", key, value),
            ("SETRANGE", key, self.rng.randrange(100), value),
        )

    def counter(self):
        integer, real = self.key("integer"), self.key("real")
        return [("MULTI",), ("INCR", integer), ("INCRBYFLOAT", real, 0.1), ("EXEC",)]

    def bitmap(self):
        key = self.key("bitmap")
        return self.one_of(
            ("SETBIT", key, self.rng.randrange(9000), 1),
            ("BITOP", "XOR", key, key, self.key("bitmap")),
        )

    def hash(self):
        key, field = self.key("hash"), self.member()
        then = self.one_of(
            ("HPEXPIRE", key, self.lifetime(), "FIELDS", 1, field),
            ("HDEL", key, self.member()),
        )
        return [("HSET", key, field, self.value()[:300]), *then]

    def list(self):
        key = self.key("list")
        then = self.one_of(
            ("LTRIM", key, -300, -1),
            ("LMOVE", key, self.key("list"), "LEFT", "RIGHT"),
            ("LINSERT", key, "BEFORE", self.member(), self.member()),
        )
        return [("RPUSH", key, self.value(), self.member()), *then]

    def set(self):
        key = self.key("set")
        then = self.one_of(
            ("SPOP", key),
            ("SUNIONSTORE", self.key("union"), key, self.key("set")),
        )
        return [("SADD", key, self.member(), self.member()), *then]

    def sorted_set(self):
        key = self.key("zset")
        then = self.one_of(
            ("ZINCRBY", key, 0.1, self.member()),
            ("ZREM", key, self.member()),
            ("ZRANGESTORE", self.key("range"), key, 0, 20),
        )
        return [("ZADD", key, self.rng.random(), self.member()), *then]

    def geo(self):
        place = self.rng.uniform(-180, 180), self.rng.uniform(-85, 85)
        return [("GEOADD", self.key("geo"), *place, self.member())]

    def hyperloglog(self):
        return [("PFADD", self.key("hll"), self.rng.random(), self.rng.random())]

    def stream(self):
        """Claiming drops the deliveries of trimmed records, which would otherwise pile up."""
        key, consumer = self.key("stream"), self.rng.randrange(3)
        return [
            ("MULTI",),
            ("XADD", key, "MAXLEN", "~", 200, "*", "field", self.value()[:300]),
            ("XGROUP", "CREATE", key, "group", 0),
            ("XREADGROUP", "GROUP", "group", consumer, "STREAMS", key, ">"),
            ("XAUTOCLAIM", key, "group", consumer, 0, 0, "COUNT", 2, "JUSTID"),
            ("EXEC",),
        ]

    def script(self):
        script = SCRIPT % self.rng.randrange(5000)
        return self.one_of(
            ("EVAL", script, 2, self.key("set"), self.key("string"), self.member(), self.member()),
            ("FCALL", "push", 1, self.key("list"), self.value()),
        )

    def generic(self):
        kind = self.rng.choice(["string", "hash", "list", "set", "zset", "geo", "hll", "stream"])
        key, fresh = self.key(kind), f"{kind}:copy:{self.rng.randrange(20)}"
        return self.one_of(
            *[("PEXPIRE", key, DAY_MS), ("PERSIST", key), ("COPY", key, fresh, "REPLACE")] * 20,
            *[("PEXPIRE", key, self.lifetime()), ("UNLINK", key), ("MOVE", key, 2)],
        )


def write(connection, requests):
    connection.send(*requests)
    for args in requests:
        reply = connection.receive()
        errors = [it for it in reply.leaves() if it.is_error and b"BUSYGROUP" not in it.value]
        assert not errors, (args, reply)


def memory(primary, replica):
    sample = {}
    for role, connection in [("primary", primary), ("replica", replica)]:
        fields = info(connection, "memory")
        sample |= {f"{role} {it}": int(fields[it]) for it in ["used_memory", "used_memory_rss"]}
    return sample


def run(primary, replica, workload, seconds):
    """Writes at a steady pace, and returns samples of memory taken at even intervals."""
    samples, start = [], time.monotonic()
    for batch in count(1):
        write(primary, workload.batch())
        time.sleep(max(0, start + batch / BATCHES_PER_SECOND - time.monotonic()))
        if time.monotonic() - start > seconds * (len(samples) + 1) / SAMPLES:
            samples.append(memory(primary, replica))
            if len(samples) == SAMPLES:
                return samples
            if len(samples) % 12 == 0:
                primary.call("CLIENT", "KILL", "TYPE", "replica")
            if len(samples) % 30 == 0:
                # A history of its own makes the replica need a full sync.
                assert replica.call("REPLICAOF", "NO", "ONE") == OK
                assert replica.call("REPLICAOF", *primary.socket.getpeername()) == OK


def assert_flat(samples):
    """The first quarter is for warming up."""
    quarter = SAMPLES // 4
    spans = samples[quarter : 2 * quarter], samples[-quarter:]
    medians = {name: [median(it[name] for it in span) for span in spans] for name in samples[0]}
    for name, (early, late) in medians.items():
        print(f"{name}: {early / MB:.1f} MB in the second quarter, {late / MB:.1f} MB in the last")
    assert all(late < 1.1 * early + 2 * MB for early, late in medians.values())


def assert_all_happened(primary):
    fields = info(primary, "everything")
    names = ["total_commands_processed", "evicted_keys", "expired_keys", "expired_subkeys"]
    names += ["rdb_saves", "aof_rewrites", "sync_full", "sync_partial_ok"]
    counts = {name: int(fields[name]) for name in names}
    print(counts)
    assert all(counts.values())


def settle(primary):
    """Stops whatever changes the data or the files by itself."""
    settings = ["maxmemory", 0, "save", "", "auto-aof-rewrite-percentage", 0]
    assert primary.call("CONFIG", "SET", *settings) == OK
    time.sleep(LONGEST_BRIEF_MS / 1000 + 1)
    idle = ["aof_rewrite_in_progress:0", "aof_rewrite_scheduled:0", "rdb_bgsave_in_progress:0"]
    wait_for(primary, *idle, "aof_last_bgrewrite_status:ok", "rdb_last_bgsave_status:ok")
    assert primary.call("WAITAOF", 1, 0, 0).items[0].value == b"1"


def used_when_empty(primary, replica):
    """Eviction makes room for a leak, which then shows only once the data is gone."""
    for request in [("FLUSHALL", "SYNC"), ("SCRIPT", "FLUSH", "SYNC")]:
        assert primary.call(*request) == OK
    catch_up(primary, replica)
    eventually(lambda: info(replica, "memory")["lazyfree_pending_objects"] == "0")
    return [int(info(it, "memory")["used_memory"]) for it in (primary, replica)]


def test_memory_stays_flat_and_every_copy_ends_equal(pytestconfig):
    command = next(iter(subject_commands(pytestconfig).values()))
    workload = Workload(pytestconfig.getoption("seed"))
    with ExitStack() as stack:
        source = stack.enter_context(Server("primary", [*command, *LIMITS, *LOG]))
        copy = stack.enter_context(Server("replica", [*command, *LIMITS]))
        primary = stack.enter_context(closing(Connection(source.port)))
        replica = stack.enter_context(closing(Connection(copy.port)))
        follow(replica, source, primary)
        assert primary.call("CONFIG", "SET", "save", "15 1") == OK
        assert not primary.call("FUNCTION", "LOAD", LIBRARY).is_error
        before = used_when_empty(primary, replica)
        while info(primary, "stats")["evicted_keys"] == "0":
            write(primary, workload.batch())

        samples = run(primary, replica, workload, pytestconfig.getoption("seconds"))
        settle(primary)
        assert_all_happened(primary)
        assert not info(replica, "errorstats")
        assert_same(primary, replica)
        expected = state(primary)
        assert_loads("ringkv", LOG, source, expected)
        assert primary.call("SAVE") == OK
        assert_loads("ringkv", [], source, expected)
        print(f"{len(expected)} keys are equal in the replica, the log and the snapshot")

        after = used_when_empty(primary, replica)
        print(f"used_memory of the empty primary and replica: {before} before, {after} after")
        assert_flat(samples)
        assert all(late < early + 4 * MB for early, late in zip(before, after, strict=True))
