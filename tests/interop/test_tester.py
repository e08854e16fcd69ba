"""The differential tester itself: quiet when servers agree, and exact when they do not."""

from types import SimpleNamespace

import pytest

from differential.families import families, mixed
from differential.grammar import commands, sequence
from differential.report import report
from differential.search import search
from servers import Server, command_line


def compare(reference, family, options):
    with Server("altered", [*command_line("redis"), *options]) as subject:
        return search(family, reference, [subject], range(2), stop_at_first=True)


def family_of(text):
    return SimpleNamespace(__name__="example", COMMANDS=commands(text))


def swap(first, second):
    """Options that make Redis run each of two commands under the other's name."""
    renames = [(first, "spare"), (second, first), ("spare", second)]
    return [word for rename in renames for word in ("--rename-command", *rename)]


def test_a_seed_always_gives_the_same_sequence():
    assert sequence(mixed, 1) == sequence(mixed, 1) != sequence(mixed, 2)


def test_redis_agrees_with_itself(reference):
    with Server("twin", command_line("redis")) as twin:
        for family in families().values():
            findings = search(family, reference, [twin], range(4), stop_at_first=True)
            assert not findings, report(findings)


def test_a_wrong_write_is_traced_from_the_final_contents_and_shrunk(reference):
    family = family_of("9x !SET string value\n!LPUSH 'queue' 'a' 'b' 'b' 'b'")
    (finding,) = compare(reference, family, swap("LPUSH", "RPUSH"))
    assert finding.difference.in_keyspace
    assert len(finding.difference.steps) <= 2
    assert "LPUSH queue a b\n" in report([finding])


def test_a_server_that_dies_is_reported_and_restarted(reference):
    family = family_of("9x !SET string value\n!ECHO NOSAVE")
    (finding,) = compare(reference, family, swap("ECHO", "SHUTDOWN"))
    assert finding.difference.command == "ECHO"
    assert len(finding.difference.steps) == 1
    assert "# altered:" in report([finding])


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("!SADD 't' 1 2 3 4 5 6\n!SPOP 't' 2", "SPOP", "SRANDMEMBER"),
        ("!HSET 'h' 'a' 1 'b' 2\n!HKEYS 'h'", "HKEYS", "HVALS"),
        ("!SETEX 'k' seconds 1\n!TTL 'k'", "TTL", "PTTL"),
        ("!SADD 't' 1\n!SSCAN 't' 0", "SSCAN", "ZSCAN"),
        ("!MULTI\n!INCR 'n'\n!EXEC", "INCR", "DECR"),
        ("subscriber: !SUBSCRIBE 'c'", "SUBSCRIBE", "PSUBSCRIBE"),
    ],
    ids=["pick", "unordered", "clock", "cursor", "exec", "stream"],
)
def test_allowances_do_not_hide_a_wrong_reply(reference, text, first, second):
    (finding,) = compare(reference, family_of(text), swap(first, second))
    assert finding.difference.command == first
    assert not finding.difference.in_keyspace
