"""The command line of scripts/compare: chooses scenarios, runs them and writes the files."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from . import chart, machine, programs, report, schedule
from .model import CompareError, Load, Scenario
from .results import Results
from .runners import Runner
from .scenarios import SCENARIOS

DESCRIPTION = """\
Measures ringkv beside Redis and Valkey, and writes results.md, results.json and results.svg.

The servers take turns on one CPU, with the load on another; each figure is the median of its
rounds. With four cores or more, the `dedicated` group also compares ringkv's network cores with
the peers' io-threads. Run under taskset to choose the CPUs."""

EPILOG = """\
examples:
  scripts/compare                           everything, which takes several minutes
  scripts/compare --only strings memory     two groups
  scripts/compare --only '*/big-*' --list   what a pattern selects
  scripts/compare --only strings/get-p16 --rounds 5 --seconds 2

environment:
  REDIS_BIN, VALKEY_BIN   folders with the peers' programs; without them, scripts/install-peers
                          installs the peers under target/

exit status:
  1 if a scenario failed, as it does on an error reply. A missed target is only reported."""


def executable(text: str) -> Path:
    path = Path(text).absolute()
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{text} is not an executable file")
    return path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=DESCRIPTION, epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATTERN",
        help="run only these groups, or scenarios whose name or last part matches a glob",
    )
    add("--list", action="store_true", help="list the scenarios instead of running them")
    add("--rounds", type=int, default=3, help="runs of each server (default: %(default)s)")
    add("--seconds", type=float, default=0.5, help="length of a run (default: %(default)s)")
    add("--ringkv", type=executable, metavar="PATH", help="use this server; do not build it")
    add("--generator", type=executable, metavar="PATH", help="use this build of benches/load")
    add(
        "--out",
        type=Path,
        default=programs.ROOT / "target" / "compare",
        metavar="DIR",
        help="where the results go (default: target/compare)",
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 0.01 <= arguments.seconds <= 3600:
        parser.error("--seconds must be from 0.01 to 3600")
    return arguments


def matches(scenario: Scenario, pattern: str) -> bool:
    names = (scenario.name, *scenario.name.split("/"))
    return any(fnmatchcase(name, pattern.lower()) for name in names)


def select(patterns: Sequence[str]) -> list[Scenario]:
    for pattern in patterns:
        if not any(matches(scenario, pattern) for scenario in SCENARIOS):
            raise CompareError(f"no scenario matches {pattern!r}; see --list")
    wanted = patterns or ["*"]
    return [row for row in SCENARIOS if any(matches(row, pattern) for pattern in wanted)]


def describe(scenario: Scenario) -> str:
    if not isinstance(scenario, Load):
        return f"{scenario.dataset.keys:,} times {scenario.dataset.fill}"
    pace = f"{scenario.rate:,} a second" if scenario.rate else f"pipeline {scenario.pipeline}"
    details = [f"connections {scenario.connections}", pace, " ".join(scenario.ringkv_flags)]
    return f"{scenario.commands}  ({', '.join(filter(None, details))})"


def write(results: Results, folder: Path) -> None:
    results.loads.sort(key=lambda result: SCENARIOS.index(result.scenario))
    results.memory.sort(key=lambda result: SCENARIOS.index(result.scenario))
    for suffix, render in ("json", report.raw_json), ("md", report.markdown), ("svg", chart.svg):
        (folder / f"results.{suffix}").write_text(render(results), encoding="utf-8")
    print(f"Wrote results.md, results.json and results.svg to {folder}", file=sys.stderr)


def compare(scenarios: list[Scenario], arguments: argparse.Namespace) -> None:
    layouts = machine.divide(machine.usable_cpus())
    if layouts.dedicated is None and any(scenario.dedicated for scenario in scenarios):
        scenarios = [scenario for scenario in scenarios if not scenario.dedicated]
        if not scenarios:
            raise CompareError("the dedicated group needs four cores or more")
        print("Leaving out the dedicated group: it needs four cores or more.", file=sys.stderr)
    arguments.out.mkdir(parents=True, exist_ok=True)
    found = programs.prepare(arguments.ringkv, arguments.generator)
    rounds = f"medians of {arguments.rounds} runs of {arguments.seconds:g} s"
    results = Results({**machine.describe(layouts), **found.versions(), "Rounds": rounds})
    try:
        schedule.run(
            scenarios, Runner(found, arguments.seconds), layouts, arguments.rounds, results
        )
    finally:
        write(results, arguments.out)
    if results.failures:
        raise CompareError(f"these scenarios failed: {', '.join(results.failures)}")


def main() -> int:
    arguments = parse_arguments()
    # Unwind as on Ctrl-C, or the suspended servers would be left behind.
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    try:
        scenarios = select(arguments.only)
        if arguments.list:
            print("\n".join(f"{row.name:28} {describe(row)}" for row in scenarios))
        else:
            compare(scenarios, arguments)
    except (CompareError, OSError) as error:
        print(f"compare: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("compare: interrupted", file=sys.stderr)
        return 130
    return 0
