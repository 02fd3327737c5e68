"""What the forecaster is given. It counts time in slots: hours of the local clock since 1970."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ...covariates import Covariates
from ...numerics.arrays import Floats, Ints

ALL_NODES = slice(None)


class Hours(Protocol):
    def slots(self, start: int, end: int, nodes: Ints | slice) -> Floats:
        """A new array of slots by nodes, with NaN beyond what is held."""
        ...


class HeldHours(NamedTuple):
    first: int
    values: Floats

    def slots(self, start: int, end: int, nodes: Ints | slice) -> Floats:
        return _rows(self.values[:, nodes], start - self.first, end - start)


@dataclass(frozen=True)
class Past:
    first_day: int
    hours: Hours
    # Days by nodes: the totals that were stated as such.
    totals: Floats
    agenda: Covariates

    @property
    def nodes(self) -> int:
        return self.totals.shape[1]

    @property
    def end_day(self) -> int:
        return self.first_day + len(self.totals)

    def slots(self, start: int, end: int, nodes: Ints | slice = ALL_NODES) -> Floats:
        return self.hours.slots(start, end, nodes)

    def day_totals(self, start: int, end: int) -> Floats:
        return _rows(self.totals, start - self.first_day, end - start)

    def of_nodes(self, nodes: Ints) -> "Past":
        """A snapshot, which holds its own hours."""
        hours = HeldHours(self.first_day * 24, self.slots(self.first_day * 24, self.end_day * 24, nodes))
        return Past(self.first_day, hours, self.totals.take(nodes, axis=1), self.agenda.of_nodes(nodes))

    def reported_days(self) -> Ints:
        hours = self.slots(self.first_day * 24, self.end_day * 24)
        return self.first_day + np.flatnonzero(~np.isnan(hours).reshape(len(self.totals), -1).all(axis=1))


def weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def _rows(values: Floats, start: int, count: int) -> Floats:
    rows = np.full((count, values.shape[1]), np.nan, np.float32)
    held = values[max(start, 0) : max(start + count, 0)]
    rows[max(-start, 0) :][: len(held)] = held
    return rows
