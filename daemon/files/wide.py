"""Wide tables, which have a column for each hour, date, month, node or flow."""

import re
from collections.abc import Callable
from pathlib import PurePath

import numpy as np
import pandas as pd

from .dates import holds_days, holds_months, holds_times, is_time
from .layouts import Headings, Layout
from .numbers import holds_numbers
from .spellings import month_number, start_of_range, to_clock, to_month
from .table import Table, listed
from .vocabulary import BREAKDOWN, DERIVED, TOTAL, flow_of

# For each kind that can be wide: the fields of its time, its series and its figure.
SHAPES = {
    "throughput": ("month", "flow", "teu"),
    "volumes": ("time", "node", "volume"),
    "indicators": ("month", "name", "value"),
    "covariates": ("time", "name", "value"),
}
HOURS, MONTHS_OF_YEAR = "hour", "month of year"

_FEWEST_HOURS = 6
_FEWEST_DATES = 3


def widen(headings: Headings, kind: str) -> Layout | None:
    """The table as a wide one of this kind, if it is one."""
    table, layout = headings.table, headings.layout(kind)
    time, series, figure = SHAPES[kind]
    columns = table.columns
    stated = headings.listed.get(figure)
    if kind == "volumes" and time in layout.fields and (hours := _hours(table, layout)):
        layout.across, layout.headings = HOURS, hours
    elif time == "month" and headings.part("year") and len(months := _named(table, _is_month_name)) >= _FEWEST_DATES:
        layout.fields[time] = headings.part("year")
        layout.across, layout.headings = MONTHS_OF_YEAR, months
    elif time not in layout.fields and (dates := _dates(table, time)):
        layout.across, layout.headings = time, dates
    elif time in layout.fields and (
        stated or (_holds_time(table, layout, time) and _is_once_each(table, layout, time))
    ):
        if figure in layout.fields and not stated and not _is_total_of_flows(table, layout, figure):
            return _with_series(table, layout, series)
        if series in layout.fields and not holds_numbers(columns[layout.fields[series][0]]):
            return None
        layout.fields = {name: found for name, found in layout.fields.items() if name not in (series, figure)}
        parts = [column for part in ("year", "month", "day", "hour") for column in headings.part(part)]
        names = stated or _series(table, kind, [*layout.used, *parts])
        layout.across, layout.headings = series, {name: flow_of(name) if series == "flow" else name for name in names}
        if len(set(layout.headings.values())) < len(names):
            layout.headings = {name: name for name in names}
        return layout if names else None
    else:
        return None
    layout.fields.pop(figure, None)
    if series not in layout.fields and series not in layout.fixed:
        labels = [name for name in columns if name not in layout.used and not holds_numbers(columns[name])]
        if len(labels) == 1:
            layout.fields[series] = labels
    return _with_series(table, layout, series)


def lengthen(table: Table, layout: Layout) -> None:
    """Gives each filled cell a row of its own. An empty one is an absent record, but its row may carry covariates."""
    assert layout.across
    cells = np.column_stack([table.columns.pop(name) for name in layout.headings])
    rows, places = np.nonzero((cells != "") | bool(layout.carried))
    table.keep(rows)
    names = np.array(list(layout.headings.values()), object)
    # No heading has a line break in it, so these two cannot clash with one.
    table.columns |= {"\nheading": names[places], "\nfigure": cells[rows, places]}
    layout.fields[SHAPES[layout.kind][2]] = ["\nfigure"]
    field = {HOURS: "time", MONTHS_OF_YEAR: "month"}.get(layout.across, layout.across)
    layout.fields[field] = [*layout.fields.get(field, ()), "\nheading"]


def describe(layout: Layout) -> str:
    names = (name if name == ours else f"{ours}={name}" for name, ours in layout.headings.items())
    return f"a column for each {layout.across}: {listed(names, 4 if layout.across != 'flow' else 12)}"


def has_flows(table: Table) -> bool:
    return any(flow_of(name) in ("import", "export") for name in table.columns)


def _named(table: Table, fits: Callable[[str], object]) -> dict[str, str]:
    return {name: name for name in table.columns if fits(name)}


def _is_month_name(name: str) -> bool:
    return len(name) >= 3 and name.isalpha() and month_number(name) > 0


def _hours(table: Table, layout: Layout) -> dict[str, str]:
    hours = _named(table, lambda name: to_clock(start_of_range(name)))
    days = layout.fields["time"]
    if len(hours) < _FEWEST_HOURS or len(days) not in (1, 3) or not holds_days(table.columns[days[0]]):
        return {}
    # Nodes are often numbered, so bare numbers are hours only where the node is named, or there are 24 of them.
    are_bare = all(re.fullmatch(r"[a-z]?\d+", name, re.IGNORECASE) for name in hours)
    return hours if not are_bare or "node" in {*layout.fields, *layout.fixed} or len(hours) == 24 else {}


def _dates(table: Table, time: str) -> dict[str, str]:
    dates = _named(table, lambda name: not name.isdigit() and (is_time(name) or to_month(name)))
    is_monthly = holds_months(np.array(list(dates), object))
    return dates if len(dates) >= _FEWEST_DATES and is_monthly == (time == "month") else {}


def _holds_time(table: Table, layout: Layout, time: str) -> bool:
    first, *others = layout.fields[time]
    return bool(others) or (holds_months if time == "month" else holds_times)(table.columns[first])


def _is_once_each(table: Table, layout: Layout, time: str) -> bool:
    """A long table whose headings we do not know repeats each time for every node."""
    apart = ("site", "node", "known_from") if layout.kind == "covariates" else ("site",)
    keys = pd.DataFrame(
        {name: table.columns[name] for field in (time, *apart) for name in layout.fields.get(field, ())}
    )
    return keys.duplicated().sum() <= len(table) // 4


def _is_total_of_flows(table: Table, layout: Layout, figure: str) -> bool:
    return figure == "teu" and has_flows(table) and flow_of(layout.fields[figure][0]) == "total"


def _series(table: Table, kind: str, used: list[str]) -> list[str]:
    names = [name for name, cells in table.columns.items() if name not in used and holds_numbers(cells)]
    if kind in ("indicators", "covariates"):
        return names
    names = [name for name in names if not DERIVED.search(name)]
    if kind == "throughput":
        return [name for name in names if not BREAKDOWN.search(name)]
    return [name for name in names if not TOTAL.search(name)] or names


def _with_series(table: Table, layout: Layout, series: str) -> Layout | None:
    """A table of one series need not name it, unless a column that we do not know might."""
    if series == "flow" or series in layout.fields or series in layout.fixed:
        return layout
    if layout.across is None and any(name not in layout.used and not DERIVED.search(name) for name in table.columns):
        return None
    path, _, sheet = table.name.partition(":sheet=")
    name = layout.fixed[series] = sheet or PurePath(path).name.partition(".")[0] or "total"
    table.note(f"no column names the {series}, so it is called {name!r}; FILE:{series}=NAME gives it another name.")
    return layout
