"""Describes the machine, and divides its CPUs between a server and its load."""

import os
import platform
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .model import CompareError

MOST_NET_CORES = 4


@dataclass(frozen=True)
class Layout:
    """The first server CPU is the worker's; any others do network I/O."""

    server_cpus: tuple[int, ...]
    load_cpus: tuple[int, ...]


@dataclass(frozen=True)
class Layouts:
    single: Layout
    # None on a machine with too few CPUs.
    dedicated: Layout | None


def cpu_list(cpus: Iterable[int]) -> str:
    return ",".join(map(str, cpus))


def pinned(cpus: Iterable[int]) -> list[str]:
    """The prefix that confines a command to `cpus`."""
    return ["taskset", "--cpu-list", cpu_list(cpus)]


@contextmanager
def confined(cpus: Iterable[int]) -> Iterator[None]:
    """Keeps this script on `cpus`."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def usable_cpus() -> list[int]:
    """One CPU of each physical core, so that no two threads share a core if it can be avoided."""
    allowed = sorted(os.sched_getaffinity(0))
    cores: dict[str, int] = {}
    for cpu in allowed:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(cores.values()) if len(cores) > 1 else allowed


def divide(cpus: list[int]) -> Layouts:
    if len(cpus) < 2:
        raise CompareError("a comparison needs two CPUs: one for the server, one for the load")
    single = Layout((cpus[0],), (cpus[1],))
    # A request costs the client about as much as the server, so each gets as many CPUs.
    each = min(len(cpus) // 2, MOST_NET_CORES + 1)
    if each < 2:
        return Layouts(single, None)
    return Layouts(single, Layout(tuple(cpus[:each]), tuple(cpus[each : 2 * each])))


def describe(layouts: Layouts) -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    facts = {
        "Machine": f"{processor}, {os.cpu_count()} CPUs, {memory:.0f} GiB",
        "Kernel": f"Linux {platform.release()}",
    }
    for label, layout in ("Pinning", layouts.single), ("Dedicated cores", layouts.dedicated):
        if layout:
            server, load = cpu_list(layout.server_cpus), cpu_list(layout.load_cpus)
            facts[label] = f"server on CPU {server}, load on CPU {load}"
    return facts
