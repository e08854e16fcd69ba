"""Decides whether two replies to a request agree.

Replies agree when they are equal, types and error texts included. The rules here are the only
exceptions, each for something that Redis leaves open. None applies when either side is an error.
"""

import re
import time
from dataclasses import dataclass, field
from itertools import groupby

from differential.limits import integer
from differential.stream_rules import STREAM_RULES
from differential.vocabulary import DEADLINE_SPAN, FAR_FUTURE, LIFETIME_UNIT

ENCODINGS = [
    {b"int", b"embstr", b"raw"},
    {b"listpack", b"quicklist"},
    {b"intset", b"listpack", b"hashtable"},
    {b"listpack", b"listpackex", b"hashtable"},
    {b"listpack", b"skiplist"},
]
RETURN_SCORES = b"""
    ZADD ZINCRBY ZSCORE ZMSCORE ZRANK ZREVRANK ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE
    ZPOPMIN ZPOPMAX BZPOPMIN BZPOPMAX ZMPOP BZMPOP ZUNION ZINTER ZDIFF
""".split()
RETURN_POSITIONS = b"""
    GEOPOS GEOSEARCH GEORADIUS GEORADIUS_RO GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO
""".split()
# Fields of HELLO's reply that describe the server or connection and not the protocol.
IDENTITY = {b"version", b"id", b"modules"}
# Allows for a server that reads its clock once for a batch of commands.
CLOCK_GRAIN_MILLIS = 20


@dataclass
class Timing:
    """Bounds on how far the two servers' views of time can be apart in one sequence."""

    started: float = field(default_factory=time.monotonic)
    elapsed_millis: float = 0
    slowest_exchange_millis: float = 0

    def record(self, sent, answered):
        self.elapsed_millis = (answered - self.started) * 1000
        self.slowest_exchange_millis = max(self.slowest_exchange_millis, (answered - sent) * 1000)

    @property
    def skew_millis(self):
        # One exchange set the lifetime and another reads it.
        return 2 * self.slowest_exchange_millis + CLOCK_GRAIN_MILLIS


def chunks(items, size):
    return [tuple(items[at : at + size]) for at in range(0, len(items), size)]


def same_shape(args, expected, actual, timing):
    return expected.shape() == actual.shape()


def unordered(size):
    def rule(args, expected, actual, timing):
        return expected.shape() == actual.shape() and (
            sorted(chunks(expected.items, size)) == sorted(chunks(actual.items, size))
        )

    return rule


def clock_reading(unit_millis, is_deadline):
    def is_exact(number, timing):
        if is_deadline:
            return 0 <= number * unit_millis // 1000 - FAR_FUTURE < DEADLINE_SPAN
        # A generated lifetime still rounds to its whole seconds for a while.
        is_fresh = timing.elapsed_millis < 400 and number < 10**7
        return unit_millis == 1000 and is_fresh and number % LIFETIME_UNIT == 0

    def is_close(expected, actual, timing):
        wanted, found = integer(expected.value), integer(actual.value)
        if min(wanted, found) <= 0 or is_exact(wanted, timing):
            return expected == actual
        return abs(wanted - found) <= timing.skew_millis // unit_millis + 1

    def rule(args, expected, actual, timing):
        pairs = zip(expected.leaves(), actual.leaves(), strict=True)
        return expected.shape() == actual.shape() and all(is_close(*pair, timing) for pair in pairs)

    return rule


def same_kind_of_encoding(args, expected, actual, timing):
    """ringkv gives Redis's name for the nearest form, and may change form at other sizes."""
    names = {expected.value, actual.value}
    return expected.kind == actual.kind and any(names <= family for family in ENCODINGS)


def unsigned(leaf):
    return leaf._replace(value=b"0") if leaf.value == b"-0" else leaf


def same_but_for_negative_zero(args, expected, actual, timing):
    """Redis keeps the sign of a zero score in only one of its encodings. ringkv never does."""
    pairs = zip(expected.leaves(), actual.leaves(), strict=True)
    return expected.shape() == actual.shape() and all(
        found in (wanted, unsigned(wanted)) for wanted, found in pairs
    )


