"""A Monte Carlo simulation of the queue for the quay: first come, first served."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..core.results import result_key
from ..forecasting.models.handling_rates.calls import Calls
from ..forecasting.models.handling_rates.percentiles import CHANCES
from ..forecasting.numerics.arrays import Flags, Floats, Ints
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
    random = np.random.default_rng(int.from_bytes(blake2b(result_key(*seed).encode(), digest_size=8).digest()))
    return percentiles[random.permutation(DRAWS) // _DRAWS_A_PERCENTILE]


def percentiles_of(draws: Floats) -> Floats:
    """The inverse of `draw`."""
    return np.sort(draws)[..., _DRAWS_A_PERCENTILE // 2 :: _DRAWS_A_PERCENTILE]


def take_turns(calls: Calls, ready: Floats, stays: Floats, berths: Berths, not_before: Floats) -> Turns:
    """Berths each ship once it is `ready` and there is room. Times are seconds, shaped as in `Turns`."""
    rivals, room, lengths = Rivals.among(calls, calls), berths.room_for(calls), lengths_of(calls)
    is_there = ~np.isnan(calls["arrival"])
    # A berth holds at least the ships that lie at it now.
    room = room._replace(ships=np.maximum(room.ships, (rivals.share & is_there).sum(axis=1) - 1))
    turns = Turns(np.maximum(ready, not_before[:, None]), np.full(ready.shape, NOBODY))
    _, groups = connected_components(rivals.overlap | rivals.share, directed=False)
    for group in np.unique(groups[~is_there]):
        rows = np.flatnonzero(groups == group)
        pairs = np.ix_(rows, rows)
        berthings, blockers = _queue(
            ready[rows].T,
            turns.berthings[rows].T,
            stays[rows].T + berths.turnaround,
            is_there[rows],
            Rivals(rivals.overlap[pairs], rivals.share[pairs]),
            lengths[rows],
            Room(room.ships[rows], room.metres[rows]),
        )
        turns.berthings[rows], turns.blockers[rows] = berthings.T, np.append(rows, NOBODY)[blockers.T]
    return turns


def _queue(
    ready: Floats, earliest: Floats, holds: Floats, is_there: Flags, rivals: Rivals, lengths: Floats, room: Room
) -> tuple[Floats, Ints]:
    """Ships that compete, with a row a draw. Each step berths the next ship of every draw."""
    berthings, blockers, draws = earliest.copy(), np.full(ready.shape, NOBODY), np.arange(len(ready))
    held_until = np.where(is_there, earliest + holds, -np.inf)
    coming = np.flatnonzero(~is_there)
    for ships in coming[np.argsort(ready[:, coming], axis=1, kind="stable")].T:
        theirs, their_room = Rivals(*(each[ships] for each in rivals)), Room(room.ships[ships], room.metres[ships])
        free, last = free_from(held_until, theirs, lengths, their_room)
        blockers[draws, ships] = np.where(free > earliest[draws, ships], last, NOBODY)
        berthings[draws, ships] = np.maximum(earliest[draws, ships], free)
        held_until[draws, ships] = berthings[draws, ships] + holds[draws, ships]
    return berthings, blockers
