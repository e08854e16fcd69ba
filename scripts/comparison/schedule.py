"""Takes scenarios through their rounds, one data set at a time.

Within a scenario the servers take turns, so that drift in the machine's speed falls on all alike.
A scenario that fails is recorded and the others still run.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from . import report
from .machine import Layouts
from .model import CompareError, Dataset, Load, Memory, Scenario
from .programs import SERVERS
from .results import LoadResult, MemoryResult, Results, Sample
from .runners import Runner
from .servers import Launch, Server, flags_for, started

# Time for a server to finish growing its tables and hand back memory after a fill.
SETTLE_SECONDS = 1.0


@dataclass(frozen=True)
class Filled:
    server: Server
    resident_growth: int


class Pool:
    """The servers that hold one data set, each started and filled when it is first needed."""

    def __init__(self, runner: Runner, layouts: Layouts, cleanup: ExitStack) -> None:
        self._runner = runner
        self._layouts = layouts
        self._cleanup = cleanup
        self._filled: dict[Launch, Filled] = {}

    def get(self, name: str, scenario: Scenario) -> Filled:
        layout = self._layouts.dedicated if scenario.dedicated else self._layouts.single
        if layout is None:
            raise CompareError("dedicated cores need four CPUs or more")
        program = self._runner.programs.servers[name]
        launch = Launch(program, layout, flags_for(name, scenario, layout))
        known = self._filled.get(launch)
        if known is None or known.server.process.poll() is not None:
            known = self._filled[launch] = self._start(launch, scenario)
        return known

    def _start(self, launch: Launch, scenario: Scenario) -> Filled:
        server = self._cleanup.enter_context(started(launch))
        settle = SETTLE_SECONDS if isinstance(scenario, Memory) else 0
        with server.awake():
            empty = server.resident_bytes()
            self._runner.fill(server, scenario.dataset)
            time.sleep(settle)
            return Filled(server, server.resident_bytes() - empty)


@contextmanager
def blaming(server: str) -> Iterator[None]:
    try:
        yield
    except CompareError as error:
        raise CompareError(f"{server}: {error}") from error


def time_load(load: Load, pool: Pool, runner: Runner, rounds: int) -> LoadResult:
    samples: dict[str, list[Sample]] = {name: [] for name in SERVERS}
    for number in range(rounds):
        first = number % len(SERVERS)
        for name in SERVERS[first:] + SERVERS[:first]:
            with blaming(name):
                server = pool.get(name, load).server
                with server.awake():
                    samples[name].append(runner.sample(server, load, seed=number + 1))
        print(".", end="", file=sys.stderr, flush=True)
    return LoadResult(load, samples)


def weigh(memory: Memory, pool: Pool) -> MemoryResult:
    bytes_each = {}
    for name in SERVERS:
        with blaming(name):
            bytes_each[name] = pool.get(name, memory).resident_growth / memory.dataset.keys
    return MemoryResult(memory, bytes_each)


def by_dataset(scenarios: Sequence[Scenario]) -> list[list[Scenario]]:
    """Memory goes first in each group, so that the servers it starts are given time to settle."""
    groups: dict[Dataset, list[Scenario]] = {}
    for scenario in scenarios:
        groups.setdefault(scenario.dataset, []).append(scenario)
    return [sorted(group, key=lambda row: isinstance(row, Load)) for group in groups.values()]


def run(
    scenarios: Sequence[Scenario], runner: Runner, layouts: Layouts, rounds: int, results: Results
) -> None:
    """Adds to `results` as it goes, so an interrupted run keeps what it has measured."""
    width = max(len(scenario.name) for scenario in scenarios)
    position = 0
    for group in by_dataset(scenarios):
        with ExitStack() as cleanup:
            pool = Pool(runner, layouts, cleanup)
            for scenario in group:
                position += 1
                label = f"[{position:2}/{len(scenarios)}] {scenario.name:{width}} "
                print(label, end="", file=sys.stderr, flush=True)
                try:
                    if isinstance(scenario, Load):
                        results.loads.append(time_load(scenario, pool, runner, rounds))
                        outcome = report.summary(results.loads[-1])
                    elif isinstance(scenario, Memory):
                        results.memory.append(weigh(scenario, pool))
                        outcome = report.summary(results.memory[-1])
                except CompareError as error:
                    results.failures[scenario.name] = str(error)
                    outcome = f"FAILED: {error}"
                print("", outcome, file=sys.stderr)
