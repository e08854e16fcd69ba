"""The peers' configuration files start ringkv, and the shipped unit is valid."""

import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from resp import Connection, escape
from servers import Server, program

ROOT = Path(__file__).parents[2]


def settings_of(server):
    with closing(Connection(server.port)) as connection:
        _, items = connection.call("CONFIG", "GET", "*")
    texts = [text for _, text in items]
    return dict(zip(texts[::2], texts[1::2], strict=True))


def ringkv(path):
    return Server("ringkv", [os.environ["RINGKV_BIN"], str(path)])


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_every_setting_of_a_peer_loads_with_its_default(peer, tmp_path):
    with Server(peer, [program(peer, f"{peer}-server")]) as server:
        theirs = settings_of(server)
    # The directory has gone with that server.
    theirs[b"dir"] = b"."
    path = tmp_path / "all.conf"
    path.write_text("".join(f'{escape(name)} "{escape(text)}"\n' for name, text in theirs.items()))
    with ringkv(path) as server:
        assert theirs.keys() <= settings_of(server).keys()


def test_the_stock_file_starts_and_redis_reads_it_after_a_rewrite(tmp_path):
    stock = (Path(os.environ["REDIS_BIN"]).parent / "etc/redis.conf").read_text()
    path = tmp_path / "redis.conf"
    # The package's own paths need not exist, and are not ours to write to.
    path.write_text(re.sub(r"(?m)^(dir|pidfile) .*", "", stock))
    changes = {b"maxmemory": b"1000000", b"masterauth": b'a "b"\n\xff', b"hz": b"20"}
    with ringkv(path) as server, closing(Connection(server.port)) as connection:
        for name, value in changes.items():
            assert connection.call("CONFIG", "SET", name, value) == ("+", b"OK")
        assert connection.call("CONFIG", "REWRITE") == ("+", b"OK")
        with Server("redis", [program("redis", "redis-server"), str(path)]) as redis:
            assert changes.items() <= settings_of(redis).items()
    comments = [line for line in stock.splitlines() if line.startswith("#")]
    kept = [line for line in path.read_text().splitlines() if line.startswith("#")]
    assert kept[: len(comments)] == comments


def test_the_systemd_unit_verifies(tmp_path):
    unit = tmp_path / "ringkv.service"
    shipped = (ROOT / "scripts/ringkv.service").read_text()
    unit.write_text(shipped.replace("/usr/local/bin/ringkv", os.environ["RINGKV_BIN"]))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    # An unknown key is only a warning.
    assert result.returncode == 0 and "ringkv" not in result.stderr, result.stderr
