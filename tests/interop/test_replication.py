"""ringkv follows both peers, both follow it, and a migration there and back loses nothing."""

import random
import subprocess
from contextlib import ExitStack, closing

import pytest

from resp import Connection
from servers import eventually, info, program
from test_dump import OK, TIMED, VALUES
from test_persistence import (
    PAIRS,
    SNAPSHOT,
    has_open_order,
    is_malformed,
    play,
    server,
    state,
    store,
)

FLAGS = [*SNAPSHOT, "--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "900"]


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(name, *flags):
            process = stack.enter_context(server(name, [*FLAGS, *flags]))
            return process, stack.enter_context(closing(Connection(process.port)))

        yield start


def catch_up(primary, replica):
    def has_caught_up():
        ahead, behind = info(primary), info(replica)
        assert "stopped until" not in behind.get("master_link_error", "")
        fields = ("master_replid", "master_repl_offset")
        return behind["master_link_status"] == "up" and all(ahead[f] == behind[f] for f in fields)

    eventually(has_caught_up)


def follow(replica, process, primary):
    assert replica.call("REPLICAOF", "127.0.0.1", process.port) == OK
    catch_up(primary, replica)


def assert_same(primary, replica):
    expected = state(primary)
    catch_up(primary, replica)
    found = state(replica)
    different = [key for key in expected | found if expected.get(key) != found.get(key)]
    assert not different, (found.get(different[0]), expected.get(different[0]))


@pytest.mark.parametrize("pair", PAIRS)
def test_a_replica_gets_every_type_and_then_every_family(pair, start, reference, pytestconfig):
    giver, taker = pair.split("-")
    (process, primary), (_, replica) = start(giver), start(taker)
    primary.call("SELECT", 99)
    store(primary, VALUES | TIMED)
    primary.call("SELECT", 0)
    follow(replica, process, primary)
    # A peer does not pass everything on exactly, so it is judged by a replica of its own kind.
    model = primary if giver == "ringkv" else start(giver)[1]
    if model is not primary:
        follow(model, process, primary)

    def skips(args):
        is_lax = giver == "valkey" and is_malformed(args, redis)
        return is_lax or (giver != "ringkv" and has_open_order(args))

    with closing(Connection(reference.port)) as redis:
        first = pytestconfig.getoption("seed")
        play(primary, range(first, first + 3), skips)
    for follower in {replica, model} - {primary}:
        catch_up(primary, follower)
    assert not info(replica, "errorstats")
    assert_same(model, replica)
    assert info(primary, "stats")["sync_full"] == ("1" if model is primary else "2")


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_snapshot_from_disk_loads_and_a_dropped_link_resumes(peer, start):
    (process, primary), (_, replica) = start(peer, "--repl-diskless-sync", "no"), start("ringkv")
    store(primary, VALUES)
    follow(replica, process, primary)
    primary.call("CLIENT", "KILL", "TYPE", "replica")
    primary.call("INCR", "integer")
    assert primary.call("WAIT", 1, 0).value == b"1"
    assert_same(primary, replica)
    assert info(primary, "stats")["sync_partial_ok"] == "1"


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_failover_moves_a_service_in_and_back_out_without_a_full_sync(peer, start):
    old, new = start(peer), start("ringkv")
    store(old[1], VALUES)
    follow(new[1], *old)
    for (_, primary), (heir, replica) in [(old, new), (new, old)]:
        primary.call("INCR", "moves")
        assert primary.call("WAIT", 1, 0).value == b"1"
        assert primary.call("FAILOVER", "TO", "127.0.0.1", heir.port) == OK
        eventually(lambda primary=primary: info(primary).get("master_link_status") == "up")
        assert replica.call("INCR", "moves").kind == ":"
        assert_same(replica, primary)
    assert old[1].call("GET", "moves").value == b"4"
    assert [info(connection, "stats")["sync_full"] for _, connection in (old, new)] == ["1", "0"]


@pytest.mark.parametrize(("giver", "taker"), [("valkey", "ringkv"), ("ringkv", "redis")])
def test_a_stored_polygon_search_arrives_exactly(giver, taker, start):
    (process, primary), (_, replica) = start(giver), start(taker)
    follow(replica, process, primary)
    rng = random.Random(1)

    def point():
        return [repr(rng.uniform(-40, 40)) for _ in range(2)]

    for member in range(100):
        primary.call("GEOADD", "places", *point(), member)
    for key in range(40):
        polygon = ["BYPOLYGON", 5, *(word for _ in range(5) for word in point())]
        assert primary.call("GEOSEARCHSTORE", key, "places", *polygon, "STOREDIST").kind == ":"
    assert_same(primary, replica)


@pytest.mark.parametrize(("option", "keys"), [("--rdb", len(VALUES)), ("--functions-rdb", 0)])
def test_redis_cli_fetches_a_snapshot(option, keys, start, tmp_path):
    process, connection = start("ringkv")
    store(connection, VALUES)
    connection.call(
        "FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('f', function() end)"
    )
    cli = [program("redis", "redis-cli"), "-p", str(process.port)]
    subprocess.run([*cli, option, tmp_path / "dump.rdb"], check=True, timeout=60)
    with server("redis", [], tmp_path) as redis, closing(Connection(redis.port)) as loaded:
        assert len(state(loaded)) == keys
        assert len(loaded.call("FUNCTION", "LIST").items) == 1
