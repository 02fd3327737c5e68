"""Gate, rail and housekeeping moves, by their own weekly rhythm. The constants here were set by hand."""

from typing import NamedTuple

import numpy as np

from ....core.periods import HOUR
from ...numerics.arrays import TINY, Floats, Ints, fading, share
from .terminal import LANDSIDE, SAMPLES, Terminal

_WEEK_HOURS, _HALF_LIFE_HOURS = 168, 14 * 24
# The smoother estimate counts as this many weeks against an hour of the week's own mean.
_PRIOR_WEEKS = 2.0
# A ratio is shrunk towards 1 by this many average hours' moves.
_PRIOR_HOURS = 2
# The latest hours' ratio to the rhythm is carried forward, and fades by this much an hour.
_LATEST_HOURS, _DAMPING = 6, 0.8
# How much a shift's level varies beyond chance, until the site's own shifts say; and how many of those that is worth.
_ASSUMED_DEVIATION, _PRIOR_SHIFTS, _SHIFT_HOURS = 0.25, 6, 8


class Landside(NamedTuple):
    # Hours by the kinds of `LANDSIDE`.
    mean: Floats
    # By kind, the coefficient of variation of the rate.
    deviation: Floats

    @classmethod
    def of(cls, terminal: Terminal, horizon: int) -> "Landside":
        """Each hour of the week's mean, shrunk towards the hour of the day's mean times the weekday's index."""
        seen = terminal.hours.loc[:, list(LANDSIDE)].to_numpy(float)
        count, weights = len(seen), fading(len(seen), _HALF_LIFE_HOURS).astype(float)[:, None]
        slots = terminal.calendar.wall(np.append(terminal.hours.index, terminal.times(horizon))) // HOUR % _WEEK_HOURS
        level = np.average(seen, axis=0, weights=weights[:, 0])

        def totals(groups: Ints, values: Floats) -> Floats:
            """For each hour, past or coming, the weighted sum over its group's past hours."""
            sums = np.zeros((_WEEK_HOURS, values.shape[1]))
            np.add.at(sums, groups[:count], weights * values)
            return sums[groups]

        ones, prior = np.ones_like(seen), _PRIOR_HOURS * level + TINY
        daily = share(totals(slots % 24, seen), totals(slots % 24, ones), level)
        smooth = daily * (totals(slots // 24, seen) + prior) / (totals(slots // 24, daily[:count]) + prior)
        own, weeks = totals(slots, seen), totals(slots, ones)
        usual = (own + _PRIOR_WEEKS * smooth) / (weeks + _PRIOR_WEEKS)
        latest = slice(max(count - _LATEST_HOURS, 0), count)
        excess = (seen[latest].sum(axis=0) + prior) / (usual[latest].sum(axis=0) + prior) - 1
        mean = usual[count:] * (1 + excess * _DAMPING ** np.arange(1, horizon + 1)[:, None])
        return cls(mean, _deviation(seen, usual[:count]))

    def paths(self, random: np.random.Generator) -> Floats:
        """Samples by hours by kinds: Poisson counts, at a rate that each sample draws from a gamma distribution."""
        rates = random.gamma(self.deviation**-2, self.deviation**2, (SAMPLES, 1, len(LANDSIDE)))
        return random.poisson(self.mean * rates).astype(float)


def _deviation(seen: Floats, usual: Floats) -> Floats:
    """The negative binomial's dispersion, by the method of moments on totals of a shift's length."""
    edges = np.arange(0, len(seen), _SHIFT_HOURS)
    came, due = np.add.reduceat(seen, edges), np.add.reduceat(usual, edges)
    variance = np.maximum(share((np.square(came - due) - due).sum(axis=0), np.square(due).sum(axis=0)), 0)
    return np.sqrt((len(edges) * variance + _PRIOR_SHIFTS * _ASSUMED_DEVIATION**2) / (len(edges) + _PRIOR_SHIFTS))
