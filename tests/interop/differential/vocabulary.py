"""What the lower-case words of a command template stand for.

Pools are small so that commands keep meeting each other's keys and elements. Every word draws
from the sequence's own generator, so a seed always gives the same sequence.
"""

import random

from differential import documents

INT_MAX = 2**63 - 1
INT_MIN = -(2**63)
# Deadlines start in the year 3000, where no lifetime counted from now lands.
FAR_FUTURE = 32_503_680_000
DEADLINE_SPAN = 100
# Lifetimes are whole multiples of this many seconds, far more than a sequence takes.
LIFETIME_UNIT = 1000

BINARY = b"\xff\x00\r\n\x80z"
EXTREMES = [INT_MAX, INT_MAX - 1, INT_MIN, INT_MIN + 1, 2**31 - 1, 2**31, -(2**31), 2**32, 2**62]
NOT_INTEGERS = [INT_MAX + 1, INT_MIN - 1, 2**64, "1.5", "1e3", "+1", "01", "-0", " 1", "1 ", "-"]
NOT_NUMBERS = ["", "abc", "nan", "(", "BOGUS", BINARY]
JUNK = [0, 1, -1, 2, "inf", "-inf", *EXTREMES, *NOT_INTEGERS, *NOT_NUMBERS * 2]

COMMON_ELEMENTS = ["a", "b", "c", "m1", "m7", "m100", 1, 2, 7, 100]
RARE_ELEMENTS = ["", BINARY, "A", "01", -5, 70000, INT_MAX, INT_MIN, "1.5", "x" * 64, "y" * 65]
# Sizes on both sides of the limits of the packed encodings.
BULK_SIZES = [5, 8, 10, 10, 20, 20, 127, 128, 129, 140, 511, 512, 513, 600]


class Draw(random.Random):
    """The random source of one sequence, which remembers the keys it has handed out."""

    def __init__(self, seed):
        super().__init__(seed)
        self.keys = ["s1"]
        # The time in the last new ID of a stream's entry.
        self.stream_time = 1

    def chance(self, probability):
        return self.random() < probability


def one_of(*common, rare=()):
    return lambda draw: draw.choice(rare if rare and draw.chance(0.15) else common)


def any_key(draw):
    if draw.chance(0.8):
        return draw.choice(draw.keys[-20:])
    return draw.choice(["k1", "k2", "K1", "missing", "", BINARY, "k" * 300])


def key_among(*names):
    """A key that usually holds one type, and now and then any other key."""

    def pick(draw):
        draw.keys.append(any_key(draw) if draw.chance(0.08) else draw.choice(names))
        return draw.keys[-1]

    return pick


