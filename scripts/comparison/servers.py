"""Starts a pinned server, and reads what it uses from /proc.

A server is suspended except inside `awake()`. Several can therefore hold their data at once, and
the timers and upkeep of the idle ones cannot disturb the one being timed.
"""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .machine import Layout, cpu_list, pinned
from .model import CompareError, Scenario
from .programs import RINGKV, output_of

HOST = "127.0.0.1"
START_SECONDS = 60
# Beside the log of a server that has TLS.
CERTIFICATE = "server.crt"


@dataclass(frozen=True)
class Launch:
    """How a server is started. Equal launches can share a process."""

    program: Path
    layout: Layout
    flags: tuple[str, ...]
    tls: bool


@dataclass(frozen=True)
class Thread:
    id: int
    name: str


def flags_for(server: str, scenario: Scenario, layout: Layout) -> tuple[str, ...]:
    worker, *net = layout.server_cpus
    if server != RINGKV:
        # The peers count their main thread among the io-threads.
        return (("--io-threads", str(len(net) + 1)) if net else ()) + scenario.flags
    cores = ("--net-cores", str(len(net)), "--worker-cpu", str(worker), "--net-cpus", cpu_list(net))
    return (cores if net else ()) + scenario.flags + scenario.ringkv_flags


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    tls_port: int
    launch: Launch
    log: Path

    @property
    def layout(self) -> Layout:
        return self.launch.layout

    @contextmanager
    def awake(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        try:
            self._wait_until_ready()
            yield
        except (CompareError, OSError) as error:
            # A client sees the connection drop a moment before the process is gone.
            with suppress(subprocess.TimeoutExpired):
                status = self.process.wait(0.2)
                last_lines = self.log.read_text(errors="replace").splitlines()[-8:]
                message = "\n".join([f"the server exited with status {status}", *last_lines])
                raise CompareError(message) from error
            raise CompareError(str(error)) from error
        finally:
            self.process.send_signal(signal.SIGSTOP)

    def cpu_nanoseconds(self) -> dict[Thread, int]:
        """How long each thread has run so far."""
        times = {}
        for task in Path(f"/proc/{self.process.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                thread = Thread(int(task.name), (task / "comm").read_text().strip())
                times[thread] = int((task / "schedstat").read_text().split()[0])
        return times

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((HOST, self.port), 1) as connection:
                connection.sendall(b"*1\r\n$4\r\nPING\r\n")
                if connection.recv(64) == b"+PONG\r\n":
                    return
            time.sleep(0.01)
        raise CompareError(f"the server did not answer PING within {START_SECONDS} s")


def free_ports() -> tuple[int, int]:
    with socket.create_server((HOST, 0)) as first, socket.create_server((HOST, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def tls_settings(folder: str, port: int) -> list[str]:
    """Makes a self-signed certificate in `folder`."""
    certificate, key = f"{folder}/{CERTIFICATE}", f"{folder}/server.key"
    kind = ["-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    subject = ["-subj", "/CN=localhost", "-addext", f"subjectAltName=IP:{HOST}"]
    subject += ["-addext", "basicConstraints=CA:FALSE"]
    output_of(["openssl", "req", *kind, *subject, "-out", certificate, "-keyout", key], timeout=30)
    return [
        *("--tls-port", str(port), "--tls-auth-clients", "no"),
        *("--tls-cert-file", certificate, "--tls-key-file", key),
    ]


@contextmanager
def started(launch: Launch, data: Path | None = None) -> Iterator[Server]:
    """The server's files go in a temporary folder, beside its log, unless `data` names one."""
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ringkv-compare-"))
        log = Path(folder, "server.log")
        port, tls_port = free_ports()
        settings = ["--port", str(port), "--bind", HOST, "--dir", str(data or folder), "--save", ""]
        settings += tls_settings(folder, tls_port) if launch.tls else []
        process = subprocess.Popen(
            [*pinned(launch.layout.server_cpus), launch.program, *settings, *launch.flags],
            stdin=subprocess.DEVNULL,
            stdout=cleanup.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
        )
        cleanup.callback(process.wait)
        # A suspended process acts on no other signal, and it has nothing to save.
        cleanup.callback(process.kill)
        yield Server(process, port, tls_port, launch, log)
