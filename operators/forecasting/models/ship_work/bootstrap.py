"""Futures of the work that nothing announces, drawn from its past. The constants here were set by hand."""

import numpy as np

from ...numerics.arrays import TINY, Floats, share
from .terminal import SAMPLES

# In hours, each with its jitter: a liner service comes back only about on time.
_SEASONS = {24: 1.0, 168: 2.0}
# Until seasons can be compared, they are taken to be this alike, which counts as so many hours.
_ASSUMED_LIKENESS, _PRIOR_HOURS = 0.25, 48
# The median day's weight is equal to the bootstrap's for a week, and gone once two weeks can be compared.
_EQUAL_WEIGHT, _WEEK_DAYS = 0.5, 7


class SeasonalBootstrap:
    """A circular block bootstrap, whose blocks start at the same hour of the day or week as far as those are alike."""

    def __init__(self, hours: Floats) -> None:
        self._hours = hours
        # By season, the autocorrelation at that lag.
        self._likeness = {season: _autocorrelation(hours, season) for season in _SEASONS if len(hours) >= season}

    @property
    def regularity(self) -> float:
        return max(self._likeness.values(), default=0)

    def paths(self, horizon: int, random: np.random.Generator) -> Floats:
        """Samples by hours."""
        count, leads = len(self._hours), np.arange(horizon)
        drawn = (random.integers(count, size=(SAMPLES, 1)) + leads) % count
        for season, likeness in self._likeness.items():
            seasons = count // season
            starts = season * random.integers(seasons, size=(SAMPLES, 1))
            starts += random.normal(0, _SEASONS[season] * (1 - likeness), (SAMPLES, 1)).round().astype(int)
            aligned = count - season * seasons + (starts + leads) % (season * seasons)
            # Two seasons correlate by the square of what each does with the pattern that they share.
            drawn = np.where(random.random((SAMPLES, 1)) < np.sqrt(likeness), aligned, drawn)
        return self._hours[drawn]


def combined_with_median_day(paths: Floats, hours: Floats, hour_of_day: int) -> Floats:
    """Forecast combination: the paths' mean moves towards each hour's median over the last seven whole days.

    A bootstrap of a few days gives one busy day too much weight, and so few cannot show which of the two is better.
    """
    whole = hours[: max(len(hours) - hour_of_day, 0)]
    if not (days := len(whole) // 24):
        return paths
    median = np.median(whole[-24 * min(days, _WEEK_DAYS) :].reshape(-1, 24), axis=0)
    weight, mean = _EQUAL_WEIGHT * np.clip(2 - days / _WEEK_DAYS, 0, 1), paths.mean(axis=0)
    combined = mean + weight * (median[(hour_of_day + np.arange(paths.shape[1])) % 24] - mean)
    # Scaled, and not mixed with a single path, which would narrow the intervals. The quay can do no more than it has.
    return np.minimum(paths * share(combined, mean, 1), hours.max())


def _autocorrelation(hours: Floats, lag: int) -> float:
    centred = hours - hours.mean()
    products = centred[lag:] * centred[:-lag] / (centred.var() + TINY)
    return float(np.clip((products.sum() + _PRIOR_HOURS * _ASSUMED_LIKENESS) / (len(products) + _PRIOR_HOURS), 0, 1))
