"""The stay of a ship that is being worked, from its moves so far and from how earlier calls went on from there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.periods import DAY, HOUR, MINUTE
from .calls import Floats
from .curve import MAX_STAY_HOURS
from .quay import Discharges
from .spread import error_percentiles
from .work import Moves

_STAGES = 20
_LEAST_MOVES = 5
# Before the first move and after the last: lashing, papers and the pilot.
_IDLE_HOURS = 0.75
# The hours of work after which the pace seen counts as much as the pace expected.
_HOURS_TO_TRUST = 4
_RECENT_HOURS = 2
_SOFTENING_HOURS = 1.0
_LONGEST_CYCLE = 10 * MINUTE
_LONGEST_STOP = 90 * MINUTE
_TELLING_SHARE = 0.25
# On the constant, the five projections, the time of day, the share of loads, the size and the other ships.
_PENALTIES = np.array([0.3, *[0.1] * 5, 3, 3, 1, 1, 1])
_LARGEST_ERROR = 0.7
_ASSUMED_DEVIATION = 0.22


class Working(NamedTuple):
    """A call, with the moves that it has made and the stay that was expected at its arrival."""

    row: int
    arrival: float
    expected_hours: float
    discharges: float
    planned: float
    moves: Moves


class _Rule(NamedTuple):
    weights: Floats
    errors: Floats


class Finisher:
    """Corrects a projection of the pace by a small regression for each twentieth of the work."""

    def __init__(self, finished: Sequence[tuple[Working, float]], discharges: Discharges) -> None:
        """Takes departed calls, each with its departure."""
        self._finished = [(ship, departure) for ship, departure in finished if has_begun(ship)]
        self._discharges = discharges
        self._rules: dict[int, _Rule] = {}

    def stays(self, ship: Working, now: float) -> Floats:
        """Percentiles of the whole stay, in hours."""
        share = len(ship.moves.times) / max(ship.planned, 1)
        stage = _STAGES if share >= 1 else int(np.clip(round(share * _STAGES), 1, _STAGES - 1))
        # Once the work is done, the clock runs from the last move. Until then, a stop delays all that is left.
        instant = float(ship.moves.times[-1]) if stage == _STAGES else now
        if stage not in self._rules:
            self._rules[stage] = self._learn(stage)
        rule, (level, signals) = self._rules[stage], _project(ship, instant, self._discharges)
        correction = np.clip((signals * rule.weights).sum(), -_LARGEST_ERROR, _LARGEST_ERROR)
        remaining = np.clip(np.exp(level + correction + rule.errors) - _SOFTENING_HOURS, 0.1, MAX_STAY_HOURS)
        return (instant - ship.arrival) / HOUR + remaining

    def _learn(self, stage: int) -> _Rule:
        rows, excesses = [], []
        for ship, departure in self._finished:
            made = len(ship.moves.times)
            count = made if stage == _STAGES else max(_LEAST_MOVES, int(ship.planned * stage / _STAGES))
            if count <= made and (stage < _STAGES or made >= 0.9 * ship.planned):
                instant = float(ship.moves.times[count - 1])
                planned = min(ship.planned, made) if stage == _STAGES else ship.planned
                so_far = ship._replace(planned=planned, moves=ship.moves.first(count))
                level, signals = _project(so_far, instant, self._discharges)
                rows.append(signals)
                excesses.append(np.log((departure - instant) / HOUR + _SOFTENING_HOURS) - level)
        design = np.reshape(rows, (-1, len(_PENALTIES)))
        excess = np.clip(np.array(excesses), -_LARGEST_ERROR, _LARGEST_ERROR)
        solver = np.linalg.solve(design.T @ design + np.diag(_PENALTIES), design.T)
        weights = solver @ excess
        # Each call's error had it been left out of the fit.
        errors = (excess - design @ weights) / (1 - (design * solver.T).sum(axis=1))
        return _Rule(weights, error_percentiles(errors, _ASSUMED_DEVIATION))


def has_begun(ship: Working) -> bool:
    return len(ship.moves.times) >= max(1, min(_LEAST_MOVES, ship.planned))


def _project(ship: Working, instant: float, discharges: Discharges) -> tuple[float, Floats]:
    """The level of the hours left, by a blend of the expected pace and the cranes', and the signals that correct it."""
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
    levels = np.log(np.minimum(projections, MAX_STAY_HOURS) + _IDLE_HOURS + _SOFTENING_HOURS)
    trust = worked / (worked + _HOURS_TO_TRUST)
    level = trust * levels[1] + (1 - trust) * levels[0]
    # Nights, shifts and the gate's rush: the times of day that the rest of the work will fall in.
    angles = 2 * np.pi * (instant % DAY + np.linspace(0, np.exp(level), 8) * HOUR) / DAY
    signals = [
        np.cos(angles).mean(),
        np.sin(angles).mean(),
        is_load.mean(),
        level - np.log(ship.expected_hours / 2 + 2),
        discharges.beside(ship.row, instant, max(np.exp(level) - _IDLE_HOURS - _SOFTENING_HOURS, 0.2)),
    ]
    return level, np.array([1, *np.clip(levels - level, -1, 1), *signals])


def _longest_crane_job(ship: Working, left: float) -> tuple[float, int]:
    """The moves left to the crane that will finish last, if each loads the bays it discharged; and how many work."""
    times, cranes, is_load = ship.moves
    made, discharged = np.bincount(cranes), np.bincount(cranes, ~is_load)
    is_working = np.bincount(cranes, times >= times[-1] - _LONGEST_STOP) > 0
    is_discharging = is_working & (made == discharged)
    if is_discharging.any():
        discharged = discharged + is_discharging * max(0, ship.discharges - discharged.sum()) / is_discharging.sum()
    # With few discharges to go by, the work is taken to be shared evenly.
    shares = discharged + max(0, _TELLING_SHARE * ship.planned - discharged.sum()) / len(made)
    rests = np.maximum(shares / shares.sum() * ship.planned - made, 0) * is_working if left else is_working
    working = int(is_working.sum())
    return float(left * rests.max() / rests.sum() if rests.any() else left / working), working
