"""The distribution of volumes: a location and a scale for each period, and a table of standardised errors."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from propcache.api import cached_property
from scipy.special import ndtri, stdtrit

from .distribution import ADDED_DEVIATION, HIGH, LOW
from .numerics.arrays import TINY, Flags, Floats, Ints, hypot, share
from .numerics.slicing import as_slice, slices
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
# A mixture is several arrays in double precision, so its slices are smaller than others by this factor.
_MIXTURE_WEIGHT = 8
_KNOT_LEVELS = np.array([0, *TABLE_LEVELS, 1])
# The arrays that are volumes, and so move with a factor.
_VOLUMES = ("centre", "width", "mean", "other_centre", "other_width", "other_daily", "daily", "persistent", "planned")


@dataclass
class ErrorTable:
    """A row for each cell, which is a band of leads and a class of volumes. It must not change once it is in use."""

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
        places, rows = np.interp(levels, TABLE_LEVELS, np.arange(len(TABLE_LEVELS))), np.arange(len(self.quantiles))
        before = np.minimum(np.asarray(places, np.intp), len(TABLE_LEVELS) - 2)
        low, high = self.quantiles[rows, before], self.quantiles[rows, before + 1]
        return low + (places - before) * (high - low)

    def below(self, errors: Floats, cells: Ints) -> Floats:
        """The distribution function. The cells' tables are laid end to end, so that one search serves them all."""
        reach, starts, laid, levels = self._laid_out
        return np.interp(np.clip(errors, -reach, reach) + starts[cells], laid, levels)

    @cached_property
    def _laid_out(self) -> tuple[float, Floats, Floats, Floats]:
        reach, count = float(np.abs(self.quantiles).max()) + 1, len(self.quantiles)
        starts, ends = 3 * reach * np.arange(count, dtype=float), np.full((count, 1), reach)
        laid = np.hstack([-ends, self.knots, ends]) + starts[:, None]
        return reach, starts, laid.ravel(), np.tile([0, *_KNOT_LEVELS, 1], count)

    @cached_property
    def knots(self) -> Floats:
        """Cells by `_KNOT_LEVELS`: the errors between which the distribution function is linear."""
        return np.hstack([self.quantiles[:, :1] - TINY, self.quantiles, self.quantiles[:, -1:] + TINY])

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
        shared, leads, series = ("day", "is_near"), as_slice(leads), as_slice(series)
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
            arrays[name] = hypot(arrays.get(name, 0), deviation * added)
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
        own = arrays["mean"].sum(axis=0, dtype=float)
        is_near = arrays["is_near"].all() & ((traits.days_seen > 0) | traits.is_unseen)
        # Ten days of hindcasts say little of whole days, of which the long-range model has seen many.
        weight = _DAYS_WEIGHT * (len(np.unique(arrays["day"])) * self.per_day - len(part.mean) <= self.per_day / 24)
        half = HALF_INTERVAL * part._far_deviation() if weight or not is_near.all() else 0 * own
        if is_near.any():
            near = np.interp(len(part.mean) * 24 / self.per_day, TOTAL_HOURS, self.table.total_widths)
            near = near * near_deviation(own, arrays["width"], self.variation, self.per_day)
            planned = arrays["planned"].sum(axis=0) if "planned" in arrays else 0
            near = np.square(hypot(near, HALF_INTERVAL * planned))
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
        """The mixture's quantile. Its distribution function is linear between the knots of both components."""
        if "other_chance" not in self.arrays:
            return own
        kept = [prefix + name for prefix in ("", "other_") for name in ("centre", "width", "cell")]
        rows, nodes = np.nonzero(self.arrays["other_chance"] > 0)
        own, knots, errors = own.copy(), self.table.knots, self.table.errors(levels)
        for some in slices(len(rows), _MIXTURE_WEIGHT * knots.shape[1]) if len(rows) else ():
            cells = rows[some], nodes[some]
            arrays = {name: self.arrays[name][cells][:, None] for name in (*kept, "other_chance")}
            values = np.hstack(
                [
                    arrays[prefix + "centre"]
                    + np.maximum(arrays[prefix + "width"], TINY) * knots[arrays[prefix + "cell"][:, 0]]
                    for prefix in ("", "other_")
                ]
            )
            values.sort()
            below, wanted = self._with(arrays)._below(values), levels[arrays["cell"]]
            after = np.clip((below < wanted).sum(axis=1, keepdims=True), 1, values.shape[1] - 1)
            (low, high), (least, most) = (
                np.take_along_axis(each, after + np.array([-1, 0]), axis=1).T for each in (values, below)
            )
            found = low + (high - low) * np.clip(share(wanted[:, 0] - least, most - least), 0, 1)
            other = (arrays["other_centre"] + arrays["other_width"] * errors[arrays["other_cell"]])[:, 0]
            # The own median is the centre, and not the table's, so a slight chance must not move it to that.
            own[cells] = np.clip(found, np.minimum(own[cells], other), np.maximum(own[cells], other))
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
