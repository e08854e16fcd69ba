"""The command line of scripts/compare: chooses scenarios, runs them and writes the files."""

import argparse
import os
import resource
import signal
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from . import machine, programs, publish, schedule, store
from .model import CompareError, Load, Scenario
from .results import Results
from .runners import Runner
from .scenarios import SCENARIOS

DESCRIPTION = """\
Measures ringkv beside Redis and Valkey, and writes results.json, results.md and SVG charts.

The servers take turns on one CPU, with the load on another; each rate is the median of its
rounds, and events such as a save are measured once. With four cores or more, the `dedicated` group
also compares ringkv's network cores with the peers' io-threads. Run under taskset to choose the
CPUs. At full size it needs several GiB of memory."""

EPILOG = """\
examples:
  scripts/compare                           everything, which takes 20 minutes or so
  scripts/compare --only strings memory     two groups
  scripts/compare --only sweep              every command family briefly, sorted by ratio
  scripts/compare --only '*/big-*' --list   what a pattern selects
  scripts/compare --only strings/get-p16 --rounds 5 --seconds 2
  scripts/compare --scale 0.01 --rounds 1   a quick check that everything runs
  scripts/compare --only pauses --update    measure one group again, and keep the others
  scripts/compare --redraw --publish        put the last results into docs/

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
    add("--seconds", type=float, default=0.4, help="length of a run (default: %(default)s)")
    add("--scale", type=float, default=1, help="shrink the data sets to this share of their size")
    add("--update", action="store_true", help="keep the other rows of the results in --out")
    add("--redraw", action="store_true", help="measure nothing; rewrite the files in --out")
    add("--publish", action="store_true", help="write the tables and charts to docs/ as well")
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
    if not 0.001 <= arguments.scale <= 1:
        parser.error("--scale must be from 0.001 to 1")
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
        return scenario.about or f"{scenario.dataset.keys:,} times {scenario.dataset.fill}"
    pace = f"{scenario.rate:,} a second" if scenario.rate else f"pipeline {scenario.pipeline}"
    flags = " ".join(scenario.flags + scenario.ringkv_flags)
    details = [f"connections {scenario.connections}", pace, flags]
    return f"{scenario.commands}  ({', '.join(filter(None, details))})"


def write(results: Results, arguments: argparse.Namespace) -> None:
    publish.write_results(results, arguments.out)
    if arguments.publish:
        publish.publish(results, programs.ROOT / "docs")


def compare(scenarios: list[Scenario], arguments: argparse.Namespace) -> None:
    layouts = machine.divide(machine.usable_cpus())
    if layouts.dedicated is None and any(scenario.dedicated for scenario in scenarios):
        scenarios = [scenario for scenario in scenarios if not scenario.dedicated]
        if not scenarios:
            raise CompareError("the dedicated group needs four cores or more")
        print("Leaving out the dedicated group: it needs four cores or more.", file=sys.stderr)
    # The generator inherits this, and needs it for thousands of connections.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    arguments.out.mkdir(parents=True, exist_ok=True)
    found = programs.prepare(arguments.ringkv, arguments.generator)
    rounds = f"medians of {arguments.rounds} runs of {arguments.seconds:g} s"
    facts = {**machine.describe(layouts), **found.versions(), "Rounds": rounds}
    if arguments.scale != 1:
        facts["Scale"] = f"data sets at {arguments.scale:g} of their stated size"
    earlier = arguments.out / "results.json"
    adding = arguments.update and earlier.exists()
    results = store.resume(earlier, facts) if adding else Results(facts, SCENARIOS)
    runner = Runner(found, arguments.seconds, arguments.scale)
    try:
        schedule.run(scenarios, runner, layouts, arguments.rounds, results)
    finally:
        write(results, arguments)
    if failed := [scenario.name for scenario in scenarios if scenario.name in results.failures]:
        raise CompareError(f"these scenarios failed: {', '.join(failed)}")


def main() -> int:
    arguments = parse_arguments()
    # Unwind as on Ctrl-C, or the suspended servers would be left behind.
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    try:
        scenarios = select(arguments.only)
        if arguments.list:
            print("\n".join(f"{row.name:36} {describe(row)}" for row in scenarios))
        elif arguments.redraw:
            write(store.read(arguments.out / "results.json"), arguments)
        else:
            compare(scenarios, arguments)
    except (CompareError, OSError) as error:
        print(f"compare: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("compare: interrupted", file=sys.stderr)
        return 130
    return 0
