"""DUMP and RESTORE carry every type, in every form, to and from both peers."""

import random
from contextlib import closing

import pytest

from resp import Connection, Reply
from servers import Server, command_line

OK = Reply("+", b"OK")
FAR = 4102444800000
NOISE = random.Random(1).randbytes(20000)
EDGES = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)]
WORDS = [f"word:{number}" for number in range(5000)]
SCORES = ["-inf", "inf", "0.1", "5e-324", "1e100", "-7", "4611686018427387904", "1e19"]


def interleaved(*columns):
    return [item for row in zip(*columns, strict=False) for item in row]


VALUES = {
    "empty string": [("SET", "")],
    "integer": [("SET", -70000)],
    "noise": [("SET", NOISE)],
    "text": [("SET", " ".join(WORDS))],
    "small list": [("RPUSH", *EDGES, "", "007")],
    "big list": [("RPUSH", *WORDS)],
    "long elements": [("RPUSH", *(NOISE[:size] for size in (63, 64, 126, 4095, 8191, 16378)))],
    "integer set": [("SADD", *EDGES)],
    "small set": [("SADD", 5, *WORDS[:50])],
    "big set": [("SADD", *WORDS)],
    "small sorted set": [("ZADD", *interleaved(SCORES, WORDS))],
    "big sorted set": [("ZADD", *interleaved(SCORES + EDGES, WORDS))],
    "small hash": [("HSET", *interleaved(WORDS[:50], EDGES))],
    "big hash": [("HSET", *interleaved(WORDS, reversed(WORDS)))],
}
TIMED = {
    f"{name} with deadlines": [
        *VALUES[name],
        ("HPEXPIREAT", FAR + 9, "FIELDS", 2, *WORDS[1:3]),
        ("HPEXPIREAT", FAR, "FIELDS", 1, WORDS[5]),
    ]
    for name in ("small hash", "big hash")
}


@pytest.fixture(scope="module", params=["redis", "valkey"])
def peer(request):
    # This makes the peer check every byte of what it is given.
    command = [*command_line(request.param), "--sanitize-dump-payload", "yes"]
    with Server(request.param, command) as server:
        yield server


def contents(connection, key):
    match connection.call("TYPE", key).value:
        case b"string":
            return connection.call("GET", key)
        case b"list":
            return connection.call("LRANGE", key, 0, -1)
        case b"set":
            return sorted(connection.call("SMEMBERS", key).items)
        case b"zset":
            items = [
                item.value for item in connection.call("ZRANGE", key, 0, -1, "WITHSCORES").items
            ]
            return items[::2], [float(score) for score in items[1::2]]
    names = sorted(name.value for name in connection.call("HKEYS", key).items)
    deadlines = connection.call("HPEXPIRETIME", key, "FIELDS", len(names), *names)
    return names, connection.call("HMGET", key, *names), deadlines


def carry(source, target, values):
    """Builds each value on both servers, and compares the target's own with the source's copy."""
    with closing(Connection(source.port)) as giver, closing(Connection(target.port)) as taker:
        for key, commands in values.items():
            for connection in (giver, taker):
                connection.call("DEL", key)
                for name, *args in commands:
                    assert not connection.call(name, key, *args).is_error
            payload = giver.call("DUMP", key).value
            assert taker.call("RESTORE", "copy", 0, payload, "REPLACE") == OK, key
            assert contents(taker, "copy") == contents(taker, key), key
            encodings = [taker.call("OBJECT", "ENCODING", name) for name in ("copy", key)]
            assert encodings[0] == encodings[1], key


def test_a_peers_values_are_restored(subject, peer):
    carry(peer, subject, VALUES | TIMED)


def test_a_peer_restores_dumped_values(subject, peer):
    # Valkey has its own form for fields with deadlines, and does not take Redis's.
    carry(subject, peer, VALUES | TIMED if peer.name == "redis" else VALUES)
