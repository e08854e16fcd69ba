"""Snapshots and append-only files move between ringkv and both peers, and replay exactly.

The data comes from the differential test's sequences, so every family's commands meet in the log.
"""

import subprocess
import time
from contextlib import closing
from itertools import count, product
from pathlib import Path

import pytest

from differential.families import geo, hyperloglog, mixed, transactions
from differential.grammar import sequence
from differential.limits import Limits
from differential.session import DATABASES, PAUSE_SECONDS
from resp import TIMEOUT_SECONDS, Connection
from servers import WIRINGS, Server, command_line, program
from test_dump import OK, TIMED, VALUES, contents

FAMILIES = dict.fromkeys([*mixed.TYPES, *mixed.GENERIC, geo, hyperloglog, mixed, transactions])
ALL_DATABASES = 4096
SNAPSHOT = ["--databases", str(ALL_DATABASES)]
LOG = [*SNAPSHOT, "--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"]
PAIRS = ["ringkv-ringkv", "ringkv-redis", "ringkv-valkey", "redis-ringkv", "valkey-ringkv"]


def server(name, flags, files=None):
    return Server(name, [*command_line(name, WIRINGS[0]), *flags], files=files)


def wait_for(connection, *lines):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not set(lines) <= set(connection.call("INFO", "persistence").value.decode().split()):
        assert time.monotonic() < deadline, f"INFO never had {lines}"
        time.sleep(0.01)


def used_databases(connection):
    lines = connection.call("INFO", "keyspace").value.decode().split()
    return [int(line[2:].split(":")[0]) for line in lines if line.startswith("db")]


def stream(connection, key):
    """The records, and each group's place and deliveries without their idle times."""
    found = [connection.call("XRANGE", key, "-", "+")]
    for group in connection.call("XINFO", "GROUPS", key).items:
        pending = connection.call("XPENDING", key, group.items[1].value, "-", "+", 10**6).items
        found += [group.items[:8], [(*row.items[:2], row.items[3]) for row in pending]]
    return found


def state(connection):
    wait_for(connection, "loading:0")
    found = {}
    for db in used_databases(connection):
        connection.call("SELECT", db)
        for key in (reply.value for reply in connection.call("KEYS", "*").items):
            # The count that a HyperLogLog caches in its value is not logged.
            connection.call("PFCOUNT", key)
            read = stream if connection.call("TYPE", key).value == b"stream" else contents
            found[db, key] = read(connection, key), connection.call("PEXPIRETIME", key)
    return found


def store(connection, values):
    for key, commands in values.items():
        for name, *args in commands:
            assert not connection.call(name, key, *args).is_error


def requests(family, seed):
    limits = Limits()
    for step in sequence(family, seed):
        for args in step.requests:
            if args[0].upper() != b"FLUSHALL" and (step.is_script or limits.admit(args, False)):
                yield args


def is_malformed(args, redis):
    """Valkey takes, and logs, commands on fields that Redis and ringkv refuse."""
    if not args[0].upper().startswith(b"H"):
        return False
    redis.call("DEL", *args[1:2])
    reply = redis.call(*args)
    return reply.is_error and reply.value.startswith(b"ERR")


def has_open_order(args):
    """The peers log SORT as it was sent, though ties under BY with ALPHA may come in any order."""
    return {b"SORT", b"BY", b"ALPHA"} <= {arg.upper() for arg in args}


def play(connection, seeds, skips):
    """Moves what each sequence leaves to databases of its own, where no later one can hide it."""
    spare = count(100)
    for family, seed in product(FAMILIES, seeds):
        for args in requests(family, seed):
            if args[0].upper() == b"PAUSE":
                time.sleep(PAUSE_SECONDS)
            elif not skips(args):
                connection.call(*args)
        connection.call("RESET")
        for db in used_databases(connection):
            if db < DATABASES:
                assert connection.call("SWAPDB", db, next(spare)) == OK
    time.sleep(PAUSE_SECONDS)


def rewrite(connection):
    assert not connection.call("BGREWRITEAOF").is_error
    wait_for(connection, "aof_rewrite_in_progress:0", "aof_last_bgrewrite_status:ok")


def loaded(name, flags, source):
    with (
        server(name, flags, source.directory.name) as reader,
        closing(Connection(reader.port)) as connection,
    ):
        return state(connection)


def assert_loads(name, flags, source, expected):
    found = loaded(name, flags, source)
    different = [key for key in expected | found if expected.get(key) != found.get(key)]
    assert not different, "\n".join(
        f"{key}: {side.get(key)}" for key in different[:3] for side in (expected, found)
    )


@pytest.fixture
def seeds(pytestconfig):
    first = pytestconfig.getoption("seed")
    return range(first, first + max(1, pytestconfig.getoption("sequences") // 8))


@pytest.mark.parametrize("pair", PAIRS)
def test_a_log_of_every_family_replays_exactly(pair, seeds, reference):
    giver, taker = pair.split("-")

    def skips(args):
        if giver != "ringkv" and has_open_order(args):
            return True
        return giver == "valkey" and is_malformed(args, redis)

    with (
        server(giver, LOG) as source,
        closing(Connection(source.port)) as connection,
        closing(Connection(reference.port)) as redis,
    ):
        play(connection, seeds, skips)
        # The peers do not log all that happens to a consumer group.
        expected = state(connection) if giver == "ringkv" else loaded(giver, LOG, source)
        assert_loads(taker, LOG, source, expected)


@pytest.mark.parametrize("pair", PAIRS)
def test_a_snapshot_and_a_rewritten_log_load(pair):
    giver, taker = pair.split("-")
    # Valkey does not read the format that a field's deadline needs.
    values = VALUES if taker == "valkey" else VALUES | TIMED
    with server(giver, LOG) as source, closing(Connection(source.port)) as connection:
        store(connection, values)
        connection.call("PEXPIRE", "text", 9_000_000)
        rewrite(connection)
        connection.call("SELECT", 7)
        store(connection, values)
        assert connection.call("SAVE") == OK
        expected = state(connection)
        assert len(expected) == 2 * len(values)
        assert_loads(taker, SNAPSHOT, source, expected)
        assert_loads(taker, LOG, source, expected)


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_base_of_commands_with_timestamps_loads(peer):
    flags = [*LOG, "--aof-use-rdb-preamble", "no", "--aof-timestamp-enabled", "yes"]
    with server(peer, flags) as source, closing(Connection(source.port)) as connection:
        store(connection, VALUES | TIMED)
        rewrite(connection)
        connection.call("INCR", "integer")
        assert_loads("ringkv", LOG, source, state(connection))


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_peers_checkers_accept_ringkvs_files(peer):
    with server("ringkv", LOG) as source, closing(Connection(source.port)) as connection:
        store(connection, VALUES)
        rewrite(connection)
        store(connection, VALUES)
        assert connection.call("SAVE") == OK
        files = {"rdb": "dump.rdb", "aof": "appendonlydir/appendonly.aof.manifest"}
        for kind, name in files.items():
            checker = program(peer, f"{peer}-check-{kind}")
            subprocess.run([checker, Path(source.directory.name) / name], check=True)
