"""What the forecaster is given. It counts time in slots: hours of the local clock since 1970."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .arrays import Flags, Floats, Ints


class Occasion(NamedTuple):
    """A site's own event, from slot `start` to before `end`, at the flagged nodes."""

    name: str
    start: int
    end: int
    nodes: Flags


class Rerouting(NamedTuple):
    """From `start` on, a route plan is expected to multiply each node's volume by its factor."""

    start: int
    factors: Floats
    touched: Flags


@dataclass(frozen=True)
class Agenda:
    """All that is known in advance."""

    holidays: tuple[int, ...] = ()
    occasions: tuple[Occasion, ...] = ()
    reroutings: tuple[Rerouting, ...] = ()
    # Each node's place in the route network and the measures of its latest change, by name.
    layout: dict[str, Floats] = field(default_factory=dict)

    def of_nodes(self, nodes: Ints) -> "Agenda":
        return Agenda(
            self.holidays,
            tuple(occasion._replace(nodes=occasion.nodes[nodes]) for occasion in self.occasions),
            tuple(Rerouting(start, factors[nodes], touched[nodes]) for start, factors, touched in self.reroutings),
            {name: values[nodes] for name, values in self.layout.items()},
        )


@dataclass(frozen=True)
class Past:
    first_day: int
    # Slots by nodes, in whole days.
    hours: Floats
    # Days by nodes: the totals that were stated as such.
    totals: Floats
    agenda: Agenda

    @property
    def nodes(self) -> int:
        return self.hours.shape[1]

    def slots(self, start: int, end: int) -> Floats:
        """A copy, with NaN beyond what is held."""
        return _rows(self.hours, start - self.first_day * 24, end - start)

    def day_totals(self, start: int, end: int) -> Floats:
        return _rows(self.totals, start - self.first_day, end - start)

    def of_nodes(self, nodes: Ints) -> "Past":
        hours, totals = self.hours.take(nodes, axis=1), self.totals.take(nodes, axis=1)
        return replace(self, hours=hours, totals=totals, agenda=self.agenda.of_nodes(nodes))

    def reported_days(self) -> Ints:
        return self.first_day + np.flatnonzero(~np.isnan(self.hours).reshape(len(self.totals), -1).all(axis=1))


def weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def _rows(values: Floats, start: int, count: int) -> Floats:
    rows = np.full((count, values.shape[1]), np.nan, np.float32)
    held = values[max(start, 0) : max(start + count, 0)]
    rows[max(-start, 0) :][: len(held)] = held
    return rows
