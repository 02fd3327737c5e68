"""A terminal's moves, counted by the hour."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..core.job import Context
from ..core.periods import ALL_TIME, DAY, HOUR, WINDOW, Calendar
from ..forecasting.models.ship_work.terminal import BLOCK, CRANE, LANDSIDE, MACHINES, NO_CALL
from ..forecasting.numerics.arrays import Flags, Ints
from ..forecasting.numerics.grouping import grouped, opens_run
from ..history.facts import Facts
from ..records.columns import stored_schema
from ..records.kinds import KINDS

Columns = dict[str, np.ndarray]

# Four of each weekday.
_LOOK_BACK_DAYS = 28
_COLUMNS = ("time", "kind", "quay_crane", "vehicle", "yard_crane", "block", "call")
_MACHINE_COLUMNS = dict(zip(MACHINES, ("quay_crane", "vehicle", "yard_crane"), strict=True))
_FLOWS = ("lifts", *LANDSIDE)
# What the `kind` of a move without a quay crane says, with Navis N4's codes. The first that matches holds.
_KINDS = {
    "rail": "rail|train|^(rlod|rdsc)$",
    "gate": "gate|truck|receiv|deliver|^(recv|dlvr)$",
    "lifts": "^(discharge|load|dsch)$",
}


def _flows(moves: pa.Table) -> Ints:
    """Each move's place in `_FLOWS`."""
    kinds = pc.unique(moves["kind"])
    flows = np.array([_FLOWS.index(_flow_of(kind or "")) for kind in kinds.to_pylist()], np.int64)
    by_kind = flows[pc.index_in(moves["kind"], kinds).to_numpy()]
    return np.where(moves["quay_crane"].is_valid().to_numpy(), _FLOWS.index("lifts"), by_kind)


def _flow_of(kind: str) -> str:
    return next((flow for flow, words in _KINDS.items() if re.search(words, kind, re.IGNORECASE)), "housekeeping")


class Counts(NamedTuple):
    """As `Terminal` has them, but only for hours with moves. Each has a column `time`, and is in order of it."""

    hours: Columns
    ships: Columns
    nodes: Columns


# By day, its moves' digest and counts. The jobs of a site share these, and they go with its facts.
_COUNTED: WeakKeyDictionary[Facts, dict[int, tuple[int, Counts]]] = WeakKeyDictionary()


def recent_counts(context: Context, end: int) -> list[pd.DataFrame]:
    """The parts of `Counts`, for the look-back before `end`."""
    # Expiry is not reported, so the look-back stays inside what is retained.
    days = min(_LOOK_BACK_DAYS, max(context.settings.retention_days.moves - 1, 1))
    return [pd.DataFrame(columns, copy=False) for columns in count_moves(context, end - days * DAY, end)]


def count_moves(context: Context, since: int, until: int) -> Counts:
    """Of the hours that start in the span. Only the days whose moves have changed are read."""
    facts, calendar = context.facts["moves"], context.calendar
    counted, parts = _COUNTED.setdefault(facts, {}), [_no_counts()]
    # Days begin with an hour of the site's, so that none is cut. A block may reach into the next.
    phase, reach = calendar.ceil(0, HOUR), facts.kind.block_seconds
    days = {(start + step - phase) // DAY for start in facts.starts(since - reach, until) for step in (0, reach - 1)}
    for start in sorted(day * DAY + phase for day in days):
        if start + DAY <= since or start >= until:
            continue
        digest = facts.digest(start, start + DAY)
        if start not in counted or counted[start][0] != digest:
            counted[start] = digest, _count(facts.read(start, start + DAY, _COLUMNS).combine_chunks(), calendar)
        parts.append(counted[start][1])
        if len(counted) > _LOOK_BACK_DAYS + 1:
            del counted[min(counted)]
    joined = map(_joined, zip(*parts, strict=True))
    return Counts(*(_take(each, slice(*np.searchsorted(each["time"], [since, until]))) for each in joined))


@cache
def _no_counts() -> Counts:
    return _count(stored_schema(KINDS["moves"]).empty_table(), Calendar("UTC"))


class _Coded(NamedTuple):
    """`codes` index `names`, which are in order and end with None."""

    codes: Ints
    names: np.ndarray

    @classmethod
    def of(cls, values: pa.ChunkedArray) -> "_Coded":
        coded = pc.dictionary_encode(values.combine_chunks(), null_encoding="encode")
        order = pc.sort_indices(coded.dictionary).to_numpy()
        names = np.array([*coded.dictionary.take(order).drop_null().to_pylist(), None], object)
        return cls(np.argsort(order).take(coded.indices.to_numpy()), names)

    @property
    def is_named(self) -> Flags:
        return self.codes < len(self.names) - 1


def _count(moves: pa.Table, calendar: Calendar) -> Counts:
    """The moves are in order of time."""
    instants, flows = moves["time"].to_numpy(), _flows(moves)
    starts = calendar.floor(instants, HOUR)
    times, hour = starts[opens_run(starts)], np.cumsum(opens_run(starts)) - 1
    is_flow = {flow: flows == place for place, flow in enumerate(_FLOWS)}
    hours = {"time": times} | {flow: np.bincount(hour[own], minlength=len(times)) for flow, own in is_flow.items()}
    coded = {column: _Coded.of(moves[column]) for column in (*_MACHINE_COLUMNS.values(), "block")}
    opens = opens_run(calendar.floor(instants, WINDOW))
    window = np.cumsum(opens) - 1
    for machine, column in _MACHINE_COLUMNS.items():
        codes, names = coded[column]
        # A road truck's plate is no vehicle of the terminal's.
        is_at_work = coded[column].is_named & ~(is_flow["gate"] & (column == "vehicle"))
        used, _ = grouped((window * len(names) + codes)[is_at_work])
        at_once = np.bincount(used // len(names), minlength=opens.sum())
        hours[machine] = np.zeros(len(times), np.int64)
        np.maximum.at(hours[machine], hour[opens], at_once)

    call = _Coded.of(pc.if_else(is_flow["lifts"], pc.fill_null(moves["call"], NO_CALL), None))
    keys, group = grouped(hour * len(call.names) + call.codes)
    groups = {"time": times[keys // len(call.names)], "call": call.names[keys % len(call.names)]}
    first, last = np.full(len(keys), ALL_TIME.last), np.full(len(keys), ALL_TIME.first)
    np.minimum.at(first, group, instants)
    np.maximum.at(last, group, instants)
    ships = groups | {"moves": np.bincount(group), "first": first, "last": last}

    nodes = []
    for column, prefix in (("quay_crane", CRANE), ("block", BLOCK)):
        codes, names = coded[column]
        keys, places = grouped((group * len(names) + codes)[coded[column].is_named])
        own = {"node": (prefix + names[:-1])[keys % len(names)], "moves": np.bincount(places)}
        nodes.append({name: values[keys // len(names)] for name, values in groups.items()} | own)
    both = _joined(nodes)
    return Counts(hours, _take(ships, pd.notna(groups["call"])), _take(both, np.argsort(both["time"], kind="stable")))


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}


def _take(columns: Columns, rows: np.ndarray | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}
