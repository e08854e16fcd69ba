"""The vocabulary of a comparison: data sets, kinds of scenario, and failure.

Commands are templates in the load generator's syntax; its --help describes them.
"""

from dataclasses import KW_ONLY, dataclass
from enum import Enum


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


@dataclass(frozen=True)
class Scenario:
    """One row of the report. The name is `group/case`."""

    name: str
    dataset: Dataset
    _: KW_ONLY
    # Given to ringkv alone; the peers run as usual.
    ringkv_flags: tuple[str, ...] = ()
    # Gives each server several CPUs: network cores for ringkv, io-threads for the peers.
    dedicated: bool = False

    @property
    def group(self) -> str:
        return self.name.partition("/")[0]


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

    @property
    def saturates(self) -> bool:
        """Whether the row is about throughput. The others are about latency."""
        return self.rate is None and self.connections * self.pipeline > 1


@dataclass(frozen=True)
class Memory(Scenario):
    """How much a fresh server's resident memory grows for each {key} of the fill."""

    _: KW_ONLY
    # The most bytes that count as success.
    target: int | None = None
