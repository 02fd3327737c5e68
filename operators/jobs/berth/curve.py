"""The site's curve: how the stay follows from a call's own particulars, fitted to the latest calls."""

from dataclasses import dataclass

import numpy as np

from ...core.periods import HOUR
from .calls import Calls, Floats

# Stays are compared as log(hours + this), so that an hour's delay to a very short call is no outlier.
_SOFTENING_HOURS = 3.0
SHORTEST_STAY_HOURS = 0.2
MAX_STAY_HOURS = 30 * 24.0
_MOVES_PER_CRANE_HOUR = 25
_BERTHING_HOURS = 2
_KNOTS = np.log([200, 450, 900, 1800, 3600])
_CORE = 2 + len(_KNOTS)
_HALF_LIFE_CALLS = 300
_PENALTY = 0.5
_OUTLIER = 0.15


def to_level(hours: Floats) -> Floats:
    return np.log(np.clip(hours, 0, MAX_STAY_HOURS) + _SOFTENING_HOURS)


def to_hours(level: Floats) -> Floats:
    return np.clip(np.exp(np.minimum(level, 10)) - _SOFTENING_HOURS, SHORTEST_STAY_HOURS, MAX_STAY_HOURS)


def nominal_hours(calls: Calls) -> Floats:
    """The stay by planning norms, which is all that a site without history has."""
    moves = calls.moves
    cranes = np.where(calls["cranes"] > 0, np.clip(calls["cranes"], 1, 12), np.clip(np.sqrt(moves) / 11, 1, 6))
    return np.minimum(_BERTHING_HOURS + moves / (_MOVES_PER_CRANE_HOUR * cranes), MAX_STAY_HOURS)


def particulars(calls: Calls, use_plans: bool) -> Floats:
    """A row a call: first the columns of its size, then optional ones, NaN where absent."""
    moves, nominal = calls.moves + 1, to_level(nominal_hours(calls))
    size = np.log(np.minimum(moves, 30_000) + 100)

    def log_of(name: str, least: float, most: float) -> Floats:
        return np.log(np.clip(np.where(calls[name] > 0, calls[name], np.nan), least, most))

    def share_of(*names: str) -> Floats:
        return np.minimum(sum(calls[name] for name in names) / moves, 1)

    def planned_from(start: Floats) -> Floats:
        hours = (calls["planned_departure"] - start) / HOUR
        return np.clip(to_level(hours) - nominal, -1.5, 1.5) if use_plans else np.full(len(calls), np.nan)

    tonnage = log_of("gross_tonnage", 500, 300_000) - 10.5
    core = [np.ones(len(calls)), size - 7, *(np.maximum(0, size - knot) for knot in _KNOTS)]
    optional = [
        share_of("load_moves"),
        np.abs(calls["load_moves"] - calls["discharge_moves"]) / moves,
        share_of("shift_moves"),
        tonnage / 2,
        np.maximum(tonnage, 0) / 2,
        tonnage * (size - 7) / 2,
        log_of("length", 30, 450),
        log_of("cranes", 1, 12),
        log_of("vehicles", 1, 200),
        log_of("yard_cranes", 1, 100),
        np.minimum(calls["weather"], 12) / 4,
        share_of("discharge_40", "load_40"),
        share_of("discharge_special", "load_special"),
        # Doubled, so that the penalty holds back less of what planners know.
        2 * planned_from(calls["planned_arrival"]),
        2 * planned_from(calls.start),
    ]
    return np.column_stack([*core, *optional])


@dataclass(frozen=True)
class Curve:
    """A robust ridge regression of the stay's level, relative to the nominal stay.

    An optional particular counts by how far it is from what is usual for that many moves, so an absent one counts nil.
    """

    usual: Floats
    weights: Floats

    @classmethod
    def fit(cls, rows: Floats, excess: Floats) -> "Curve":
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
        for _ in range(3 if len(rows) else 0):
            weights = _ridge(design, excess, recency * _OUTLIER / np.maximum(np.abs(errors), _OUTLIER))
            errors = excess - design @ weights
        return cls(usual, weights)

    def apply(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's excess over its nominal level, and how far its optional columns are from the usual."""
        # No matrix products, whose last bits depend on how many rows come together.
        deviations = np.nan_to_num(rows[:, _CORE:] - (rows[:, None, :_CORE] * self.usual).sum(axis=2))
        return (np.column_stack([rows[:, :_CORE], deviations]) * self.weights).sum(axis=1), deviations


def _ridge(design: Floats, target: Floats, weights: Floats) -> Floats:
    penalty = np.full(design.shape[1], _PENALTY)
    penalty[0] = 0.01
    weighted = design.T * weights
    return np.linalg.solve(weighted @ design + np.diag(penalty), weighted @ target)
