"""Results as text: progress lines, Markdown tables and raw JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from textwrap import indent

from .programs import RINGKV, SERVERS
from .results import SATURATED, LoadResult, MemoryResult, Result, Results

CLIENT_LIMITED = "†"


def figure(value: float | None) -> str:
    """Three significant digits, or the whole number."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def rate(value: float) -> str:
    if value >= 999_500:
        return f"{value / 1e6:.2f}M"
    return f"{figure(value / 1e3)}k" if value >= 1e3 else figure(value)


def headline(result: Result, server: str) -> str:
    """The figure that the row is judged by."""
    if isinstance(result, MemoryResult):
        return f"{result.bytes_each[server]:.1f} B"
    sample = result.median(server)
    if not result.scenario.saturates:
        return f"{figure(sample.p99_us)} µs"
    mark = CLIENT_LIMITED if result.client_limited(server) else ""
    return rate(sample.requests_per_second) + mark


def verdict(result: Result) -> str:
    target = result.scenario.target
    if target is None:
        return ""
    goal = f"{target:g}x" if isinstance(result, LoadResult) else f"{target} B"
    return f"{goal} {'met' if result.meets_target() else 'MISSED'}"


def summary(result: Result) -> str:
    figures = "  ".join(f"{server} {headline(result, server):7}" for server in SERVERS)
    return f"{figures}  {result.ratio():.2f}x  {verdict(result)}"


def table(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A section with a table, or nothing when there are no rows."""
    body = list(rows)
    if not body:
        return []
    rule = ["---"] + ["--:"] * (len(header) - 1)
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *body)]
    return [f"## {title}", "", note, "", *lines, ""]


def standings(result: Result) -> list[str]:
    figures = [headline(result, server) for server in SERVERS]
    return [result.scenario.name, *figures, f"{result.ratio():.2f}x", verdict(result)]


def costs(result: LoadResult) -> list[str]:
    totals = [figure(result.median(server).server_ns_per_request) for server in SERVERS]
    return [result.scenario.name, *totals, figure(result.median(RINGKV).worker_ns_per_request)]


def percentiles(result: LoadResult) -> list[str]:
    samples = map(result.median, SERVERS)
    triples = ((sample.p50_us, sample.p99_us, sample.p999_us) for sample in samples)
    return [result.scenario.name, *(" / ".join(map(figure, triple)) for triple in triples)]


def markdown(results: Results) -> str:
    columns = ["Scenario", *SERVERS]
    judged = [*columns, "Ratio", "Target"]
    lines = ["# ringkv, Redis and Valkey", ""]
    lines += [*(f"- {label}: {fact}" for label, fact in results.facts.items()), ""]
    if results.failures:
        lines += ["## Failed", ""]
        for name, reason in results.failures.items():
            lines += [f"{name}:", "", indent(reason, "    "), ""]
    lines += table(
        "Requests a second",
        f"The ratio is ringkv over the faster peer. {CLIENT_LIMITED} The client was the limit: "
        f"the server was busy for under {SATURATED:.0%} of the run. Other work on the machine "
        "has the same effect.",
        judged,
        (standings(result) for result in results.loads if result.scenario.saturates),
    )
    lines += table(
        "p99 under light load",
        "The ratio is the better peer over ringkv. A target applies to p50 as well.",
        judged,
        (standings(result) for result in results.loads if not result.scenario.saturates),
    )
    lines += table(
        "Resident bytes per key or member",
        "Growth of the resident set during a fill. The ratio is the leaner peer over ringkv.",
        judged,
        map(standings, results.memory),
    )
    lines += table(
        "Server CPU per request",
        "Nanoseconds, kernel included, over all threads and for ringkv's worker alone.",
        [*columns, "ringkv-worker"],
        map(costs, results.loads),
    )
    lines += table(
        "Latency",
        "p50 / p99 / p99.9 in microseconds. A closed loop times whole pipelines, and an open loop "
        "counts from when a request was due. redis-benchmark reports no p99.9.",
        columns,
        map(percentiles, results.loads),
    )
    return "\n".join(lines)


def raw_json(results: Results) -> str:
    """Every round of every scenario, with the scenario's definition."""
    return json.dumps(asdict(results), indent=1, default=lambda choice: choice.value) + "\n"
