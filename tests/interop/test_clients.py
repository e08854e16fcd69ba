"""Real clients do ordinary work: redis-py, redis-cli and redis-benchmark."""

import csv
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from resp import TIMEOUT_SECONDS, encode, words
from servers import program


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


def run(tool, server, *args, stdin=b""):
    """Returns the output of one of Redis's tools, which must succeed and leave stderr empty."""
    command = [program("redis", tool), "-h", "127.0.0.1", "-p", str(server.port), *args]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=4 * TIMEOUT_SECONDS)
    assert (result.returncode, result.stderr.decode()) == (0, "")
    return result.stdout.decode()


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
        while client.info("clients")["blocked_clients"] == 0:
            assert not popped.done(), popped.result()
            time.sleep(0.005)
        client.rpush("jobs", "first", "second")
        assert list(popped.result()) == [b"jobs", b"first"]
    assert client.lrange("jobs", 0, -1) == [b"second"]
    assert client.blpop("idle", 0.01) is None


def test_redis_cli_runs_one_command(subject):
    assert run("redis-cli", subject, "SET", "greeting", "hello world") == "OK\n"
    assert run("redis-cli", subject, "GET", "greeting") == "hello world\n"


def test_redis_cli_speaks_resp3(subject):
    output = run("redis-cli", subject, "-3", "--no-raw", "CONFIG", "GET", "databases")
    assert output == '1# "databases" => "16"\n'


def test_redis_cli_pipes_data_in_and_scans_it_back(subject):
    names = [f"user:{number}" for number in range(3000)]
    requests = b"".join(encode(words("SET", name, 1)) for name in [*names, "other"])
    assert "errors: 0, replies: 3001" in run("redis-cli", subject, "--pipe", stdin=requests)
    assert set(run("redis-cli", subject, "--scan", "--pattern", "user:*").split()) == set(names)


@pytest.mark.parametrize("tests", ["ping_inline,set,get,incr", "lpush,rpop,sadd,hset,zadd"])
@pytest.mark.parametrize("depth", ["1", "16"])
def test_redis_benchmark_runs_without_warnings(subject, tests, depth):
    options = ["--csv", "-t", tests, "-P", depth, "-n", "2000", "-c", "10", "-r", "1000"]
    output = run("redis-benchmark", subject, *options)
    assert not re.search("warn|err", output, re.IGNORECASE), output
    assert [row["test"].lower() for row in csv.DictReader(output.splitlines())] == tests.split(",")
