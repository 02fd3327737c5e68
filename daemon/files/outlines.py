"""What a report or a pivot table adds to its data: totals, and labels written only where they change."""

import numpy as np

from ...operators.records.columns import time_columns
from ...operators.records.kinds import KINDS
from .layouts import Layout
from .table import Column, Table, each, listed
from .vocabulary import TOTAL

_LABEL_COLUMNS = 3
_FEWEST_ROWS = 4


def flatten(table: Table, layout: Layout) -> None:
    times = [name for field in (*time_columns(KINDS[layout.kind]), "month") for name in layout.fields.get(field, ())]
    is_series = bool(times) and layout.kind in ("volumes", "throughput")
    if layout.kind == "throughput" and layout.across == "month":
        # The rows are flows, and `total` is one.
        return
    is_total = _totals(table, times, is_series)
    if is_series:
        _fill_down(table, [*times, *layout.fields.get("node", ())])
    if is_total.any():
        table.note(f"totals are left out, on line {listed(table.lines[is_total], 4)}.")
        table.keep(~is_total)


def _totals(table: Table, times: list[str], is_series: bool) -> np.ndarray:
    """A node that is called Total, and has times like any other, is a series."""
    is_total, is_undated = np.zeros(len(table), bool), np.ones(len(table), bool)
    for name in times:
        is_total |= _mention_total(table.columns[name])
        is_undated &= table.columns[name] == ""
    for cells in list(table.columns.values())[:_LABEL_COLUMNS]:
        # Where rows need no time, Total Logistics is a name.
        is_total[is_undated] |= (_mention_total if is_series else _are_total)(cells[is_undated])
    return is_total


def _mention_total(cells: Column) -> np.ndarray:
    return each(cells, lambda cell: not cell[-1:].isdigit() and TOTAL.search(cell) is not None, bool)


def _are_total(cells: Column) -> np.ndarray:
    return each(cells, lambda cell: TOTAL.fullmatch(cell.lower().removeprefix("grand ").rstrip(":")) is not None, bool)


def _fill_down(table: Table, labels: list[str]) -> None:
    """A few empty labels are faults. In an outline the first column is mostly empty, and never on the first row."""
    labels = [name for name in table.columns if name in labels]
    first = table.columns[labels[0]]
    if len(table) < _FEWEST_ROWS or not first[0] or np.mean(first == "") < 0.5:
        return
    for name in labels:
        cells = table.columns[name]
        table.columns[name] = cells[np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))]
    table.note(f"an empty cell under {listed(labels)} is read as the one above it.")
