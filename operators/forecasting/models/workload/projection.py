"""The work that is coming to the cranes. The constants here were set by hand."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from ....core.periods import HOUR, WINDOW
from ...numerics.arrays import TINY, Flags, Floats, Ints
from ...numerics.ridge import ridge
from ..rolling import by_lead
from .arrivals import Arrivals
from .panel import WINDOWS_A_DAY, TerminalPanel, Timetable
from .ships import Crews, Ships

# The weight of each newer window in a crane's pace, and how many cranes' worth of the usual pace is mixed in.
_PACE_RATE, _PACE_PRIOR_CRANES = 0.2, 1.5
# The lifts at which a seasonal index is shrunk half way, by place in the shift and by time of day.
_SHIFT_PRIOR_LIFTS, _SLOT_PRIOR_LIFTS = 150, 300
# The same for the level of gate and yard moves; and their weight at an hour that has not been seen before.
_LANDSIDE_RATE, _LANDSIDE_PRIOR_MOVES, _FIRST_DAY_RATE = 0.2, 3, 0.5
# A window's index rests on windows this much earlier, so that no origin within the longest horizon sees its future.
_INDEX_LAG = 6 * HOUR // WINDOW
# The prior of each correction in `cranes_ahead`. Errors run together for hours, so the penalty is some days' windows.
_REFILL_PRIOR, _REFILL_PENALTY = np.array([0, 0, 0.5]), 3.0 * WINDOWS_A_DAY


@dataclass(frozen=True)
class Workload:
    """Expected values by origin and lead."""

    working: Crews
    berthed: Crews
    expected: Crews
    cranes: Floats
    # The chance that any quay crane works.
    chance: Floats
    # The seasonal index of a crane's lifts by time of day: shift changes and breaks show here.
    pace_index: Floats
    tasks: Floats
    landside: Floats

    @property
    def busy(self) -> Floats:
        """By origin, lead and network, the chance of any move."""
        return np.stack([self.chance, 1 - (1 - self.chance) * np.exp(-self.landside)], axis=-1)

    @property
    def is_counted(self) -> Flags:
        """By origin, whether a ship is at work whose moves left are known."""
        return np.bincount(self.working.origin, np.isfinite(self.working.moves_left), len(self.chance)) > 0

    @classmethod
    def of(cls, history: TerminalPanel, horizon: int) -> "Workload":
        ships, count, timetable = Ships(history, horizon), len(history.windows), history.timetable(horizon)
        arrivals = Arrivals(history, ships)
        crews = ships.working(), arrivals.berthed(), arrivals.expected()
        cranes = np.sum([crew.total(crew.cranes, count) for crew in crews], axis=0)
        none = np.sum([crew.total(np.log(np.maximum(1 - crew.chance, TINY)), count) for crew in crews], axis=0)
        tasks, at_work = history.windows["tasks"][:, 0], history.windows["cranes"][:, 0]
        usual = np.cumsum(tasks) / np.maximum(np.cumsum(at_work), 1)
        pace_index = _pace_index(timetable, tasks, usual * at_work)
        pace = (smooth(tasks, _PACE_RATE) + _PACE_PRIOR_CRANES * usual) / (
            smooth(at_work * pace_index[:count], _PACE_RATE) + _PACE_PRIOR_CRANES
        )
        ahead = pace_index[timetable.targets]
        return cls(
            *crews,
            cranes,
            1 - np.exp(none),
            ahead,
            cranes * pace[:, None] * ahead,
            _landside(timetable, history.windows["landside"]),
        )


def cranes_ahead(history: TerminalPanel, work: Workload) -> Floats:
    """By lead, the quay cranes to expect from the newest origin.

    The projection sees cranes stop, but not those that start unannounced. So a ridge regression of its past errors adds
    a constant, and a share of the fall that it foresees. Without counts of moves, that share starts at a half.
    """
    at_work, count = history.windows["cranes"][:, 0].astype(float), len(history.windows)
    fall = (at_work[:, None] - work.cranes).T
    is_counted = work.is_counted
    inputs = np.stack([np.ones_like(fall), fall * is_counted, np.maximum(fall, 0) * ~is_counted], axis=1)
    errors = (by_lead(at_work[:, None], len(fall))[..., 0] - work.cranes).T - _REFILL_PRIOR @ inputs
    known = inputs * np.isfinite(errors)[:, None]
    fitted = ridge(known @ known.swapaxes(1, 2), known @ np.nan_to_num(errors)[..., None], _REFILL_PENALTY)[..., 0]
    return np.maximum(work.cranes[-1] + ((_REFILL_PRIOR + fitted) * inputs[..., count - 1]).sum(axis=1), 0)


def smooth(values: Floats | Ints, weight: float) -> Floats:
    """The exponentially weighted mean of each row and those before it."""
    total = np.asarray(lfilter([weight], [1, weight - 1], values, axis=0))
    return total / (1 - (1 - weight) ** np.arange(1, len(total) + 1)).reshape(-1, *[1] * (total.ndim - 1))


def _pace_index(timetable: Timetable, tasks: Ints, usual: Floats) -> Floats:
    """Lifts over the usual at that time of day, shrunk towards the ratio at that place in the shift, and so to 1."""
    index = np.ones(len(timetable.into_shift))
    slot = timetable.slot_of_week % WINDOWS_A_DAY
    for group, prior in ((timetable.into_shift, _SHIFT_PRIOR_LIFTS), (slot, _SLOT_PRIOR_LIFTS)):
        index = (_earlier(tasks, group) + prior * index) / (_earlier(usual, group) + prior)
    return index


def _landside(timetable: Timetable, seen: Ints) -> Floats:
    """The mean of that hour of the week, shrunk towards that hour of any day, times a smoothed ratio to it."""
    count, targets, hour_of_week = len(seen), timetable.targets, timetable.slot_of_week * WINDOW // HOUR
    if not seen.any():
        return np.zeros(targets.shape)
    days = _earlier(np.ones(count), hour_of_week % 24)
    usual = _earlier(seen, hour_of_week % 24) / np.maximum(days, 1)
    usual = (_earlier(seen, hour_of_week) + usual) / (_earlier(np.ones(count), hour_of_week) + 1)
    expected = np.where(days[:count] > 0, usual[:count], seen)
    now, normally = (smooth(values, _LANDSIDE_RATE) + _LANDSIDE_PRIOR_MOVES for values in (seen, expected))
    lately = smooth(seen, _FIRST_DAY_RATE)
    return np.where(days[targets] > 0, usual[targets] * (now / normally)[:, None], lately[:, None])


def _earlier(values: Floats | Ints, group: Ints) -> Floats:
    """For each window, also of the horizon: the sum over its group's windows from `_INDEX_LAG` earlier and before."""
    count, horizon = len(group), len(group) - len(values)
    keys = group * count + np.arange(count)
    order = np.argsort(keys)
    sums = np.concatenate([[0], np.cumsum(np.concatenate([values, np.zeros(horizon)])[order])])
    start = np.searchsorted(keys[order], group * count)
    return sums[np.maximum(np.searchsorted(keys[order], keys - max(horizon, _INDEX_LAG), "right"), start)] - sums[start]
