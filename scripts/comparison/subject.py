"""The server that a procedure works on, and the open loop that watches it through an event."""

import json
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from .control import REPLY_SECONDS, Control
from .model import CompareError, Dataset, Reading
from .runners import FILL_SECONDS, Runner
from .servers import Server

RATE = 20_000
CONNECTIONS = 50
TIMELINE_SECONDS = 0.05
# Calm before an event, and the least that is watched from its start.
LEAD_SECONDS, WATCH_SECONDS = 0.5, 2.5
# Each look takes the load's CPU for a moment, so they are rare.
POLL_SECONDS = 0.2


def wait_until(condition: Callable[[], bool], what: str, poll: float = POLL_SECONDS) -> None:
    deadline = time.monotonic() + FILL_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise CompareError(f"gave up waiting for {what}")
        time.sleep(poll)


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))


def micros_since(moment: float) -> float:
    return (time.monotonic() - moment) * 1e6


@dataclass(frozen=True)
class Subject:
    server: Server
    control: Control
    runner: Runner
    # What the server was filled with.
    dataset: Dataset
    # The resident set before that.
    empty_bytes: int

    def fill(self, dataset: Dataset) -> None:
        self.runner.fill(self.server, dataset)

    def send_at_random(self, template: str, times_over: float, size: int, seed: int) -> int:
        """Sends `times_over` requests for each key, to keys drawn with repeats, and counts them."""
        keys = self.dataset.keys
        # As wide as {key}, so that it names the same keys.
        command = template.replace("{key}", f"{{0-{keys - 1:010}}}")
        requests = replace(self.dataset, fill=command, keys=round(keys * times_over), size=size)
        self.runner.fill(self.server, requests, seed)
        return requests.keys

    @contextmanager
    def watched(self, command: str, growth: Dataset | None = None) -> Iterator[Reading]:
        """Sends `command` in an open loop while the body runs, then completes the reading.

        `growth` is filled meanwhile, from the first moment.
        """
        flags = {
            "cpus": self.server.layout.load_cpus[0],
            "connections": CONNECTIONS,
            "rate": RATE,
            "timeline": TIMELINE_SECONDS,
            "timeout": REPLY_SECONDS,
            "seconds": 2 * FILL_SECONDS,
            "command": command,
            **({"fill-beside": growth.fill} if growth else {}),
        }
        self.control.send("CONFIG", "RESETSTAT")
        reading = Reading({})
        arguments = self.runner.generator_command(self.server, growth or self.dataset, flags)
        pipe = subprocess.PIPE
        with subprocess.Popen(arguments, stdout=pipe, stderr=pipe, text=True) as generator:
            try:
                wait_until(lambda: generator.poll() is not None or self._loaded(), "load", 0.01)
                time.sleep(0 if growth else LEAD_SECONDS)
                start = time.monotonic()
                if generator.poll() is None:
                    yield reading
                    sleep_until(start + WATCH_SECONDS)
                generator.send_signal(signal.SIGINT)
                output, errors = generator.communicate()
            finally:
                generator.kill()
        if generator.returncode != 0:
            raise CompareError(errors.strip() or "the generator failed")
        report = json.loads(output)
        reading.figures |= {name: report[name] for name in ("p99_us", "p999_us", "max_us")}
        reading.figures["frozen_us"] = report["longest_turn_us"]
        reading.timeline_us = report["timeline_us"]
        if longest := self.control.info("stats").get("longest_housekeeping_slice_usec"):
            reading.figures["slice_us"] = int(longest)

    def _loaded(self) -> bool:
        return self.control.number("clients", "connected_clients") > CONNECTIONS
