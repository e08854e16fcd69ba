"""A raw RESP2 and RESP3 client that keeps every distinction the wire makes."""

import socket
import struct
from typing import NamedTuple

# Only a hung server reaches this, however loaded the machine.
TIMEOUT_SECONDS = 30
AGGREGATES = {"*": 1, "~": 1, ">": 1, "%": 2}
BLOBS = "$=!"
LINES = "+-:,#(_"
ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n", ord("\r"): "\\r"}


class Reply(NamedTuple):
    """A type byte with its bytes, its tuple of replies (flat for a map) or None for length -1."""

    kind: str
    value: bytes | tuple | None

    @property
    def items(self):
        return self.value if isinstance(self.value, tuple) else ()

    @property
    def is_error(self):
        return self.kind == "-"

    def leaves(self):
        if isinstance(self.value, tuple):
            return [leaf for item in self.value for leaf in item.leaves()]
        return [self]

    def shape(self):
        """The reply with only its types and lengths."""
        return self.kind, self.value is None, tuple(item.shape() for item in self.items)

    def __str__(self):
        if self.value is None:
            return f"{self.kind}-1"
        if isinstance(self.value, tuple):
            return f"{self.kind}[{', '.join(map(str, self.value))}]"
        if self.kind in BLOBS:
            return f'{self.kind}"{escape(self.value)}"'
        return self.kind + escape(self.value)


class ConnectionLost(Exception):
    """The server closed the connection, stayed silent or sent something that is not RESP."""


def escape(data):
    """Spells bytes as redis-cli reads them between double quotes."""
    return "".join(
        ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\x{byte:02x}") for byte in data
    )


def words(*args):
    return tuple(arg if isinstance(arg, bytes) else str(arg).encode() for arg in args)


def encode(args):
    return b"*%d\r\n" % len(args) + b"".join([b"$%d\r\n%s\r\n" % (len(arg), arg) for arg in args])


class Connection:
    def __init__(self, port, host="127.0.0.1"):
        self.socket = socket.create_connection((host, port), TIMEOUT_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Closing by reset keeps a long run from leaving every local port in TIME_WAIT.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.stream = self.socket.makefile("rb")

    def close(self):
        self.stream.close()
        self.socket.close()

    def call(self, *args):
        self.send(words(*args))
        return self.receive()

    def send(self, *requests):
        try:
            self.socket.sendall(b"".join(map(encode, requests)))
        except OSError as error:
            raise ConnectionLost(str(error)) from error

    def receive(self):
        try:
            return self._parse()
        except (OSError, ValueError) as error:
            raise ConnectionLost(str(error)) from error

    def _parse(self):
        line = self.stream.readline()
        if not line.endswith(b"\r\n"):
            raise ValueError(f"unfinished line {line!r}" if line else "connection closed")
        kind, text = chr(line[0]), line[1:-2]
        if kind in LINES:
            return Reply(kind, text)
        if kind not in BLOBS and kind not in AGGREGATES:
            raise ValueError(f"not RESP: {line!r}")
        length = int(text)
        if length == -1:
            return Reply(kind, None)
        if kind in AGGREGATES:
            return Reply(kind, tuple([self._parse() for _ in range(length * AGGREGATES[kind])]))
        blob = self.stream.read(length + 2)
        if blob[length:] != b"\r\n":
            raise ValueError(f"string does not end after {length} bytes")
        return Reply(kind, blob[:length])
