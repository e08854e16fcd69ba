"""Results as text: progress lines and Markdown tables."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from textwrap import indent

from .groups import SWEEP, TITLES
from .programs import RINGKV, SERVERS
from .results import SATURATED, LoadResult, Result, Results, TrialResult
from .runners import BRIEF_SHARE

CLIENT_LIMITED = "†"
# What a limit is called when it is not on the row's own figure.
LIMIT_NAMES = {"p99_us": "p99 ", "slice_us": "slice ", "lag_ratio": "accepted / applied "}
# For the geometric mean of the sweep at pipeline 16.
SWEEP_TARGET = 2


def figure(value: float | None) -> str:
    """Three significant digits, or the whole number."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def rate(value: float) -> str:
    if value >= 999_500:
        return f"{value / 1e6:.2f}M"
    return f"{figure(value / 1e3)}k" if value >= 1e3 else figure(value)


def duration(micros: float) -> str:
    if micros >= 999_500:
        return f"{figure(micros / 1e6)} s"
    return f"{figure(micros / 1e3)} ms" if micros >= 999.5 else f"{figure(micros)} µs"


def lead(result: Result) -> str:
    ratio = result.ratio()
    unknown = isinstance(result, TrialResult) and result.peers_gave_up
    return ("over " if unknown else "") + (f"{ratio:.2f}x" if ratio < 10 else f"{ratio:,.0f}x")


def quantity(name: str, value: float) -> str:
    """A reading's figure, in the unit that its name ends with."""
    match name.rpartition("_")[2]:
        case "us":
            return duration(value)
        case "ns":
            return f"{figure(value)} ns"
        case "rate":
            return f"{rate(value)}/s"
        case "bytes":
            return f"{figure(value / 2**20)} MiB" if value >= 2**16 else f"{figure(value)} B"
        case "share":
            return f"{value:.1%}"
        case _:
            return f"{value:.2f}"


def headline(result: Result, server: str) -> str:
    """The figure that the row is judged by."""
    if isinstance(result, TrialResult):
        bound = "over " if result.readings[server].gave_up else ""
        return bound + quantity(result.scenario.figure, result.figure(server))
    sample = result.median(server)
    if result.scenario.by_cpu:
        return quantity("each_ns", sample.server_ns_per_request)
    if not result.scenario.saturates:
        return duration(sample.p99_us)
    mark = CLIENT_LIMITED if result.client_limited(server) else ""
    return f"{rate(sample.requests_per_second)}/s{mark}"


def cell(result: Result, server: str) -> str:
    if isinstance(result, TrialResult):
        if result.is_pause:
            names = ("p99_us", "p999_us", "max_us", "frozen_us")
            *seen, frozen = (figure(round(result.figure(server, name)) / 1e3) for name in names)
            return f"{' / '.join(seen)} ({frozen})"
        if aside := result.scenario.aside:
            return f"{headline(result, server)} ({quantity(aside, result.figure(server, aside))})"
    return headline(result, server)


def goal(text: str, met: bool) -> str:
    return f"{text} {'met' if met else '**missed**'}"


def verdict(result: Result) -> str:
    goals = {}
    trial = result if isinstance(result, TrialResult) else None
    if result.scenario.target is not None:
        rival = f" {trial.scenario.rival}" if trial and trial.scenario.rival else ""
        goals[f"{result.scenario.target:g}x{rival}"] = result.meets_target()
    if trial:
        for name, limit in trial.scenario.limits.items():
            text = f"{LIMIT_NAMES.get(name, '')}≤ {quantity(name, limit)}"
            goals[text] = trial.figure(RINGKV, name) <= limit
    return "; ".join(goal(text, met) for text, met in goals.items())


def summary(result: Result) -> str:
    figures = "  ".join(f"{server} {cell(result, server):9}" for server in SERVERS)
    return f"{figures}  {lead(result)}  {verdict(result)}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    rule = ["---" if name in (header[0], "Target") else "--:" for name in header]
    return [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]


