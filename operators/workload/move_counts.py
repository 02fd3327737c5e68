"""The moves of a terminal's closed hours, counted in step with the facts."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..core.job import Context
from ..core.periods import ALL_TIME, DAY, HOUR, WINDOW, Calendar, Span
from ..forecasting.models.ship_work.terminal import BLOCK, CRANE, LANDSIDE, MACHINES, NO_CALL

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
                    parts.append(_count(moves, self._calendar))
            self.counts = Counts(*(pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True)))
        self._until = end
        return self.counts


def _count(table: pa.Table, calendar: Calendar) -> Counts:
    moves = table.drop_columns("kind").append_column("flow", flows_of(table)).to_pandas()
    instants, is_lift = moves["time"].to_numpy(), (moves["flow"] == "lifts").to_numpy()
    moves = moves.assign(instant=instants, time=calendar.floor(instants, HOUR))
    moves["call"] = moves["call"].fillna(NO_CALL).where(is_lift, None)

    flows = pd.DataFrame({flow: moves["flow"] == flow for flow in ("lifts", *LANDSIDE)}).groupby(moves["time"]).sum()
    machines = moves.loc[:, list(_MACHINE_COLUMNS.values())].set_axis(list(MACHINES), axis=1)
    # A road truck's plate is no vehicle of the terminal's.
    machines["vehicles"] = machines["vehicles"].where(moves["flow"] != "gate")
    at_once = machines.groupby([moves["time"], calendar.floor(instants, WINDOW)]).nunique().groupby(level=0).max()

    ships = moves.groupby(["time", "call"])["instant"].agg(moves="size", first="min", last="max").reset_index()
    nodes = []
    for column, prefix in (("quay_crane", CRANE), ("block", BLOCK)):
        named = moves.loc[moves[column].notna()].rename(columns={column: "node"})
        rows = named.groupby(["time", "call", "node"], dropna=False).size().reset_index(name="moves")
        nodes.append(rows.assign(node=prefix + rows["node"].astype(object), call=rows["call"].astype(object)))
    in_order = pd.concat(nodes).sort_values("time", kind="stable", ignore_index=True)
    return Counts(flows.join(at_once).reset_index(), ships, in_order)
