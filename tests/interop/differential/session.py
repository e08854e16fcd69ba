"""Plays one sequence on two empty servers and returns the first difference.

`main` and `other` are ordinary connections, with one reply to each request. Only `subscriber`
subscribes; once it is in use, its stream is compared after every step. The whole keyspace is
compared at the end.
"""

import re
import time
from dataclasses import dataclass

from differential.dialogues import dialogue_for
from differential.limits import Limits
from differential.pair import FENCE, Mismatch, Pair, read_to_fence
from differential.rules import Timing
from resp import ConnectionLost, Reply, words

DATABASES = 16
PAUSE_SECONDS = 0.004
READERS = {
    b"string": lambda key: words("GET", key),
    b"list": lambda key: words("LRANGE", key, 0, -1),
    b"set": lambda key: words("SMEMBERS", key),
    b"hash": lambda key: words("HGETALL", key),
    b"zset": lambda key: words("ZRANGE", key, 0, -1, "WITHSCORES"),
    b"stream": lambda key: words("XINFO", "STREAM", key, "FULL", "COUNT", 0),
}


@dataclass(frozen=True)
class Difference:
    """A mismatch, with the steps up to and including the one that showed it."""

    steps: list
    mismatch: Mismatch
    in_keyspace: bool = False
    server_log: str = ""

    @property
    def command(self):
        request = self.mismatch.request
        if self.in_keyspace or not request:
            request = self.steps[-1].requests[-1] if self.steps else [b"(connecting)"]
        return request[0].upper().decode()

    @property
    def signature(self):
        """Equal for differences that probably have one cause."""
        outlines = outline(self.mismatch.expected), outline(self.mismatch.actual)
        return self.command, self.in_keyspace, *outlines


def outline(reply):
    if reply.is_error:
        return re.sub(rb"'.*'|(?<=option ).*|-?\d+", b"", reply.value)
    return reply.kind, reply.value is None


class Session:
    def __init__(self, reference, subject, protocol):
        self.servers = reference, subject
        self.protocol = protocol
        self.timing = Timing()
        self.limits = Limits()
        self.pairs = {}
        self.played = []

    def pair(self, name):
        if name not in self.pairs:
            self.pairs[name] = Pair(*self.servers, self.timing)
            if self.protocol == 3:
                self.pairs[name].replies(words("HELLO", 3))
        return self.pairs[name]

    def empty_servers(self):
        inspector = self.pair("inspector")
        inspector.replies(words("CONFIG", "SET", "notify-keyspace-events", ""))
        inspector.replies(words("ACL", "DELUSER", "ann", "bob"))
        inspector.ask("FLUSHALL")

    def perform(self, step):
        pair = self.pair(step.connection)
        args = step.requests[0]
        in_transaction = pair.queue is not None
        if step.connection == "subscriber":
            pair.listen(args)
            return
        if step.is_script:
            if not in_transaction:
                self.run_script(pair, step.requests)
        elif self.limits.admit(args, in_transaction):
            dialogue = dialogue_for(args)
            if dialogue is None:
                pair.ask_all([args])
            elif not in_transaction:
                dialogue(pair, args)
        if "subscriber" in self.pairs:
            self.pairs["subscriber"].listen()

    @staticmethod
    def run_script(pair, requests):
        for args in requests:
            if args[0].upper() == b"PAUSE":
                time.sleep(PAUSE_SECONDS)
            else:
                pair.ask_all([args])

    def compare_keyspaces(self):
        inspector = self.pair("inspector")
        listing = [args for db in range(DATABASES) for args in (("SELECT", db), ("KEYS", "*"))]
        names = inspector.ask_all([words(*args) for args in listing])[1::2]
        for db, keys in enumerate(names):
            if keys.items:
                inspector.ask_all([words("SELECT", db), words("DBSIZE")])
                self.compare_keys(inspector, sorted(key.value for key in keys.items))

    @staticmethod
    def compare_keys(inspector, keys):
        types = [reply.value for reply in inspector.ask_all([words("TYPE", key) for key in keys])]
        readers = [READERS[kind](key) for key, kind in zip(keys, types, strict=True)]
        contents = inspector.ask_all(readers)
        deadlines = [words("PEXPIRETIME", key) for key in keys]
        for key, kind, content in zip(keys, types, contents, strict=True):
            if kind == b"hash":
                fields = sorted(field.value for field in content.items[::2])
                deadlines.append(words("HPEXPIRETIME", key, "FIELDS", len(fields), *fields))
        inspector.ask_all(deadlines)

    def unsubscribe(self):
        """A server may notice a closed connection late, and count it in the next sequence."""
        if "subscriber" in self.pairs:
            self.pairs["subscriber"].exchange([words("RESET"), (b"PING", FENCE)], read_to_fence)

    def first_difference(self, steps):
        self.empty_servers()
        for count, step in enumerate(steps, 1):
            self.played = steps[:count]
            try:
                self.perform(step)
            except Mismatch as mismatch:
                return Difference(self.played, mismatch)
        try:
            self.compare_keyspaces()
        except Mismatch as mismatch:
            return Difference(steps, mismatch, in_keyspace=True)
        return None


def play(reference, subject, protocol, steps):
    session = Session(reference, subject, protocol)
    try:
        difference = session.first_difference(steps)
        session.unsubscribe()
        return difference
    except (ConnectionLost, OSError) as error:
        logs = [f"{server.name}:\n{server.log_tail()}" for server in session.servers]
        for server in session.servers:
            server.restart()
        mismatch = Mismatch((), Reply("", b"a reply"), Reply("", str(error).encode()))
        return Difference(session.played, mismatch, server_log="\n".join(logs))
    finally:
        for pair in session.pairs.values():
            pair.close()
