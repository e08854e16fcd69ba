"""One connection to the reference and one to the subject, driven together."""

import time

from differential.rules import agree, in_fixed_order
from resp import Connection, Reply, words

OK = Reply("+", b"OK")
QUEUED = Reply("+", b"QUEUED")
FENCE = b"end of stream"


class Mismatch(Exception):
    def __init__(self, request, expected, actual, note=""):
        self.request, self.expected, self.actual, self.note = request, expected, actual, note


def read_to_fence(connection):
    frames = []
    while True:
        frame = connection.receive()
        if FENCE in [leaf.value for leaf in frame.leaves()]:
            return frames
        frames.append(frame)


class Pair:
    def __init__(self, reference, subject, timing):
        self.sides = [Connection(reference.port), Connection(subject.port)]
        self.timing = timing
        # The requests of the open transaction, if there is one.
        self.queue = None

    def close(self):
        for side in self.sides:
            side.close()

    def exchange(self, requests, read):
        """Sends requests to both servers, and returns what `read` takes from each."""
        started = time.monotonic()
        for side in self.sides:
            side.send(*requests)
        results = [read(side) for side in self.sides]
        self.timing.record(started, time.monotonic())
        return results

    def replies(self, args):
        """Both replies, not compared."""
        return self.exchange([args], Connection.receive)

    def ask(self, *args):
        """Returns the reference's reply, or raises Mismatch if the subject's disagrees."""
        return self.ask_all([words(*args)])[0]

    def ask_all(self, requests):
        expected, actual = self.exchange(requests, lambda side: [side.receive() for _ in requests])
        for args, wanted, found in zip(requests, expected, actual, strict=True):
            self._compare(args, wanted, found)
            self._follow_transaction(args, wanted)
        return expected

    def listen(self, args=()):
        """Compares all that a subscriber has been sent, up to its replies to `args` if given."""
        requests = [args, (b"PING", FENCE)] if args else [(b"PING", FENCE)]
        expected, actual = (
            Reply("", tuple(in_fixed_order(frames, args)))
            for frames in self.exchange(requests, read_to_fence)
        )
        if expected != actual:
            raise Mismatch(args, expected, actual, "in what the subscriber received")

    def _compare(self, args, expected, actual):
        ran = args[0].upper() == b"EXEC" and expected.items and expected.kind == actual.kind
        if ran and len(expected.items) == len(actual.items):
            for queued, wanted, found in zip(self.queue, expected.items, actual.items, strict=True):
                if not agree(queued, wanted, found, self.timing):
                    raise Mismatch(queued, wanted, found, "inside EXEC")
        elif not agree(args, expected, actual, self.timing):
            raise Mismatch(args, expected, actual)

    def _follow_transaction(self, args, reply):
        name = args[0].upper()
        if reply == QUEUED:
            self.queue.append(args)
        elif name == b"MULTI" and reply == OK:
            self.queue = []
        elif name == b"EXEC" or (name in (b"DISCARD", b"RESET") and not reply.is_error):
            self.queue = None