def long_text(draw):
    length = draw.choice([19, 20, 21, 44, 45, 255, 256, 300, 9000, 70000])
    return (draw.randbytes(8).hex() * (length // 16 + 1))[:length]


def value(draw):
    if draw.chance(0.08):
        return long_text(draw)
    return draw.choice(["a", "b", "hello", "yellow", "", BINARY, 0, 10, -7, "3.25", *JUNK[6:9]])


def element(draw):
    if draw.chance(0.02):
        return long_text(draw)[:9000]
    return draw.choice(RARE_ELEMENTS if draw.chance(0.15) else COMMON_ELEMENTS)


def bulk(entry):
    """Many entries, whose names are all integers, or text mixed with the common elements."""

    def pick(draw):
        size = draw.choice(BULK_SIZES)
        names = range(size)
        if draw.chance(0.7):
            names = [*draw.sample(COMMON_ELEMENTS, 10), *(f"m{2 * at + 3}0" for at in names)][:size]
        return [word for index, name in enumerate(names) for word in entry(name, index)]

    return pick


def lifetime(units_per_second):
    def pick(draw):
        if draw.chance(0.15):
            return draw.choice([0, -1, -100, INT_MAX, INT_MIN, INT_MAX // 1000, 2**48])
        return draw.randint(1, 9000) * LIFETIME_UNIT * units_per_second

    return pick


def deadline(units_per_second):
    def pick(draw):
        if draw.chance(0.2):
            latest = [INT_MAX // 1000, INT_MAX // 1000 + 1, INT_MAX, 2**46 - 1, 2**46, 2**48]
            return draw.choice([0, 1, 1000, -1, INT_MIN, *latest])
        fraction = draw.choice([0, 1, 499, 500, 999]) % units_per_second
        return (FAR_FUTURE + draw.choice([0, 1, DEADLINE_SPAN - 2])) * units_per_second + fraction

    return pick


score = one_of(
    *[0, 1, 1, 2, 3, -1, 7, 100, "1.5", "-2.25"],
    rare=["inf", "-inf", "+inf", "-0", "0.1", "1e3", "1e17", "1e21", "1e-7", "1.7e308", 2**53 + 1],
)


def score_bound(infinity):
    return lambda draw: (
        infinity if draw.chance(0.3) else draw.choice(["", "", "("]) + str(score(draw))
    )


def lex_bound(infinity):
    def pick(draw):
        if draw.chance(0.3):
            return infinity if draw.chance(0.9) else draw.choice(["+", "-", "+a", "a"])
        return draw.choice("[(") + str(draw.choice([*COMMON_ELEMENTS, "", "m", "z"]))

    return pick


def visitors(draw):
    return [draw.randrange(10**5) for _ in range(draw.choice([10, 50, 300, 300, 1500]))]


def point(draw):
    """A longitude and a latitude, in a town, a country, by the date line or anywhere."""
    longitude, latitude, spread = draw.choice(
        [(13.4, 52.5, 0.02), (13.4, 52.5, 3), (180, -17, 1), (0, 0, 80)]
    )
    longitude = (longitude + draw.uniform(-2, 2) * spread + 180) % 360 - 180
    return [f"{longitude:.7f}", f"{latitude + draw.uniform(-1, 1) * spread:.7f}"]


def places(draw):
    return bulk(lambda name, index: [*point(draw), name])(draw)


# Rules that a selector can hold.
RIGHTS = """
    +@all +@all allcommands -@all nocommands +@read +@write -@write +@FAST -@slow -@dangerous
    +@string +@list -@hash +@keyspace +@pubsub +@transaction +@scripting +get -get +SET -set +sort
    +select|0 -select +client -client +client|getname -client|getname +acl|whoami
    ~s* ~l* ~?1 ~[hzt]* ~o* %R~* %W~?* %R~s* %W~s* %r~?2 %W~[lz]* %RW~n* resetkeys resetkeys
    allkeys &news* &sport &n?ws resetchannels resetchannels allchannels
"""
BAD_RIGHTS = "+bogus -@bogus +get| -select|0 +config|bogus +config|get|x %X~a %~a bogus #00 )"


def new_entry_id(draw):
    draw.stream_time += draw.choice([0, 1, 1])
    return f"{draw.stream_time}{draw.choice(['-*'] * 6 + ['', '-5'])}"


def entry_id(draw):
    """Often that of a recent entry."""
    if draw.chance(0.05):
        return draw.choice(["0-0", "0-1", "1-", "1-2-3", "+", f"1-{2**64 - 1}", f"{2**64}-0"])
    time = max(0, draw.stream_time - draw.choice([0, 0, 1, 1, 2, 3, 4, 6, 10]))
    return f"{time}{draw.choice(['', '-0', '-0', '-1'])}"


WORDS = {
    **documents.WORDS,
    "key": any_key,
    "string": key_among("s1", "s2", "s3"),
    "counter": key_among("n1", "n2"),
    "bitmap": key_among("b1", "b2", "b3"),
    "hash": key_among("h1", "h1", "h2"),
    "list": key_among("l1", "l1", "l2", "l3"),
    "set": key_among("t1", "t2", "t3"),
    "zset": key_among("z1", "z1", "z2", "z3"),
    "lexset": key_among("x1", "x1", "x2"),
    "sortable": key_among("o1", "o2", "o3"),
    "sketch": key_among("p1", "p2", "p3", "p4"),
    "map": key_among("g1", "g1", "g2"),
    "visitors": visitors,
    "point": point,
    "places": places,
    "length": one_of(1, 2, "0.5", 30, 100, 250, 1000, 4000, rare=[0, -1, 15000, "1e9"]),
    "unit": one_of("km", "km", "m", "mi", "ft", rare=["KM", "yd"]),
    "stream": key_among("e1", "e1", "e1", "e2"),
    "newid": new_entry_id,
    "entry": entry_id,
    "edge": lambda draw: draw.choice(["", "", "("]) + entry_id(draw),
    "group": one_of("g1", "g1", "g1", "g2", rare=["g1", "", BINARY, "STREAMS"]),
    "consumer": one_of("c1", "c1", "c2", rare=["c3", "", BINARY]),
    "idle": one_of(0, 0, 0, 10**7, rare=[-1, INT_MAX]),
    "value": value,
    "text": lambda draw: "".join(draw.choices("abcd", k=draw.randrange(24))),
    "bytes": lambda draw: bytes(draw.choices(b"\0\0\xff\xff\x01\x80Z", k=draw.randrange(70))),
    "element": element,
    "field": element,
    "elements": bulk(lambda name, index: [name]),
    "pairs": bulk(lambda name, index: [name, index]),
    "scored": bulk(lambda name, index: [index // 2, name]),
    "unscored": bulk(lambda name, index: [0, name]),
    "integer": one_of(0, 1, -1, 5, 10, -20, 1000, rare=EXTREMES),
    "float": one_of(1, "0.1", "0.2", "-1.5", "5.0e3", ".5", rare=["1e17", "1e-5", "inf", "0x10"]),
    "index": one_of(0, 0, 1, 2, 5, -1, -1, -2, -5, rare=[127, 128, 512, -129, 1000, *EXTREMES]),
    "count": one_of(0, 1, 1, 2, 3, 10, rare=[-1, 100, 130, 1000, INT_MAX]),
    "signed": one_of(0, 1, 2, 5, -1, -2, -5, rare=[100, 700, -200, INT_MAX, INT_MIN]),
    "offset": one_of(0, 1, 5, 7, 8, 20, 63, 100, rare=[-1, 1000, 40000, 2**32, INT_MAX]),
    "db": one_of(0, 0, 1, 2, rare=[15, 16, -1, 2**31]),
    "cursor": one_of(0, rare=[0, 0, 1, 2**64 - 1, 2**64, -1]),
    "glob": one_of(
        *["*", "*", "?1", "[a-s]*", "[^sm]*", "*1*", "m1??", "a", "s[12]", "*[0-9]"],
        rare=["", "\\s1", "[", "[z-a]*", "[]", "s[1", "*\\", "[\\s]1", "**?*?", b"\xff*", "[a-]*"],
    ),
    "seconds": lifetime(1),
    "millis": lifetime(1000),
    "unixtime": deadline(1),
    "unixmillis": deadline(1000),
    "timeout": one_of("0.001", "0.001", "0.002", 0, 100, rare=[-1, "abc", INT_MAX]),
    "score": score,
    "weight": one_of(1, 2, -1, 0, "0.5", rare=["inf", "-inf"]),
    "min": score_bound("-inf"),
    "max": score_bound("+inf"),
    "lexmin": lex_bound("-"),
    "lexmax": lex_bound("+"),
    "digit": one_of(1, 2, 3, 4, rare=[10, -3, "2.5", "1e1"]),
    "bit": one_of(0, 1, rare=[0, 1, 2, -1]),
    "width": one_of("u1", "u4", "u8", "i5", "i8", "i32", "i64", "u63", rare=["u64", "i0", "I8"]),
    "position": one_of(0, 3, 8, 61, 100, "#0", "#1", "#5", rare=[-1, "#-1", "#", 2**32]),
    "channel": one_of("news", "news.art", "sport", rare=["", BINARY, "n*"]),
    "pattern": one_of("*", "news*", "n?ws", "[ns]*t", rare=["", "news", "n\\*"]),
    "name": one_of("worker", "a-b", rare=["", "two words", "line\nbreak", BINARY]),
    "right": one_of(*RIGHTS.split(), rare=BAD_RIGHTS.split()),
}
