"""Which ships compete for a place at the quay, how many a berth holds, and when there is room.

The constants here were set by hand.
"""

from typing import NamedTuple

import numpy as np

from ..core.periods import HOUR, MINUTE
from ..forecasting.models.handling_rates.calls import Calls
from ..forecasting.numerics.arrays import Flags, Floats, Ints

# Two stays that overlap by less than this were only logged loosely.
_LEAST_OVERLAP = HOUR
# A berth holds as many ships as it did at this share of its berthings, so that a wrong record adds no room.
_LEAST_SHARE = 0.02
# Ships that are this much longer in all than any that shared a berth before are still taken to fit.
_SPARE_LENGTH = 1.1
# From one ship's departure to the berthing of one that waited: assumed, as if by so many calls, and at the longest.
_ASSUMED_TURNAROUND, _ASSUMED_CALLS, _LONGEST_TURNAROUND = 30 * MINUTE, 3, 3 * HOUR
# A ship that berths no later than this after the usual turnaround may have been waiting.
_TURNAROUND_SPREAD = HOUR


class Rivals(NamedTuple):
    """Of each ship in a row and each in a column, whether they overlap along the quay, or else share a berth's name."""

    overlap: Flags
    share: Flags

    @classmethod
    def among(cls, calls: Calls, others: Calls) -> "Rivals":
        (first, last), (other_first, other_last) = _positions(calls), _positions(others)
        overlap = (first[:, None] < other_last) & (other_first < last[:, None])
        are_placed = ~np.isnan(first)[:, None] & ~np.isnan(other_first)
        numbers = {name: place for place, name in enumerate(calls["berth"].tolist()) if name}
        own, theirs = (
            np.array([numbers.get(name, unknown) for name in each["berth"].tolist()], int)
            for each, unknown in ((calls, -1), (others, -2))
        )
        return cls(overlap, (own[:, None] == theirs) & ~are_placed)


class Room(NamedTuple):
    """What each ship's berth has for others beside it."""

    ships: Ints
    metres: Floats


class Berths:
    """What past calls show of the berths, and which of those calls were kept waiting."""

    def __init__(self, past: Calls) -> None:
        """`past` have all berthed. Some may not have left."""
        self.past = past
        arrival, departure = past["arrival"], past["departure"]
        rivals = Rivals.among(past, past)
        came_before = np.argsort(np.argsort(arrival, kind="stable"))
        came_before = came_before < came_before[:, None]
        self._holds = _capacities(past, rivals.share & came_before)
        held_until = np.where(came_before, np.where(np.isnan(departure), np.inf, departure), -np.inf)
        free, self.blockers = free_from(held_until, rivals, lengths_of(past), self.room_for(past))
        gaps = arrival - free
        were_due = (past["planned_arrival"] < free) & (gaps > -_LEAST_OVERLAP) & (gaps <= _LONGEST_TURNAROUND)
        self.turnaround = max(0.0, float(np.median([*gaps[were_due], *[_ASSUMED_TURNAROUND] * _ASSUMED_CALLS])))
        # Whether each came in as soon as there was room, so that it may have reached the port long before.
        self.followed: Flags = (gaps > -_LEAST_OVERLAP) & (gaps <= self.turnaround + _TURNAROUND_SPREAD)
        # For each, the last time up to its berthing at which its place stood empty.
        self.last_empty: Floats = arrival.copy()
        for row in np.flatnonzero(self.followed)[np.argsort(arrival[self.followed], kind="stable")]:
            self.last_empty[row] = self.last_empty[self.blockers[row]]

    def room_for(self, calls: Calls) -> Room:
        holds = np.reshape([self._holds.get(name, (1, np.inf)) for name in calls["berth"].tolist()], (-1, 2))
        return Room(holds[:, 0].astype(int) - 1, holds[:, 1] - lengths_of(calls))

    def not_in_port_until(self, coming: Calls, clocks: Floats) -> Floats:
        """The last time at which each ship could have berthed, had it been there."""
        if not len(self.past):
            return clocks
        held_until = np.where(np.isnan(self.past["departure"]), np.inf, self.past["departure"])
        rivals = Rivals.among(coming, self.past)
        held_until = np.broadcast_to(held_until, rivals.share.shape)
        free, blockers = free_from(held_until, rivals, lengths_of(self.past), self.room_for(coming))
        return np.where(free + self.turnaround + _TURNAROUND_SPREAD < clocks, clocks, self.last_empty[blockers])


def free_from(held_until: Floats, rivals: Rivals, lengths: Floats, room: Room) -> tuple[Floats, Ints]:
    """For each row, when enough of the columns' ships have left (-inf if none need to), and which is the last."""
    rows, in_the_way = np.arange(len(held_until)), rivals.overlap | rivals.share
    if not held_until.size:
        return np.full(len(rows), -np.inf), np.zeros(len(rows), np.intp)
    if room.ships.any():
        # Those that leave last may stay, as far as there is room for them.
        order = rows[:, None], np.argsort(np.where(rivals.share, -held_until, np.inf), axis=1, kind="stable")
        may_stay = np.empty_like(in_the_way)
        is_few = np.arange(held_until.shape[1]) < room.ships[:, None]
        may_stay[order] = is_few & (lengths[order[1]].cumsum(axis=1) <= room.metres[:, None])
        in_the_way = rivals.overlap | (rivals.share & ~may_stay)
    until = np.where(in_the_way, held_until, -np.inf)
    last = until.argmax(axis=1)
    return until[rows, last], last


def lengths_of(calls: Calls) -> Floats:
    """A ship of unknown length is held back by the count of ships alone."""
    return np.nan_to_num(calls["length"])


def has_place(calls: Calls) -> Flags:
    return calls["berth"].astype(bool) | ~np.isnan(_positions(calls)[0])


def _positions(calls: Calls) -> tuple[Floats, Floats]:
    """The nearer and the further end. The ship's length stands in for one that is not given."""
    start, end = calls["position_from"], calls["position_to"]
    start, end = (
        np.where(np.isnan(start), end - calls["length"], start),
        np.where(np.isnan(end), start + calls["length"], end),
    )
    return np.minimum(start, end), np.maximum(start, end)


def _capacities(past: Calls, shared_before: Flags) -> dict[str, tuple[int, float]]:
    """The ships and the metres that each name holds, where that is more than one ship."""
    overlaps = np.minimum(past["departure"], past["departure"][:, None]) - past["arrival"][:, None]
    beside = shared_before & (overlaps >= _LEAST_OVERLAP)
    ships, metres = beside.sum(axis=1) + 1, np.where(beside, past["length"], 0).sum(axis=1) + past["length"]
    holds = {}
    for name in set(past["berth"][ships > 1].tolist()):
        is_here = past["berth"] == name
        most = int(np.quantile(ships[is_here], 1 - _LEAST_SHARE, method="higher"))
        together = metres[is_here & (ships > 1)]
        holds[name] = most, np.inf if np.isnan(together).any() else float(together.max()) * _SPARE_LENGTH
    return holds
