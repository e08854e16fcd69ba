"""Prints findings, grouped by command, as lines to paste into redis-cli."""

import re
from collections import Counter
from textwrap import indent

from resp import escape

REPLY_WIDTH = 300


def cli_line(args):
    if args[0].upper() == b"PAUSE":
        return "# wait a moment"
    plain = re.compile(rb"[^\"'\\\x00-\x20\x7f-\xff]+")
    return " ".join(arg.decode() if plain.fullmatch(arg) else f'"{escape(arg)}"' for arg in args)


def clip(text, start=0):
    end = start + REPLY_WIDTH
    return ("..." if start else "") + text[start:end] + ("..." if len(text) > end else "")


def transcript(steps):
    lines, connection = [], "main"
    for step in steps:
        if step.connection != connection:
            connection = step.connection
            lines.append(f"# on the {connection} connection")
        lines += map(cli_line, step.requests)
    return lines


def describe(finding):
    difference, mismatch = finding.difference, finding.difference.mismatch
    expected, actual = str(mismatch.expected), str(mismatch.actual)
    shared = next((at for at, char in enumerate(expected) if actual[at : at + 1] != char), 0)
    start = shared - REPLY_WIDTH // 4 if shared > REPLY_WIDTH * 3 // 4 else 0
    place = "in the keyspace afterwards" if difference.in_keyspace else mismatch.note
    lines = [
        *transcript(difference.steps),
        " ".join(filter(None, ["# differs", place]))
        + (f": {clip(cli_line(mismatch.request))}" if mismatch.request else ""),
        f"#   expected {clip(expected, start)}",
        f"#   got      {clip(actual, start)}",
        *[f"# {line}" for line in difference.server_log.splitlines()],
    ]
    heading = (
        f"{difference.command}: --seed {finding.seed}, RESP{finding.protocol}, {finding.subject}"
        + (f", seen {finding.occurrences} times" if finding.occurrences > 1 else "")
    )
    return heading + "\n" + indent("\n".join(lines), "    ")


def report(findings):
    findings = sorted(findings, key=lambda finding: finding.difference.command)
    counts = Counter(finding.difference.command for finding in findings)
    summary = ", ".join(f"{command} {count}" for command, count in counts.items())
    return "\n\n".join([f"Differences from Redis: {summary}", *map(describe, findings)])
