"""What a forecaster returns."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from propcache.api import cached_property
from scipy.special import ndtr, ndtri

from .numerics.arrays import TINY, Floats, Ints

# The ends of the published interval, which covers 80%.
LOW, HIGH = 0.1, 0.9
# The standard deviation of a volume that comes from elsewhere, as a share of it.
ADDED_DEVIATION = 0.05
# Assumed between the errors of a total's periods: half way from independent to in step.
_ERROR_CORRELATION = 0.5


class Forecast:
    """Arrays of leads by series. NaN is no answer.

    Between and beyond the quantiles given, the quantile function is linear in the normal score, so two
    quantiles mean a normal distribution. A forecaster with a distribution of its own overrides the methods.
    """

    def __init__(self, mean: ArrayLike, quantiles: Mapping[float, ArrayLike] | None = None) -> None:
        self.mean: Floats = np.maximum(np.asarray(mean, float), 0)
        self._quantiles = dict(sorted((quantiles or {}).items()))

    @property
    def has_distribution(self) -> bool:
        return len(self._quantiles) > 1

    @property
    def median(self) -> Floats:
        return self.quantile(0.5) if self.has_distribution else self.mean

    def interval(self) -> tuple[Floats, Floats]:
        return self.quantile(LOW), self.quantile(HIGH)

    def take(self, leads: Ints | slice, series: Ints | slice) -> "Forecast":
        """Those rows, counted from 0, of those series."""
        quantiles = {level: np.asarray(values)[leads][:, series] for level, values in self._quantiles.items()}
        return Forecast(self.mean[leads][:, series], quantiles)

    def adjusted(self, factors: Floats, added: Floats, deviation: Floats | float = ADDED_DEVIATION) -> "Forecast":
        """Of the volume times `factors`, plus `added`, whose standard deviation is that share of it."""
        quantiles = {
            level: np.asarray(values) * factors + added * (1 + deviation * ndtri(level))
            for level, values in self._quantiles.items()
        }
        return Forecast(self.mean * factors + added, quantiles)

    def quantile(self, level: float) -> Floats:
        (scores, values), score = self._knots, ndtri(level)
        at = np.clip(np.searchsorted(scores, score) - 1, 0, len(scores) - 2)
        slope = (values[at + 1] - values[at]) / (scores[at + 1] - scores[at])
        return np.maximum(values[at] + slope * (score - scores[at]), 0)

    def exceedance(self, threshold: Floats) -> Floats:
        """The chance of reaching the threshold, and NaN where there is none."""
        scores, values = self._knots
        at = np.clip((values < threshold).sum(axis=0) - 1, 0, len(scores) - 2)
        below, above = (np.take_along_axis(values, at[None] + step, axis=0)[0] for step in (0, 1))
        score = scores[at] + (threshold - below - TINY) / np.maximum(above - below, TINY**2) * np.diff(scores)[at]
        return np.where(threshold <= 0, 1, 1 - ndtr(score))

    def total(self, leads: slice) -> tuple[Floats, Floats, Floats]:
        """The expected sum over those rows, and its interval. Quantiles do not add up, but variances do."""
        mean, ends = self.mean[leads].sum(axis=0), []
        for end in self.interval():
            distance = np.abs(end - self.median)[leads]
            apart, in_step = np.square(distance).sum(axis=0), np.square(distance.sum(axis=0))
            ends.append(np.sqrt(apart + _ERROR_CORRELATION * (in_step - apart)))
        return mean, np.maximum(mean - ends[0], 0), mean + ends[1]

    @cached_property
    def _knots(self) -> tuple[Floats, Floats]:
        """Sorted, which mends quantiles that cross."""
        values = np.sort(np.array(list(self._quantiles.values()), float), axis=0)
        return ndtri(np.array(list(self._quantiles))), values
