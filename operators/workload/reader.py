"""The terminal at an origin, from its moves, its calls and the berth line-up."""

from collections.abc import Mapping
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.job import Context
from ..core.periods import DAY, HOUR, Span
from ..forecasting.models.ship_work.terminal import SAMPLES, Stays, Terminal
from ..lineup.line_up import LineUp
from ..records.types import MOVE_COUNTS
from .move_counts import recent_counts

_MOVE_COUNTS = [*MOVE_COUNTS, "shift_moves"]
_NUMBERS = ["planned_arrival", "arrival", "departure", "cranes", "cranes_from_now", *_MOVE_COUNTS]
# Calls are read from this long before the first hour, which is longer than a stay.
_CALLS_BEFORE = 14 * DAY


class TerminalReader:
    """All that it holds is a cache."""

    def __init__(self, context: Context) -> None:
        self._context, self._line_up = context, LineUp(context)
        self._terminal: Terminal | None = None

    def follow(self, changes: Mapping[str, Span]) -> None:
        self._line_up.follow(changes)
        moves = changes.get("moves")
        if self._terminal and ("calls" in changes or (moves and moves.first < self._terminal.origin)):
            self._terminal = None

    def at(self, origin: int) -> Terminal:
        """The same object is given for as long as nothing changes."""
        if self._terminal is None or self._terminal.origin != origin:
            context, (hours, ships, nodes) = self._context, recent_counts(self._context, origin)
            times = np.arange(hours["time"].iloc[0] if len(hours) else origin - HOUR, origin, HOUR)
            calls = self._calls(int(times[0]) - _CALLS_BEFORE)
            self._assume_moves(calls, ships, origin)
            every_hour = hours.set_index("time").reindex(times, fill_value=0)
            seed, stays = crc32(context.site.encode()), self._stays(calls, origin)
            self._terminal = Terminal(context.calendar, seed, every_hour, ships, nodes, calls, stays)
        return self._terminal

    def _calls(self, since: int) -> pd.DataFrame:
        table = self._context.facts["calls"].read(since, columns=["call", "berth", *_NUMBERS])
        calls = pd.DataFrame({name: table[name].cast(pa.float64()).to_numpy() for name in _NUMBERS})
        moves = calls[list(MOVE_COUNTS)].sum(axis=1, skipna=False) + calls["shift_moves"].fillna(0)
        calls = calls.assign(moves=moves, berth=table["berth"].to_numpy())
        calls = calls.drop(columns=_MOVE_COUNTS).rename(columns={"planned_arrival": "planned"})
        return calls.set_axis(pd.Index(table["call"].to_pylist(), dtype=object))

    def _assume_moves(self, calls: pd.DataFrame, worked: pd.DataFrame, origin: int) -> None:
        """For calls without counts. Once moves name such a call, its own pace says more."""
        named, ships = set(worked["call"]), self._line_up.at(origin) if len(calls) else []
        assumed = {ship.call: ship.stay.assumed_moves for ship in ships if ship.call not in named}
        calls["moves"] = calls["moves"].fillna(pd.Series(assumed, dtype=float))

    def _stays(self, calls: pd.DataFrame, origin: int) -> Stays:
        """With the calls that are known to have left since the origin, whose last moves are still to be counted."""
        ships = [ship for ship in self._line_up.at(origin) if ship.departure is not None] if len(calls) else []
        times = {ship.call: (ship.berthings[:SAMPLES], ship.departures[:SAMPLES]) for ship in ships}
        left = calls.loc[(calls["departure"] > origin) & calls["arrival"].notna(), ["arrival", "departure"]]
        times |= {call: (np.full(SAMPLES, start), np.full(SAMPLES, end)) for call, start, end in left.itertuples()}
        return Stays(list(times), *np.array(list(times.values())).reshape(-1, 2, SAMPLES).transpose(1, 2, 0))
