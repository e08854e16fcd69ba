"""Takes scenarios through their rounds, one data set at a time.

Within a scenario the servers take turns, so that drift in the machine's speed falls on all alike.
A scenario that fails is recorded and the others still run.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from . import report
from .control import connected
from .machine import Layouts, confined
from .model import CompareError, Dataset, Load, Procedure, Reading, Scenario, Trial
from .programs import SERVERS
from .results import LoadResult, Result, Results, Sample, TrialResult
from .runners import Runner
from .servers import Launch, Server, flags_for, started
from .subject import Subject


@dataclass(frozen=True)
class Filled:
    server: Server
    # The resident set before the fill.
    empty_bytes: int


class Pool:
    """The servers that hold one data set, each started and filled when it is first needed."""

    def __init__(self, runner: Runner, layouts: Layouts, cleanup: ExitStack) -> None:
        self._runner = runner
        self._layouts = layouts
        self._cleanup = cleanup
        self._filled: dict[Launch, Filled] = {}
        # What each procedure has found on these servers.
        self.readings: dict[Procedure, dict[str, Reading]] = {}

    def get(self, name: str, scenario: Scenario) -> Filled:
        layout = self._layouts.dedicated if scenario.dedicated else self._layouts.single
        if layout is None:
            raise CompareError("dedicated cores need four CPUs or more")
        program = self._runner.programs.servers[name]
        launch = Launch(program, layout, flags_for(name, scenario, layout), scenario.tls)
        known = self._filled.get(launch)
        if known is None or known.server.process.poll() is not None:
            known = self._filled[launch] = self._start(launch, scenario)
        return known

    def _start(self, launch: Launch, scenario: Scenario) -> Filled:
        server = self._cleanup.enter_context(started(launch))
        with server.awake():
            empty = server.resident_bytes()
            self._runner.fill(server, scenario.dataset)
            return Filled(server, empty)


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


def try_out(trial: Trial, pool: Pool, runner: Runner) -> TrialResult:
    def take_reading(name: str) -> Reading:
        with blaming(name):
            filled = pool.get(name, trial)
            server, spoiled = filled.server, True
            try:
                with (
                    confined(server.layout.load_cpus),
                    server.awake(),
                    connected(server.port) as control,
                ):
                    subject = Subject(server, control, runner, trial.dataset, filled.empty_bytes)
                    reading = trial.procedure(subject)
                spoiled = trial.spoils
                return reading
            finally:
                # The pool replaces a server that has ended.
                if spoiled:
                    server.process.kill()
                    server.process.wait()

    if trial.procedure not in pool.readings:
        if trial.together:
            for name in SERVERS:
                with blaming(name):
                    pool.get(name, trial)
            with ThreadPoolExecutor(len(SERVERS)) as threads:
                readings = list(threads.map(take_reading, SERVERS))
        else:
            readings = list(map(take_reading, SERVERS))
        pool.readings[trial.procedure] = dict(zip(SERVERS, readings, strict=True))
    return TrialResult(trial, pool.readings[trial.procedure])


def measure(scenario: Scenario, pool: Pool, runner: Runner, rounds: int) -> Result:
    scenario = replace(scenario, dataset=scenario.dataset.scaled(runner.scale))
    if isinstance(scenario, Load):
        return time_load(scenario, pool, runner, rounds)
    assert isinstance(scenario, Trial)
    return try_out(scenario, pool, runner)


def by_dataset(scenarios: Sequence[Scenario]) -> list[list[Scenario]]:
    groups: dict[Dataset, list[Scenario]] = {}
    for scenario in scenarios:
        groups.setdefault(scenario.dataset, []).append(scenario)
    return list(groups.values())


def run(
    scenarios: Sequence[Scenario], runner: Runner, layouts: Layouts, rounds: int, results: Results
) -> None:
    """Adds to `results` as it goes, so an interrupted run keeps what it has measured."""
    width = max(len(scenario.name) for scenario in scenarios)
    position, start = 0, time.monotonic()
    for group in by_dataset(scenarios):
        with ExitStack() as cleanup:
            pool = Pool(runner, layouts, cleanup)
            for scenario in group:
                position += 1
                minutes = (time.monotonic() - start) / 60
                label = (
                    f"[{position:3}/{len(scenarios)} {minutes:4.1f} min] {scenario.name:{width}} "
                )
                print(label, end="", file=sys.stderr, flush=True)
                try:
                    result = measure(scenario, pool, runner, rounds)
                    outcome = report.summary(result)
                    results.record(result)
                except CompareError as error:
                    results.fail(scenario, str(error))
                    outcome = f"FAILED: {error}"
                print("", outcome, file=sys.stderr)
