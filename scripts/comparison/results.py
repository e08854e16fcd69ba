"""What was measured, and what follows from it: medians, ratios and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from statistics import median

from .model import Load, Memory
from .programs import PEERS, RINGKV

# A server that is busy for less of the run than this was waiting for its client.
SATURATED = 0.9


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

    def median(self, server: str) -> Sample:
        return median_sample(self.rounds[server])

    def score(self, server: str) -> float:
        """The figure that the row is judged by, turned so that more is better."""
        sample = self.median(server)
        return sample.requests_per_second if self.scenario.saturates else 1 / sample.p99_us

    def ratio(self, server: str = RINGKV) -> float:
        return self.score(server) / max(map(self.score, PEERS))

    def client_limited(self, server: str) -> bool:
        return self.scenario.saturates and self.median(server).server_cpu_share < SATURATED

    def meets_target(self) -> bool:
        target = self.scenario.target or 0
        if self.scenario.saturates:
            return self.ratio() >= target
        best_p50 = min(self.median(peer).p50_us for peer in PEERS)
        return min(self.ratio(), best_p50 / self.median(RINGKV).p50_us) >= target


@dataclass(frozen=True)
class MemoryResult:
    scenario: Memory
    bytes_each: dict[str, float]

    def ratio(self, server: str = RINGKV) -> float:
        return min(self.bytes_each[peer] for peer in PEERS) / self.bytes_each[server]

    def meets_target(self) -> bool:
        target = self.scenario.target
        return target is None or self.bytes_each[RINGKV] <= target


Result = LoadResult | MemoryResult


@dataclass
class Results:
    # The machine, versions and settings, by label.
    facts: dict[str, str]
    loads: list[LoadResult] = field(default_factory=list)
    memory: list[MemoryResult] = field(default_factory=list)
    # The reason, by scenario name.
    failures: dict[str, str] = field(default_factory=dict)
