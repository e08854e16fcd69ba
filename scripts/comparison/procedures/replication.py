"""A server with a replica of its own kind: what that costs it, and how fast the replica follows."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..control import Control, connected
from ..datasets import SET
from ..machine import Layout
from ..model import CompareError, Load, Reading
from ..results import Sample, median_sample
from ..servers import HOST, Server, started
from ..subject import Subject, micros_since, wait_until

POLL_SECONDS = 0.005
ROUNDS = 3
# The writes that pile up for a suspended replica, for each key of the data set.
BACKLOG_PER_KEY = 2


@contextmanager
def empty_replica(subject: Subject, cpu: int) -> Iterator[tuple[Server, Control]]:
    subject.control.configure("repl-diskless-sync-delay", 0)
    subject.control.configure("client-output-buffer-limit", "replica 0 0 0")
    with (
        started(replace(subject.server.launch, layout=Layout((cpu,), ()))) as replica,
        replica.awake(),
        connected(replica.port) as control,
    ):
        yield replica, control


def synchronise(subject: Subject, replica: Control) -> None:
    def is_up() -> bool:
        return replica.info("replication")["master_link_status"] == "up"

    replica.send("REPLICAOF", HOST, subject.server.port)
    wait_until(is_up, "the full sync", POLL_SECONDS)
    if replica.key_count() != subject.control.key_count():
        raise CompareError("the full sync did not bring every key")


def catch_up(subject: Subject, replica: Control) -> None:
    subject.control.send("INCR", "marker")
    marker = subject.control.send("GET", "marker")
    wait_until(lambda: replica.send("GET", "marker") == marker, "the replica", POLL_SECONDS)


def write_flat_out(subject: Subject) -> Sample:
    load = Load("writes", subject.dataset, SET)
    seeds = range(1, ROUNDS + 1)
    return median_sample([subject.runner.sample(subject.server, load, seed) for seed in seeds])


def full_sync(subject: Subject) -> Reading:
    with empty_replica(subject, subject.server.layout.load_cpus[0]) as (_, replica):
        start = time.monotonic()
        synchronise(subject, replica)
        return Reading({"sync_us": micros_since(start)})


def feed(subject: Subject) -> Reading:
    """The replica shares the primary's CPU, so that the client is as quick as ever."""
    with empty_replica(subject, subject.server.layout.server_cpus[0]) as (_, replica):
        synchronise(subject, replica)
        catch_up(subject, replica)
        syncs = subject.control.number("stats", "sync_full")
        sample = write_flat_out(subject)
        catch_up(subject, replica)
        if subject.control.number("stats", "sync_full") != syncs:
            raise CompareError("the replica was dropped during the writes")
    return Reading({"each_ns": sample.server_ns_per_request})


def apply(subject: Subject) -> Reading:
    """Lets writes pile up for a suspended replica, and times how it works them off."""
    accepted = write_flat_out(subject).requests_per_second
    with empty_replica(subject, subject.server.layout.load_cpus[0]) as (server, replica):
        synchronise(subject, replica)
        catch_up(subject, replica)
        server.process.send_signal(signal.SIGSTOP)
        count = subject.send_at_random(SET, BACKLOG_PER_KEY, subject.dataset.size, seed=1)
        start = time.monotonic()
        server.process.send_signal(signal.SIGCONT)
        catch_up(subject, replica)
        applied = count / (time.monotonic() - start)
    return Reading({"applied_rate": applied, "lag_ratio": accepted / applied})
