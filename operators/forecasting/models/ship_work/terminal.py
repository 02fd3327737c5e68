"""What is known of a terminal at one origin: its moves by the hour, its calls, and when those will be alongside."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from propcache.api import cached_property

from ....core.periods import HOUR, Calendar, Seconds
from ...numerics.arrays import Floats

SAMPLES = 200
CRANE, BLOCK = "crane:", "block:"
# Moves that involve no ship: trucks', trains' and the yard's own.
LANDSIDE = ("gate", "rail", "housekeeping")
MACHINES = ("gangs", "vehicles", "yard_cranes")
# The call of a ship's move that names none. No call has this name.
NO_CALL = ""


class Stays(NamedTuple):
    """Equally likely futures of the open calls, as samples by calls, in epoch seconds."""

    calls: list[str]
    berthing: Floats
    departure: Floats


@dataclass(frozen=True)
class Terminal:
    calendar: Calendar
    seed: int
    # By the start of each hour before the origin: `lifts`, each of `LANDSIDE`, and the most `MACHINES` at work at once.
    hours: pd.DataFrame
    # Ships' moves, by `time` (the hour) and `call`: their `moves`, and the times of the `first` and the `last`.
    ships: pd.DataFrame
    # The `moves` of each crane and block (`node`), by `time` and `call`, which is null for landside moves.
    nodes: pd.DataFrame
    # By call: `planned`, `arrival`, `departure`, `moves`, `cranes`, `cranes_from_now` and `berth`, or NaN.
    calls: pd.DataFrame
    # From the berth line-up, which exists for the present only.
    stays: Stays | None = None

    @property
    def start(self) -> int:
        return int(self.hours.index.to_numpy()[0])

    @property
    def origin(self) -> int:
        return self.start + len(self.hours) * HOUR

    def times(self, horizon: int) -> Seconds:
        return self.origin + HOUR * np.arange(horizon)

    @cached_property
    def worked(self) -> pd.DataFrame:
        """By the call that moves name: its `moves`, `first` and `last`."""
        calls = self.ships.groupby("call")
        return pd.DataFrame({"moves": calls["moves"].sum(), "first": calls["first"].min(), "last": calls["last"].max()})

    def before(self, origin: int) -> Self:
        """Plans stay, since they are known ahead. Later arrivals and departures do not."""
        if origin >= self.origin:
            return self
        calls = self.calls.assign(**{n: self.calls[n].where(self.calls[n] <= origin) for n in ("arrival", "departure")})
        ships, nodes = (rows.loc[rows["time"] < origin] for rows in (self.ships, self.nodes))
        return replace(self, hours=self.hours.loc[: origin - 1], ships=ships, nodes=nodes, calls=calls, stays=None)
