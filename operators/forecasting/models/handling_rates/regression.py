"""How the stay follows from a call's own particulars. The constants here were set by hand."""

from dataclasses import dataclass

import numpy as np

from ....core.periods import HOUR
from ...numerics.arrays import Floats
from ...numerics.ridge import ridge
from .calls import MOST_MOVES, Calls

# Stays are compared as log(hours + this), so that an hour's delay to a very short call is no outlier.
_OFFSET_HOURS = 3.0
SHORTEST_STAY_HOURS, MAX_STAY_HOURS = 0.2, 30 * 24.0
# The planning norms. A call that states no cranes gets one for each 11 of the root of its moves, up to six.
_MOVES_PER_CRANE_HOUR, _BERTHING_HOURS = 25, 2
_ROOT_MOVES_PER_CRANE, MOST_ASSUMED_CRANES, MOST_CRANES = 11, 6, 12
# A call's size is log(moves + 100), and it enters as a linear spline with knots that double.
_OFFSET_MOVES, _KNOTS = 100, np.log([200, 450, 900, 1800, 3600])
_CORE = 2 + len(_KNOTS)
# Those of a middling call, about 1,000 moves and 36,000 tons, which centre the columns.
_USUAL_SIZE, _USUAL_LOG_TONNAGE = 7, 10.5
# What is believable: a number beyond these is clipped. A plan is bounded in log stay, against the norms.
_RANGES = {
    "gross_tonnage": (500, 300_000),
    "length": (30, 450),
    "cranes": (1, MOST_CRANES),
    "vehicles": (1, 200),
    "yard_cranes": (1, 100),
}
_WORST_WEATHER, _FURTHEST_PLAN = 12, 1.5
_HALF_LIFE_CALLS = 300
_PENALTY, _INTERCEPT_PENALTY = 0.5, 0.01
# Huber's threshold, in log stay, and the passes of reweighting.
_HUBER, _PASSES = 0.15, 3
# What is added to the two penalties after one call, and the calls after which nothing is. Chosen on calls before 2023.
_FIRST_PENALTY, _FIRST_INTERCEPT_PENALTY, _SETTLED_CALLS = 32, 2, 32

# What each optional column of `particulars` is put down to.
PARTICULAR_DRIVERS = (
    *("cargo_mix", "cargo_mix", "cargo_mix", "vessel", "vessel", "vessel", "vessel"),
    *("cranes", "vehicles", "yard_cranes", "weather", "cargo_mix", "cargo_mix", "plan", "plan"),
)


def inexperience(calls: int) -> float:
    """From about 1 after one call to 0. It raises a ridge's penalties, so that a few odd calls do not set the pace."""
    return max(0, 1 / max(calls, 1) - 1 / _SETTLED_CALLS)


def to_log(hours: Floats) -> Floats:
    return np.log(np.clip(hours, 0, MAX_STAY_HOURS) + _OFFSET_HOURS)


def to_hours(log_stay: Floats) -> Floats:
    hours = np.exp(np.minimum(log_stay, np.log(2 * MAX_STAY_HOURS))) - _OFFSET_HOURS
    return np.clip(hours, SHORTEST_STAY_HOURS, MAX_STAY_HOURS)


def cranes_of(calls: Calls) -> Floats:
    """Those stated, or else those of the planning norms."""
    assumed = np.clip(np.sqrt(calls.moves) / _ROOT_MOVES_PER_CRANE, 1, MOST_ASSUMED_CRANES)
    return np.where(calls["cranes"] > 0, np.clip(calls["cranes"], 1, MOST_CRANES), assumed)


def nominal_hours(calls: Calls) -> Floats:
    """The stay by planning norms, which is all that a site without history has."""
    return np.minimum(_BERTHING_HOURS + calls.moves / (_MOVES_PER_CRANE_HOUR * cranes_of(calls)), MAX_STAY_HOURS)


