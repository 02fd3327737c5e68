"""What else is going on at the quay: other ships share a ship's cranes, vehicles and yard.

The constants here were set by hand.
"""

import numpy as np

from ....core.periods import DAY, HOUR
from ...numerics.arrays import Floats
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


def quay_state(everyone: Calls, calls: Calls, instants: Floats) -> Floats:
    """A row of `QUAY_COLUMNS` a call. For a ship that has arrived it holds nothing that happened after its arrival."""
    chunks = (slice(first, first + _CHUNK) for first in range(0, len(calls), _CHUNK))
    return np.concatenate([_state(everyone, calls.take(chunk), instants[chunk]) for chunk in chunks])


def _state(everyone: Calls, calls: Calls, instants: Floats) -> Floats:
    since, until = instants.min() - _LOOK_BACK, instants.max() + PLAN_NOTICE
    arrival, planned = everyone["arrival"], everyone["planned_arrival"]
    is_near = ((arrival >= since) & (arrival <= until)) | ((planned >= since) & (planned <= until))
    others = everyone.take(np.flatnonzero(is_near & everyone.is_counted))
    moves, nominal = np.minimum(others.moves, MOST_MOVES), nominal_hours(others)
    step = max(PAIRS_AT_ONCE // max(len(others), 1), 1)
    parts = (slice(first, first + step) for first in range(0, len(calls), step))
    return np.concatenate([_beside(others, moves, nominal, calls.take(part), instants[part]) for part in parts])


def _beside(others: Calls, moves: Floats, nominal: Floats, calls: Calls, instants: Floats) -> Floats:
    now, is_plan = instants[:, None], np.isnan(calls["arrival"])[:, None]

    # A plan meets other ships as they are expected to come and go.
    elapsed = (now - np.where(is_plan, others.start, others["arrival"])) / HOUR
    is_other = calls["call"][:, None] != others["call"]
    has_come = is_other & (elapsed >= 0) & (elapsed < _LOOK_BACK / HOUR)
    has_left = has_come & (others["departure"] <= now)
    longest = np.where(is_plan, _SLACK * nominal, _LONGEST_STAYS * nominal + _SPARE_HOURS)
    is_there = has_come & ~has_left & (elapsed < longest)
    ahead = (others["planned_arrival"] - now) / HOUR
    is_due = is_other & ~(elapsed >= 0) & (ahead > -_LONGEST_WAIT / HOUR) & (ahead <= PLAN_NOTICE / HOUR)
    is_same_berth = (calls["berth"][:, None] == others["berth"]) & others["berth"].astype(bool)

    def total(values: Floats | int, mask: np.ndarray) -> Floats:
        return np.where(mask, values, 0).sum(axis=1)

    def least(hours: Floats, mask: np.ndarray) -> Floats:
        return np.where(mask, hours, np.inf).min(axis=1, initial=_LONGEST_GAP_HOURS)

    own, done = nominal_hours(calls)[:, None], elapsed / nominal
    left = np.maximum(0, 1 - done / _SLACK)
    shared = np.minimum(1, left * _SLACK * nominal / own)
    pace = moves / nominal / _BUSY_MOVES_PER_HOUR
    rivalry = np.minimum(total(pace * shared, is_there), _MOST_SHIPS)
    return np.column_stack(
        [
            rivalry,
            rivalry**2 / 2,
            np.minimum(total(pace * np.clip(1 - ahead / own, 0, 1), is_due), _MOST_SHIPS),
            np.minimum(least(np.maximum(ahead, 0), is_due & is_same_berth) / own[:, 0], 2) / 2,
            total(1, is_there),
            total(moves * left, is_there),
            total(shared, is_there & is_same_berth),
            np.where(is_there, done, 0).max(axis=1, initial=0),
            least((now - others["departure"]) / HOUR, has_left & is_same_berth),
            least(elapsed, has_come),
            total(moves * 0.5 ** (np.abs(elapsed) / 24), has_come),
        ]
    ).round(6)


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
