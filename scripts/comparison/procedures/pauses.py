"""Housekeeping that can stall readers. Each event is watched until the server has finished it."""

import time
from dataclasses import replace

from ..control import connected
from ..datasets import BIG_SET, CACHE, GET, MILLION
from ..model import CompareError, Dataset, Reading
from ..subject import LEAD_SECONDS, Subject, micros_since, sleep_until, wait_until

# Keys a second that any server can be filled with: a common deadline must come after the fill.
SLOWEST_FILL = 350_000
FLUSH_REST_SECONDS = 5
NOTIFICATION_SECONDS = 5
# A virtual machine may stall while it gives its host the memory of servers that have just ended.
SETTLE_SECONDS = 8


def nothing(subject: Subject) -> Reading:
    with subject.watched(GET) as reading:
        return reading


def delete_big_set(subject: Subject) -> Reading:
    subject.fill(replace(BIG_SET, keys=2 * MILLION, fixed=False).scaled(subject.runner.scale))
    with subject.watched(GET) as reading:
        if subject.control.send("DEL", "s") != 1:
            raise CompareError("there was no set to delete")
    return reading


def expire_together(subject: Subject) -> Reading:
    lasting = subject.control.key_count()
    count = max(1, subject.dataset.keys * 15 // 100)
    notice = 1 + LEAD_SECONDS + count / SLOWEST_FILL
    watch_from = time.monotonic() + notice - LEAD_SECONDS
    deadline = round((time.time() + notice) * 1000)
    subject.fill(Dataset(f"SET e:00{{key}} {{value}} PXAT {deadline}", count, subject.dataset.size))
    if time.monotonic() > watch_from:
        raise CompareError("the keys were due before they were all written")
    sleep_until(watch_from)
    with subject.watched(GET) as reading:
        wait_until(lambda: subject.control.key_count() <= lasting + count // 100, "expiry")
    return reading


def lower_the_limit(subject: Subject) -> Reading:
    control = subject.control
    count = control.key_count()
    control.configure("maxmemory-policy", "allkeys-lru")
    limit = control.used_memory() * 85 // 100
    with subject.watched(GET) as reading:
        control.configure("maxmemory", limit)
        wait_until(lambda: control.used_memory() <= limit * 1.01, "eviction")
    control.configure("maxmemory", 0)
    evicted = count - control.key_count()
    if evicted == 0:
        raise CompareError("nothing was evicted")
    # New keys make up the number, which is much quicker than another fill.
    subject.fill(Dataset("SET r:00{key} {value}", evicted, subject.dataset.size))
    return reading


def flush(subject: Subject) -> Reading:
    with subject.watched(GET) as reading:
        subject.control.send("FLUSHALL")
        time.sleep(FLUSH_REST_SECONDS)
        reading.figures["resident_bytes"] = subject.server.resident_bytes()
    return reading


def grow(subject: Subject) -> Reading:
    growth = replace(CACHE, keys=20 * MILLION).scaled(subject.runner.scale)
    time.sleep(SETTLE_SECONDS * subject.runner.scale)
    with subject.watched(GET, growth) as reading:
        wait_until(lambda: subject.control.key_count() >= growth.keys, "the fill")
    return reading


def expire_unread(subject: Subject) -> Reading:
    """How long after its deadline a key that nobody reads is announced as expired."""
    subject.control.configure("notify-keyspace-events", "Ex")
    with connected(subject.server.port, NOTIFICATION_SECONDS + LEAD_SECONDS) as subscriber:
        subscriber.send("SUBSCRIBE", "__keyevent@0__:expired")
        deadline = time.monotonic() + LEAD_SECONDS
        subject.control.send("SET", "unread", 1, "PX", round(LEAD_SECONDS * 1000))
        try:
            subscriber.receive()
        except TimeoutError:
            return Reading({"late_us": NOTIFICATION_SECONDS * 1e6}, gave_up=True)
        return Reading({"late_us": max(1, micros_since(deadline))})
