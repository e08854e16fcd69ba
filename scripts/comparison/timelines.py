"""Latency over time as an SVG: a panel for each event, on one logarithmic scale."""

from collections.abc import Iterator, Sequence
from math import ceil, log10

from .programs import SERVERS
from .report import duration
from .results import Results, TrialResult
from .subject import RATE, TIMELINE_SECONDS
from .svg import (
    BOLD,
    CENTRED,
    COLOURS,
    COLUMN_WIDTH,
    FAINT,
    HEADER,
    RIGHT,
    RULE,
    box,
    column_left,
    line,
    page,
    text,
)

AXIS_WIDTH, PLOT_TOP, PLOT_HEIGHT, PANEL_HEIGHT = 48, 28, 132, 192
PLOT_WIDTH = COLUMN_WIDTH - AXIS_WIDTH
# The foot of the scale is 10 µs.
LOWEST_DECADE = 1
MOST_POINTS = 180


def worst_of_runs(timeline: Sequence[int], run: int) -> list[int]:
    return [max(timeline[start : start + run]) for start in range(0, len(timeline), run)]


def draw_panel(result: TrialResult, left: float, top: float, highest_decade: int) -> Iterator[str]:
    plot, foot = left + AXIS_WIDTH, top + PLOT_TOP + PLOT_HEIGHT
    intervals = max(len(reading.timeline_us) for reading in result.readings.values())
    seconds = intervals * TIMELINE_SECONDS

    def height(micros: float) -> float:
        decades = max(0, log10(max(micros, 1)) - LOWEST_DECADE)
        return foot - PLOT_HEIGHT * decades / (highest_decade - LOWEST_DECADE)

    yield text(left, top + 14, result.scenario.label, 13, style=BOLD)
    for decade in range(LOWEST_DECADE, highest_decade + 1):
        y = height(10**decade)
        yield box(plot, y, PLOT_WIDTH, 1, RULE)
        yield text(plot - 6, y + 4, duration(10**decade), 11, FAINT, RIGHT)
    step = next(step for step in (1, 2, 5, 10, 30, 60, 300) if seconds / step <= 8)
    for second in range(0, int(seconds) + 1, step):
        x = plot + PLOT_WIDTH * second / seconds
        yield text(x, foot + 15, f"{second} s", 11, FAINT, CENTRED)
    run = ceil(intervals / MOST_POINTS)
    spacing = PLOT_WIDTH * run / intervals
    for server in reversed(SERVERS):
        worst = worst_of_runs(result.readings[server].timeline_us, run)
        points = ((plot + index * spacing, height(micros)) for index, micros in enumerate(worst))
        yield line(points, COLOURS[server])


def latency(results: Results) -> str | None:
    rows = [row for rows in results.by_group().values() for row in rows]
    events = [row for row in rows if isinstance(row, TrialResult) and row.is_pause]
    if not events:
        return None
    worst = max(event.figure(server, "max_us") for event in events for server in SERVERS)
    highest_decade = max(ceil(log10(worst)), LOWEST_DECADE + 1)
    body: list[str] = []
    for index, event in enumerate(events):
        top = HEADER + index // 2 * PANEL_HEIGHT
        body += draw_panel(event, column_left(index % 2), top, highest_decade)
    captions = (
        "Latency through housekeeping",
        f"The slowest of {RATE:,} GETs a second, moment by moment, on a logarithmic scale. "
        "Lower is better.",
        "Latency counts from when a request was due. Each server is watched until it is done.",
    )
    return page(captions, results.facts, ceil(len(events) / 2) * PANEL_HEIGHT, body)
