"""Records as Arrow columns: the form in which they travel inside quaycast and are stored.

Names are strings, amounts are floats, times are epoch seconds and months count from January 1970.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import DAY
from . import types
from .kinds import Kind
from .times import ParsedTime, is_placeholder, parse_alike_times, parse_month, parse_time

# Of two versions of a record, the one that sorts last by these wins. `sent` is in milliseconds.
ORIGIN = pa.schema(
    [
        ("sent", pa.int64()),
        ("topic", pa.string()),
        ("partition", pa.int32()),
        ("offset", pa.int64()),
        ("place", pa.int32()),
    ]
)
BOOKKEEPING = ("local", *ORIGIN.names, "appended")
# Only rows from a producer's own events have these. `version` is the source's own, as text that sorts, and it counts
# before the origin among rows with the same `scale`. `carried` lists the fields of an update that has only some.
SCALE, VERSION, CARRIED = "scale", "version", "carried"
UPDATE = pa.schema([(SCALE, pa.string()), (VERSION, pa.string()), (CARRIED, pa.list_(pa.string()))])

_ROUTES = pa.list_(pa.struct({"origin": pa.string(), "destination": pa.string(), "volume": pa.float64()}))
_SHIFTS = pa.list_(pa.struct({"name": pa.string(), "start": pa.string(), "hours": pa.int64()}))
_TIME, _MONTH = pa.int64(), pa.int32()
_ARROW_TYPES: dict[Any, pa.DataType] = {
    types.Time | None: _TIME,
    types.Month | None: _MONTH,
    types.Amount | None: pa.float64(),
    types.Reading | None: pa.float64(),
    types.Factor | None: pa.float64(),
    types.Count | None: pa.int16(),
    bool | None: pa.bool_(),
    list[types.Route] | None: _ROUTES,
    types.Shifts | None: _SHIFTS,
}
_BLANK = pa.scalar("")
_MOVE_KINDS = {
    "dsch": "discharge",
    "unload": "discharge",
    "recv": "receival",
    "dlvr": "delivery",
    "yard move": "yard",
    "yard shift": "yard",
    "shft": "yard",
    "shob": "shift",
    "shift o.b.": "shift",
}

Problems = dict[int, str]


@cache
def _fields(kind: Kind) -> list[tuple[str, pa.DataType]]:
    return [
        (field.encode_name, _ARROW_TYPES.get(field.type | None, pa.string()))
        for field in msgspec.structs.fields(kind.record)
    ]


@cache
def time_columns(kind: Kind) -> tuple[str, ...]:
    return tuple(column for column, arrow_type in _fields(kind) if arrow_type == _TIME)


@cache
def stored_schema(kind: Kind) -> pa.Schema:
    """Bit n of `local` says that the nth time column came without an offset.

    `appended` is when the record reached Kafka, in seconds, by a clock that its producer does not set.
    """
    fields = [(column, arrow_type) for column, arrow_type in _fields(kind) if column != "site"]
    return pa.schema([*fields, ("local", pa.uint8()), *ORIGIN, ("appended", pa.int64())])


@cache
def update_schema(kind: Kind) -> pa.Schema:
    return pa.schema([*stored_schema(kind), *UPDATE])


def counted(calls: pa.Table) -> pa.Table:
    """Without the calls that have come before their move counts, which would pass for ships with no work."""
    return calls.filter(pc.and_(*(pc.is_valid(calls[name]) for name in types.MOVE_COUNTS)))


def to_table(kind: Kind, records: Sequence[types.Record], origins: pa.Table) -> tuple[pa.Table, Problems]:
    """The usable records with their `site`, and why each other one, by its position, is not usable."""
    problems: Problems = {}
    columns: dict[str, pa.Array] = {}
    local = np.zeros(len(records), np.uint8)
    dates: dict[str, np.ndarray] = {}
    fields = _fields(kind)
    flat = list(chain.from_iterable(map(msgspec.structs.astuple, records)))
    for place, (column, arrow_type) in enumerate(fields):
        values = flat[place :: len(fields)]
        if kind.name == "calls" and arrow_type == _TIME:
            values = [None if is_placeholder(value) else value for value in values]
        if not values or (values[0] is None and values.count(None) == len(values)):
            columns[column] = pa.nulls(len(values), arrow_type)
        elif arrow_type == _TIME:
            times, absent = parse_alike_times(values), None
            if times is None:
                times, absent = _parse_each(values, parse_time, ParsedTime(0), column, problems)
            columns[column] = pa.array(np.ascontiguousarray(times[:, 0]), mask=absent)
            local |= times[:, 1].astype(np.uint8) << time_columns(kind).index(column)
            dates[column] = times[:, 2].astype(bool)
        elif arrow_type == _MONTH:
            months, absent = _parse_each(values, parse_month, 0, column, problems)
            columns[column] = pa.array(months.astype(np.int32), mask=absent)
        elif arrow_type == pa.string():
            columns[column] = _names(values)
        elif arrow_type == _ROUTES:
            columns[column] = pa.array([_routes(plan) for plan in values], _ROUTES)
        else:
            plain = msgspec.to_builtins(values) if arrow_type == _SHIFTS else values
            columns[column] = pa.array(plain, arrow_type)
    _fill_in(kind, columns, dates)
    table = pa.table({**columns, "local": local, **dict(zip(origins.column_names, origins.columns, strict=True))})
    if problems:
        table = table.filter(np.isin(np.arange(len(records)), list(problems), invert=True))
    return table, problems


def _parse_each(
    values: list[Any], parse: Callable[[Any], Any], blank: Any, column: str, problems: Problems
) -> tuple[np.ndarray, np.ndarray]:
    """Parses each distinct value once. Also returns which values are absent."""
    codes: dict[Any, int] = {None: 0}
    parsed = [blank]
    errors: dict[Any, str] = {}
    for value in set(values) - {None}:
        try:
            parsed.append(parse(value))
            codes[value] = len(parsed) - 1
        except ValueError as error:
            errors[value], codes[value] = f"`{column}`: {error}", 0
    if errors:
        problems.update({row: errors[value] for row, value in enumerate(values) if value in errors})
    places = np.fromiter(map(codes.__getitem__, values), np.intp, len(values))
    return np.array(parsed, np.int64)[places], places == 0


def _names(values: list[Any]) -> pa.Array:
    try:
        names = pa.array(values, pa.string())
    except pa.ArrowTypeError:
        names = pa.array([None if value is None else str(value) for value in values], pa.string())
    is_blank = pc.equal(names, _BLANK)
    return pc.if_else(is_blank, None, names) if is_blank.true_count else names


def _routes(plan: list[types.Route] | None) -> list[tuple[str, str, float | None]] | None:
    return None if plan is None else [(str(route.origin), str(route.destination), route.volume) for route in plan]


def _fill_in(kind: Kind, columns: dict[str, pa.Array], dates: dict[str, np.ndarray]) -> None:
    """Applies the defaults that take part in an identity, or that depend on how a time was written."""
    if kind.name == "volumes" and dates:
        columns["period"] = pc.if_else(dates["time"], "day", pc.fill_null(columns["period"], "hour"))
    elif kind.name == "events" and "to" in dates:
        columns["to"] = pc.add(columns["to"], dates["to"].astype(np.int64) * DAY)
    elif kind.name == "groups":
        columns["group"] = pc.replace_substring_regex(columns["group"], f"^{types.GROUP_PREFIX}", "")
    elif kind.name == "throughput":
        columns["flow"] = pc.fill_null(columns["flow"], "total")
    elif kind.name == "moves":
        coded = pc.dictionary_encode(columns["kind"])
        spelt = [name.strip().lower() for name in coded.dictionary.to_pylist()]
        columns["kind"] = pa.array([_MOVE_KINDS.get(name, name) for name in spelt], pa.string()).take(coded.indices)
