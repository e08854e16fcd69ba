"""Streams pass between ringkv and both peers, as DUMP payloads and as logged writes."""

import random
from contextlib import closing

import pytest

from differential.families import streams
from differential.grammar import sequence
from differential.limits import Limits
from differential.rules import chunks
from differential.stream_rules import FOREIGN_FIELDS
from resp import Connection, Reply, words
from servers import Server, command_line

OK = Reply("+", b"OK")
LOGGING = ["--appendonly", "yes", "--appendfsync", "always"]
DATABASES = range(16)
NOISE = random.Random(1).randbytes(2**21 + 9)
# Either side of the lengths at which a listpack's element changes form.
SIZES = [0, 63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379, 70000, 2**21 - 6, 2**21 - 5]
EDGES = [sign * 2**bits + step for bits in range(64) for sign in (1, -1) for step in (-1, 0)]
IN_ID_ORDER = sorted(EDGES, key=lambda edge: edge % 2**64)

FROM_THE_CLOCK = [
    *(("XADD", "jobs", "MAXLEN", "~", 1500, "*", "job", number) for number in range(2000)),
    ("XADD", "jobs", "MINID", "~", 1, "LIMIT", 5, "*", "job", "last"),
    ("XGROUP", "CREATE", "jobs", "g", 0),
    ("XREADGROUP", "GROUP", "g", "first", "COUNT", 1200, "STREAMS", "jobs", ">"),
    ("XTRIM", "jobs", "MAXLEN", "~", 1300),
    ("XAUTOCLAIM", "jobs", "g", "second", 0, 0, "COUNT", 400),
    *(("XADD", "long", "*", NOISE[:size], NOISE[:size]) for size in SIZES),
    *(("XADD", "numbers", f"{edge % 2**64}-{edge % 2**64}", "n", edge) for edge in IN_ID_ORDER),
]
# Options of Redis 8 that reach its log.
NEWER_OPTIONS = [
    *(("XADD", "new", "KEEPREF", number, "n", number) for number in range(1, 10)),
    ("XGROUP", "CREATE", "new", "g", 0),
    ("XREADGROUP", "GROUP", "g", "c", "COUNT", 7, "STREAMS", "new", ">"),
    ("XACK", "new", "g", 2, 4, 7),
    ("XTRIM", "new", "MINID", 4, "ACKED"),
    ("XADD", "new", "DELREF", "MAXLEN", 8, 10, "n", 10),
    ("XADD", "new", "ACKED", "MAXLEN", 1, 11, "n", 11),
    ("XTRIM", "new", "MAXLEN", 6, "DELREF"),
    ("XREADGROUP", "GROUP", "g", "d", "CLAIM", 0, "STREAMS", "new", ">"),
    *[("XADD", "new", "IDMP", "producer", "token", "*", "n", 12)] * 2,
    *[("XADD", "new", "IDMPAUTO", "producer", "MAXLEN", 6, "*", "n", 13)] * 2,
]


@pytest.fixture(params=["redis", "valkey"])
def peer_name(request):
    return request.param


def strict(name):
    # This makes the peer check every byte of what it is given.
    return [*command_line(name), "--sanitize-dump-payload", "yes"]


def fill(server):
    """Plays a random sequence in each database."""
    requests = []
    for db in DATABASES:
        drawn = [step.requests[0] for step in sequence(streams, db) if not step.is_script]
        requests.append(words("SELECT", db))
        requests += [args for args in drawn if Limits().admit(args, in_transaction=False)]
    requests += [words(*args) for args in FROM_THE_CLOCK]
    with closing(Connection(server.port)) as connection:
        for batch in chunks(requests, 100):
            connection.send(*batch)
            for _ in batch:
                connection.receive()


def plain(reply, ignored):
    """XINFO's maps as dictionaries, less the fields that start with any of `ignored`."""
    pairs = zip(reply.items[::2], reply.items[1::2], strict=True)
    return {
        name.value: [plain(item, ignored) for item in value.items]
        if name.value in (b"groups", b"consumers")
        else value
        for name, value in pairs
        if not name.value.startswith(ignored)
    }


def each_stream(connection):
    """Selects each database in turn, and yields its number with the keys of its streams."""
    for db in DATABASES:
        connection.call("SELECT", db)
        for key in connection.call("KEYS", "*").items:
            if connection.call("TYPE", key.value).value == b"stream":
                yield db, key.value


def contents(server, *ignored):
    # Valkey works out the lag otherwise, and lets a group have read more than was added.
    ignored = (*FOREIGN_FIELDS, b"lag", *ignored)
    with closing(Connection(server.port)) as connection:
        found = {
            (db, key): plain(connection.call("XINFO", "STREAM", key, "FULL", "COUNT", 0), ignored)
            for db, key in each_stream(connection)
        }
    assert len(found) > len(DATABASES)
    for stream in found.values():
        for group in stream[b"groups"]:
            if b"entries-read" in group and (read := group[b"entries-read"].value):
                group[b"entries-read"] = min(int(read), int(stream[b"entries-added"].value))
    return found


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for place, stream in ours.items():
        assert stream == theirs[place], place


@pytest.mark.parametrize("direction", ["to", "from"])
def test_dumped_streams_are_restored(subject, peer_name, direction):
    with Server(peer_name, strict(peer_name)) as peer:
        source, target = (subject, peer) if direction == "to" else (peer, subject)
        fill(source)
        with closing(Connection(source.port)) as giver, closing(Connection(target.port)) as taker:
            for db, key in each_stream(giver):
                taker.call("SELECT", db)
                assert taker.call("RESTORE", key, 0, giver.call("DUMP", key).value) == OK, key
        assert_same(contents(subject), contents(peer))


# A consumer's own times are not logged, by any of the three.
UNLOGGED = (b"seen-time", b"active-time")


def test_a_peer_applies_the_logged_writes(subject_command, peer_name):
    with Server("subject", [*subject_command, *LOGGING]) as subject:
        fill(subject)
        for name, command in [(peer_name, strict(peer_name)), ("subject", subject_command)]:
            with Server(name, [*command, *LOGGING], files=subject.directory.name) as reader:
                assert_same(contents(subject, *UNLOGGED), contents(reader, *UNLOGGED))


def test_a_peers_logged_writes_are_applied(subject_command, peer_name):
    with Server(peer_name, [*command_line(peer_name), *LOGGING]) as peer:
        fill(peer)
        with closing(Connection(peer.port)) as connection:
            for args in NEWER_OPTIONS if peer_name == "redis" else []:
                assert not connection.call(*args).is_error, args
        # The peers log neither second deliveries nor every new consumer, so compare two replays.
        with (
            Server("subject", [*subject_command, *LOGGING], files=peer.directory.name) as subject,
            Server(
                peer_name, [*command_line(peer_name), *LOGGING], files=peer.directory.name
            ) as again,
        ):
            # Valkey keeps an ENTRIESREAD that is above the number of entries added.
            ignored = (*UNLOGGED, b"entries-read") if peer_name == "valkey" else UNLOGGED
            assert_same(contents(subject, *ignored), contents(again, *ignored))
