"""Commands that take more than one request to judge, and so are never sent inside MULTI.

Every extra request goes to both servers, so that their keyspace events stay alike.
"""

from differential.limits import following, integer
from differential.pair import Mismatch
from differential.rules import chunks, unsigned
from resp import Reply

MAX_SCAN_CALLS = 5000
MAX_LCS_CELLS = 200_000


def judge(args, expected, actual, is_valid, note):
    """Accepts a reply that has the reference's shape and satisfies `is_valid`."""
    if expected == actual:
        return
    if expected.is_error or expected.shape() != actual.shape():
        raise Mismatch(args, expected, actual)
    if not is_valid():
        raise Mismatch(args, expected, actual, note)


def population(pair, args):
    """What a random command picks from, as tuples of a name and any value or score."""
    match args[0].upper():
        case b"RANDOMKEY":
            everything, size = pair.ask("KEYS", "*"), 1
        case b"HRANDFIELD":
            everything, size = pair.ask("HGETALL", args[1]), 2
        case b"ZRANDMEMBER":
            scored = pair.ask("ZRANGE", args[1], 0, -1, "WITHSCORES")
            pairs = [] if scored.is_error else chunks(scored.leaves(), 2)
            return [(name, unsigned(score)) for name, score in pairs]
        case _:
            everything, size = pair.ask("SMEMBERS", args[1]), 1
    return [] if everything.is_error else chunks(everything.leaves(), size)


def random_pick(pair, args):
    entries = population(pair, args)
    expected, actual = pair.replies(args)
    size = 2 if len(args) == 4 else 1
    picks = chunks(actual.leaves(), size)
    may_repeat = len(args) > 2 and integer(args[2]) < 0

    def is_valid():
        is_distinct = len(set(picks)) == len(picks)
        return set(picks) <= {entry[:size] for entry in entries} and (may_repeat or is_distinct)

    judge(args, expected, actual, is_valid, "picks an entry that is absent, or one twice")
    return entries, expected, actual


def random_pop(pair, args):
    """Puts each server's picks back and removes the lowest members, so that replays agree."""
    entries, *replies = random_pick(pair, args)
    count = len(replies[0].leaves())
    if replies[0].is_error or not 0 < count < len(entries):
        return
    for side, reply in zip(pair.sides, replies, strict=True):
        restored = side.call("SADD", args[1], *[leaf.value for leaf in reply.leaves()])
        if restored != Reply(":", b"%d" % count):
            raise Mismatch(args, *replies, "does not remove the members it returns")
    pair.ask("SREM", args[1], *[member.value for (member,) in sorted(entries)[:count]])


def is_page(reply):
    kinds = [reply.kind, *[item.kind for item in reply.items]]
    return kinds == ["*", "$", "*"] and (reply.items[0].value or b"").isdigit()


def scan(pair, args):
    """Compares whole iterations. From any cursor but 0, only the form of the reply is defined."""
    name = args[0].upper()
    at = 1 if name == b"SCAN" else 2
    pages = pair.replies(args)
    if pages[0] != pages[1] and not all(map(is_page, pages)):
        raise Mismatch(args, *pages)
    if not is_page(pages[0]) or args[at] != b"0":
        return
    options = [arg.upper() for arg in args[at + 1 :]]
    has_values = name == b"ZSCAN" or (name == b"HSCAN" and not has_novalues(options))

    def iterate(side, page):
        entries = set()
        for _ in range(MAX_SCAN_CALLS):
            if not is_page(page):
                return page
            cursor, batch = page.items
            items = list(batch.items)
            if name == b"ZSCAN":
                items[1::2] = map(respelled, items[1::2])
            entries.update(chunks(items, 2 if has_values else 1))
            if cursor.value == b"0":
                return Reply("*", tuple(item for entry in sorted(entries) for item in entry))
            page = side.call(*args[:at], cursor.value, *args[at + 1 :])
        return Reply("-", b"the cursor never returns to 0")

    expected, actual = map(iterate, pair.sides, pages)
    if expected != actual:
        raise Mismatch(args, expected, actual, "over a full iteration, sorted")


def respelled(score):
    """Redis's ZSCAN prints a score in its shortest form or with 17 digits, and -0 or 0."""
    try:
        return score._replace(value=repr(float(score.value) + 0.0).encode())
    except (TypeError, ValueError):
        return score


def has_novalues(options):
    """Tells the option from a MATCH pattern of the same spelling."""
    while options and options[0] != b"NOVALUES":
        options = options[2:]
    return bool(options)


def lex_range(pair, args):
    """A lexical range is defined only when all scores are equal."""
    source = args[2] if args[0].upper() == b"ZRANGESTORE" else args[1]
    scores = pair.ask("ZRANGE", source, 0, -1, "WITHSCORES").leaves()[1::2]
    if len(set(scores)) <= 1:
        pair.ask(*args)


def sort_by(pair, args):
    """Leaves out ties between ALPHA weights, and the order of a set that is not sorted."""
    options = {arg.upper() for arg in args[2:]}
    if all(b"*" in pattern for _, pattern in following(args, [b"BY"])):
        if b"ALPHA" not in options:
            pair.ask(*args)
    elif pair.ask("TYPE", args[1]).value != b"set" or following(args, [b"STORE"]):
        pair.ask(*args)
    elif b"LIMIT" not in options:
        expected, actual = pair.replies(args)
        if expected.kind != actual.kind or sorted_leaves(expected) != sorted_leaves(actual):
            raise Mismatch(args, expected, actual, "in any order")


def sorted_leaves(reply):
    return sorted(map(str, reply.leaves()))


def bounded_lcs(pair, args):
    first, second = (integer(pair.ask("STRLEN", key).value) for key in args[1:3])
    if first * second <= MAX_LCS_CELLS:
        pair.ask(*args)


# Each with the fewest arguments it needs; a shorter request is refused for its arity.
DIALOGUES = {
    b"RANDOMKEY": (1, random_pick),
    **dict.fromkeys([b"SRANDMEMBER", b"HRANDFIELD", b"ZRANDMEMBER"], (2, random_pick)),
    b"SPOP": (2, random_pop),
    **dict.fromkeys([b"SCAN", b"HSCAN", b"SSCAN", b"ZSCAN"], (2, scan)),
    **dict.fromkeys([b"ZRANGEBYLEX", b"ZREVRANGEBYLEX"], (4, lex_range)),
    **dict.fromkeys([b"ZLEXCOUNT", b"ZREMRANGEBYLEX"], (4, lex_range)),
    b"LCS": (3, bounded_lcs),
}


def dialogue_for(args):
    name = args[0].upper()
    if name in (b"SORT", b"SORT_RO") and following(args, [b"BY"]):
        return sort_by
    if name in (b"ZRANGE", b"ZRANGESTORE") and b"BYLEX" in map(bytes.upper, args[4:]):
        return lex_range
    fewest, dialogue = DIALOGUES.get(name, (0, None))
    return dialogue if len(args) >= fewest else None
