"""The moves of a terminal's closed hours, counted in step with the facts."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..core.job import Context
from ..core.periods import ALL_TIME, DAY, HOUR, WINDOW, Calendar, Span
from ..forecasting.models.ship_work.terminal import BLOCK, CRANE, LANDSIDE, MACHINES, NO_CALL
from ..forecasting.numerics.arrays import Flags, Ints
from ..forecasting.numerics.grouping import distinct, grouped, opens_run

# Four of each weekday.
_LOOK_BACK_DAYS = 28
# Moves are decoded this much at a time, which bounds memory.
_CHUNK = 3 * DAY
_COLUMNS = ("time", "kind", "quay_crane", "vehicle", "yard_crane", "block", "call")
_MACHINE_COLUMNS = dict(zip(MACHINES, ("quay_crane", "vehicle", "yard_crane"), strict=True))
# What the `kind` of a move without a quay crane says, with Navis N4's codes. The first that matches holds.
_KINDS = {
    "rail": "rail|train|^(rlod|rdsc)$",
    "gate": "gate|truck|receiv|deliver|^(recv|dlvr)$",
    "lifts": "^(discharge|load|dsch)$",
}


def flows_of(moves: pa.Table) -> pa.ChunkedArray:
    """Whether each move is one of the quay's `lifts`, or which of `LANDSIDE` it is."""
    kinds = pc.unique(moves["kind"])
    matches = [pc.fill_null(pc.match_substring_regex(kinds, each, ignore_case=True), False) for each in _KINDS.values()]
    flows = pa.array(np.select([np.asarray(each) for each in matches], list(_KINDS), "housekeeping"), pa.string())
    return pc.if_else(pc.is_valid(moves["quay_crane"]), "lifts", flows.take(pc.index_in(moves["kind"], kinds)))


class Counts(NamedTuple):
    """As `Terminal` has them, but only for hours with moves. Each has a column `time`, and is in order of it."""

    hours: pd.DataFrame
    ships: pd.DataFrame
    nodes: pd.DataFrame


class MoveCounts:
    def __init__(self, context: Context) -> None:
        self._facts, self._calendar = context.facts["moves"], context.calendar
        # Expiry is not reported, so the look-back stays inside what is retained.
        self._look_back = min(_LOOK_BACK_DAYS, max(context.settings.retention_days.moves - 1, 1)) * DAY
        self.counts = _count(self._facts.read(0, 0, _COLUMNS), self._calendar)
        self._owed: Span | None = None
        self._until = ALL_TIME.first

    def notice(self, revised: Span) -> None:
        self._owed = revised.joined(self._owed or revised)

    def until(self, end: int) -> Counts:
        """Reads only what has been revised or has closed since it was last asked."""
        since, owed, self._owed = end - self._look_back, self._owed, None
        first = self._until if end >= self._until else since
        first = max(min(first, self._calendar.floor(owed.first, HOUR)) if owed else first, since)
        if first < end:
            parts = [Counts(*(rows.loc[rows["time"].between(since, first - 1)] for rows in self.counts))]
            for start in range(first, end, _CHUNK):
                if len(moves := self._facts.read(start, min(start + _CHUNK, end), _COLUMNS)):
                    parts.append(_count(moves.combine_chunks(), self._calendar))
            self.counts = Counts(*(pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True)))
        self._until = end
        return self.counts


class _Coded(NamedTuple):
    """`codes` index `names`, which are in order and end with None."""

    codes: Ints
    names: np.ndarray

    @classmethod
    def of(cls, values: pa.ChunkedArray) -> "_Coded":
        names = pc.unique(values).drop_null().sort()
        codes = pc.fill_null(pc.index_in(values, names), len(names)).to_numpy().astype(np.int64)
        return cls(codes, np.array([*names.to_pylist(), None], object))

    @property
    def is_named(self) -> Flags:
        return self.codes < len(self.names) - 1


def _count(moves: pa.Table, calendar: Calendar) -> Counts:
    """The moves are in order of time."""
    instants, flows = moves["time"].to_numpy(), flows_of(moves)
    times, hour = np.unique(calendar.floor(instants, HOUR), return_inverse=True)
    is_flow = {flow: pc.equal(flows, flow).to_numpy() for flow in ("lifts", *LANDSIDE)}
    hours = {"time": times} | {flow: np.bincount(hour[own], minlength=len(times)) for flow, own in is_flow.items()}
    coded = {column: _Coded.of(moves[column]) for column in (*_MACHINE_COLUMNS.values(), "block")}
    opens = opens_run(calendar.floor(instants, WINDOW))
    window = np.cumsum(opens) - 1
    for machine, column in _MACHINE_COLUMNS.items():
        codes, names = coded[column]
        # A road truck's plate is no vehicle of the terminal's.
        is_at_work = coded[column].is_named & ~(is_flow["gate"] & (column == "vehicle"))
        at_once = np.bincount(distinct((window * len(names) + codes)[is_at_work]) // len(names), minlength=opens.sum())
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
        keys, counts = np.unique((group * len(names) + codes)[coded[column].is_named], return_counts=True)
        own = {"node": (prefix + names[:-1])[keys % len(names)], "moves": counts}
        nodes.append({name: values[keys // len(names)] for name, values in groups.items()} | own)
    both = {name: np.concatenate([each[name] for each in nodes]) for name in nodes[0]}
    in_order = _frame(both, np.argsort(both["time"], kind="stable"))
    return Counts(pd.DataFrame(hours), _frame(ships, pd.notna(groups["call"])), in_order)


def _frame(columns: dict[str, np.ndarray], rows: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({name: values[rows] for name, values in columns.items()}, copy=False)