def particulars(calls: Calls, use_plans: bool) -> Floats:
    """A row a call: the columns of its size, then optional ones, NaN where absent. Factors set each one's shrinkage."""
    moves, nominal = calls.moves + 1, to_log(nominal_hours(calls))
    size = np.log(np.minimum(moves, MOST_MOVES) + _OFFSET_MOVES)
    tonnage, *logs = (np.log(np.clip(np.where(calls[n] > 0, calls[n], np.nan), *ends)) for n, ends in _RANGES.items())
    tonnage -= _USUAL_LOG_TONNAGE

    def share_of(*names: str) -> Floats:
        return np.minimum(sum(calls[name] for name in names) / moves, 1)

    def planned_from(start: Floats) -> Floats:
        excess = to_log((calls["planned_departure"] - start) / HOUR) - nominal
        return np.clip(excess, -_FURTHEST_PLAN, _FURTHEST_PLAN) if use_plans else np.full(len(calls), np.nan)

    core = [np.ones(len(calls)), size - _USUAL_SIZE, *(np.maximum(0, size - knot) for knot in _KNOTS)]
    optional = [
        share_of("load_moves"),
        np.abs(calls["load_moves"] - calls["discharge_moves"]) / moves,
        share_of("shift_moves"),
        tonnage / 2,
        np.maximum(tonnage, 0) / 2,
        tonnage * (size - _USUAL_SIZE) / 2,
        *logs,
        np.minimum(calls["weather"], _WORST_WEATHER) / 4,
        share_of("discharge_40", "load_40"),
        share_of("discharge_special", "load_special"),
        # Doubled, so that the penalty holds back less of what planners know.
        2 * planned_from(calls["planned_arrival"]),
        2 * planned_from(calls.start),
    ]
    return np.column_stack([*core, *optional])


@dataclass(frozen=True)
class StayRegression:
    """Ridge regression of the log stay less the nominal one, with Huber's loss, by iterative reweighting.

    An optional particular counts by how far it is from what is usual for that many moves, so an absent one counts nil.
    """

    usual: Floats
    weights: Floats

    @classmethod
    def fit(cls, rows: Floats, excess: Floats) -> "StayRegression":
        """`rows` are `particulars` and any further columns, oldest call first."""
        recency = 0.5 ** (np.arange(len(rows))[::-1] / _HALF_LIFE_CALLS)
        core, optional = rows[:, :_CORE], rows[:, _CORE:]
        is_given = ~np.isnan(optional)
        usual = np.full((optional.shape[1], _CORE), np.nan)
        is_whole = is_given.all(axis=0) & bool(len(rows))
        if is_whole.any():
            usual[is_whole] = _ridge(core, optional[:, is_whole], recency).T
        for column in np.flatnonzero(is_given.any(axis=0) & ~is_whole):
            usual[column] = _ridge(core, np.nan_to_num(optional[:, column]), recency * is_given[:, column])
        design = np.column_stack([core, np.nan_to_num(optional - core @ usual.T)])
        errors = excess - (np.median(excess) if len(excess) else 0)
        weights = np.zeros(design.shape[1])
        for _ in range(_PASSES if len(rows) else 0):
            robust = recency * _HUBER / np.maximum(np.abs(errors), _HUBER)
            weights = _ridge(design, excess, robust, inexperience(len(rows)))
            errors = excess - design @ weights
        return cls(usual, weights)

    def apply(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's excess over its nominal log stay, its optional columns' deviations, and what those add."""
        # No matrix products, whose last bits depend on how many rows come together.
        deviations = np.nan_to_num(rows[:, _CORE:] - (rows[:, None, :_CORE] * self.usual).sum(axis=2))
        terms = np.column_stack([rows[:, :_CORE], deviations]) * self.weights
        return terms.sum(axis=1), deviations, terms[:, _CORE:]


def _ridge(design: Floats, target: Floats, weights: Floats, caution: float = 0) -> Floats:
    penalty = np.full(design.shape[1], _PENALTY + caution * _FIRST_PENALTY)
    penalty[0] = _INTERCEPT_PENALTY + caution * _FIRST_INTERCEPT_PENALTY
    weighted = design.T * weights
    return ridge(weighted @ design, weighted @ target, penalty)
