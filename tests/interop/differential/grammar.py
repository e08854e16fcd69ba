"""The language in which families declare commands, and the sequences drawn from it.

A template is one line, which goes on after a trailing backslash:

    SET  0  'w_*'   literals; keywords are now and then sent in mixed case
    key             a word of the vocabulary
    (A|B)  [A|B]    a choice; an optional choice, now and then given twice or out of order
    key...          one to four times
    {key value}     a count, then that many repetitions

A line may start with a weight (`3x`), then a connection (`other:`, `subscriber:`). Some requests
are then damaged, unless the line starts with `!`. Requests joined by `;` make a script: it runs
whole and undamaged, `$N` repeats argument N of its first request, and PAUSE lets a lifetime of
one millisecond pass.
"""

import re
from dataclasses import dataclass, replace

from differential.vocabulary import JUNK, WORDS, Draw
from resp import words

TOKEN = re.compile(r"'[^']*'|\.\.\.|[\[\](){}|;]|[^\s\[\](){}|;.]+")
LINE = re.compile(r"(?:(\d+)x )?(?:(other|subscriber): )?(!?)(.*)")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
DAMAGE_RATE = 0.15
STEPS_PER_SEQUENCE = 120


@dataclass(frozen=True)
class Step:
    """What one line of a family expands to. A script has several requests."""

    connection: str
    requests: tuple[tuple[bytes, ...], ...]

    @property
    def is_script(self):
        return len(self.requests) > 1


@dataclass(frozen=True)
class Group:
    """Alternatives, each a list of tokens and groups. `kind` is the opening bracket or `...`."""

    kind: str
    alternatives: list


def parse_alternatives(tokens, closer=None):
    alternatives = [[]]
    while (token := next(tokens, None)) != closer:
        if token is None or token in CLOSERS.values():
            raise ValueError("unbalanced brackets in a template")
        nodes = alternatives[-1]
        if token in ("|", ";"):
            alternatives.append([])
        elif token == "...":
            nodes.append(Group(token, [[nodes.pop()]]))
        elif token in CLOSERS:
            nodes.append(Group(token, parse_alternatives(tokens, CLOSERS[token])))
        else:
            nodes.append(token)
    return alternatives


def expand_token(token, draw):
    if token.startswith("'"):
        return [token[1:-1]]
    if token.islower():
        drawn = WORDS[token](draw)
        return drawn if isinstance(drawn, list) else [drawn]
    if token.isupper() and draw.chance(0.05):
        return ["".join(draw.choice([letter, letter.lower()]) for letter in token)]
    return [token]


def expand_group(group, draw):
    if group.kind == "(":
        times = 1
    elif group.kind == "[":
        times = 2 if draw.chance(0.04) else int(draw.chance(0.45))
    else:
        times = draw.choice([1, 1, 2, 2, 3, 4])
    args = [times] if group.kind == "{" else []
    for _ in range(times):
        args += expand(draw.choice(group.alternatives), draw)
    return args


def expand(nodes, draw):
    nodes = list(nodes)
    if draw.chance(0.1):
        options = [at for at, node in enumerate(nodes) if getattr(node, "kind", None) == "["]
        shuffled = draw.sample([nodes[at] for at in options], len(options))
        for at, node in zip(options, shuffled, strict=True):
            nodes[at] = node
    args = []
    for node in nodes:
        args += expand_group(node, draw) if isinstance(node, Group) else expand_token(node, draw)
    return args


def damage(args, keywords, draw):
    """Makes one mistake in the arguments, never in the command's name."""
    name, *rest = args
    stray = draw.choice(keywords if keywords and draw.chance(0.3) else JUNK)
    at = draw.randrange(len(rest)) if rest else 0
    match draw.choice(["replace"] * 4 + ["insert", "drop", "cut"]) if rest else "append":
        case "replace":
            rest[at] = stray
        case "insert" if draw.chance(0.4):
            rest.insert(at, stray)
        case "drop":
            del rest[at]
        case "cut":
            del rest[at:]
        case _:
            rest.append(stray)
    return [name, *rest]


@dataclass(frozen=True)
class Template:
    weight: float
    connection: str
    intact: bool
    requests: list
    keywords: list

    @classmethod
    def parse(cls, line):
        weight, connection, intact, body = LINE.fullmatch(line.strip()).groups()
        tokens = TOKEN.findall(body)
        # A stray keyword comes from the template, so it is never one that only Redis 8 knows.
        keywords = [token for token in tokens[1:] if token.isalpha() and token.isupper()]
        requests = parse_alternatives(iter(tokens))
        return cls(int(weight or 1), connection or "main", bool(intact), requests, keywords)

    def step(self, draw):
        first, *rest = [expand(nodes, draw) for nodes in self.requests]
        # A second mistake shows which of two errors is reported.
        for rate in (DAMAGE_RATE, 0.25):
            if rest or self.intact or not draw.chance(rate):
                break
            first = damage(first, self.keywords, draw)
        repeats = {f"${at}": arg for at, arg in enumerate(first)} if rest else {}
        rest = [[repeats.get(arg, arg) for arg in args] for args in rest]
        return Step(self.connection, tuple(words(*args) for args in [first, *rest]))


def commands(text):
    return [Template.parse(line) for line in text.splitlines() if line.strip()]


def share(total, templates, **changes):
    """The templates, with weights scaled to add up to `total`."""
    scale = total / sum(template.weight for template in templates)
    return [replace(each, weight=each.weight * scale, **changes) for each in templates]


def sequence(family, seed):
    """Draws the steps for a seed.

    A family module has COMMANDS, and may have OPENING, which starts each sequence, and TOPICS,
    lists of commands from which each sequence takes three, so that it dwells on a few types.
    """
    draw = Draw(f"{family.__name__} {seed}")
    templates = list(family.COMMANDS)
    if hasattr(family, "TOPICS"):
        for topic in draw.sample(family.TOPICS, 3):
            templates += share(20, topic)
    drawn = draw.choices(templates, [each.weight for each in templates], k=STEPS_PER_SEQUENCE)
    return [template.step(draw) for template in [*getattr(family, "OPENING", []), *drawn]]
