"""Route plans. A file has a row for each route, and a record holds the whole plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...operators.forecasting.numerics.grouping import stable_order
from ...operators.records.types import MAX_NAME_LENGTH
from .dates import seconds_of
from .source import Row, TableRows
from .table import Table, distinct, each, groups_of
from .vocabulary import ROUTE_FIELDS


def date_plans(plans: Sequence[Table], histories: Sequence[Table]) -> None:
    """One plan may come without a date: it is the one that was in force when the history began."""
    undated = [table for table in plans if "valid_from" not in table.columns]
    if not undated:
        return
    table = undated[-1]
    remedy = f"{table.name}:valid_from=YYYY-MM-DD"
    if len(undated) > 1 or (start := _first_day(histories)) is None:
        raise table.error(f"it does not say from when these routes apply; name it as {remedy}.")
    dated = [day for plan in plans if (day := _first_day([plan], "valid_from"))]
    if dated and min(dated) <= start:
        start = str(np.datetime64(min(dated)) - 1)
    table.columns["valid_from"] = table.filled(start)
    table.note(f"these routes have no date, so they apply from the start, {start}; {remedy} says otherwise.")


def refuse_broken_routes(table: Table) -> None:
    """Otherwise one faulty row would cost its whole plan."""
    for name in ("origin", "destination"):
        is_long = each(table.get(name), len, int) > MAX_NAME_LENGTH
        table.refuse(is_long, lambda _, name=name: f"`{name}` has more than {MAX_NAME_LENGTH} characters")
    table.refuse(each(table.get("volume"), lambda volume: (volume or 0) < 0, bool), lambda _: "`volume` is negative")


@dataclass(frozen=True)
class PlanRows:
    """A record for each plan, on its first line. Each is made as it is asked for, since routes take much memory."""

    table: Table

    def __iter__(self) -> Iterator[Row]:
        table = self.table
        is_whole = (table.get("routes") != "") | each(table.get("deleted"), bool, bool)
        keys = [table.columns[name] for name in ("site", "valid_from") if name in table.columns]
        plans = groups_of([*keys, np.where(is_whole, np.arange(len(table)), -1)], len(table))
        columns = {name: table.columns[name] for name in ROUTE_FIELDS if name in table.columns}
        others = {name: cells for name, cells in table.columns.items() if name not in columns}
        order, sizes = stable_order(plans), np.bincount(plans)
        firsts = Table(table.name, table.lines, others)
        firsts.keep(order[np.cumsum(sizes) - sizes])
        for (line, row), rows in zip(TableRows(firsts), np.split(order, np.cumsum(sizes))[:-1], strict=True):
            if not is_whole[rows[0]]:
                routes = Table(table.name, rows, {name: cells[rows] for name, cells in columns.items()})
                row["routes"] = [route for _, route in TableRows(routes)]
            yield line, row


def _first_day(tables: Sequence[Table], field: str = "time") -> str | None:
    seconds = seconds_of(text for table in tables for text in distinct(table.get(field)))
    return str(np.datetime64(min(seconds), "s").astype("datetime64[D]")) if seconds else None
