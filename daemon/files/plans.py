"""Route plans. A file has a row for each route, and a record holds the whole plan."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...operators.records.types import MAX_NAME_LENGTH
from .dates import seconds_of
from .source import Row
from .table import Table, distinct, each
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


def gather_plans(rows: Iterable[Row]) -> list[Row]:
    records: list[Row] = []
    plans: dict[tuple[Any, Any], list[dict[str, Any]]] = {}
    for line, row in rows:
        route = {name: row.pop(name) for name in ROUTE_FIELDS if name in row}
        if "routes" in row or row.get("deleted"):
            records.append((line, row))
        elif (plan := (row.get("site"), row.get("valid_from"))) in plans:
            plans[plan].append(route)
        else:
            plans[plan] = [route]
            records.append((line, row | {"routes": plans[plan]}))
    return records


def _first_day(tables: Sequence[Table], field: str = "time") -> str | None:
    seconds = seconds_of(text for table in tables for text in distinct(table.get(field)))
    return str(np.datetime64(min(seconds), "s").astype("datetime64[D]")) if seconds else None
