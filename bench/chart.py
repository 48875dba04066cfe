"""Draws the README's chart from a run's JSON: python3 -m bench.chart RESULTS docs/chart.svg"""

import json
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from .servers import ONDOL, REDIS, VALKEY

# Each panel's rows: the group and name in the workloads, and the label.
PANELS = {
    "Server CPU time for a command, on one core": [
        ("Strings", "GET", "GET, pipelined"),
        ("Log on", "SET", "SET with the log on, pipelined"),
        ("Collections", "HGET", "HGET, pipelined"),
        ("Collections", "ZINCRBY", "ZINCRBY, pipelined"),
        ("Unpipelined", "GET", "GET, not pipelined"),
    ],
    "Resident memory for an element": [
        ("Memory", "14 B key, 10-digit integer", "Key with an integer"),
        ("Memory", "12 B key, 32 B value, TTL", "Key with 32 bytes and a TTL"),
        ("Memory", "Hashes of five short fields, per hash", "Hash of five fields"),
        ("Memory", "One sorted set, 15 B members, integer scores", "Member of a sorted set"),
        ("Memory", "One list of 12 B items", "Item of a list"),
    ],
}
COLOURS = {ONDOL: "#d9480f", REDIS: "#868e96", VALKEY: "#c5cbd1"}
MARGIN, PANEL_WIDTH, BAR_WIDTH, BAR_PITCH, ROW_PITCH, ROWS_TOP = 20, 400, 310, 13, 66, 58


def _text(x: float, y: float, words: str, size: int, weight: str = "normal") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" font-weight="{weight}">'
            f"{escape(words)}</text>")


def _bar(x: float, y: float, width: float, server: str) -> str:
    return (f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR_PITCH - 2}" '
            f'fill="{COLOURS[server]}"/>')


def _row(x: int, y: int, label: str, row: dict[str, Any]) -> Iterator[str]:
    figures = {server: row["servers"].get(server, {}).get("figure") for server in COLOURS}
    if None in figures.values():
        raise ValueError(f"{row['group']}: {row['name']} lacks a figure for one of the servers")
    yield _text(x, y, label, 13)
    for i, (server, figure) in enumerate(figures.items()):
        top, width = y + 6 + i * BAR_PITCH, BAR_WIDTH * figure / max(figures.values())
        yield _bar(x, top, width, server)
        yield _text(x + width + 6, top + 10, f"{figure:,.{int(figure < 100)}f} {row['unit']}", 11,
                    "bold" if server == ONDOL else "normal")


def draw(results: dict[str, Any]) -> Iterator[str]:
    rows = {(row["group"], row["name"]): row for row in results["rows"]}
    legend_y = ROWS_TOP + ROW_PITCH * max(map(len, PANELS.values()))
    yield (f'<svg xmlns="http://www.w3.org/2000/svg" width="{MARGIN + PANEL_WIDTH * len(PANELS)}" '
           f'height="{legend_y + 2 * MARGIN - 10}" font-family="sans-serif" fill="#212529">')
    yield '<rect width="100%" height="100%" rx="6" fill="#fff"/>'  # Also reads on a dark page.
    for column, (title, chosen) in enumerate(PANELS.items()):
        x = MARGIN + column * PANEL_WIDTH
        yield _text(x, MARGIN + 10, title, 14, "bold")
        for i, (group, name, label) in enumerate(chosen):
            if (group, name) not in rows:
                raise ValueError(f"the run has no row {group}: {name}")
            yield from _row(x, ROWS_TOP + i * ROW_PITCH, label, rows[group, name])
    for i, server in enumerate(COLOURS):
        yield _bar(MARGIN + 80 * i, legend_y, 11, server)
        yield _text(MARGIN + 80 * i + 16, legend_y + 10, server, 12)
    yield _text(MARGIN + PANEL_WIDTH, legend_y + 10,
                "Shorter is better. Each row has its own scale, from zero.", 12)
    yield "</svg>"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        results = json.loads(Path(sys.argv[1]).read_text())
        Path(sys.argv[2]).write_text("\n".join(draw(results)) + "\n")
    except (OSError, ValueError) as failure:
        sys.exit(f"chart: {failure}")
