"""results.json: every round and reading, in a form that a later run can add to."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .model import CompareError, Load, Reading, Scenario, Trial
from .results import LoadResult, Result, Results, Sample, TrialResult
from .scenarios import SCENARIOS


def dumps(results: Results) -> str:
    rows = {name: measurements(row) for name, row in results.rows.items()}
    return json.dumps({"facts": results.facts, "rows": rows, "failures": results.failures}) + "\n"


def measurements(result: Result) -> dict[str, object]:
    if isinstance(result, LoadResult):
        return {server: list(map(asdict, rounds)) for server, rounds in result.rounds.items()}
    return {server: asdict(reading) for server, reading in result.readings.items()}


def restore(scenario: Scenario, saved: dict[str, Any]) -> Result:
    if isinstance(scenario, Load):
        rounds = {server: [Sample(**each) for each in saved[server]] for server in saved}
        return LoadResult(scenario, rounds)
    assert isinstance(scenario, Trial)
    return TrialResult(scenario, {server: Reading(**saved[server]) for server in saved})


def read(path: Path) -> Results:
    """Rows are judged by today's targets, and those of scenarios that are gone are dropped."""
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        results = Results(saved["facts"], SCENARIOS)
        for scenario in SCENARIOS:
            if scenario.name in saved["rows"]:
                results.record(restore(scenario, saved["rows"][scenario.name]))
            elif scenario.name in saved["failures"]:
                results.fail(scenario, saved["failures"][scenario.name])
    except (ValueError, KeyError, TypeError) as error:
        raise CompareError(f"{path} does not hold results: {error!r}") from error
    return results


def resume(path: Path, facts: dict[str, str]) -> Results:
    """The earlier results, if they were taken in the same setting: a report states it only once."""
    results = read(path)
    for label in sorted((facts.keys() | results.facts.keys()) - {"Rounds"}):
        before, now = results.facts.get(label, "not set"), facts.get(label, "not set")
        if before != now:
            raise CompareError(f"cannot add to {path}: {label} was {before!r} and is now {now!r}")
    if facts["Rounds"] not in results.facts["Rounds"]:
        results.facts["Rounds"] += f" or {facts['Rounds']}"
    return results
