"""The hourly forecaster's distribution: a location and a scale for each hour, and a table of standardised errors."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from ...distribution import HIGH, Forecast
from ...numerics.arrays import Flags, Floats, Ints
from .profile import Profile

TABLE_LEVELS = np.array([0.001, 0.003, 0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99, 0.997, 0.999])
# Student's t with four degrees of freedom, whose mean absolute value is 1, as a standardised error's is.
PRIOR_ERRORS = stdtrit(4, TABLE_LEVELS)
# The lengths of a shift and of a day, for which totals are calibrated. Others are interpolated.
TOTAL_HOURS = (8, 24)
# In the variance of a total: the correlation between its hours' errors, and the weight of the level's own variance.
_HOUR_CORRELATION, _LEVEL_WEIGHT = 0.1, 0.5
# How many of a node's usual steps from day to day it takes to cover four days in five, and their growth by days.
_DAY_STEPS, _DAY_GROWTH = 2, 0.2
# The mean is no less than the centre over the first, nor than the 90th percentile over the second.
_CENTRE_DIVISOR, _HIGH_DIVISOR = 2, 10


@dataclass
class ErrorTable:
    """A row for each cell, which is a band of leads and a class of volumes."""

    # Cells by `TABLE_LEVELS`.
    quantiles: Floats
    means: Floats
    # The chance beyond each end of the 80% interval.
    tails: Floats
    # For each of `TOTAL_HOURS`: half of the 80% interval, in deviations of the total.
    total_widths: Floats
    # How far the median of a count lies below its centre.
    median_offset: float


class HourlyForecast(Forecast):
    """A location-scale model: volume = centre + width * e, where e has the quantiles of that hour's `cell`."""

    def __init__(
        self, table: ErrorTable, profile: Profile, centre: Floats, width: Floats, cell: Ints, is_counts: Flags | bool
    ) -> None:
        self.table, self.profile, self.variation = table, profile, profile.variation
        self.centre, self.width, self.cell, self.is_counts = centre, width, cell, np.broadcast_to(is_counts, cell.shape)
        least = np.maximum(
            centre / _CENTRE_DIVISOR, self._at(table.quantiles[:, np.searchsorted(TABLE_LEVELS, HIGH)]) / _HIGH_DIVISOR
        )
        super().__init__(np.maximum(centre + width * table.means[cell], least))

    @property
    def has_distribution(self) -> bool:
        return True

    @property
    def median(self) -> Floats:
        return self._median

    def take(self, leads: Ints | slice, series: Ints | slice) -> Self:
        part = copy(self)
        for name in ("centre", "width", "cell", "is_counts", "mean", "_median"):
            setattr(part, name, getattr(self, name)[leads][:, series])
        part.variation = self.variation[series]
        return part

    def quantile(self, level: float | Floats) -> Floats:
        """`level` may be one for each cell, all on one side of the median."""
        levels = np.broadcast_to(level, len(self.table.quantiles))
        if levels[0] == 0.5:
            return self.median
        errors = [np.interp(one, TABLE_LEVELS, row) for one, row in zip(levels, self.table.quantiles, strict=True)]
        return (np.minimum if levels[0] < 0.5 else np.maximum)(self._at(np.array(errors)), self.median)

    def interval(self) -> tuple[Floats, Floats]:
        return self.quantile(self.table.tails), self.quantile(1 - self.table.tails)

    def exceedance(self, threshold: Floats) -> Floats:
        """With a continuity correction for counts."""
        edge = np.where(self.is_counts, np.ceil(threshold) - 0.5, threshold)
        errors, chance = (edge - self.centre) / self.width, np.empty(self.centre.shape)
        for cell in np.unique(self.cell):
            is_in = self.cell == cell
            chance[is_in] = 1 - np.interp(errors[is_in], self.table.quantiles[cell], TABLE_LEVELS, 0, 1)
        return np.where(threshold <= 0, 1, chance)

    def total(self, leads: slice) -> tuple[Floats, Floats, Floats]:
        mean, deviation = self.total_moments(leads)
        half = np.interp(len(self.mean[leads]), TOTAL_HOURS, self.table.total_widths) * deviation
        return _with_ends(mean, half, self.is_counts[0])

    def total_moments(self, leads: slice) -> tuple[Floats, Floats]:
        """The sum's mean m, and its deviation sqrt(sum(w^2) + 0.1 sum(w)^2 + 0.5 (variation m)^2) from widths w."""
        mean, width = self.mean[leads].sum(axis=0), self.width[leads]
        shared = _HOUR_CORRELATION * np.square(width.sum(axis=0)) + _LEVEL_WEIGHT * np.square(self.variation * mean)
        return mean, np.sqrt(np.square(width).sum(axis=0) + shared)

    @cached_property
    def _median(self) -> Floats:
        return amounts(self.centre - self.table.median_offset * self.is_counts, self.is_counts)

    def _at(self, errors: Floats) -> Floats:
        return amounts(self.centre + self.width * errors[self.cell], self.is_counts)


def day_total(mean: Floats, variation: Floats, days_ahead: int, unit: Floats) -> tuple[Floats, Floats, Floats]:
    """With its 80% interval, for a node known only by its days' totals, which leave no hours to calibrate on."""
    half = _DAY_STEPS * (1 + days_ahead) ** _DAY_GROWTH * np.sqrt(np.square(variation * mean) + unit**2)
    return _with_ends(mean, half, unit == 1)


def amounts(values: Floats, is_counts: Flags | bool) -> Floats:
    """Never negative, and whole for counts."""
    values = np.maximum(values, 0)
    return (values.round() if np.all(is_counts) else np.where(is_counts, values.round(), values.round(6))) + 0.0


def _with_ends(mean: Floats, half: Floats, is_counts: Flags | bool) -> tuple[Floats, Floats, Floats]:
    return mean, np.minimum(amounts(mean - half, is_counts), mean), np.maximum(amounts(mean + half, is_counts), mean)
