"""Looks for differences in a family's sequences, and shrinks each to a few short requests."""

import time
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial

from differential.grammar import sequence
from differential.session import Difference, play

# Shrinking only shortens a report, so it may stop early when replays are slow.
SHRINK_SECONDS = 5


@dataclass
class Finding:
    difference: Difference
    seed: int
    protocol: int
    subject: str
    occurrences: int = 1


def without_runs(items, still_fails):
    """Removes ever shorter runs of items for as long as the failure stays."""
    # Powers of two keep pairs, such as a field and its value, together.
    for size in [2**power for power in reversed(range(len(items).bit_length()))]:
        for end in range(len(items), size - 1, -size):
            shorter = items[: end - size] + items[end:]
            if still_fails(shorter):
                items = shorter
    return items


class Shrinker:
    def __init__(self, replay, difference):
        self.replay = replay
        self.best = difference
        self.deadline = time.monotonic() + SHRINK_SECONDS

    def still_fails(self, steps):
        found = self.replay(steps) if time.monotonic() < self.deadline else None
        if found and found.signature == self.best.signature and len(found.steps) == len(steps):
            self.best = found
            return True
        return False

    def drop_steps(self):
        steps = self.best.steps
        without_runs(steps[:-1], lambda earlier: self.still_fails(earlier + steps[-1:]))

    def shorten_request(self, at):
        steps = self.best.steps
        name, *args = steps[at].requests[0]

        def still_fails(args):
            step = replace(steps[at], requests=((name, *args),))
            return self.still_fails([*steps[:at], step, *steps[at + 1 :]])

        args = without_runs(args, still_fails)
        for index in range(len(args)):
            while len(args[index]) > 24:
                halved = [*args[:index], args[index][: len(args[index]) // 2], *args[index + 1 :]]
                if not still_fails(halved):
                    break
                args = halved

    def shrink(self):
        self.drop_steps()
        for at, step in enumerate(self.best.steps):
            if not step.is_script:
                self.shorten_request(at)
        self.drop_steps()
        return self.best


def locate(replay, steps):
    """The first difference, with a difference in the keyspace traced to a step that caused it."""
    difference = replay(steps)
    if difference and difference.in_keyspace:
        length = bisect_left(range(len(steps)), True, key=lambda end: bool(replay(steps[:end])))
        return replay(steps[:length]) or difference
    return difference


def search(family, reference, subjects, seeds, stop_at_first):
    """Returns one finding for each signature. The seed also picks the protocol and subject."""
    findings = {}
    for seed in seeds:
        protocol, subject = 2 + seed % 2, subjects[seed // 2 % len(subjects)]
        replay = partial(play, reference, subject, protocol)
        steps = sequence(family, seed)
        while difference := locate(replay, steps):
            if difference.signature in findings:
                findings[difference.signature].occurrences += 1
            else:
                shrunk = Shrinker(replay, difference).shrink()
                findings[difference.signature] = Finding(shrunk, seed, protocol, subject.name)
            if stop_at_first or not difference.steps:
                return list(findings.values())
            # The servers may have drifted apart, so start again without the step at fault.
            steps = difference.steps[:-1] + steps[len(difference.steps) :]
    return list(findings.values())
