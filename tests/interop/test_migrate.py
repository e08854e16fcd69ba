"""MIGRATE carries keys between the subject and Redis, in both directions."""

from contextlib import closing

from resp import Connection

WRITES = ["SET s v", "RPUSH l a b", "SADD e 1", "ZADD z 1.5 a", "HSET h f v", "XADD x 1-1 f v"]
READS = ["GET s", "LRANGE l 0 -1", "SMEMBERS e", "ZSCORE z a", "HGETALL h", "XRANGE x - +"]


def test_keys_go_to_redis_and_come_back(subject, reference):
    keys = [write.split()[1] for write in WRITES]
    with closing(Connection(subject.port)) as here, closing(Connection(reference.port)) as there:
        there.call("FLUSHALL")
        for write in WRITES:
            here.call(*write.split())
        here.call("EXPIRE", "h", 1000)
        expected = [here.call(*read.split()) for read in READS]
        for source, target, port in [(here, there, reference.port), (there, here, subject.port)]:
            reply = source.call("MIGRATE", "127.0.0.1", port, "", 0, 10_000, "KEYS", *keys)
            assert reply.value == b"OK"
            assert int(source.call("DBSIZE").value) == 0
            assert [target.call(*read.split()) for read in READS] == expected
            assert 900 < int(target.call("TTL", "h").value) <= 1000
