"""A Monte Carlo simulation of the queue for the quay."""

from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..core.results import result_key
from ..forecasting.models.handling_rates.calls import Calls
from ..forecasting.models.handling_rates.percentiles import CHANCES
from ..forecasting.numerics.arrays import Floats, Ints
from .places import Berths, Rivals, Room, free_from, lengths_of

_DRAWS_A_PERCENTILE = 4
DRAWS = _DRAWS_A_PERCENTILE * len(CHANCES)
NOBODY = -1


class Turns(NamedTuple):
    """A row a ship, and a column a draw."""

    berthings: Floats
    # The row of the ship that it waited for, or `NOBODY`.
    blockers: Ints


def draw(percentiles: Floats, *seed: str) -> Floats:
    """Latin hypercube sampling: every percentile equally often, in an order that the names decide."""
    return percentiles[_order(*seed)]


# Each line-up asks for the same again. This holds those of several of the largest terminals, in about 5 MB.
@lru_cache(maxsize=8192)
def _order(*seed: str) -> np.ndarray:
    random = np.random.default_rng(int.from_bytes(blake2b(result_key(*seed).encode(), digest_size=8).digest()))
    return (random.permutation(DRAWS) // _DRAWS_A_PERCENTILE).astype(np.uint8)


def percentiles_of(draws: Floats) -> Floats:
    """The inverse of `draw`."""
    return np.sort(draws)[..., _DRAWS_A_PERCENTILE // 2 :: _DRAWS_A_PERCENTILE]


def take_turns(calls: Calls, ready: Floats, stays: Floats, berths: Berths, not_before: Floats) -> Turns:
    """Berths each ship once it is `ready` and there is room. Times are seconds, shaped as in `Turns`.

    No place is kept empty for a ship that has not come. Of those that wait for one, the first due goes in first.
    """
    rivals, is_there = Rivals.among(calls, calls), ~np.isnan(calls["arrival"])
    turns = Turns(np.maximum(ready, not_before[:, None]), np.full(ready.shape, NOBODY))
    _, groups = connected_components(rivals.overlap | rivals.share, directed=False)
    by_plan = np.argsort(calls["planned_arrival"], kind="stable")
    for group in np.unique(groups[~is_there]):
        rows = by_plan[groups[by_plan] == group]
        holds = stays[rows].T + berths.turnaround
        berthings, blockers = _queue(calls.take(rows), turns.berthings[rows].T, holds, berths)
        turns.berthings[rows], turns.blockers[rows] = berthings.T, np.append(rows, NOBODY)[blockers.T]
    return turns


def _queue(calls: Calls, earliest: Floats, holds: Floats, berths: Berths) -> tuple[Floats, Ints]:
    """Ships that compete, in the order of their plans, with a row a draw. Each step berths one ship of every draw."""
    rivals, room, lengths = Rivals.among(calls, calls), berths.room_for(calls), lengths_of(calls)
    is_there, compete = ~np.isnan(calls["arrival"]), rivals.overlap | rivals.share | np.eye(len(calls), dtype=bool)
    # A berth holds at least the ships that lie at it now.
    room = room._replace(ships=np.maximum(room.ships, (rivals.share & is_there).sum(axis=1) - 1))
    berthings, blockers, draws = earliest.copy(), np.full(earliest.shape, NOBODY), np.arange(len(earliest))
    held_until, to_come = np.where(is_there, earliest + holds, -np.inf), np.where(is_there, np.inf, earliest)

    def turn_of(draws: Ints, ships: Ints) -> tuple[Floats, Ints]:
        ready, held = earliest[draws, ships], held_until[draws]
        # Most ships have left by then, or have yet to berth, in every draw.
        near = np.flatnonzero((held > ready[:, None]).any(axis=0))
        theirs = Rivals(*(each[ships].take(near, axis=1) for each in rivals))
        free, last = free_from(held.take(near, axis=1), theirs, lengths[near], Room._make(each[ships] for each in room))
        return np.maximum(free, ready), np.where(free > ready, np.append(near, NOBODY)[last], NOBODY)

    for _ in range((~is_there).sum()):
        first = to_come.argmin(axis=1)
        times, waited_for = turn_of(draws, first)
        ships = (compete[first] & (to_come <= times[:, None])).argmax(axis=1)
        if len(overtaken := np.flatnonzero(ships != first)):
            times[overtaken], waited_for[overtaken] = turn_of(overtaken, ships[overtaken])
        berthings[draws, ships], blockers[draws, ships] = times, waited_for
        held_until[draws, ships], to_come[draws, ships] = times + holds[draws, ships], np.inf
    return berthings, blockers
