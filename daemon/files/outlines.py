"""What a report or a pivot table adds to its data: totals, and labels written only where they change."""

import numpy as np

from .layouts import Layout
from .table import Table, each, listed
from .vocabulary import TOTAL


def flatten(table: Table, layout: Layout) -> None:
    times = [*layout.fields.get("time", ()), *layout.fields.get("month", ())]
    labels = [column for name in ("site", "node") for column in layout.fields.get(name, ())]
    is_total = _totals(table, times, labels)
    if layout.kind in ("volumes", "throughput"):
        _fill_down(table, times, [*times, *labels])
    if is_total.any():
        table.note(f"totals are left out, on line {listed(table.lines[is_total], 4)}.")
        table.keep(~is_total)


def _totals(table: Table, times: list[str], labels: list[str]) -> np.ndarray:
    """A node that is called Total, and has times like any other, is a series."""
    is_total, is_undated = np.zeros(len(table), bool), np.ones(len(table), bool)
    for name in times:
        is_total |= _say_total(table.columns[name])
        is_undated &= table.columns[name] == ""
    for name in list(table.columns)[:3] if times else labels:
        is_total[is_undated] |= _say_total(table.columns[name][is_undated])
    return is_total


def _say_total(cells: np.ndarray) -> np.ndarray:
    return each(cells, lambda cell: not cell[-1:].isdigit() and TOTAL.search(cell) is not None, bool)


def _fill_down(table: Table, times: list[str], names: list[str]) -> None:
    """A few empty labels are faults. In an outline the first column is mostly empty, and never on the first row."""
    names = [name for name in table.columns if name in names]
    if not names or len(table) < 4 or not (first := table.columns[names[0]])[0] or np.mean(first == "") < 0.5:
        return
    # An empty `site` is the default site, and rows with no time at all are not part of an outline.
    if names[0] not in times and (names[0].lower() == "site" or not times):
        return
    for name in names:
        cells = table.columns[name]
        table.columns[name] = cells[np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))]
    table.note(f"an empty cell under {listed(names)} is read as the one above it.")
