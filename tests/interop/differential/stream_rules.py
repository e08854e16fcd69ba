"""What may differ in the replies of stream commands: clock readings, and what Redis 8 adds."""

from resp import Reply

# Fields of XINFO STREAM that are about Redis's own tree, or that Redis 7.4 lacks.
FOREIGN_FIELDS = (b"radix-tree-", b"idmp-", b"pids-", b"iids-", b"nacked-")
CLOCK_FIELDS = {b"idle", b"inactive", b"seen-time", b"active-time"}
CLOCK = "clock"


def clock(leaf):
    return leaf if leaf.value == b"-1" else leaf._replace(kind=CLOCK)


def with_items(reply, change):
    return reply._replace(value=tuple(map(change, reply.items))) if reply.items else reply


def delivery(row):
    """A row of a list of pending entries, which ends with a time and a count."""
    return row._replace(value=(*row.items[:-2], clock(row.items[-2]), row.items[-1]))


def description(reply):
    """A map from XINFO, or the flat array that stands for one."""
    kept = []
    for name, value in zip(reply.items[::2], reply.items[1::2], strict=True):
        if name.value in CLOCK_FIELDS:
            kept += [name, clock(value)]
        elif name.value == b"pending":
            kept += [name, with_items(value, delivery)]
        elif name.value in (b"groups", b"consumers"):
            kept += [name, with_items(value, description)]
        elif not name.value.startswith(FOREIGN_FIELDS):
            kept += [name, value]
    return Reply(reply.kind, tuple(kept))


def same_but_for_clocks(mark):
    """A rule, from a function that marks the clock readings in a reply."""

    def is_close(wanted, found, timing):
        if wanted.kind != CLOCK:
            return wanted == found
        return abs(int(wanted.value) - int(found.value)) <= timing.skew_millis

    def rule(args, expected, actual, timing):
        expected, actual = mark(args, expected), mark(args, actual)
        pairs = zip(expected.leaves(), actual.leaves(), strict=True)
        return expected.shape() == actual.shape() and all(is_close(*pair, timing) for pair in pairs)

    return rule


STREAM_RULES = {
    b"XINFO STREAM": same_but_for_clocks(lambda args, reply: description(reply)),
    b"XINFO CONSUMERS": same_but_for_clocks(lambda args, reply: with_items(reply, description)),
    b"XPENDING": same_but_for_clocks(
        lambda args, reply: with_items(reply, delivery) if len(args) > 3 else reply
    ),
}