def same_places(args, expected, actual, timing):
    """An unsorted search has any order. Redis now and then prints a coordinate with a digit more
    than it needs, or with another last digit that reads back the same.
    """
    words = {arg.upper() for arg in args}
    if expected.kind == actual.kind == "*" and not words & {b"GEOPOS", b"ASC", b"DESC", b"COUNT"}:
        expected, actual = (
            reply._replace(value=tuple(sorted(reply.items, key=str)))
            for reply in (expected, actual)
        )

    def is_same(wanted, found):
        if wanted == found:
            return True
        texts = [wanted.value, found.value]
        are_long = all(text and re.fullmatch(rb"-?[\d.]{15,}(e[-+]\d+)?", text) for text in texts)
        return are_long and float(wanted.value) == float(found.value)

    pairs = zip(expected.leaves(), actual.leaves(), strict=True)
    return expected.shape() == actual.shape() and all(is_same(*pair) for pair in pairs)


def is_help(args, expected, actual, timing):
    return actual.kind == "*" and {line.kind for line in actual.items} == {"+"}


def same_greeting(args, expected, actual, timing):
    def fields(reply):
        pairs = chunks(reply.items, 2)
        return [(pair[0], pair[-1].kind) if pair[0].value in IDENTITY else pair for pair in pairs]

    return expected.kind == actual.kind and fields(expected) == fields(actual)


RULES = {
    **dict.fromkeys([b"KEYS", b"HKEYS", b"HVALS", b"SMEMBERS"], unordered(1)),
    **dict.fromkeys([b"SINTER", b"SUNION", b"SDIFF"], unordered(1)),
    **dict.fromkeys([b"PUBSUB CHANNELS", b"PUBSUB SHARDCHANNELS"], unordered(1)),
    **dict.fromkeys([b"HGETALL", b"CONFIG GET"], unordered(2)),
    **dict.fromkeys([b"TTL", b"HTTL"], clock_reading(1000, is_deadline=False)),
    **dict.fromkeys([b"PTTL", b"HPTTL"], clock_reading(1, is_deadline=False)),
    **dict.fromkeys([b"EXPIRETIME", b"HEXPIRETIME"], clock_reading(1000, is_deadline=True)),
    **dict.fromkeys([b"PEXPIRETIME", b"HPEXPIRETIME"], clock_reading(1, is_deadline=True)),
    **dict.fromkeys([b"TIME", b"CLIENT ID", b"OBJECT IDLETIME", b"OBJECT REFCOUNT"], same_shape),
    **dict.fromkeys([b"OBJECT HELP", b"PUBSUB HELP"], is_help),
    **dict.fromkeys([*RETURN_SCORES, b"EVAL"], same_but_for_negative_zero),
    **dict.fromkeys([b"XGROUP HELP", b"XINFO HELP"], is_help),
    **STREAM_RULES,
    **dict.fromkeys(RETURN_POSITIONS, same_places),
    b"OBJECT ENCODING": same_kind_of_encoding,
    b"HELLO": same_greeting,
}


def agree(args, expected, actual, timing):
    if expected == actual:
        return True
    if args[0].upper() == b"XREAD" and expected.is_error:
        # Redis 8 has reworded one error.
        return expected._replace(value=expected.value.replace(b"ID, '+', or", b"ID or")) == actual
    if expected.is_error or actual.is_error:
        return False
    rule = RULES.get(args[0].upper()) or RULES.get(b" ".join(args[:2]).upper())
    return rule is not None and rule(args, expected, actual, timing)


def is_key_miss(frame):
    return any(item.value and item.value[-7:] == b"keymiss" for item in frame.items[2:])


def in_fixed_order(frames, args):
    """Orders the parts of a subscriber's stream that Redis sends in hash table order.

    Those are the copies of one message for several patterns, the key misses of one command (SORT
    looks up its weights so), and the names (but not the falling counts) in the replies to an
    unsubscribe from everything.
    """
    drops_all = len(args) == 1 and args[0].upper().endswith(b"UNSUBSCRIBE")

    def run_of(frame):
        label = frame.items[0].value if len(frame.items) > 2 else None
        if label == b"pmessage":
            return frame.items[2:]
        return label if drops_all and label == args[0].lower() else None

    misses_sorted = []
    for is_miss, run in groupby(frames, is_key_miss):
        run = list(run)
        misses_sorted += sorted(run, key=str) if is_miss else run

    ordered = []
    for key, run in groupby(misses_sorted, run_of):
        run = list(run)
        if key is not None:
            names = sorted((frame.items[1] for frame in run), key=str)
            run = [
                frame._replace(value=(frame.items[0], name, *frame.items[2:]))
                for frame, name in zip(run, names, strict=True)
            ]
        ordered += run
    return ordered
