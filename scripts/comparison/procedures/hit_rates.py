"""A cache's hit rate on a seeded trace: read, and write on a miss.

Servers count `used_memory` differently, so each is given the `maxmemory` at which its resident set
reaches the same size. Recency is kept in whole seconds, so all follow one schedule,
which starts as a second does.
"""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ..model import CompareError, Reading
from ..subject import Subject, sleep_until

RESIDENT_BYTES = 160 << 20
# Below this, the limit would be about a server's code and buffers rather than its keys.
LEAST_SCALE = 0.4
KEYS, READS, BATCH = 2_000_000, 700_000, 200
# Any one size would flatter whichever allocator has a class that it just fills.
VALUES = ["v" * size for size in range(200, 4000, 17)]
# Long enough for a key to stay in the cache for several ticks of the servers' clocks.
SECONDS = 15
# The trace has this many periods, and a scan takes up the last quarter of each.
PERIODS = 10


def value_of(key: str) -> str:
    return VALUES[int(key[2:]) % len(VALUES)]


@dataclass(frozen=True)
class HitRate:
    policy: str
    scans: bool = False

    def __call__(self, subject: Subject) -> Reading:
        control, server = subject.control, subject.server
        scale = max(subject.runner.scale, LEAST_SCALE)
        batches = round(READS * scale / BATCH)
        control.configure("maxmemory-policy", self.policy)
        limited = False
        reads = misses = 0
        start = time.monotonic() + 1 - time.time() % 1
        for number, keys in enumerate(self._trace(batches, round(KEYS * scale))):
            sleep_until(start + SECONDS * scale * number / batches)
            values = control.send("MGET", *keys)
            if not isinstance(values, list):
                raise CompareError(f"MGET answered {values!r}")
            missed = [key for key, value in zip(keys, values, strict=True) if value is None]
            if missed:
                control.send("MSET", *(word for key in missed for word in (key, value_of(key))))
            if not limited and server.resident_bytes() >= RESIDENT_BYTES * scale:
                control.configure("maxmemory", control.used_memory())
                limited = True
            # The first half warms the cache.
            if number >= batches // 2:
                if not limited:
                    raise CompareError("the cache was not full after half of the trace")
                reads += len(keys)
                misses += len(missed)
        return Reading({"hit_share": 1 - misses / reads, "resident_bytes": server.resident_bytes()})

    def _trace(self, batches: int, keys: int) -> Iterator[list[str]]:
        draw = random.Random(1).random
        period = batches // PERIODS
        for number in range(batches):
            if self.scans and number % period >= period * 3 // 4:
                yield [f"s:{number * BATCH + offset:012}" for offset in range(BATCH)]
            else:
                # A uniform logarithm gives rank r a share in proportion to 1/r: Zipf's law.
                yield [f"k:{int(keys ** draw()):012}" for _ in range(BATCH)]
