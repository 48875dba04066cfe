"""Turns results into ratios, verdicts, Markdown and JSON."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict

from .catalog import Group, Row
from .measures import MEASURES
from .runner import FAILED, MISSING, Result, Results, peer_figures, ratio
from .servers import ONDOL

Table = dict[Row, Results]
MISSED = "**missed**"


def _figure(results: Results, name: str) -> float | None:
    return results[name].figure if name in results else None


def _mean_ratio(table: Table) -> tuple[float | None, int]:
    ratios = [value for row, results in table.items() if (value := ratio(row, results))]
    return statistics.geometric_mean(ratios) if ratios else None, len(ratios)


def _worst_ratio(table: Table) -> tuple[float | None, int]:
    compared = [results for row, results in table.items() if ratio(row, results)]
    if not compared:
        return None, 0
    worst = max(_figure(results, ONDOL) or 0 for results in compared)
    return statistics.median(min(peer_figures(each)) for each in compared) / worst, len(compared)


SUMMARIES = {
    "mean": ("Geometric mean", _mean_ratio),
    "worst": ("The better peer's median over Ondol's worst", _worst_ratio),
}


def _summarised_rows(group: Group, table: Table) -> Table:
    return {row: results for row, results in table.items() if row.group is group and row.in_summary}


def _with_unit(number: str, unit: str) -> str:
    return f"{number} {unit}" if unit.isalpha() else number + unit


def _quantity(figure: float, unit: str) -> str:
    decimals = 0 if abs(figure) >= 100 else 1 if abs(figure) >= 10 else 2
    return _with_unit(f"{figure:,.{decimals}f}", unit)


def _times(value: float | None) -> str:
    # Rounded down, so that a ratio just short of its target does not read as equal to it.
    return "" if value is None else f"{math.floor(round(value * 100, 6)) / 100:,.2f}×"


def show(row: Row, result: Result) -> str:
    figure = result.figure
    return str(result.setback) if figure is None else _quantity(figure, MEASURES[row.measure].unit)


def _verdict(value: float | None, target: float, higher_is_better: bool = True) -> str:
    if value is None:
        return ""
    return "met" if (value >= target if higher_is_better else value <= target) else MISSED


def _comparison_cells(row: Row, results: Results) -> list[str]:
    measure, value = MEASURES[row.measure], ratio(row, results)
    if row.limit is not None:
        bound = f"{'≥' if measure.higher_is_better else '≤'} {row.limit:g}"
        verdict = _verdict(_figure(results, ONDOL), row.limit, measure.higher_is_better)
        if ONDOL in results and results[ONDOL].setback not in (None, MISSING, FAILED):
            verdict = MISSED  # It ran, and never got there.
        return [_times(value), _with_unit(bound, measure.unit), verdict]
    if row.target is not None:
        return [_times(value), f"{row.target:g}×", _verdict(value, row.target)]
    return [_times(value), "", "**slower**" if value is not None and value < 1 else ""]


def _summary_cells(group: Group, table: Table, everything: Sequence[Row]) -> list[str]:
    """Gives no verdict on a part of a group."""
    label, summarise = SUMMARIES[group.summary]
    value, count = summarise(_summarised_rows(group, table))
    whole = sum(row.group is group and row.in_summary for row in everything)
    if value is not None and count < whole:
        label += f", {count} of {whole} rows"
    if group.target is None:
        return [f"**{label}**", _times(value), "", ""]
    verdict = _verdict(value, group.target) if count == whole else ""
    return [f"**{label}**", _times(value), f"{group.target:g}×", verdict]


def _group_lines(group: Group, table: Table, everything: Sequence[Row]) -> list[list[str]]:
    rows = {row: results for row, results in table.items() if row.group is group}
    names = list(next(iter(rows.values())))
    lines = [[group.name, *names, "Ratio", "Target", ""],
             ["---", *["---:"] * (len(names) + 2), "---"]]
    for row, results in rows.items():
        figures = [show(row, result) for result in results.values()]
        lines.append([row.name, *figures, *_comparison_cells(row, results)])
    if group.summary in SUMMARIES:
        label, *cells = _summary_cells(group, table, everything)
        lines.append([label, *[""] * len(names), *cells])
    return lines


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    """Pads the cells so that the table also reads well as plain text."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    padders = [str.rjust if rule.endswith(":") else str.ljust for rule in lines[1]]
    padded = ([pad(cell, width) for pad, cell, width in zip(padders, line, widths)]
              for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def markdown(table: Table, everything: Sequence[Row]) -> str:
    groups = dict.fromkeys(row.group for row in table)
    return "\n\n".join(_aligned(_group_lines(group, table, everything)) for group in groups)


def worst(table: Table, count: int) -> str:
    """The rows with the lowest ratios, of whatever group, and the mean of all."""
    ratios = {row: value for row, results in table.items() if (value := ratio(row, results))}
    names = list(next(iter(table.values())))
    lines = [["Worst rows", *names, "Ratio"], ["---", *["---:"] * (len(names) + 1)]]
    for row in sorted(ratios, key=ratios.__getitem__)[:count]:
        figures = [show(row, result) for result in table[row].values()]
        lines.append([f"{row.group.name}: `{row.name}`", *figures, _times(ratios[row])])
    slower = sum(value < 1 for value in ratios.values())
    lines.append([f"**Geometric mean of {len(ratios)} rows, {slower} of them slower**",
                  *[""] * len(names), _times(_mean_ratio(table)[0])])
    return _aligned(lines)


def as_json(table: Table) -> dict[str, object]:
    rows = [{
        "group": row.group.name, "name": row.name, "unit": MEASURES[row.measure].unit,
        "ratio": ratio(row, results), "target": row.target, "limit": row.limit,
        "servers": {name: {"figure": result.figure, **asdict(result)}
                    for name, result in results.items()},
    } for row, results in table.items()]
    groups = [{
        "name": group.name, "target": group.target,
        "ratio": SUMMARIES[group.summary][1](_summarised_rows(group, table))[0],
    } for group in dict.fromkeys(row.group for row in table) if group.summary in SUMMARIES]
    return {"rows": rows, "groups": groups}