def standings(result: Result) -> list[str]:
    figures = [cell(result, server) for server in SERVERS]
    if isinstance(result, TrialResult) and result.is_pause:
        figures.append(duration(result.figure(RINGKV, "slice_us")))
    return [result.scenario.label, *figures, lead(result), verdict(result)]


def sweep_table(rows: Sequence[LoadResult]) -> list[str]:
    def means(some: Sequence[LoadResult]) -> str:
        cpu = geometric_mean(row.cpu_ratio() for row in some)
        return f"{geometric_mean(row.ratio() for row in some):.2f}x ({cpu:.2f}x in CPU)"

    lines = [f"- Geometric mean of all {len(rows)} leads: {means(rows)}"]
    if deep := [row for row in rows if row.scenario.pipeline == 16]:
        met = geometric_mean(row.ratio() for row in deep) >= SWEEP_TARGET
        lines += [
            f"- Of the {len(deep)} at pipeline 16: {means(deep)}; {goal(f'{SWEEP_TARGET}x', met)}"
        ]
    cells = ([*standings(row)[:-1], f"{row.cpu_ratio():.2f}x", verdict(row)] for row in rows)
    return [*lines, "", *table(["Case", *SERVERS, "Lead", "Lead in CPU", "Target"], cells)]


def group_table(rows: Sequence[Result]) -> list[str]:
    if rows[0].scenario.group == SWEEP:
        return sweep_table([row for row in rows if isinstance(row, LoadResult)])
    header = ["Case", *SERVERS, "Lead", "Target"]
    if isinstance(rows[0], TrialResult) and rows[0].is_pause:
        legend = "p99 / p99.9 / max (machine frozen), in ms"
        header = [legend, *SERVERS, "Longest slice", "Lead at p99.9", "Target"]
    return table(header, map(standings, rows))


def setting(results: Results) -> list[str]:
    facts = {label: fact for label, fact in results.facts.items() if label not in SERVERS}
    facts["Versions"] = ", ".join(f"{server} {results.facts[server]}" for server in SERVERS)
    facts["Rounds"] += f"; the sweep's runs are {BRIEF_SHARE:.0%} as long"
    facts["Rounds"] += "; events and memory are measured once"
    facts["Lead"] = "how many times better ringkv is than the better peer, or than the one named"
    facts[CLIENT_LIMITED] = f"the client was the limit; the server was under {SATURATED:.0%} busy"
    if results.failures:
        facts["Failed"] = ", ".join(results.failures)
    return [f"- {label}: {fact}" for label, fact in facts.items()]


def costs(result: LoadResult) -> list[str]:
    totals = [figure(result.median(server).server_ns_per_request) for server in SERVERS]
    return [result.scenario.name, *totals, figure(result.median(RINGKV).worker_ns_per_request)]


def percentiles(result: LoadResult) -> list[str]:
    samples = map(result.median, SERVERS)
    triples = ((sample.p50_us, sample.p99_us, sample.p999_us) for sample in samples)
    return [result.scenario.name, *(" / ".join(map(figure, triple)) for triple in triples)]


def markdown(results: Results) -> str:
    """The tables that are published, with the reasons for failures and more on the timed loads."""
    groups = results.by_group()
    sections = {TITLES[group]: group_table(rows) for group, rows in groups.items()}
    loads = [row for rows in groups.values() for row in rows if isinstance(row, LoadResult)]
    if loads:
        sections["Server CPU per request"] = [
            "Nanoseconds, kernel included, over all threads and for ringkv's worker alone.",
            "",
            *table(["Scenario", *SERVERS, "ringkv-worker"], map(costs, loads)),
        ]
        sections["Latency"] = [
            "p50 / p99 / p99.9 in microseconds. A closed loop times whole pipelines, and an open "
            "loop counts from when a request was due. redis-benchmark reports no p99.9.",
            "",
            *table(["Scenario", *SERVERS], map(percentiles, loads)),
        ]
    for name, reason in results.failures.items():
        sections[f"Failed: {name}"] = [indent(reason, "    ")]
    lines = ["# ringkv, Redis and Valkey", "", *setting(results), ""]
    for title, body in sections.items():
        lines += [f"## {title}", "", *body, ""]
    return "\n".join(lines)
