"""The work that is coming to the cranes, from which the networks follow."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from ...core.periods import HOUR, WINDOW
from .arrivals import Arrivals
from .measures import Floats
from .moves import Codes
from .past import SLOTS, Past
from .ships import Crews, Ships

# The weight of each newer window in a crane's pace, and how many cranes' worth of the usual pace is mixed in.
_PACE_RATE = 0.2
_USUAL_PACE = 1.5
# The lifts that it takes to half believe a rhythm, by place in the shift and by time of day.
_SHIFT_EVIDENCE = 150
_SLOT_EVIDENCE = 300


@dataclass(frozen=True)
class Workload:
    """Expected values by origin and lead."""

    working: Crews
    berthed: Crews
    expected: Crews
    cranes: Floats
    # The chance that any quay crane works.
    chance: Floats
    # A crane's lifts at that time of day, against its usual: shift changes and breaks show here.
    rhythm: Floats
    tasks: Floats
    landside: Floats

    @property
    def busy(self) -> Floats:
        """By origin, lead and network, the chance of any move."""
        return np.stack([self.chance, 1 - (1 - self.chance) * np.exp(-self.landside)], axis=-1)

    @property
    def is_counted(self) -> NDArray[np.bool_]:
        """By origin, whether a ship is at work whose moves left are known."""
        return np.bincount(self.working.origin, np.isfinite(self.working.moves_left), len(self.chance)) > 0

    @classmethod
    def of(cls, past: Past) -> "Workload":
        ships, count = Ships(past), len(past)
        arrivals = Arrivals(past, ships)
        crews = ships.working(), arrivals.berthed(), arrivals.expected()
        cranes = np.sum([crew.total(crew.cranes, count) for crew in crews], axis=0)
        none = np.sum([crew.total(np.log(np.maximum(1 - crew.chance, 1e-9)), count) for crew in crews], axis=0)
        tasks, at_work = past.windows["tasks"][:, 0], past.windows["cranes"][:, 0]
        usual = np.cumsum(tasks) / np.maximum(np.cumsum(at_work), 1)
        rhythm = _rhythm(past, tasks, usual * at_work)
        pace = (smooth(tasks, _PACE_RATE) + _USUAL_PACE * usual) / (
            smooth(at_work * rhythm[:count], _PACE_RATE) + _USUAL_PACE
        )
        ahead = rhythm[past.targets]
        return cls(*crews, cranes, 1 - np.exp(none), ahead, cranes * pace[:, None] * ahead, _landside(past))


def smooth(values: Floats | Codes, weight: float) -> Floats:
    """The exponentially weighted mean of each row and those before it."""
    total = np.asarray(lfilter([weight], [1, weight - 1], values, axis=0))
    return total / (1 - (1 - weight) ** np.arange(1, len(total) + 1)).reshape(-1, *[1] * (total.ndim - 1))


def _rhythm(past: Past, tasks: Codes, usual: Floats) -> Floats:
    """Learnt from earlier windows at the same time of day, leaning on those as far into any shift."""
    by_shift = (_earlier(past, tasks, past.into_shift) + _SHIFT_EVIDENCE) / (
        _earlier(past, usual, past.into_shift) + _SHIFT_EVIDENCE
    )
    slot = past.slot_of_week % SLOTS
    return (_earlier(past, tasks, slot) + _SLOT_EVIDENCE * by_shift) / (_earlier(past, usual, slot) + _SLOT_EVIDENCE)


def _landside(past: Past) -> Floats:
    """The usual gate and yard moves of that hour, times how today has run against the usual."""
    seen, count = past.windows["landside"], len(past)
    if not seen.any():
        return np.zeros(past.targets.shape)
    hour, ones = past.slot_of_week % SLOTS // 3, np.ones(count)
    days = _earlier(past, ones, hour)
    usual = _earlier(past, seen, hour) / np.maximum(days, 1)
    same_day = _earlier(past, ones, past.slot_of_week // 3)
    usual = (_earlier(past, seen, past.slot_of_week // 3) + usual) / (same_day + 1)
    level = (smooth(seen, 0.2) + 3) / (smooth(np.where(days[:count] > 0, usual[:count], seen), 0.2) + 3)
    return np.where(days[past.targets] > 0, usual[past.targets] * level[:, None], smooth(seen, 0.5)[:, None])


def _earlier(past: Past, values: Floats | Codes, group: Codes) -> Floats:
    """For each window, also of the horizon: the sum over its group's windows from six hours earlier and before."""
    count, gap = len(group), max(past.horizon, 6 * HOUR // WINDOW)
    keys = group * count + np.arange(count)
    order = np.argsort(keys)
    sums = np.concatenate([[0], np.cumsum(np.concatenate([values, np.zeros(past.horizon)])[order])])
    start = np.searchsorted(keys[order], group * count)
    return sums[np.maximum(np.searchsorted(keys[order], keys - gap, "right"), start)] - sums[start]
