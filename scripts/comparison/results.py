"""What was measured, and what follows from it: medians, ratios and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from statistics import median

from .groups import SWEEP
from .model import Load, Reading, Scenario, Trial
from .programs import PEERS, RINGKV

# A server that is busy for less of the run than this was waiting for its client.
SATURATED = 0.9
# Stands in for a figure of zero in a ratio.
SMALLEST_FIGURE = 1e-3


@dataclass(frozen=True)
class Timing:
    """A client's view of one run."""

    requests: float
    seconds: float
    p50_us: float
    p99_us: float
    # redis-benchmark reports neither of these.
    p999_us: float | None = None
    cpu_share: float | None = None


@dataclass(frozen=True)
class Sample:
    """One run against one server, or the median of several."""

    requests_per_second: float
    p50_us: float
    p99_us: float
    p999_us: float | None
    client_cpu_share: float | None
    server_cpu_share: float
    server_ns_per_request: float
    worker_ns_per_request: float | None


def median_sample(samples: Sequence[Sample]) -> Sample:
    columns = ([getattr(sample, column.name) for sample in samples] for column in fields(Sample))
    return Sample(*(median(values) if None not in values else values[0] for values in columns))


@dataclass(frozen=True)
class LoadResult:
    scenario: Load
    rounds: dict[str, list[Sample]]

    @property
    def more_is_better(self) -> bool:
        return self.scenario.saturates and not self.scenario.by_cpu

    def median(self, server: str) -> Sample:
        return median_sample(self.rounds[server])

    def score(self, server: str) -> float:
        """The figure that the row is judged by, turned so that more is better."""
        sample = self.median(server)
        if self.scenario.by_cpu:
            return 1 / sample.server_ns_per_request
        return sample.requests_per_second if self.scenario.saturates else 1 / sample.p99_us

    def ratio(self, server: str = RINGKV) -> float:
        return self.score(server) / max(map(self.score, PEERS))

    def cpu_ratio(self) -> float:
        """How many times less CPU ringkv spends on a request than the thriftier peer."""
        costs = {server: self.median(server).server_ns_per_request for server in self.rounds}
        return min(costs[peer] for peer in PEERS) / costs[RINGKV]

    def client_limited(self, server: str) -> bool:
        # A server with a log is also idle while it waits for the disk.
        can_tell = self.scenario.saturates and not self.scenario.logged
        return can_tell and self.median(server).server_cpu_share < SATURATED

    def meets_target(self) -> bool:
        target = self.scenario.target or 0
        if self.scenario.saturates:
            return self.ratio() >= target
        best_p50 = min(self.median(peer).p50_us for peer in PEERS)
        return min(self.ratio(), best_p50 / self.median(RINGKV).p50_us) >= target


@dataclass(frozen=True)
class TrialResult:
    scenario: Trial
    readings: dict[str, Reading]

    @property
    def more_is_better(self) -> bool:
        return self.scenario.figure.endswith(("_share", "_rate"))

    @property
    def is_pause(self) -> bool:
        return self.scenario.figure == "p999_us"

    @property
    def peers_gave_up(self) -> bool:
        return all(self.readings[peer].gave_up for peer in PEERS)

    def figure(self, server: str, name: str | None = None) -> float:
        return self.readings[server].figures[name or self.scenario.figure]

    def score(self, server: str) -> float:
        figure = max(self.figure(server), SMALLEST_FIGURE)
        return figure if self.more_is_better else 1 / figure

    def ratio(self, server: str = RINGKV) -> float:
        rivals = [self.scenario.rival] if self.scenario.rival else PEERS
        return self.score(server) / max(map(self.score, rivals))

    def meets_target(self) -> bool:
        return self.ratio() >= (self.scenario.target or 0)


Result = LoadResult | TrialResult


@dataclass
class Results:
    # The machine, versions and settings, by label.
    facts: dict[str, str]
    # Every scenario, in the order of the report.
    order: Sequence[Scenario]
    # A scenario's name is in at most one of these two.
    rows: dict[str, Result] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def record(self, result: Result) -> None:
        self.failures.pop(result.scenario.name, None)
        self.rows[result.scenario.name] = result

    def fail(self, scenario: Scenario, reason: str) -> None:
        self.rows.pop(scenario.name, None)
        self.failures[scenario.name] = reason

    def by_group(self) -> dict[str, list[Result]]:
        groups: dict[str, list[Result]] = {}
        for scenario in self.order:
            if scenario.name in self.rows:
                groups.setdefault(scenario.group, []).append(self.rows[scenario.name])
        groups.get(SWEEP, []).sort(key=lambda row: row.ratio())
        return groups
