"""The vocabulary of a comparison: data sets, kinds of scenario, and failure.

Commands are templates in the load generator's syntax; its --help describes them.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .subject import Subject

# Commands as words, which are sent as they stand.
Commands = tuple[tuple[str, ...], ...]


class CompareError(Exception):
    """Something went wrong, and the message tells the user what."""


class Client(Enum):
    GENERATOR = "generator"
    REDIS_BENCHMARK = "redis-benchmark"


@dataclass(frozen=True)
class Dataset:
    """What a server holds after `fill` was sent once for each {key} below `keys`."""

    fill: str
    keys: int
    size: int = 32
    _: KW_ONLY
    # Sent before the fill.
    setup: Commands = ()
    # Filled afterwards.
    extras: tuple["Dataset", ...] = ()
    # Never scaled, because its scenarios name positions in it.
    fixed: bool = False

    def scaled(self, scale: float) -> "Dataset":
        keys = self.keys if self.fixed else max(1, round(self.keys * scale))
        return replace(self, keys=keys, extras=tuple(part.scaled(scale) for part in self.extras))


@dataclass(frozen=True)
class Scenario:
    """One row of the report. The name is `group/case`."""

    name: str
    dataset: Dataset
    _: KW_ONLY
    # The row's label in tables, where its name does not say enough.
    about: str = ""
    # Given to every server.
    flags: tuple[str, ...] = ()
    # Given to ringkv alone; the peers run as usual.
    ringkv_flags: tuple[str, ...] = ()
    # Gives each server several CPUs: network cores for ringkv, io-threads for the peers.
    dedicated: bool = False
    # Opens a port for TLS too, which a timed load then uses.
    tls: bool = False

    @property
    def group(self) -> str:
        return self.name.partition("/")[0]

    @property
    def case(self) -> str:
        return self.name.partition("/")[2]

    @property
    def label(self) -> str:
        return self.about or self.case


@dataclass(frozen=True)
class Load(Scenario):
    """Timed requests. They must leave the data set fit for the other scenarios that share it."""

    # Templates that are separated by ` | ` are mixed at random.
    commands: str
    _: KW_ONLY
    # The least ratio to the better peer that counts as success.
    target: float | None = None
    pipeline: int = 16
    connections: int = 50
    # Requests a second, for an open loop.
    rate: int | None = None
    # Connections subscribed to the channel `news`.
    subscribers: int = 0
    client: Client = Client.GENERATOR
    # Otherwise a nil fails the row: it would be timing misses by mistake.
    expects_nils: bool = False
    # For work that recurs too seldom to show in a short run.
    least_seconds: float = 0
    # One of very many rows, which run for a fraction of the usual time.
    brief: bool = False
    # Judged by the server's CPU time for each request, because the client is always the limit.
    by_cpu: bool = False
    # Opens a new connection for each pipeline, which only redis-benchmark can do.
    reconnects: bool = False
    # For requests that use the data up: a run sends these to restore it, then one request for
    # each {key}, however long that takes.
    rewind: Commands = ()

    @property
    def logged(self) -> bool:
        return "--appendonly" in self.flags

    @property
    def saturates(self) -> bool:
        """Whether the row is about throughput. The others are about latency."""
        return self.rate is None and (self.connections * self.pipeline > 1 or self.brief)


@dataclass
class Reading:
    """What a procedure found. Names end in their unit: us, ns, bytes, rate, ratio or share."""

    figures: dict[str, float]
    # The worst latency in each interval.
    timeline_us: list[int] = field(default_factory=list)
    # The wait was cut short, so the figures are lower bounds.
    gave_up: bool = False


Procedure = Callable[["Subject"], Reading]


@dataclass(frozen=True)
class Trial(Scenario):
    """A figure from a procedure that runs once. Rows with equal procedures share that run."""

    procedure: Procedure
    # Less is better, except of a share or a rate.
    figure: str
    _: KW_ONLY
    # The least ratio to the better peer, or to `rival`, that counts as success.
    target: float | None = None
    rival: str | None = None
    # The most that counts as success, by figure.
    limits: dict[str, float] = field(default_factory=dict)
    # Shown in brackets after the figure.
    aside: str | None = None
    # It mostly waits, so the servers go through it at the same time.
    together: bool = False
    # It leaves the server fit for nothing else.
    spoils: bool = False
