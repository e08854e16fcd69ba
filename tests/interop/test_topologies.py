"""Stock Sentinel fails ringkv over, and twemproxy shards over it."""

import os
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import redis

from resp import Connection
from servers import WIRINGS, Server, command_line, eventually, free_port, info, program


@contextmanager
def running(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: listens(port))
            yield
        finally:
            process.kill()


def listens(port):
    with suppress(OSError), closing(Connection(port)):
        return True
    return False


def ringkv(config_file):
    config_file.touch()
    executable, *flags = command_line("ringkv", WIRINGS[0])
    return Server("ringkv", [executable, config_file, *flags])


def sentinel(config_file, port, primary):
    config_file.write_text(
        f"bind 127.0.0.1\nport {port}\ndir {config_file.parent}\n"
        f"sentinel monitor main 127.0.0.1 {primary.port} 2\n"
        "sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n"
    )
    return running([program("redis", "redis-sentinel"), config_file], port)


def replication(server):
    with closing(Connection(server.port)) as connection:
        return info(connection)


class Writer(threading.Thread):
    """Adds numbers to a set, and notes those that a replica was confirmed to have."""

    def __init__(self, client):
        super().__init__(daemon=True)
        self.client, self.confirmed, self.stopping = client, [], False

    def run(self):
        number = 0
        while not self.stopping:
            number += 1
            with suppress(redis.RedisError):
                pipeline = self.client.pipeline(transaction=False)
                if pipeline.sadd("numbers", number).wait(1, 200).execute()[1] >= 1:
                    self.confirmed.append(number)
            time.sleep(0.005)

    def confirm_more(self):
        count = len(self.confirmed)
        eventually(lambda: len(self.confirmed) > count + 20)


def test_sentinel_fails_over_and_rejoins_the_old_primary(tmp_path):
    with ExitStack() as stack:
        old, *replicas = (stack.enter_context(ringkv(tmp_path / f"{n}.conf")) for n in range(3))
        for replica in replicas:
            redis.Redis(port=replica.port).replicaof("127.0.0.1", old.port)
        eventually(lambda: replication(old)["connected_slaves"] == "2")
        ports = [free_port() for _ in range(3)]
        for port in ports:
            stack.enter_context(sentinel(tmp_path / f"sentinel-{port}.conf", port, old))
        quorum = redis.Sentinel([("127.0.0.1", port) for port in ports], socket_timeout=1)
        views = lambda: [each.sentinel_master("main") for each in quorum.sentinels]  # noqa: E731
        eventually(lambda: all(v["num-other-sentinels"] == v["num-slaves"] == 2 for v in views()))

        writer = Writer(quorum.master_for("main"))
        writer.start()
        stack.callback(setattr, writer, "stopping", True)
        writer.confirm_more()
        os.kill(old.process.pid, signal.SIGSTOP)
        eventually(lambda: all(view["port"] != old.port for view in views()))
        writer.confirm_more()
        os.kill(old.process.pid, signal.SIGCONT)
        new_port = quorum.discover_master("main")[1]
        eventually(lambda: replication(old).get("master_link_status") == "up")
        writer.confirm_more()
        writer.stopping = True
        writer.join()

        assert f"replicaof 127.0.0.1 {new_port}" in (tmp_path / "0.conf").read_text()
        confirmed = {str(number).encode() for number in writer.confirmed}
        for server in [old, *replicas]:
            client = redis.Redis(port=server.port)
            eventually(lambda client=client: confirmed <= set(client.smembers("numbers")))


def test_twemproxy_shards_over_three_servers(tmp_path):
    with ExitStack() as stack:
        shards = [stack.enter_context(ringkv(tmp_path / f"{n}.conf")) for n in range(3)]
        port, config_file = free_port(), tmp_path / "nutcracker.yml"
        config_file.write_text(
            f"pool:\n  listen: 127.0.0.1:{port}\n  redis: true\n  hash: murmur\n  servers:\n"
            + "".join(f"    - 127.0.0.1:{shard.port}:1\n" for shard in shards)
        )
        statistics = ["--stats-addr", "127.0.0.1", "--stats-port", str(free_port())]
        stack.enter_context(running(["nutcracker", "-c", config_file, *statistics], port))
        proxy = stack.enter_context(closing(Connection(port)))

        keys = [f"key:{number}".encode() for number in range(300)]
        proxy.call("MSET", *(word for key in keys for word in (key, key.upper())))
        assert [r.value for r in proxy.call("MGET", *keys).items] == [key.upper() for key in keys]
        counts = [redis.Redis(port=shard.port).dbsize() for shard in shards]
        assert sum(counts) == len(keys)
        assert min(counts) > 0
        assert proxy.call("EVAL", "return redis.call('get', KEYS[1])", 1, "key:7").value == b"KEY:7"
        assert proxy.call("DEL", *keys).value == b"300"
