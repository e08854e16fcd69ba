"""redis-cli in each of its modes, and redis-benchmark."""

import csv
import os
import pty
import re
import select
import subprocess
import termios
from contextlib import closing, contextmanager

import pytest

from resp import TIMEOUT_SECONDS, Connection, encode, words
from servers import Server, program


def command_for(tool, server, *args):
    return [program("redis", tool), "-h", "127.0.0.1", "-p", str(server.port), *args]


def run(tool, server, *args, stdin=b""):
    """Returns the output of one of Redis's tools, which must succeed and leave stderr empty."""
    command = command_for(tool, server, *args)
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=4 * TIMEOUT_SECONDS)
    assert (result.returncode, result.stderr.decode()) == (0, "")
    return result.stdout.decode()


@contextmanager
def on_terminal(server, *args):
    """Runs redis-cli, and yields a function that types some text and waits for a pattern."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (40, 200))
    environment = {"TERM": "xterm", "REDISCLI_HISTFILE": os.devnull, "REDISCLI_RCFILE": os.devnull}
    command = command_for("redis-cli", server, *args)
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    shown = ""

    def converse(typed, pattern):
        nonlocal shown
        os.write(ours, typed.encode())
        while not (match := re.search(pattern, shown, re.DOTALL)):
            assert select.select([ours], [], [], TIMEOUT_SECONDS)[0], f"no {pattern} in {shown!r}"
            shown += os.read(ours, 65536).decode()
        shown = shown[match.end() :]

    try:
        yield converse
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def fill(server):
    """Stores a small key and a big one of each type."""
    with closing(Connection(server.port)) as connection:
        for name, size in [("small", 1), ("big", 300)]:
            members = [f"member:{number}" for number in range(size)]
            pairs = [word for pair in enumerate(members) for word in pair]
            connection.call("SET", f"{name}-string", "x" * size)
            connection.call("RPUSH", f"{name}-list", *members)
            connection.call("SADD", f"{name}-set", *members)
            connection.call("HSET", f"{name}-hash", *pairs)
            connection.call("ZADD", f"{name}-zset", *pairs)
            for member in members:
                connection.call("XADD", f"{name}-stream", "*", "name", member)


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


def test_redis_cli_is_interactive_with_hints_and_help(one_subject):
    with on_terminal(one_subject) as converse:
        converse("", r"\d> ")
        converse("set k ", r"value \[NX\|XX")
        converse("v\r", r"OK\r\n.*\d> ")
        converse("help strlen\r", r"STRLEN.*key.*summary.*group.*string.*\d> ")
        converse("select 2\r", r"OK\r\n.*\[2\]> ")
        converse("multi\r", r"OK\r\n.*\(TX\)> ")
        converse("incr n\r", r"QUEUED\r\n.*\(TX\)> ")
        converse("exec\r", r"1\) \(integer\) 1")


def test_redis_cli_shows_statistics(one_subject):
    fill(one_subject)
    with on_terminal(one_subject, "--stat", "-i", "0.01") as converse:
        # Keys, memory, clients, blocked clients, and the requests since the line before.
        converse("", r"\n12 +[\d.]+[KM] +\d+ +0 +\d+ \(\+[1-9]\d*\)")


@pytest.mark.parametrize("mode", ["--bigkeys", "--memkeys"])
def test_redis_cli_finds_the_biggest_keys(one_subject, mode):
    fill(one_subject)
    output = run("redis-cli", one_subject, mode)
    biggest = dict(re.findall(r'^Biggest +(\w+) found "(.*)" has', output, re.MULTILINE))
    types = ["string", "list", "set", "hash", "zset", "stream"]
    assert biggest == {name: f"big-{name}" for name in types}


def test_redis_cli_finds_the_hottest_key(subject_command):
    command = [*subject_command, "--maxmemory-policy", "allkeys-lfu", "--lfu-log-factor", "0"]
    with Server("lfu", command) as server:
        run("redis-cli", server, "MSET", "cold", "1", "hot", "1")
        run("redis-cli", server, "-r", "100", "GET", "hot")
        output = run("redis-cli", server, "--hotkeys")
    assert re.findall(r'^hot key found .*keyname: "(.*)"', output, re.MULTILINE) == ["hot", "cold"]


def benchmark(server, *options):
    """Returns the names of the tests that ran."""
    output = run("redis-benchmark", server, "--csv", *options)
    assert not re.search("warn|err", output, re.IGNORECASE), output
    return [row["test"].split()[0] for row in csv.DictReader(output.splitlines())]


def test_redis_benchmark_gets_through_its_default_run(one_subject):
    expected = {"PING_INLINE", "SET", "SPOP", "ZPOPMIN", "LRANGE_600", "MSET", "XADD"}
    assert expected <= set(benchmark(one_subject, "-n", "1000"))


def test_redis_benchmark_pipelines(subject):
    tests = "ping_inline,set,get,incr,lpush,rpop,sadd,hset,zadd"
    ran = benchmark(subject, "-t", tests, "-P", "16", "-n", "2000", "-c", "10", "-r", "1000")
    assert ran == tests.upper().split(",")
