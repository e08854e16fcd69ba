"""Celery, RQ and Django's cache do real work, with workers in processes of their own."""

import subprocess
import sys
from pathlib import Path

import pytest
import redis
import rq
from celery import chord
from django.core.cache.backends.redis import RedisCache

import jobs
from resp import TIMEOUT_SECONDS
from servers import eventually

# A worker takes seconds to start.
PATIENCE = 2 * TIMEOUT_SECONDS
HERE = Path(__file__).parent


@pytest.fixture
def url(one_subject):
    return f"redis://127.0.0.1:{one_subject.port}/1"


@pytest.fixture
def celery_worker(url):
    jobs.app.conf.update(broker_url=url, result_backend=url)
    options = ["--app", "jobs", "--broker", url, "--result-backend", url]
    command = [sys.executable, "-m", "celery", *options, "worker", "--concurrency", "2", "--events"]
    with subprocess.Popen(command, cwd=HERE) as worker:
        yield
        worker.terminate()
    jobs.app.close()


@pytest.mark.usefixtures("celery_worker")
def test_celery_runs_chains_chords_and_retries():
    chain = jobs.add.s(1, 2) | jobs.add.s(4)
    assert chain.apply_async(priority=5).get(PATIENCE) == 7
    doubles = [jobs.add.s(number, number) for number in range(20)]
    assert chord(doubles)(jobs.total.s()).get(PATIENCE) == 380
    assert jobs.fail_at_first.delay(2).get(PATIENCE) == 2
    with pytest.raises(ValueError, match="not yet"):
        jobs.fail_at_first.delay(3).get(PATIENCE)
    [answer] = jobs.app.control.ping(timeout=PATIENCE, limit=1)
    assert list(answer.values()) == [{"ok": "pong"}]


def test_rq_runs_dependent_and_failing_jobs(url):
    with redis.Redis.from_url(url) as connection:
        queue = rq.Queue(connection=connection)
        second = queue.enqueue(jobs.note, "second")
        third = queue.enqueue(jobs.note, "third", depends_on=second)
        queue.enqueue(jobs.note, "first", at_front=True)
        doomed = rq.Queue("low", connection=connection).enqueue(jobs.fail, "x", retry=rq.Retry(1))

        command = [sys.executable, "-m", "rq.cli", "worker", "--url", url, "default", "low"]
        with subprocess.Popen(command, cwd=HERE) as worker:
            try:
                eventually(lambda: doomed.get_status() == "failed")
            finally:
                # Asked to stop, it can wait a minute for its own pub/sub thread.
                worker.kill()

        assert connection.lrange("notes", 0, -1) == [b"first", b"second", b"third", b"x", b"x"]
        assert third.return_value(refresh=True) == 3
        assert "ValueError: x" in doomed.latest_result().exc_string
        assert queue.finished_job_registry.count == 3


def test_django_caches_counts_and_expires(url):
    cache = RedisCache(url, {})
    cache.set_many({"page": {"title": "Home"}, "hits": 1})
    assert cache.get_many(["page", "hits", "other"]) == {"page": {"title": "Home"}, "hits": 1}
    assert not cache.add("page", "taken")
    assert cache.incr("hits", 41) == 42
    assert cache.get_or_set("answer", lambda: [4, 2], timeout=None) == [4, 2]
    assert cache.touch("page", timeout=1)
    eventually(lambda: not cache.has_key("page"))
    assert cache.delete("hits")
    cache.clear()
    assert cache.get("answer") is None
