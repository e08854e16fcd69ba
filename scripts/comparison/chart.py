"""Results as SVG bar charts: three bars a scenario, scaled to the better peer.

Scenarios differ by orders of magnitude, so bars show ratios and their labels the measured figures.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from .groups import HEADLINE, SWEEP, TITLES
from .programs import RINGKV, SERVERS
from .report import CLIENT_LIMITED, headline, lead
from .results import Result, Results
from .svg import (
    BOLD,
    COLOURS,
    COLUMN_WIDTH,
    FAINT,
    HEADER,
    RIGHT,
    RULE,
    box,
    column_left,
    page,
    text,
)

NAME_WIDTH, PLOT_WIDTH = 142, 175
BAR, ROW, HEADING = 12, 46, 36
# Bars are cut off here, so that one outlier does not flatten the others.
LONGEST_RATIO = 6.0


@dataclass(frozen=True)
class Panel:
    title: str
    # By label.
    rows: dict[str, Result]

    @property
    def height(self) -> int:
        return HEADING + ROW * len(self.rows)


def tallest(columns: list[list[Panel]]) -> int:
    return max(sum(panel.height for panel in column) for column in columns)


def length(result: Result, server: str) -> float:
    """The server's figure over the better peer's."""
    ratio = result.ratio(server)
    return min(ratio if result.more_is_better else 1 / ratio, LONGEST_RATIO)


def draw_row(label: str, result: Result, left: float, top: float, scale: float) -> Iterator[str]:
    baseline = top + 1.5 * BAR + 4
    plot = left + NAME_WIDTH
    yield text(left, baseline, label, 12)
    for index, server in enumerate(SERVERS):
        y = top + index * BAR
        width = scale * length(result, server)
        yield box(plot, y, width, BAR - 1, COLOURS[server])
        yield text(plot + width + 5, y + BAR - 2, headline(result, server), 11, FAINT)
    ratio = lead(result)
    yield text(left + COLUMN_WIDTH, baseline, ratio, 13, COLOURS[RINGKV], f"{BOLD} {RIGHT}")


def draw_panel(panel: Panel, left: float, top: float) -> Iterator[str]:
    longest = max(length(row, server) for row in panel.rows.values() for server in SERVERS)
    yield text(left, top + 14, panel.title, 13, style=BOLD)
    yield box(left, top + 21, COLUMN_WIDTH, 1, RULE)
    for index, (label, result) in enumerate(panel.rows.items()):
        row_top = top + HEADING - 6 + index * ROW
        yield from draw_row(label, result, left, row_top, PLOT_WIDTH / longest)


def draw(panels: list[Panel], facts: dict[str, str]) -> str | None:
    panels = [panel for panel in panels if panel.rows]
    if not panels:
        return None
    splits = [[panels[:cut], panels[cut:]] for cut in range(len(panels), 0, -1)]
    columns = min(splits, key=tallest)
    body: list[str] = []
    for index, column in enumerate(columns):
        top = HEADER
        for panel in column:
            body += draw_panel(panel, column_left(index), top)
            top += panel.height
    footnote = f"Rates are {facts['Rounds']}. Bars compare within a row, up to {LONGEST_RATIO:g}x."
    if any(CLIENT_LIMITED in part for part in body):
        footnote += f" {CLIENT_LIMITED} The client was the limit."
    subtitle = "The figure on the right is ringkv's lead over the better peer."
    return page(("ringkv, Redis and Valkey", subtitle, footnote), facts, tallest(columns), body)


def everything(results: Results) -> str | None:
    panels = [
        Panel(TITLES[group], {row.scenario.case: row for row in rows})
        for group, rows in results.by_group().items()
        if group != SWEEP
    ]
    return draw(panels, results.facts)


def highlights(results: Results) -> str | None:
    measured = results.rows
    panels = [
        Panel(title, {label: measured[name] for label, name in rows.items() if name in measured})
        for title, rows in HEADLINE.items()
    ]
    return draw(panels, results.facts)
