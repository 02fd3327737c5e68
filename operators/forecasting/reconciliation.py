"""Moves a forecast onto means that are known from elsewhere, such as the sums of its parts."""

import numpy as np

from .distribution import Forecast
from .numerics.arrays import TINY, Flags, Floats, Ints, share

# The spread follows the mean in proportion, up to this factor: a forecast of almost nothing says little of it.
_MOST_WIDENING = 2
# The medians of busy series nearly add up. Those of sparse ones are mostly zero, and their sum falls below this band.
_MIDDLE = (0.4, 0.6)
# A sum below this share of that band is mostly of zeros, as at night.
_SPARSE = 0.5


class Recentred(Forecast):
    """A location-scale shift: y' = m' + (y - m) min(m' / m, 2), from the mean m to m'. Totals move likewise."""

    def __init__(self, forecast: Forecast, mean: Floats, is_certain: Flags | bool = False) -> None:
        """What `is_certain` has no spread."""
        super().__init__(mean)
        self._forecast, self._is_certain = forecast, np.broadcast_to(is_certain, self.mean.shape)
        self._scale = _scale(forecast.mean, self.mean) * ~self._is_certain

    @property
    def has_distribution(self) -> bool:
        return True

    @property
    def median(self) -> Floats:
        return self._moved(self._forecast.median)

    def interval(self) -> tuple[Floats, Floats]:
        low, high = self._forecast.interval()
        return self._moved(low), self._moved(high)

    def take(self, leads: Ints | slice, series: Ints | slice) -> "Recentred":
        mean, is_certain = self.mean[leads][:, series], self._is_certain[leads][:, series]
        return Recentred(self._forecast.take(leads, series), mean, is_certain)

    def quantile(self, level: float) -> Floats:
        return self._moved(self._forecast.quantile(level))

    def exceedance(self, threshold: Floats) -> Floats:
        moved = self._forecast.mean + (threshold - self.mean) / np.maximum(self._scale, TINY)
        chance = self._forecast.exceedance(np.where(self.mean == self._forecast.mean, threshold, moved))
        return np.where(self._is_certain | (threshold <= 0), self.mean >= threshold, chance)

    def total(self, leads: slice) -> tuple[Floats, Floats, Floats]:
        (before, low, high), mean = self._forecast.total(leads), self.mean[leads].sum(axis=0)
        low, high = (np.maximum(mean + (end - before) * _scale(before, mean), 0) for end in (low, high))
        return mean, low, high

    def _moved(self, values: Floats) -> Floats:
        return np.maximum(self.mean + (values - self._forecast.mean) * self._scale, 0)


def _scale(before: Floats, after: Floats) -> Floats:
    return np.minimum(share(after, before, 1.0), _MOST_WIDENING)


def median_of_sum(forecast: Recentred, medians: Floats) -> Floats:
    """From the sum of its parts' medians, which is held near the forecast's middle where medians do not add up.

    They do for a series whose sum is near that middle in most periods: a gap in the others is a skew that its parts
    share, as on a holiday. A gap that lasts comes from parts that are skewed each in its own way, or are sparse.
    """
    held = np.clip(medians, *(forecast.quantile(level) for level in _MIDDLE))
    do_add_up = ((held == medians).mean(axis=0) >= 0.5) & (medians >= _SPARSE * held)
    return np.where(do_add_up, medians, held)


class SumOfParts(Recentred):
    """On the sum of its parts' means, with a median of its own."""

    def __init__(self, forecast: Forecast, means: Floats, median: Floats) -> None:
        super().__init__(forecast, means)
        self._median = median

    @property
    def median(self) -> Floats:
        return self._median

    def interval(self) -> tuple[Floats, Floats]:
        low, high = super().interval()
        return np.minimum(low, self._median), np.maximum(high, self._median)

    def take(self, leads: Ints | slice, series: Ints | slice) -> "SumOfParts":
        sums = (values[leads][:, series] for values in (self.mean, self._median))
        return SumOfParts(self._forecast.take(leads, series), *sums)

    def quantile(self, level: float) -> Floats:
        if level == 0.5:
            return self._median
        return (np.minimum if level < 0.5 else np.maximum)(super().quantile(level), self._median)
