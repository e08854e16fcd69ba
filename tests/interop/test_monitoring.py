"""Prometheus's own tools accept the metrics, and redis_exporter can read the server."""

import re
import subprocess
import time
from contextlib import closing, contextmanager
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import pytest

from resp import TIMEOUT_SECONDS, Connection
from servers import Server, free_port

SAMPLE = re.compile(r"^([a-z_]+(?:\{.*\})?) (\S+)$", re.MULTILINE)


def scrape(port):
    """Tries again while nothing listens yet."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    opener = build_opener(ProxyHandler({}))
    while True:
        try:
            with opener.open(f"http://127.0.0.1:{port}/metrics", timeout=TIMEOUT_SECONDS) as page:
                return page.read().decode()
        except URLError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def samples(page):
    return {name: float(value) for name, value in SAMPLE.findall(page)}


@contextmanager
def exporter(server, *flags):
    port = free_port()
    addresses = [f"-redis.addr=127.0.0.1:{server.port}", f"-web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen(["prometheus-redis-exporter", *addresses, *flags]) as process:
        try:
            yield port
        finally:
            process.kill()


@pytest.fixture
def used(subject_command):
    """A server that has had some of everything, and its metrics port."""
    port = free_port()
    flags = ["--metrics-port", str(port), "--appendonly", "yes", "--enable-debug-command", "yes"]
    with Server("ringkv", [*subject_command, *flags]) as server:
        with closing(Connection(server.port)) as connection:
            for request in [
                "CONFIG SET latency-monitor-threshold 1",
                "SET a 1 EX 1000",
                "SET b 2",
                "GET a",
                "LPUSH a 1",
                "DEBUG SLEEP 0.02",
                "ACL SETUSER exporter on >secret +client +ping +info +config|get +cluster|info "
                "+slowlog +latency +memory +select +get +scan +xinfo +type +pfcount +strlen +llen",
            ]:
                connection.call(*request.split())
        yield server, port


def test_promtool_has_no_complaint(used):
    _, port = used
    command = ["promtool", "check", "metrics"]
    result = subprocess.run(command, input=scrape(port), capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_exporter_reads_the_server_under_the_same_names(used):
    server, port = used
    ours = samples(scrape(port))
    with exporter(server, "-redis.user=exporter", "-redis.password=secret") as exporter_port:
        theirs = samples(scrape(exporter_port))
    assert theirs["redis_up"] == 1
    assert theirs['redis_exporter_last_scrape_error{err=""}'] == 0
    assert theirs['redis_latency_spike_duration_seconds{event_name="command"}'] >= 0.001
    assert theirs['redis_latency_percentiles_usec{cmd="debug",quantile="50"}'] >= 20_000
    assert {name for name in ours if name.startswith("redis_")} - theirs.keys() == set()
    for name, value in [
        ('redis_db_keys{db="db0"}', 2),
        ('redis_db_keys_expiring{db="db0"}', 1),
        ('redis_commands_total{cmd="set"}', 2),
        ('redis_errors_total{err="WRONGTYPE"}', 1),
        ("redis_keyspace_hits_total", 1),
    ]:
        assert ours[name] == theirs[name] == value
