"""The stay of a ship that is being worked, from its moves so far and from how earlier calls went on from there.

The constants here were set by hand.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....core.periods import DAY, HOUR, MINUTE, Seconds
from ...numerics.arrays import Flags, Floats, Ints
from ...numerics.ridge import ridge
from .percentiles import error_percentiles
from .quay import Discharges
from .regression import MAX_STAY_HOURS, inexperience

_STAGES = 20
# A pace needs this many moves. A departed call with less than this share of its moves logged has no known last move.
_LEAST_MOVES, _COMPLETE_SHARE = 5, 0.9
# Before the first move and after the last: lashing, papers and the pilot.
_IDLE_HOURS = 0.75
# The hours of work after which the pace seen counts as much as the pace expected.
_PRIOR_HOURS = 4
_RECENT_HOURS = 2
# The time left is compared as log(hours + this).
_OFFSET_HOURS = 1.0
# A crane's cycle counts as no longer than this, and one that has stood for so long has finished.
_LONGEST_CYCLE, _LONGEST_STOP = 10 * MINUTE, 90 * MINUTE
# Until this share of the moves has been discharged, the rest of it is taken to be shared evenly among the cranes.
_TELLING_SHARE = 0.25
# On the constant, the five projections, the time of day, the share of loads, the size and the other ships.
_PENALTIES = np.array([0.3, *[0.1] * 5, 3, 3, 1, 1, 1])
# What is added to each after one call.
_FIRST_PENALTY = 4
# In log hours: where errors are winsorised, and their deviation at a new site.
_LARGEST_ERROR, _ASSUMED_DEVIATION = 0.7, 0.22


class CallMoves(NamedTuple):
    """One call's, in order of time. Cranes are numbered from 0, and moves that name none count as one crane's."""

    times: Seconds
    cranes: Ints
    is_load: Flags

    def first(self, count: int) -> "CallMoves":
        return CallMoves(self.times[:count], self.cranes[:count], self.is_load[:count])


class ShipInProgress(NamedTuple):
    """A call, with the moves that it has made and the stay that was expected at its arrival."""

    row: int
    arrival: float
    expected_hours: float
    discharges: float
    planned: float
    moves: CallMoves


class _StageFit(NamedTuple):
    weights: Floats
    errors: Floats


class RemainingTime:
    """Corrects a projection of the pace by a ridge regression for each twentieth of the work."""

    def __init__(self, finished: Sequence[tuple[ShipInProgress, float]], discharges: Discharges) -> None:
        """Takes departed calls, each with its departure."""
        self._finished = [(ship, departure) for ship, departure in finished if has_begun(ship)]
        self._discharges = discharges
        self._fits: dict[int, _StageFit] = {}

    def stays(self, ship: ShipInProgress, now: float) -> Floats:
        """Percentiles of the whole stay, in hours."""
        share = len(ship.moves.times) / max(ship.planned, 1)
        stage = _STAGES if share >= 1 else int(np.clip(round(share * _STAGES), 1, _STAGES - 1))
        # Once the work is done, the clock runs from the last move. Until then, a stop delays all that is left.
        instant = float(ship.moves.times[-1]) if stage == _STAGES else now
        if stage not in self._fits:
            self._fits[stage] = self._learn(stage)
        fit, (log_left, features) = self._fits[stage], _project(ship, instant, self._discharges)
        correction = np.clip((features * fit.weights).sum(), -_LARGEST_ERROR, _LARGEST_ERROR)
        remaining = np.clip(np.exp(log_left + correction + fit.errors) - _OFFSET_HOURS, 0.1, MAX_STAY_HOURS)
        return (instant - ship.arrival) / HOUR + remaining

    def _learn(self, stage: int) -> _StageFit:
        rows, excesses = [], []
        for ship, departure in self._finished:
            made = len(ship.moves.times)
            count = made if stage == _STAGES else max(_LEAST_MOVES, int(ship.planned * stage / _STAGES))
            if count <= made and (stage < _STAGES or made >= _COMPLETE_SHARE * ship.planned):
                instant = float(ship.moves.times[count - 1])
                planned = min(ship.planned, made) if stage == _STAGES else ship.planned
                so_far = ship._replace(planned=planned, moves=ship.moves.first(count))
                log_left, features = _project(so_far, instant, self._discharges)
                rows.append(features)
                excesses.append(np.log((departure - instant) / HOUR + _OFFSET_HOURS) - log_left)
        design = np.reshape(rows, (-1, len(_PENALTIES)))
        excess = np.clip(np.array(excesses), -_LARGEST_ERROR, _LARGEST_ERROR)
        solver = ridge(design.T @ design, design.T, _PENALTIES + _FIRST_PENALTY * inexperience(len(design)))
        weights = solver @ excess
        # Leave-one-out errors, e / (1 - h), from the diagonal of the hat matrix.
        errors = (excess - design @ weights) / (1 - (design * solver.T).sum(axis=1))
        return _StageFit(weights, error_percentiles(errors, _ASSUMED_DEVIATION))


def has_begun(ship: ShipInProgress) -> bool:
    return len(ship.moves.times) >= max(1, min(_LEAST_MOVES, ship.planned))


def cranes_at_work(moves: CallMoves) -> Flags:
    return np.bincount(moves.cranes, moves.times >= moves.times[-1] - _LONGEST_STOP) > 0


def _project(ship: ShipInProgress, instant: float, discharges: Discharges) -> tuple[float, Floats]:
    """The log hours left, by a blend of the expected pace and the cranes', and the features that correct it."""
    times, cranes, is_load = ship.moves
    left, worked = max(0, ship.planned - len(times)), max((times[-1] - times[0]) / HOUR, 0.05)
    by_plan = left * max(ship.expected_hours - 2 * _IDLE_HOURS, ship.expected_hours / 2) / max(ship.planned, 1)
    recent = len(times) - int(np.searchsorted(times, times[-1] - _RECENT_HOURS * HOUR))
    longest, working = _longest_crane_job(ship, left)

    # Hours from one move of a crane to its next. A long stop says little of the pace to come.
    order = np.argsort(cranes, kind="stable")
    is_cycle = np.diff(cranes[order]) == 0
    cycles = np.minimum(np.diff(times[order]), _LONGEST_CYCLE)[is_cycle] / HOUR
    is_discharge = ~is_load[order][1:][is_cycle]
    mean_cycle = worked * (cranes.max() + 1) / len(times)
    discharge_cycle = (cycles[is_discharge].sum() + _LEAST_MOVES * mean_cycle) / (is_discharge.sum() + _LEAST_MOVES)

    projections = [
        by_plan,
        longest * mean_cycle,
        longest * discharge_cycle,
        left / working * mean_cycle,
        left * min(worked, _RECENT_HOURS) / recent,
    ]
    logs = np.log(np.minimum(projections, MAX_STAY_HOURS) + _IDLE_HOURS + _OFFSET_HOURS)
    weight = worked / (worked + _PRIOR_HOURS)
    log_left = weight * logs[1] + (1 - weight) * logs[0]
    # Nights, shifts and the gate's rush: the times of day that the rest of the work will fall in.
    angles = 2 * np.pi * (instant % DAY + np.linspace(0, np.exp(log_left), 8) * HOUR) / DAY
    features = [
        np.cos(angles).mean(),
        np.sin(angles).mean(),
        is_load.mean(),
        log_left - np.log(ship.expected_hours / 2 + 2),
        discharges.beside(ship.row, instant, max(np.exp(log_left) - _IDLE_HOURS - _OFFSET_HOURS, 0.2)),
    ]
    return log_left, np.array([1, *np.clip(logs - log_left, -1, 1), *features])


def _longest_crane_job(ship: ShipInProgress, left: float) -> tuple[float, int]:
    """The moves left to the crane that will finish last, if each loads the bays it discharged; and how many work."""
    _, cranes, is_load = ship.moves
    made, discharged = np.bincount(cranes), np.bincount(cranes, ~is_load)
    is_working = cranes_at_work(ship.moves)
    is_discharging = is_working & (made == discharged)
    if is_discharging.any():
        discharged = discharged + is_discharging * max(0, ship.discharges - discharged.sum()) / is_discharging.sum()
    shares = discharged + max(0, _TELLING_SHARE * ship.planned - discharged.sum()) / len(made)
    rests = np.maximum(shares / shares.sum() * ship.planned - made, 0) * is_working if left else is_working
    working = int(is_working.sum())
    return float(left * rests.max() / rests.sum() if rests.any() else left / working), working
