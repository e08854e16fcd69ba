"""Keeps out requests that cost without bound, or whose outcome depends on the clock.

Damage and shrinking can turn any request into such a one, so the check looks at the finished
request and not at the template it came from.
"""

import re

from differential.vocabulary import FAR_FUTURE, INT_MAX, LIFETIME_UNIT

UNIT_MILLIS = LIFETIME_UNIT * 1000
# Milliseconds per unit of the argument after an option, or after a command's key.
LIFETIME_OPTIONS = {b"EX": 1000, b"PX": 1}
LIFETIME_COMMANDS = {
    **dict.fromkeys([b"EXPIRE", b"HEXPIRE", b"SETEX"], 1000),
    **dict.fromkeys([b"PEXPIRE", b"HPEXPIRE", b"PSETEX"], 1),
}
TIMEOUT_POSITIONS = {
    **dict.fromkeys([b"BLPOP", b"BRPOP", b"BLMOVE", b"BRPOPLPUSH", b"BZPOPMIN", b"BZPOPMAX"], -1),
    **dict.fromkeys([b"BLMPOP", b"BZMPOP"], 1),
}
BRIEF_OR_REFUSED_TIMEOUTS = {b"0.001", b"0.002", b"-1", b"abc", b"", b"%d" % INT_MAX}
# Values of the second argument that Redis accepts, and answers with a huge string or reply.
COSTLY = {
    b"SETRANGE": range(2**17, 2**29 + 1),
    b"SETBIT": range(2**17, 2**32),
    **dict.fromkeys([b"SRANDMEMBER", b"HRANDFIELD", b"ZRANDMEMBER"], range(-INT_MAX, -1000)),
}


def integer(arg):
    """The argument's value, or 0 if it is no integer."""
    return int(arg) if re.fullmatch(rb"-?\d{1,20}", arg) else 0


def following(args, keywords):
    """Pairs each of these keywords in a request with the argument after it."""
    pairs = zip(map(bytes.upper, args[1:]), args[2:], strict=False)
    return [(keyword, arg) for keyword, arg in pairs if keyword in keywords]


def lifetimes(name, args):
    """Every argument that may be read as a lifetime, in milliseconds."""
    if name in LIFETIME_COMMANDS:
        return [integer(arg) * LIFETIME_COMMANDS[name] for arg in args[2:3]]
    options = following(args, LIFETIME_OPTIONS)
    return [integer(arg) * LIFETIME_OPTIONS[option] for option, arg in options]


def is_costly(name, args):
    if name == b"BITFIELD":
        writes = [at for at, arg in enumerate(args[:-2]) if arg.upper() in (b"SET", b"INCRBY")]
        return any(integer(args[at + 2]) in COSTLY[b"SETBIT"] for at in writes)
    return name in COSTLY and len(args) > 2 and integer(args[2]) in COSTLY[name]


def leaves_expired_key(name, args):
    """MSETEX stores keys whose deadline has passed, and they then expire at any moment."""
    deadlines = following(args, [b"EXAT", b"PXAT"]) if name == b"MSETEX" else []
    return any(0 < integer(arg) < FAR_FUTURE for _, arg in deadlines)


def overflows_index(name, args):
    """Redis's LSET cuts its index to 32 bits in a packed list, and so sets some other element."""
    return name == b"LSET" and len(args) > 2 and abs(integer(args[2])) >= 2**31


def overflows_inside_redis(name, args):
    """Redis's arithmetic wraps on these. It takes a hugely negative cursor for a valid one, and
    saturates a hugely negative BITFIELD value to the field's maximum. A stream's count of entries
    added turns negative.
    """
    if name == b"XSETID":
        return any(integer(arg) > 2**62 for _, arg in following(args, [b"ENTRIESADDED"]))
    if name.endswith(b"SCAN"):
        return any(integer(arg) < -INT_MAX - 1 for arg in args[1:3])
    words = [arg.upper() for arg in args]
    if name != b"BITFIELD" or b"SAT" not in words:
        return False
    values = [value for word, value in zip(words, args[3:], strict=False) if word == b"SET"]
    return any(integer(value) < -(2**62) for value in values)


def turns_on_idle_time(name, args):
    """Whether an entry's idle time could pass a threshold of this request's during a sequence."""
    options = [integer(arg) for _, arg in following(args, [b"IDLE"])]
    if name == b"XCLAIM" and any(10**8 < idle < 2**33 for idle in options):
        return True
    thresholds = map(integer, args[4:5]) if name in (b"XCLAIM", b"XAUTOCLAIM") else options
    return any(0 < idle < UNIT_MILLIS for idle in thresholds)


def may_wait(name, args):
    if name in (b"XREAD", b"XREADGROUP"):
        return any(integer(arg) > 2 or arg == b"0" for _, arg in following(args, [b"BLOCK"]))
    if name not in TIMEOUT_POSITIONS or len(args) < 3:
        return False
    return args[TIMEOUT_POSITIONS[name]] not in BRIEF_OR_REFUSED_TIMEOUTS


class Limits:
    """The limits of one sequence."""

    def __init__(self):
        # A lifetime near zero would end during the sequence. One near an earlier lifetime would
        # let the clock decide GT and LT.
        self.lifetimes = [0]

    def admit(self, args, in_transaction):
        name = args[0].upper()
        if name == b"EVAL" and len(args) > 3 and b"unpack(ARGV)" in args[1]:
            # The script calls its arguments as a command, which cannot wait.
            return self.admit(args[3:], in_transaction=True)
        if is_costly(name, args) or leaves_expired_key(name, args):
            return False
        if overflows_index(name, args) or turns_on_idle_time(name, args):
            return False
        if overflows_inside_redis(name, args):
            return False
        if may_wait(name, args) and not in_transaction:
            return False
        wanted = [millis for millis in lifetimes(name, args) if 0 < millis < INT_MAX - 2**40]
        if any(abs(millis - used) < UNIT_MILLIS for millis in wanted for used in self.lifetimes):
            return False
        self.lifetimes += wanted
        return True
