"""From a file to rows in the records' own field names and spellings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from ...operators.records.columns import time_columns
from ...operators.records.kinds import KINDS, Kind
from ..errors import UserError

# The columns that tell each kind of file from the others, the most particular first.
_TELLING_COLUMNS = {
    "routes": ("origin", "destination"),
    "moves": ("container", "time"),
    "calls": ("call", "discharge_moves", "load_moves"),
    "volumes": ("node", "time", "volume"),
    "capacities": ("node", "capacity"),
    "throughput": ("month", "teu"),
    "indicators": ("month", "name", "value"),
    "events": ("name", "from", "to"),
    "heartbeats": ("complete_until",),
    "sites": ("site", "timezone"),
}
_FIXED_FIELD = re.compile(r":([a-z_]+)=")


@dataclass(frozen=True)
class Source:
    """One file's records, each with its line."""

    name: str
    kind: Kind
    rows: list[tuple[int, dict[str, Any]]]


@dataclass(frozen=True)
class Reading:
    """How to read files."""

    kind: str | None = None
    # Our field to the file's column, or to two joined by `+`.
    columns: Mapping[str, str] = field(default_factory=dict)


def read_file(argument: str, reading: Reading) -> Source:
    """Reads `PATH`, or `PATH:field=value` where the file lacks a field."""
    path, *pairs = [argument] if Path(argument).exists() else _FIXED_FIELD.split(argument)
    try:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False, skip_blank_lines=False, encoding="utf-8-sig")
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeError) as error:
        raise UserError(f"{path} cannot be read as UTF-8 CSV: {str(error).strip()}.") from None
    frame = frame.loc[(frame != "").any(axis=1)]
    frame = _mapped(frame, reading.columns).assign(**dict(zip(pairs[::2], pairs[1::2], strict=True)))
    kind = _kind_of(path, frame, reading.kind)
    for column in set(time_columns(kind)) & set(frame):
        frame[column] = frame[column].str.replace(r"^(\d{4})/(\d\d?)/(\d\d?)", _iso_date, regex=True)
    fields = [spec.encode_name for spec in msgspec.structs.fields(kind.record)]
    columns = [name for name in frame if name in fields or (kind.name == "routes" and name in _ROUTE)]
    rows = [
        (index + 2, {name: value for name, value in zip(columns, values, strict=True) if value})
        for index, *values in frame[columns].itertuples()
    ]
    return Source(path, kind, _plans(rows) if kind.name == "routes" else rows)


_ROUTE = ("origin", "destination", "volume")


def _iso_date(match: re.Match[str]) -> str:
    return f"{match[1]}-{int(match[2]):02}-{int(match[3]):02}"


def _mapped(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    mapped = {}
    for name, theirs in columns.items():
        date, _, hour = theirs.partition("+")
        if theirs in frame:
            mapped[name] = frame[theirs]
        elif date in frame and hour in frame:
            mapped[name] = frame[date] + " " + frame[hour].str.zfill(2).str.replace(r"^(\d\d)$", r"\1:00", regex=True)
        elif date in frame:
            mapped[name] = frame[date]
    return frame.assign(**mapped)


def _kind_of(path: str, frame: pd.DataFrame, stated: str | None) -> Kind:
    if stated is not None and stated not in KINDS:
        raise UserError(f"There is no kind {stated!r}; choose from {', '.join(KINDS)}.")
    candidates = {stated: _TELLING_COLUMNS[stated]} if stated else _TELLING_COLUMNS
    for kind, telling in candidates.items():
        if set(telling) <= set(frame):
            return KINDS[kind]
    raise UserError(f"{path} has the columns {', '.join(map(str, frame))}; name ours with --column FIELD=NAME.")


def _plans(rows: list[tuple[int, dict[str, Any]]]) -> list[tuple[int, dict[str, Any]]]:
    """A file has a row for each route, and a record holds the whole plan."""
    plans: dict[tuple[Any, Any], tuple[int, dict[str, Any]]] = {}
    for line, row in rows:
        route = {name: row.pop(name) for name in _ROUTE if name in row}
        _, plan = plans.setdefault((row.get("site"), row.get("valid_from")), (line, row | {"routes": []}))
        plan["routes"].append(route)
    return list(plans.values())
