"""Saving and loading: the fork's pause, its cost to readers and in memory, and plain speed."""

import time
from dataclasses import replace

from ..control import Control, connected
from ..datasets import GET, SET
from ..machine import Layout
from ..model import CompareError, Load, Reading
from ..servers import started
from ..subject import Subject, micros_since, wait_until

# Across one short save, a single hiccup of the machine would decide p99.9.
WATCHED_SAVES = 3
HEAVY_WRITE_SECONDS = 2
# Writes under a child split huge pages, and a server needs a moment to rebuild them.
REST_SECONDS = 2


def save_in_background(control: Control) -> int:
    """Returns the fork's pause in microseconds, once the snapshot is complete."""
    control.send("BGSAVE")
    wait_until(lambda: not control.number("persistence", "rdb_bgsave_in_progress"), "BGSAVE")
    if control.info("persistence")["rdb_last_bgsave_status"] != "ok":
        raise CompareError("BGSAVE failed")
    return control.number("stats", "latest_fork_usec")


def save_under_reads(subject: Subject) -> Reading:
    with subject.watched(GET) as reading:
        pauses = [save_in_background(subject.control) for _ in range(WATCHED_SAVES)]
    reading.figures["fork_us"] = pauses[0]
    return reading


def save_under_writes(subject: Subject) -> Reading:
    """A save under a fixed rate of writes, then writes at full speed, a rest and another save."""
    with subject.watched(SET):
        save_in_background(subject.control)
    copied = subject.control.number("persistence", "rdb_last_cow_size")
    writes = Load("writes", subject.dataset, SET, least_seconds=HEAVY_WRITE_SECONDS)
    subject.runner.sample(subject.server, writes, seed=1)
    time.sleep(REST_SECONDS)
    return Reading({"copied_bytes": copied, "fork_us": save_in_background(subject.control)})


def save_and_load(subject: Subject) -> Reading:
    """Times SAVE, then a second process on two CPUs from its start until it serves that file."""
    start = time.monotonic()
    subject.control.send("SAVE")
    save_us = micros_since(start)

    first = subject.server
    both = Layout((first.layout.server_cpus[0], first.layout.load_cpus[0]), ())
    start = time.monotonic()
    with (
        started(replace(first.launch, layout=both), first.log.parent) as second,
        second.awake(),
        connected(second.port) as control,
    ):
        wait_until(lambda: not control.number("persistence", "loading"), "loading", poll=0.01)
        load_us = micros_since(start)
        if control.key_count() != subject.control.key_count():
            raise CompareError("the snapshot did not bring back every key")
    return Reading({"save_us": save_us, "load_us": load_us})
