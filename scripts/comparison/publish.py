"""Writes a run's files, and copies its tables and charts into the documentation.

In the page, each table stands between markers that name it. Text outside them is left alone, and
so is a table whose group was not measured.
"""

import sys
from pathlib import Path

from . import chart, report, store, timelines
from .groups import TITLES
from .model import CompareError
from .results import Results

CHARTS = {"benchmarks.svg": chart.highlights, "latency.svg": timelines.latency}


def write_files(folder: Path, contents: dict[str, str | None]) -> None:
    present = {name: content for name, content in contents.items() if content}
    for name, content in present.items():
        (folder / name).write_text(content, encoding="utf-8")
    print(f"Wrote {', '.join(present)} to {folder}", file=sys.stderr)


def charts(results: Results) -> dict[str, str | None]:
    return {name: draw(results) for name, draw in CHARTS.items()}


def write_results(results: Results, folder: Path) -> None:
    # First and by itself: measurements are dear, and everything else can be redrawn from them.
    write_files(folder, {"results.json": store.dumps(results)})
    views = {"results.md": report.markdown(results), "results.svg": chart.everything(results)}
    write_files(folder, views | charts(results))


def with_block(page: str, name: str, title: str, lines: list[str]) -> str:
    """Replaces what is between the markers, or adds a section that has them."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    if begin not in page:
        page = f"{page.rstrip()}\n\n## {title}\n\n{begin}{end}\n"
    before, _, rest = page.partition(begin)
    if end not in rest:
        raise CompareError(f"{begin} has no {end} after it")
    return "\n".join([before + begin, *lines, end + rest.partition(end)[2]])


def publish(results: Results, docs: Path) -> None:
    path = docs / "benchmarks.md"
    page = path.read_text(encoding="utf-8") if path.exists() else "# Benchmarks\n"
    page = with_block(page, "setting", "Setting", report.setting(results))
    for group, rows in results.by_group().items():
        page = with_block(page, group, TITLES[group], report.group_table(rows))
    write_files(docs, {path.name: page} | charts(results))
