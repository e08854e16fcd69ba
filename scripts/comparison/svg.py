"""The shapes, colours and frame that the charts share."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from .programs import SERVERS

COLOURS = dict(zip(SERVERS, ("#0b6bcb", "#e08a3c", "#8793a1"), strict=True))
INK, FAINT, RULE = "#1f2933", "#616e7c", "#d9dee3"
MARGIN, HEADER, FOOTER = 24, 92, 50
COLUMN_WIDTH, COLUMN_GAP = 420, 36
BOLD, RIGHT, CENTRED = 'font-weight="bold"', 'text-anchor="end"', 'text-anchor="middle"'


def text(x: float, y: float, content: str, size: int, fill: str = INK, style: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{fill}"'
    return f"<text {place} {style}>{escape(content)}</text>"


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def line(points: Iterable[tuple[float, float]], colour: str) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    stroke = f'stroke="{colour}" stroke-width="1.4" stroke-linejoin="round"'
    return f'<polyline points="{path}" fill="none" {stroke}/>'


def column_left(index: int) -> int:
    return MARGIN + index * (COLUMN_WIDTH + COLUMN_GAP)


def legend(facts: dict[str, str]) -> Iterator[str]:
    for index, server in enumerate(SERVERS):
        x = MARGIN + index * 130
        yield box(x, 66, 11, 11, COLOURS[server])
        yield text(x + 16, 76, f"{server} {facts[server]}", 12)


def page(
    captions: tuple[str, str, str], facts: dict[str, str], body_height: int, body: Sequence[str]
) -> str:
    """Two columns wide. The captions are the title, the line under it, and a footnote."""
    title, subtitle, footnote = captions
    width = column_left(1) + COLUMN_WIDTH + MARGIN
    height = HEADER + body_height + FOOTER
    setting = "; ".join(facts[label] for label in ("Machine", "Pinning", "Scale") if label in facts)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif">',
        box(0, 0, width, height, "#ffffff"),
        text(MARGIN, 34, title, 19, style=BOLD),
        text(MARGIN, 54, subtitle, 12, FAINT),
        *legend(facts),
        *body,
        text(MARGIN, height - 30, f"{setting}.", 11, FAINT),
        text(MARGIN, height - 15, footnote, 11, FAINT),
    ]
    return "\n".join([*parts, "</svg>", ""])
