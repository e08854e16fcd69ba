"""Resident memory: for each key, and against `used_memory` once the heap has holes in it."""

import time

from ..datasets import KEY, SET
from ..model import Reading
from ..subject import Subject

# Time for a server to finish growing its tables after a fill, and to tidy up after deletions.
SETTLE_SECONDS, REST_SECONDS = 1, 5
CHURN_SIZES = (300, 40, 500, 180, 70)


def weigh(subject: Subject) -> Reading:
    time.sleep(SETTLE_SECONDS)
    growth = subject.server.resident_bytes() - subject.empty_bytes
    return Reading({"each_bytes": growth / subject.dataset.keys})


def settled(subject: Subject) -> Reading:
    time.sleep(REST_SECONDS)
    resident, used = subject.server.resident_bytes(), subject.control.used_memory()
    return Reading({"resident_bytes": resident, "used_bytes": used, "rss_ratio": resident / used})


def delete_most(subject: Subject) -> Reading:
    # ln 5 draws for each key miss a fifth of them.
    subject.send_at_random(f"DEL {KEY}", 1.609, subject.dataset.size, seed=1)
    return settled(subject)


def churn(subject: Subject) -> Reading:
    """Each pass gives two fifths of the keys a value of another size."""
    for seed, size in enumerate(CHURN_SIZES, start=1):
        subject.send_at_random(SET, 0.5, size, seed)
    return settled(subject)
