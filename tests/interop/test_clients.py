"""redis-py does ordinary work."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.cache import CacheConfig
from redis.retry import Retry

from resp import TIMEOUT_SECONDS
from servers import eventually


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def client(request, subject):
    with redis.Redis(
        host="127.0.0.1",
        port=subject.port,
        protocol=request.param,
        socket_timeout=TIMEOUT_SECONDS,
        # A retry would hide a dropped connection.
        retry=Retry(NoBackoff(), 0),
    ) as client:
        yield client


def test_redis_py_stores_and_counts(client):
    large = bytes(range(256)) * 4096
    assert client.set(b"\x00\r\n", large, ex=1000)
    assert client.set(b"\x00\r\n", "other", nx=True) is None
    assert client.mget(b"\x00\r\n", "missing") == [large, None]
    assert 0 < client.ttl(b"\x00\r\n") <= 1000
    assert client.incrby("visits", 41) == 41
    assert client.incrbyfloat("visits", 0.5) == 41.5
    with pytest.raises(redis.ResponseError, match="not an integer"):
        client.incr("visits")


def test_redis_py_pipeline_is_answered_in_order(client):
    pipeline = client.pipeline(transaction=False)
    for _ in range(5000):
        pipeline.incr("visits")
    assert pipeline.execute() == list(range(1, 5001))


def test_redis_py_transaction_runs_unless_its_watch_is_broken(client):
    assert client.pipeline().set("balance", 10).decrby("balance", 3).execute() == [True, 7]
    with client.pipeline() as transaction:
        transaction.watch("balance")
        client.set("balance", 100)
        transaction.multi()
        transaction.set("balance", 0)
        with pytest.raises(redis.WatchError):
            transaction.execute()
    assert client.get("balance") == b"100"


def test_redis_py_subscriber_gets_messages(client):
    with client.pubsub() as subscriber:

        def receive():
            message = subscriber.get_message(timeout=TIMEOUT_SECONDS)
            return message["type"], message["channel"], message["data"]

        subscriber.subscribe("news")
        subscriber.psubscribe("n*")
        assert [receive(), receive()] == [("subscribe", b"news", 1), ("psubscribe", b"n*", 2)]
        assert client.publish("news", "hello") == 2
        assert receive() == ("message", b"news", b"hello")
        assert receive() == ("pmessage", b"news", b"hello")


def test_redis_py_waiting_pop_is_served_by_a_later_push(client):
    with ThreadPoolExecutor() as pool:
        popped = pool.submit(client.blpop, "jobs", TIMEOUT_SECONDS)
        eventually(lambda: client.info("clients")["blocked_clients"] == 1)
        client.rpush("jobs", "first", "second")
        assert list(popped.result()) == [b"jobs", b"first"]
    assert client.lrange("jobs", 0, -1) == [b"second"]
    assert client.blpop("idle", 0.01) is None


def test_redis_py_lock_has_one_owner_at_a_time(client):
    def count(_):
        with client.lock("lock", timeout=TIMEOUT_SECONDS, sleep=0.001) as lock:
            assert lock.extend(1)
            assert not client.lock("lock").acquire(blocking=False)
            client.set("count", int(client.get("count") or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(40)))
    assert client.mget("count", "lock") == [b"40", None]


def test_redis_py_reads_the_monitor_the_slow_log_and_the_client_list(client):
    with client.monitor() as monitor:
        client.set("greeting", "hello")
        assert any(monitor.next_command()["command"] == "SET greeting hello" for _ in range(10))
    client.config_set("slowlog-log-slower-than", 0)
    client.get("greeting")
    newest = client.slowlog_get(1)
    client.config_set("slowlog-log-slower-than", 10_000)
    assert [entry["command"] for entry in newest] == [b"GET greeting"]
    assert client.client_info()["id"] in [int(entry["id"]) for entry in client.client_list()]


def test_redis_py_cache_answers_until_the_key_changes(client, subject):
    client.set("price", 1)
    with redis.Redis("127.0.0.1", subject.port, protocol=3, cache_config=CacheConfig()) as caching:
        hits = client.info("stats")["keyspace_hits"]
        assert [caching.get("price") for _ in range(5)] == [b"1"] * 5
        assert client.info("stats")["keyspace_hits"] == hits + 1
        client.set("price", 2)
        eventually(lambda: caching.get("price") == b"2")
        client.flushall()
        eventually(lambda: caching.get("price") is None)


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py_asyncio_tasks_share_a_queue(subject, protocol):
    async def exchange():
        address = {"host": "127.0.0.1", "port": subject.port}
        async with redis.asyncio.Redis(**address, protocol=protocol) as client:
            waiters = asyncio.gather(*(client.blpop("jobs", 4) for _ in range(20)))
            async with client.lock("producer"), client.pipeline() as transaction:
                await transaction.rpush("jobs", *range(20)).incr("batches").execute()
            return sorted(int(job) for _, job in await waiters)

    assert asyncio.run(exchange()) == list(range(20))
