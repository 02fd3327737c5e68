"""Rows of one table that share an identity."""

import numpy as np
import pandas as pd

from ...operators.records.kinds import KINDS
from ...operators.records.times import parse_time
from .dates import LOCAL_LENGTH, is_date
from .table import Column, Table, each, groups_of, listed

_FIGURES = {"volumes": "volume", "routes": "volume", "throughput": "teu", "capacities": "capacity"}
# These are logs, in which a later line corrects an earlier one.
_CORRECTED = ("moves", "calls")


def settle_duplicates(table: Table, kind: str, stated: str | None) -> None:
    """Leaves one row for each identity, or says why it cannot."""
    if kind == "heartbeats" or not len(table):
        return
    identity = _identity(table, kind)
    groups = groups_of(list(identity.values()), len(table))
    is_repeat = pd.Series(groups).duplicated().to_numpy()
    if not is_repeat.any():
        return
    # A withdrawal is meant to differ from what it withdraws.
    is_withdrawn = np.isin(groups, groups[each(table.get("deleted"), bool, bool)])
    figure = _FIGURES.get(kind)
    if stated == "sum" and figure in table.columns:
        _add_up(table, table.columns[figure or ""], groups, is_repeat & ~is_withdrawn)
        return
    others = [cells for name, cells in table.columns.items() if name not in identity]
    versions = groups_of([groups, *others], len(table))
    is_copy = pd.Series(versions).duplicated().to_numpy() & ~is_withdrawn
    differing = np.flatnonzero(is_repeat & ~is_copy & ~is_withdrawn)
    policy = stated if stated not in (None, "sum") else "last" if kind in _CORRECTED else None
    if len(differing):
        clash = _clash(table, list(identity), int(np.argmax(groups == groups[differing[0]])), differing)
        if policy is None:
            raise table.error(f"{clash}. {_advice(table, figure, differing)}")
        if policy != stated:
            table.note(f"{clash}. The later line is used; --duplicates first or skip says otherwise.")
    if is_copy.any():
        adding = "; --duplicates sum adds them" if figure else ""
        table.note(f"rows that repeat an earlier one count once{adding} (line {listed(table.lines[is_copy], 4)}).")
    if policy == "skip":
        is_unclear = np.isin(groups, groups[differing])
        table.refuse(is_unclear, lambda _: f"another row has the same {_names(table, list(identity))}, and differs")
        table.keep(~is_copy[~is_unclear])
    else:
        is_outdone = pd.Series(groups).duplicated("first" if policy == "first" else "last").to_numpy()
        table.keep(~is_outdone | is_withdrawn)


def _identity(table: Table, kind: str) -> dict[str, Column]:
    names = ("site", *KINDS[kind].identity, *(("origin", "destination") if kind == "routes" else ()))
    identity = {name: table.columns[name] for name in names if name in table.columns}
    if "time" in identity:
        identity["time"] = each(identity["time"], _instant)
    if "period" in identity:
        is_day = each(table.get("time"), is_date, bool)
        identity["period"] = is_day | (identity["period"] == "day")
    if "flow" in identity:
        identity["flow"] = each(identity["flow"], lambda flow: flow or "total")
    if "id" in identity:
        has_id = identity["id"] != ""
        identity |= {name: np.where(has_id, "", identity[name]) for name in identity.keys() - {"id", "site"}}
    return identity


def _instant(text: str) -> str | int:
    """Two offsets can spell one instant."""
    try:
        return text if len(text) <= LOCAL_LENGTH and text[4:5] == "-" else parse_time(text).seconds
    except ValueError:
        return text


def _add_up(table: Table, figures: Column, groups: np.ndarray, is_part: np.ndarray) -> None:
    is_given = figures != ""
    is_summed = np.isin(groups, groups[is_part]) & np.isin(groups, groups[is_given])
    sums = np.bincount(groups, np.where(is_given, figures, 0).astype(float))
    figures[is_summed] = [float(f"{total:.15g}") for total in sums[groups[is_summed]]]
    table.keep(~is_part)


def _names(table: Table, identity: list[str]) -> str:
    return " and ".join(name for name in identity if (table.columns[name] != "").any()) or "identity"


def _clash(table: Table, identity: list[str], first: int, differing: np.ndarray) -> str:
    second = int(differing[0])
    cells = table.columns
    subject = ", ".join(f"{name} {cells[name][first]}" for name in identity if cells[name][first] != "")
    name = next(name for name in cells if name not in identity and cells[name][first] != cells[name][second])
    values = " and ".join(str(cells[name][row]).removesuffix(".0") or "nothing" for row in (first, second))
    more = f" ({len(differing):,} rows differ from an earlier one)" if len(differing) > 1 else ""
    lines = f"lines {table.lines[first]} and {table.lines[second]}"
    return f"{lines} give `{name}` as {values} for {subject or 'one record'}{more}"


def _advice(table: Table, figure: str | None, differing: np.ndarray) -> str:
    advice = "Add " + "--duplicates sum if they are parts of one figure, " * bool(figure)
    advice += "--duplicates last if the later one is a correction, or --duplicates skip to leave them out."
    times = set(table.get("time")[differing])
    if len({time[:13] for time in times}) <= 2 and all(time[10:13] in ("T01", "T02", "T03") for time in times):
        advice += " If the clocks went back in that hour, give --timezone instead."
    elif table.unused:
        advice += f" If another column tells them apart ({listed(table.unused, 3)}), name it with --column."
    return advice
