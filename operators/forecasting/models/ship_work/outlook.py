"""The whole terminal's coming hours, and the machines that a run of them needs."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...numerics.arrays import Floats, share
from ...numerics.ridge import ridge
from .landside import Landside
from .quay import Quay
from .terminal import LANDSIDE, SAMPLES, Terminal

# Set by hand: machines grow in proportion to their work, with this much error, until this many shifts say otherwise.
_ASSUMED_DEVIATION, _PRIOR_SHIFTS = 0.25, 3
# In units of the squared logarithm of the work, summed over shifts.
_SLOPE_PENALTY = 1.0


class ShipShare(NamedTuple):
    """One part of the quay's work, by hour."""

    call: str | None
    named: list[str]
    lifts: Floats
    # The chance that it is worked, and its gangs if it is.
    chance: Floats
    gangs: Floats


class Outlook:
    """`lifts` and `gangs` are samples by hours."""

    def __init__(self, terminal: Terminal, horizon: int) -> None:
        self.terminal, self.ships = terminal, list[ShipShare]()
        self.lifts, self.gangs = np.zeros((2, SAMPLES, horizon))
        for call, named, lifts, gangs in Quay(terminal, horizon).work():
            self.lifts += lifts
            self.gangs += gangs
            chance = (lifts > 0).mean(axis=0)
            self.ships.append(ShipShare(call, named, lifts.mean(axis=0), chance, share(gangs.mean(axis=0), chance)))
        self._has_gangs = terminal.hours["gangs"].to_numpy().any() or any(ship.call for ship in self.ships)
        self.landside = Landside.of(terminal, horizon)
        self._landside = self.landside.paths(np.random.default_rng(terminal.seed))

    def needs(self, hours: slice) -> dict[str, Floats]:
        """Samples of the moves in those hours, and of the most machines at work at once, as far as the log has them."""
        seen, landside, gangs = self.terminal.hours, self._landside[:, hours], self.gangs[:, hours].max(axis=1)
        found = {"lifts": self.lifts[:, hours].sum(axis=1)} | ({"gangs": gangs} if self._has_gangs else {})
        yard = (self.lifts[:, hours] + landside.sum(axis=2)).max(axis=1)
        drivers = {"vehicles": (seen["gangs"], gangs), "yard_cranes": (seen[["lifts", *LANDSIDE]].sum(axis=1), yard)}
        random = np.random.default_rng([self.terminal.seed, len(drivers)])
        for name, (before, coming) in drivers.items():
            past = np.column_stack([before, seen[name]]).astype(float)
            overlap = min(landside.shape[1], len(past))
            peaks = sliding_window_view(past, overlap, axis=0).max(axis=2)
            if len(peaks := peaks[peaks.all(axis=1)]):
                found[name] = _machines(peaks, overlap, coming, random)
        return found | {
            kind: landside[..., LANDSIDE.index(kind)].sum(axis=1)
            for kind in ("gate", "rail")
            if seen[kind].to_numpy().any()
        }


def _machines(peaks: Floats, overlap: int, work: Floats, random: np.random.Generator) -> Floats:
    """A power law, machines = a work^b, by ridge regression of past peaks' logarithms towards b = 1, with noise.

    Each hour is in `overlap` of the peaks' spans, so together those count as one.
    """
    # A small count's error is a large share of it, so the weights rise with the work.
    (x, y), weights = np.log(peaks).T, peaks[:, 0] / peaks[:, 0].mean() / overlap
    middle, level = np.average(x, weights=weights), np.average(y, weights=weights)
    dx, dy = x - middle, y - level
    gram, moments = np.array([[weights @ dx**2]]), np.array([weights @ (dx * (dy - dx))])
    slope = np.clip(1 + ridge(gram, moments, _SLOPE_PENALTY)[0], 0, 1)
    squares = weights @ np.square(dy - slope * dx) + _PRIOR_SHIFTS * _ASSUMED_DEVIATION**2
    noise = random.lognormal(0, np.sqrt(squares / (weights.sum() + _PRIOR_SHIFTS)), len(work))
    return np.where(work > 0, np.maximum(np.exp(level - slope * middle) * work**slope * noise, 1).round(), 0)
