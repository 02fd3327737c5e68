"""The panel that the forecasters of volumes read."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from propcache.api import cached_property

from .covariates import Covariates
from .memo import digest
from .numerics.arrays import Flags, Floats, Ints, filled, spread_evenly
from .numerics.slicing import slices
from .overrides import RestatedSource
from .panel import ALL_SERIES, ArraySource, Panel

# Up to this many fractions, and this share of its values, are taken for typing errors at a node of counts.
_STRAY_FRACTIONS, _STRAY_SHARE = 2, 0.1
# Where volumes are not counts, the unit is their mean, winsorised at the cap, over the divisor, within limits.
_UNIT_CAP, _UNIT_DIVISOR, _LEAST_UNIT, _MOST_UNIT = 1e3, 100, 1e-6, 0.99


@dataclass(frozen=True, kw_only=True)
class VolumePanel(Panel):
    """Periods in single precision, which halves a large site's memory, with the longer history by day."""

    # By local day. Within the panel's own periods it holds only the totals that were stated, and before them every
    # whole day that is known. A panel of days has all its history in its own periods, and none here.
    totals: ArraySource
    # By period of the week, from a Thursday's first: where a node is shut, so that its zeros are no observations.
    is_shut: Flags | None = None
    # The same object for as long as the covariates and all before the last midnight stay the same. It spares
    # the forecaster a digest of the whole history each hour.
    revision: object = None

    @classmethod
    def of(cls, history: Panel, covariates: Covariates) -> "VolumePanel":
        if isinstance(history, VolumePanel):
            is_same = history.covariates is covariates
            return history if is_same else replace(history, covariates=covariates, revision=None)
        plain = {name: getattr(history, name) for name in ("period", "names", "start", "end", "source", "calendar")}
        return cls(**plain, covariates=covariates, totals=ArraySource(0, np.empty((0, len(history.names)), np.float32)))

    @property
    def nodes(self) -> int:
        return len(self.names)

    @cached_property
    def weekly_fits(self) -> dict[int, Any]:
        """By its first day, what the hindcasts of a week share."""
        return {}

    def digest_before(self, day: int) -> bytes:
        """Of all that is known before that midnight. Unknown days at the start, which come and go, do not count."""
        end = day * self.period.per_day
        held = self.read(min(self.start, end), end), self.day_totals(self.earliest_day(day), day)
        return digest(*(each[np.maximum.accumulate(~np.isnan(each).all(axis=1))] for each in held))

    def read(self, start: int, end: int, series: Ints | slice = ALL_SERIES) -> Floats:
        return super().read(start, end, series).astype(np.float32, copy=False)

    def earliest_day(self, day: int) -> int:
        """That day, or the first of the days' totals if they reach further back."""
        return min(self.totals.first, day) if len(self.totals.values) else day

    def day_totals(self, start: int, end: int, series: Ints | slice = ALL_SERIES) -> Floats:
        """Days by nodes, with NaN for a day that had not ended."""
        totals = self.totals.read(start, end, series)
        totals[max(self.end // self.period.per_day - start, 0) :] = np.nan
        return totals

    def restated(self) -> Self:
        if not (overrides := self.covariates.overrides):
            return self
        first, values = self.totals
        totals = RestatedSource(self.totals, overrides, self.nodes, self.period.per_day)
        return replace(
            super().restated(), totals=ArraySource(first, totals.read(first, first + len(values), ALL_SERIES))
        )

    def of_series(self, series: Ints) -> Self:
        totals = ArraySource(self.totals.first, self.totals.values.take(series, axis=1))
        is_shut = None if self.is_shut is None else self.is_shut[:, series]
        return replace(super().of_series(series), totals=totals, is_shut=is_shut, revision=None)

    def sample_by_size(self, most: int) -> Self:
        """A snapshot of at most that many nodes, spread evenly from the last week's smallest to its largest."""
        if self.nodes <= most:
            return self.of_series(np.arange(self.nodes))
        per_day = self.period.per_day
        sizes = np.nansum(self.read(((self.end - 1) // per_day - 6) * per_day, self.end), axis=0)
        return self.of_series(np.sort(np.argsort(sizes, kind="stable")[spread_evenly(self.nodes, most)]))

    def is_open(self, slots: Ints) -> Flags | bool:
        return True if self.is_shut is None else ~self.is_shut[slots % len(self.is_shut)]

    def reported_days(self) -> Ints:
        is_heard = np.zeros(self.end - self.start, bool)
        for nodes in slices(self.nodes, len(is_heard)):
            is_heard |= ~np.isnan(self.read(self.start, self.end, nodes)).all(axis=1)
        return np.unique((self.start + np.flatnonzero(is_heard)) // self.period.per_day)


def own_units(values: Floats) -> Floats:
    """From periods by nodes, the smallest amount that matters at each node, or NaN where it has had nothing.

    It is 1 for counts, and else a hundredth of the node's mean, which stays under 1.
    """
    values = filled(values)
    positive, fractions = (values > 0).sum(axis=0), (values != values.round()).sum(axis=0)
    is_counts = fractions <= np.minimum(positive * _STRAY_SHARE, _STRAY_FRACTIONS)
    mean = np.minimum(values, _UNIT_CAP).mean(axis=0)
    units = np.where(is_counts, 1, np.clip(mean / _UNIT_DIVISOR, _LEAST_UNIT, _MOST_UNIT))
    return np.where(positive > 0, units, np.nan)


def weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def seasonal_values(history: Panel, origin: int, season: int, count: int, hours: int) -> Floats:
    """Seasons by hours by nodes: the first `hours` of each of the last `count` seasons before the origin."""
    return np.stack([history.read(start, start + hours) for start in range(origin - count * season, origin, season)])
