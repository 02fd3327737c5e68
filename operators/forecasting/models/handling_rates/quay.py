"""What else is going on at the quay: other ships share a ship's cranes, vehicles and yard.

The constants here were set by hand.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ....core.periods import DAY, HOUR
from ...numerics.arrays import Flags, Floats, Ints
from .calls import MOST_MOVES, PLAN_NOTICE, Calls
from .regression import nominal_hours

_LOOK_BACK = 10 * DAY
# These bound the memory of comparing each call with all that are near it in time.
_CHUNK, PAIRS_AT_ONCE = 64, 100_000
_LONGEST_GAP_HOURS = 72
# A ship that is later than this may not come at all.
_LONGEST_WAIT = DAY
# Ships stay about this much longer than the planning norms say.
_SLACK = 1.3
# A ship whose departure was never reported holds its berth for so many times its nominal stay, and these hours.
_LONGEST_STAYS, _SPARE_HOURS = 3, 12
# Other ships' work is counted in busy ships, up to so many.
_BUSY_MOVES_PER_HOUR, _MOST_SHIPS = 150, 6

QUAY_COLUMNS = (
    *("work_alongside", "work_alongside_squared", "work_due", "room_before_next"),
    *("ships_alongside", "moves_left_alongside", "berth_shared", "longest_alongside"),
    *("hours_berth_idle", "hours_since_last_arrival", "moves_lately"),
)
# The first few act on the stay smoothly enough for a regression.
LINEAR_COLUMNS = 4


class _Ships(NamedTuple):
    """The little that is compared of each call. Names are numbered, since texts compare slowly."""

    call: Ints
    berth: Ints
    # When it came or, as a plan sees it, will come.
    start: Floats
    planned: Floats
    departure: Floats
    moves: Floats
    nominal: Floats

    def take(self, rows: np.ndarray) -> "_Ships":
        return _Ships._make(column[rows] for column in self)

    def as_rows(self) -> "_Ships":
        return _Ships._make(column[:, None] for column in self)

    @property
    def pace(self) -> Floats:
        return self.moves / self.nominal / _BUSY_MOVES_PER_HOUR


def quay_state(everyone: Calls, calls: Calls, instants: Floats) -> Floats:
    """A row of `QUAY_COLUMNS` a call. For a ship that has arrived it holds nothing that happened after its arrival."""
    since, until = instants.min() - _LOOK_BACK, instants.max() + PLAN_NOTICE
    is_near = _within(everyone["arrival"], since, until) | _within(everyone["planned_arrival"], since, until)
    near = everyone.take(np.flatnonzero(is_near & everyone.is_counted))
    names, berths = (pd.factorize(np.concatenate([calls[name], near[name]]))[0] for name in ("call", "berth"))
    # Two ships without a berth do not share one.
    berths[len(calls) :][~near["berth"].astype(bool)] = -2
    own = _ships(calls, instants, names[: len(calls)], berths[: len(calls)])
    state, by_time = np.empty((len(calls), len(QUAY_COLUMNS))), np.argsort(instants, kind="stable")
    for is_plan in (False, True):
        # A plan meets other ships as they are expected to come and go.
        others = _ships(near, near.start if is_plan else near["arrival"], names[len(calls) :], berths[len(calls) :])
        longest = _SLACK * others.nominal if is_plan else _LONGEST_STAYS * others.nominal + _SPARE_HOURS
        rows = by_time[np.isnan(calls["arrival"][by_time]) == is_plan]
        for first in range(0, len(rows), _CHUNK):
            chunk = rows[first : first + _CHUNK]
            state[chunk] = _state(own.take(chunk), others, longest)
    return state.round(6)


def _ships(calls: Calls, start: Floats, names: Ints, berths: Ints) -> _Ships:
    moves = np.minimum(calls.moves, MOST_MOVES)
    return _Ships(names, berths, start, calls["planned_arrival"], calls["departure"], moves, nominal_hours(calls))


def _state(own: _Ships, others: _Ships, longest: Floats) -> Floats:
    """Of calls in order of time. Each kind of column reads only the other ships that may count in it."""
    first, last = own.start[[0, -1]]
    has_come = _within(others.start, first - _LOOK_BACK, last)
    may_be_there = has_come & ~(others.departure <= first) & ((first - others.start) / HOUR < longest)
    # A ship that is due after twice the call's own stay adds no work, and takes no room.
    notice = min(2 * own.nominal.max() * HOUR, PLAN_NOTICE)
    may_be_due = ~(others.start <= first) & _within(others.planned, first - _LONGEST_WAIT, last + notice)
    come, there, due = map(others.take, (has_come, may_be_there, may_be_due))
    step, found = max(PAIRS_AT_ONCE // max(len(come.call), len(due.call), 1), 1), []
    for at in range(0, len(own.call), step):
        some = own.take(np.arange(at, min(at + step, len(own.call)))).as_rows()
        rivalry, *alongside = _alongside(some, there, longest[may_be_there])
        found.append(np.column_stack([rivalry, rivalry**2 / 2, *_due(some, due), *alongside, *_lately(some, come)]))
    return np.concatenate(found)


def _alongside(own: _Ships, others: _Ships, longest: Floats) -> list[Floats]:
    elapsed, has_come = _elapsed(own, others)
    is_there = has_come & ~(others.departure <= own.start) & (elapsed < longest)
    done = elapsed * is_there / others.nominal
    left = np.maximum(0, 1 - done / _SLACK) * is_there
    shared = np.minimum(1, left * (_SLACK * others.nominal) / own.nominal)
    return [
        np.minimum(shared @ others.pace, _MOST_SHIPS),
        np.count_nonzero(is_there, axis=1).astype(float),
        left @ others.moves,
        (shared * (own.berth == others.berth)).sum(axis=1),
        done.max(axis=1, initial=0),
    ]


def _due(own: _Ships, others: _Ships) -> list[Floats]:
    ahead = (others.planned - own.start) / HOUR
    is_due = (own.call != others.call) & ~(others.start <= own.start)
    is_due &= (ahead > -_LONGEST_WAIT / HOUR) & (ahead <= PLAN_NOTICE / HOUR)
    work = (np.clip(1 - ahead / own.nominal, 0, 1) * is_due) @ others.pace
    room = np.maximum(_least(ahead, is_due & (own.berth == others.berth)), 0)
    return [np.minimum(work, _MOST_SHIPS), np.minimum(room / own.nominal[:, 0], 2) / 2]


def _lately(own: _Ships, others: _Ships) -> list[Floats]:
    elapsed, has_come = _elapsed(own, others)
    has_left = ~np.isnan(others.departure)
    idle = (own.start - others.departure[has_left]) / HOUR
    return [
        _least(idle, has_come[:, has_left] & (idle >= 0) & (own.berth == others.berth[has_left])),
        _least(elapsed, has_come),
        (np.exp2(np.abs(elapsed) / -24) * has_come) @ others.moves,
    ]


def _elapsed(own: _Ships, others: _Ships) -> tuple[Floats, Flags]:
    """The hours since each other ship came, and whether it did within the look-back."""
    elapsed = (own.start - others.start) / HOUR
    return elapsed, (own.call != others.call) & (elapsed >= 0) & (elapsed < _LOOK_BACK / HOUR)


def _least(hours: Floats, counts: Flags) -> Floats:
    return hours.min(axis=1, where=counts, initial=_LONGEST_GAP_HOURS)


def _within(instants: Floats, since: float, until: float) -> Flags:
    return (instants >= since) & (instants <= until)


class Discharges:
    """When ships discharge, by the norms. Their boxes fill the yard's queues, which slows the loading of the others."""

    def __init__(self, calls: Calls, since: float) -> None:
        is_recent = np.fmax(calls["arrival"], calls["planned_arrival"]) >= since - _LOOK_BACK
        self._rows = np.flatnonzero(is_recent & calls.is_counted)
        self._calls = recent = calls.take(self._rows)
        moves, hours = np.maximum(recent.moves, 1), nominal_hours(recent)
        self._paces = np.minimum(moves, MOST_MOVES) / hours / _BUSY_MOVES_PER_HOUR
        self._seconds = hours * HOUR * recent["discharge_moves"] / moves

    def beside(self, row: int, now: float, hours: float) -> float:
        """The other ships' mean pace over the next hours, as far as was known then. 1 is a busy ship's."""
        arrival, planned = self._calls["arrival"], self._calls["planned_arrival"]
        is_due = (planned > now - _LONGEST_WAIT) & (planned <= now + PLAN_NOTICE)
        starts = np.where(arrival <= now, arrival, np.where(is_due, np.maximum(planned, now), np.nan))
        shared = np.minimum(starts + self._seconds, now + hours * HOUR) - np.maximum(starts, now)
        is_rival = (shared > 0) & (self._rows != row) & ~(self._calls["departure"] <= now)
        return min(float((self._paces * shared)[is_rival].sum() / (hours * HOUR)), _MOST_SHIPS)
