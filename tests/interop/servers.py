"""Starts and stops ringkv and its peers, each on a free port with a directory of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from resp import TIMEOUT_SECONDS, Connection, ConnectionLost

# Each is an I/O backend and a number of network cores.
WIRINGS = ["uring-0", "uring-2", "epoll-0", "epoll-2"]


def program(peer, name):
    return str(Path(os.environ[f"{peer.upper()}_BIN"]) / name)


def command_line(name, wiring=None):
    """How to run ringkv, redis or valkey."""
    if name == "ringkv":
        backend, cores = wiring.split("-")
        return [os.environ["RINGKV_BIN"], "--io-backend", backend, "--net-cores", cores]
    # The peers notice a blocking command's timeout only on a timer tick.
    return [program(name, f"{name}-server"), "--hz", "500"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition):
    """Sentinel, the slowest thing waited for, looks at a server every ten seconds."""
    deadline = time.monotonic() + 3 * TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def info(connection, section="replication"):
    lines = connection.call("INFO", section).value.decode().splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


class Server:
    """A context manager for a running server. Without `bind`, it keeps its default addresses.
    Its directory starts as a copy of `files`.
    """

    def __init__(self, name, command, bind="127.0.0.1", files=None):
        self.name = name
        self.files = files
        self.command = [*command, "--save", "", *(["--bind", bind] if bind else [])]

    def __enter__(self):
        self.directory = tempfile.TemporaryDirectory(prefix="ringkv-interop-")
        if self.files:
            shutil.copytree(self.files, self.directory.name, dirs_exist_ok=True)
        self.log_path = Path(self.directory.name) / "log"
        self.port = free_port()
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.command, "--port", str(self.port), "--dir", self.directory.name],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Redis's SORT ALPHA follows the locale.
                env={**os.environ, "LC_ALL": "C"},
            )
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                log = self.log_tail()
                self.__exit__()
                raise RuntimeError(f"{self.name} did not start:\n{log}")
            time.sleep(0.01)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.directory.cleanup()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def log_tail(self):
        return "\n".join(self.log_path.read_text(errors="replace").splitlines()[-8:])

    def _answers(self):
        try:
            with closing(Connection(self.port)) as connection:
                reply = connection.call("PING")
        except (OSError, ConnectionLost):
            return False
        return not reply.value.startswith(b"LOADING")
