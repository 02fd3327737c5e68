"""The distribution of volumes: a location and a scale for each period, and a table of standardised errors."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from .distribution import ADDED_DEVIATION, HIGH, LOW
from .numerics.arrays import TINY, Flags, Floats, Ints, share
from .volume_forecast import NodeTraits, VolumeForecast

TABLE_LEVELS = np.array([0.001, 0.003, 0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99, 0.997, 0.999])
# Student's t with four degrees of freedom, whose mean absolute value is 1, as a standardised error's is.
PRIOR_ERRORS = stdtrit(4, TABLE_LEVELS)
# Half of an 80% interval, in standard deviations and in those errors.
HALF_INTERVAL, PRIOR_HALF_INTERVAL = float(ndtri(HIGH)), float(stdtrit(4, HIGH))
# The lengths in hours of a shift and of a day, for which near totals are calibrated. Others are interpolated.
TOTAL_HOURS = (8, 24)
# In the variance of a total: the correlation between its hours' errors, and the weight of the level's own variance.
_HOUR_CORRELATION, _LEVEL_WEIGHT = 0.1, 0.5
# The mean is no less than the centre over the first, nor than the 90th percentile over the second.
_CENTRE_DIVISOR, _HIGH_DIVISOR = 2, 10
# The last rows of every table are those errors taken as logs, for widths of these shares of the centre.
_SKEWS = np.array([0.001, 0.05, 0.1, 0.2, 0.35, 0.6])
# Added to a centre, in units, so that small counts are not skewed. No error passes this, in logs.
_SKEW_UNITS, _LARGEST_LOG = 3, 3
# In a whole day's variance, the weight of the long-range model's for each day seen, of which there are at most 56.
_DAYS_WEIGHT = 0.012
_BISECTIONS = 22
# The arrays that are volumes, and so move with a factor.
_VOLUMES = ("centre", "width", "mean", "other_centre", "other_width", "other_daily", "daily", "persistent", "planned")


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

    def with_skewed_rows(self) -> "ErrorTable":
        rows = np.expm1(np.clip(_SKEWS[:, None] * PRIOR_ERRORS, -_LARGEST_LOG, _LARGEST_LOG)) / _SKEWS[:, None]
        means, tails = np.append(self.means, 0 * _SKEWS), np.append(self.tails, LOW + 0 * _SKEWS)
        return replace(self, quantiles=np.array([*self.quantiles, *rows]), means=means, tails=tails)

    def errors(self, levels: float | Floats) -> Floats:
        """For each cell."""
        levels = np.broadcast_to(levels, len(self.quantiles))
        return np.array([np.interp(one, TABLE_LEVELS, row) for one, row in zip(levels, self.quantiles, strict=True)])

    def below(self, errors: Floats, cells: Ints) -> Floats:
        """The distribution function."""
        chance = np.empty(errors.shape)
        for cell in np.unique(cells):
            is_in = cells == cell
            chance[is_in] = np.interp(errors[is_in], self.quantiles[cell], TABLE_LEVELS, 0, 1)
        return chance

    def mean_of(self, centre: Floats, width: Floats, cell: Ints, is_counts: Flags) -> Floats:
        high = amounts(centre + width * self.errors(HIGH)[cell], is_counts)
        return np.maximum(centre + width * self.means[cell], np.maximum(centre / _CENTRE_DIVISOR, high / _HIGH_DIVISOR))


def skewed_cells(centre: Floats, width: Floats, unit: Floats) -> Ints:
    """Counted from the end of a table."""
    edges = (_SKEWS[1:] + _SKEWS[:-1]) / 2
    return (np.searchsorted(edges, width / (centre + _SKEW_UNITS * unit)) - len(_SKEWS)).astype(np.int8)


class LocationScaleForecast(VolumeForecast):
    """volume = centre + width * e, where e has the quantiles of that period's `cell`. `arrays` are leads by nodes.

    - `centre`, `width`, `cell` and `mean` are the distribution.
    - Those with `other_` before them, if any, are what it is mixed with, by `other_chance`, in case a break ends.
    - `daily` and `persistent` are the period's parts in its day's deviation: by itself, and shared with other days.
    - `planned`, if any, is the deviation of what is planned, which the near totals' calibration does not know of.
    - `usual`, `noise`, `level`, `factor:NAME` and `stated` are what `usual` and `parts` are made from.
    - `day` and `is_near` have one column: the day's number, and whether the short-range model gave the period.
    """

    def __init__(
        self, table: ErrorTable, arrays: dict[str, np.ndarray], traits: NodeTraits, variation: Floats, per_day: int
    ) -> None:
        self.table, self.arrays, self.traits, self.variation, self.per_day = table, arrays, traits, variation, per_day

    @cached_property
    def mean(self) -> Floats:  # pyright: ignore[reportIncompatibleVariableOverride]
        own, chance = self.arrays["mean"].astype(float), self.arrays.get("other_chance")
        return own if chance is None else own + chance * (self.arrays["other_centre"] - own)

    @property
    def has_distribution(self) -> bool:
        return True

    @property
    def median(self) -> Floats:
        return self._median

    def take(self, leads: Ints | slice, series: Ints | slice) -> Self:
        shared = ("day", "is_near")
        part = self._with(
            {name: each[leads][:, slice(None) if name in shared else series] for name, each in self.arrays.items()}
        )
        part.traits, part.variation = self.traits.of_nodes(series), self.variation[series]
        return part

    def adjusted(self, factors: Floats, added: Floats, deviation: Floats | float = ADDED_DEVIATION) -> Self:
        arrays = {name: each * factors if name in _VOLUMES else each for name, each in self.arrays.items()}
        for name in arrays.keys() & {"centre", "mean", "other_centre"}:
            arrays[name] = arrays[name] + added
        for name in ("width", "persistent", "planned"):
            arrays[name] = np.hypot(arrays.get(name, 0), deviation * added)
        return self._with(arrays | {"stated": self.arrays.get("stated", 0) + self.mean * (factors - 1) + added})

    def quantile(self, level: float | Floats) -> Floats:
        """`level` may be one for each cell, all on one side of the median."""
        if (first := np.ravel(level)[0]) == 0.5:
            return self.median
        own = self.arrays["centre"] + self.arrays["width"] * self.table.errors(level)[self.arrays["cell"]]
        values = self._mixed(own, np.broadcast_to(level, len(self.table.tails)))
        return (np.minimum if first < 0.5 else np.maximum)(amounts(values, self.traits.is_counts), self.median)

    def interval(self) -> tuple[Floats, Floats]:
        return self.quantile(self.table.tails), self.quantile(1 - self.table.tails)

    def exceedance(self, threshold: Floats) -> Floats:
        """With a continuity correction for counts."""
        edge = np.where(self.traits.is_counts, np.ceil(threshold) - 0.5, threshold)
        return np.where(threshold <= 0, 1, 1 - self._below(np.broadcast_to(edge, self.mean.shape)))

    def total(self, leads: slice) -> tuple[Floats, Floats, Floats]:
        """Near totals have the calibrated multiple of `near_deviation`, and others the days' own deviations."""
        part, traits = self.take(leads, slice(None)), self.traits
        arrays, mean = part.arrays, part.mean.sum(axis=0)
        own, far = arrays["mean"].sum(axis=0, dtype=float), part._far_deviation()
        is_near = arrays["is_near"].all() & ((traits.days_seen > 0) | traits.is_unseen)
        half = HALF_INTERVAL * far
        if is_near.any():
            near = np.interp(len(part.mean) * 24 / self.per_day, TOTAL_HOURS, self.table.total_widths)
            near = near * near_deviation(own, arrays["width"], self.variation, self.per_day)
            planned = arrays["planned"].sum(axis=0) if "planned" in arrays else 0
            # Ten days of hindcasts say little of whole days, of which the long-range model has seen many.
            weight = _DAYS_WEIGHT * (len(np.unique(arrays["day"])) * self.per_day - len(part.mean) <= self.per_day / 24)
            near = np.square(np.hypot(near, HALF_INTERVAL * planned))
            half = np.where(is_near, np.sqrt(near + weight * traits.days_seen * (np.square(half) - near)), half)
        width = half / PRIOR_HALF_INTERVAL + TINY
        sums = {"centre": own, "mean": own, "width": width, "cell": skewed_cells(own, width * ~is_near, traits.unit)}
        if "other_chance" in arrays:
            other = arrays["other_centre"].sum(axis=0, dtype=float)
            width = HALF_INTERVAL * arrays["other_daily"].sum(axis=0) / PRIOR_HALF_INTERVAL + TINY
            sums |= {"other_chance": arrays["other_chance"].mean(axis=0), "other_centre": other, "other_width": width}
            sums["other_cell"] = skewed_cells(other, width, traits.unit)
        low, high = self._with({name: each[None] for name, each in sums.items()}).interval()
        return mean, np.minimum(low[0], mean), np.maximum(high[0], mean)

    def usual(self) -> tuple[Floats, Floats]:
        return self.arrays["usual"], self.arrays["noise"]

    def parts(self) -> dict[str, Floats]:
        """Each factor is credited with what it adds to those before it."""
        so_far = self.arrays["level"].astype(float)
        parts = {"level": so_far} | dict.fromkeys(("trend", "season", "holiday", "event", "route_change"), 0 * so_far)
        for name, factors in self.arrays.items():
            if name.startswith("factor:"):
                parts[name.removeprefix("factor:")], so_far = so_far * (factors - 1), so_far * factors
        stated = self.arrays.get("stated", 0)
        return parts | {"event": parts["event"] + stated, "latest": self.mean - stated - so_far}

    @cached_property
    def _median(self) -> Floats:
        is_counts = self.traits.is_counts
        centre = self._mixed(self.arrays["centre"].astype(float), np.full(len(self.table.tails), 0.5))
        return amounts(centre - self.table.median_offset * is_counts, is_counts)

    def _with(self, arrays: dict[str, np.ndarray]) -> Self:
        other = copy(self)
        other.arrays = arrays
        for name in ("mean", "_median"):
            vars(other).pop(name, None)
        return other

    def _below(self, values: Floats) -> Floats:
        def of(prefix: str) -> Floats:
            centre, width, cell = (self.arrays[prefix + name] for name in ("centre", "width", "cell"))
            return self.table.below((values - centre) / np.maximum(width, TINY), cell)

        own, chance = of(""), self.arrays.get("other_chance")
        return own if chance is None else own + chance * (of("other_") - own)

    def _mixed(self, own: Floats, levels: Floats) -> Floats:
        """The mixture's quantile, by bisection between those of its two components."""
        if "other_chance" not in self.arrays or not len(
            nodes := np.flatnonzero(self.arrays["other_chance"].any(axis=0))
        ):
            return own
        kept = [prefix + name for prefix in ("", "other_") for name in ("centre", "width", "cell")]
        part = self._with({name: self.arrays[name][:, nodes] for name in (*kept, "other_chance")})
        arrays = part.arrays
        other = arrays["other_centre"] + arrays["other_width"] * self.table.errors(levels)[arrays["other_cell"]]
        low, high, wanted = np.minimum(own[:, nodes], other), np.maximum(own[:, nodes], other), levels[arrays["cell"]]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_below = part._below(middle) < wanted
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        own = own.copy()
        own[:, nodes] = np.where(arrays["other_chance"] > 0, (low + high) / 2, own[:, nodes])
        return own

    def _far_deviation(self) -> Floats:
        """sqrt((sum p)^2 + the sum over days of (sum d)^2), and for a part of a day the noise of its own periods."""
        arrays, days = self.arrays, self.arrays["day"][:, 0]
        variance = np.square(arrays["persistent"].sum(axis=0, dtype=float))
        for day in np.unique(days):
            is_on = days == day
            variance += np.square(arrays["daily"][is_on].sum(axis=0, dtype=float))
            if (missing := 1 - is_on.sum() / self.per_day) > 1 / 24 + TINY:
                variance += missing * np.square(near_deviation(0 * variance, arrays["noise"][is_on], 0, self.per_day))
        return np.sqrt(variance)


def near_deviation(mean: Floats, width: Floats, variation: Floats | float, per_day: int) -> Floats:
    """Of a sum with the mean m, from its periods' widths w: sqrt(sum(w^2) + 0.1 sum(w)^2 + 0.5 (variation m)^2)."""
    shared = _HOUR_CORRELATION * share(np.square(width.sum(axis=0)), np.sqrt(np.array(per_day / 24)))
    return np.sqrt(np.square(width).sum(axis=0) + shared + _LEVEL_WEIGHT * np.square(variation * mean))


def amounts(values: Floats, is_counts: Flags | bool) -> Floats:
    """Never negative, and whole for counts."""
    values = np.maximum(values, 0, dtype=float)
    return (values.round() if np.all(is_counts) else np.where(is_counts, values.round(), values.round(6))) + 0.0
