"""A plain RESP2 connection, for the commands that set a scenario up and read its counters."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from .model import CompareError
from .servers import HOST

# The longest that one command may take. FLUSHALL on millions of keys needs many seconds.
REPLY_SECONDS = 120

Reply = bytes | int | list["Reply"] | None


class Control:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._input = connection.makefile("rb")

    def send(self, *words: str | int) -> Reply:
        """Sends ASCII words as one command. An error reply is raised."""
        arguments = "".join([f"${len(text)}\r\n{text}\r\n" for text in map(str, words)])
        self._socket.sendall(f"*{len(words)}\r\n{arguments}".encode("ascii"))
        return self.receive()

    def receive(self) -> Reply:
        line = self._input.readline()
        kind, text = line[:1], line[1:-2]
        if kind in (b"$", b"*") and text == b"-1":
            return None
        if kind == b"$":
            return self._input.read(int(text) + 2)[:-2]
        if kind == b"*":
            return [self.receive() for _ in range(int(text))]
        if kind == b":":
            return int(text)
        if kind == b"+":
            return text
        raise CompareError(text.decode(errors="replace") or "the server closed the connection")

    def info(self, section: str) -> dict[str, str]:
        report = self.send("INFO", section)
        lines = report.decode().splitlines() if isinstance(report, bytes) else []
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def number(self, section: str, field: str) -> int:
        value = self.info(section).get(field)
        if value is None:
            raise CompareError(f"INFO {section} has no {field}")
        return int(value)

    def used_memory(self) -> int:
        return self.number("memory", "used_memory")

    def key_count(self) -> int:
        count = self.send("DBSIZE")
        if not isinstance(count, int):
            raise CompareError(f"DBSIZE answered {count!r}")
        return count

    def configure(self, setting: str, value: str | int) -> None:
        self.send("CONFIG", "SET", setting, value)


@contextmanager
def connected(port: int, timeout: float = REPLY_SECONDS) -> Iterator[Control]:
    with socket.create_connection((HOST, port), timeout) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield Control(connection)
