"""Results as an SVG bar chart: three bars a scenario, scaled to the better peer.

Scenarios differ by orders of magnitude, so bars show ratios and their labels the measured figures.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby

from .programs import RINGKV, SERVERS
from .report import CLIENT_LIMITED, headline
from .results import LoadResult, Result, Results

COLOURS = dict(zip(SERVERS, ("#0b6bcb", "#e08a3c", "#9aa5b1"), strict=True))
INK, FAINT, RULE = "#1f2933", "#616e7c", "#d9dee3"
MARGIN, HEADER, FOOTER = 24, 92, 58
COLUMN_WIDTH, NAME_WIDTH, PLOT_WIDTH, COLUMN_GAP = 620, 160, 330, 40
BAR, ROW, HEADING = 11, 44, 34
# Rows in one column, before a second is started.
TALL = 20
# Bars are cut off here, so that one outlier does not flatten the others.
LONGEST_RATIO = 6.0


@dataclass(frozen=True)
class Panel:
    title: str
    rows: list[Result]

    @property
    def height(self) -> int:
        return HEADING + ROW * len(self.rows)


def text(x: float, y: float, content: str, size: int, fill: str = INK, style: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{fill}"'
    return f"<text {place} {style}>{escape(content)}</text>"


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def title_of(result: Result) -> str:
    if not isinstance(result, LoadResult):
        return f"{result.scenario.group}: resident bytes each"
    unit = "requests a second" if result.scenario.saturates else "p99"
    return f"{result.scenario.group}: {unit}"


def columns_of(results: Sequence[Result]) -> list[list[Panel]]:
    panels = [Panel(title, list(rows)) for title, rows in groupby(results, title_of)]
    if len(results) <= TALL or len(panels) == 1:
        return [panels]
    splits = [[panels[:cut], panels[cut:]] for cut in range(1, len(panels))]
    return min(splits, key=tallest)


def tallest(columns: list[list[Panel]]) -> int:
    return max(sum(panel.height for panel in column) for column in columns)


def draw_row(result: Result, left: float, top: float, scale: float) -> Iterator[str]:
    baseline = top + 1.5 * BAR + 4
    plot = left + NAME_WIDTH
    yield text(left, baseline, result.scenario.name.partition("/")[2], 12)
    for index, server in enumerate(SERVERS):
        y = top + index * BAR
        length = scale * min(result.ratio(server), LONGEST_RATIO)
        yield box(plot, y, length, BAR - 1, COLOURS[server])
        # Past the line of the better peer, so that the two never cross.
        yield text(plot + max(length, scale) + 5, y + BAR - 2, headline(result, server), 10, FAINT)
    style = 'font-weight="bold" text-anchor="end"'
    yield text(left + COLUMN_WIDTH, baseline, f"{result.ratio():.2f}x", 13, COLOURS[RINGKV], style)


def draw_panel(panel: Panel, left: float, top: float, scale: float) -> Iterator[str]:
    yield text(left, top + 14, panel.title, 13, style='font-weight="bold"')
    yield box(left, top + 21, COLUMN_WIDTH, 1, RULE)
    for index, result in enumerate(panel.rows):
        yield from draw_row(result, left, top + HEADING - 4 + index * ROW, scale)
    yield box(left + NAME_WIDTH + scale, top + 26, 1, ROW * len(panel.rows) - 4, FAINT)


def draw_frame(facts: dict[str, str], height: int) -> Iterator[str]:
    yield text(MARGIN, 34, "ringkv, Redis and Valkey", 19, style='font-weight="bold"')
    yield text(MARGIN, 54, "Longer is better. The vertical line is the better peer.", 12, FAINT)
    for index, server in enumerate(SERVERS):
        x = MARGIN + index * 130
        yield box(x, 66, 11, 11, COLOURS[server])
        yield text(x + 16, 76, f"{server} {facts[server]}", 12)
    notes = (
        f"{facts['Machine']}; {facts['Pinning']}; {facts['Rounds']}.",
        f"{CLIENT_LIMITED} The client was the limit. Bars stop at {LONGEST_RATIO:g}x.",
    )
    for index, note in enumerate(notes):
        yield text(MARGIN, height - 34 + 15 * index, note, 10, FAINT)


def svg(results: Results) -> str:
    rows: list[Result] = [*results.loads, *results.memory]
    columns = columns_of(rows)
    scale = PLOT_WIDTH / min(max([1, *(row.ratio() for row in rows)]), LONGEST_RATIO)
    width = 2 * MARGIN + len(columns) * (COLUMN_WIDTH + COLUMN_GAP) - COLUMN_GAP
    height = HEADER + tallest(columns) + FOOTER
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif">',
        box(0, 0, width, height, "#ffffff"),
        *draw_frame(results.facts, height),
    ]
    for index, column in enumerate(columns):
        top = HEADER
        for panel in column:
            parts += draw_panel(panel, MARGIN + index * (COLUMN_WIDTH + COLUMN_GAP), top, scale)
            top += panel.height
    return "\n".join([*parts, "</svg>", ""])
