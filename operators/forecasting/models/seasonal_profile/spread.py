"""The distribution around a forecast, calibrated each midnight on hindcasts of the days before."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...numerics.arrays import Floats, Ints
from .drafts import Draft, Trial
from .signals import REACH

_BANDS = np.array([1, 3, 12, REACH])
# Errors are shaped differently where only a few units are expected.
_CLASSES = np.array([0.03, 0.2, 0.7, 2, 6, 20, 100])
_LEVELS = np.array([0.001, 0.003, 0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99, 0.997, 0.999])
_PRIOR = stdtrit(4, _LEVELS)
_PRIOR_ROWS = 30
# An error of more widths than this tells of a shock, and not of what the next widths should be.
_WILD = 15
_LATELY_DAYS = 3
_TAILS = np.linspace(0.1, 0.17, 8)
# Of the days calibrated on. A little over 80%, since the days to come hold surprises that these did not.
_COVERAGE = 0.815
_TOTAL_HOURS = (8, 24)
# How many of a node's usual steps from day to day it takes to cover four days in five.
_WOBBLES = 2
# What each of a draft's terms is taken to add to the log of a width, at the nearest and the farthest leads.
_SLOPES = {
    "constant": (-0.2, -0.2),
    "unrest": (0.4, 0.3),
    "network_unrest": (0.35, 0.25),
    "correction": (0.3, 0.3),
    "last_error": (0.1, 0),
    "wobble": (0.2, 0.4),
    "youth": (0.5, 0.8),
    "error_yesterday": (0.1, 0.15),
    "disagreement": (0.1, 0.15),
    "network_novelty": (0.5, 0.8),
    "beyond_reach": (0.15, 0.15),
}


class Distribution(NamedTuple):
    """Arrays of hours by nodes."""

    centre: Floats
    width: Floats
    # Each forecast's row in the table of standard quantiles.
    cell: Ints
    is_counts: bool

    def part(self, cells: slice | tuple[slice, slice]) -> "Distribution":
        return Distribution(self.centre[cells], self.width[cells], self.cell[cells], self.is_counts)


class Spread:
    def __init__(self, trials: list[Trial]) -> None:
        near, far = zip(*_SLOPES.values(), strict=True)
        self._slopes = np.linspace(near, far, len(_BANDS) + 1, dtype=np.float32)
        self._table = np.tile(_PRIOR, ((len(_BANDS) + 1) * (len(_CLASSES) + 1), 1))
        self._lift, self._tails = np.zeros(len(self._table)), np.full(len(_BANDS) + 1, 0.1)
        self._skew = 0.25
        self._total_ends = np.array([[-1.4, 1.4]] * len(_TOTAL_HOURS))
        if trials:
            self._fit_slopes(trials)
            self._fit_table(trials)
            self._follow_lately(trials)
            self._fit_totals(trials)

    def around(self, draft: Draft) -> Distribution:
        bands = np.searchsorted(_BANDS, draft.leads)
        terms = zip(self._slopes[bands].T, map(draft.terms.__getitem__, _SLOPES), strict=True)
        width = draft.scale * np.exp(np.clip(sum(slope[:, None] * term for slope, term in terms), -4, 4))
        cell = bands[:, None] * (len(_CLASSES) + 1) + np.searchsorted(_CLASSES, draft.centre / draft.unit)
        return Distribution(
            draft.centre.astype(float), np.minimum(width, draft.widest, dtype=float), cell, draft.unit == 1
        )

    def median(self, spread: Distribution) -> Floats:
        """The median of a small count lies below its mean."""
        return _amounts(spread.centre - self._skew * spread.is_counts, spread.is_counts)

    def mean(self, spread: Distribution) -> Floats:
        """No less than a tenth of what is passed one time in ten."""
        high = spread.centre + spread.width * self._table[:, np.searchsorted(_LEVELS, 0.9)][spread.cell]
        least = np.maximum(spread.centre / 2, _amounts(high, spread.is_counts) / 10)
        return np.maximum(spread.centre + spread.width * self._lift[spread.cell], least)

    def quantile(self, spread: Distribution, level: float | Floats) -> Floats:
        levels = np.broadcast_to(level, len(self._table))
        standard = np.array([np.interp(one, _LEVELS, row) for one, row in zip(levels, self._table, strict=True)])
        value, median = (
            _amounts(spread.centre + spread.width * standard[spread.cell], spread.is_counts),
            self.median(spread),
        )
        return median if levels[0] == 0.5 else (np.minimum if levels[0] < 0.5 else np.maximum)(value, median)

    def interval(self, spread: Distribution) -> tuple[Floats, Floats]:
        tails = np.repeat(self._tails, len(_CLASSES) + 1)
        return self.quantile(spread, tails), self.quantile(spread, 1 - tails)

    def chance_of(self, spread: Distribution, threshold: Floats) -> Floats:
        """Of reaching the threshold, and NaN where there is none."""
        edge = np.ceil(threshold) - 0.5 if spread.is_counts else threshold
        standard, chance = (edge - spread.centre) / spread.width, np.empty(spread.centre.shape)
        for cell in np.unique(spread.cell):
            is_in = spread.cell == cell
            chance[is_in] = 1 - np.interp(standard[is_in], self._table[cell], _LEVELS, 0, 1)
        return np.where(threshold <= 0, 1, chance)

    def total(self, spread: Distribution, rows: slice, wobble: Floats) -> tuple[Floats, Floats, Floats]:
        """The expected sum over those hours, and its 80% interval. Hourly quantiles do not add up."""
        mean, width = self._sum(spread, rows, wobble)
        ends = (np.interp(rows.stop - rows.start, _TOTAL_HOURS, end) for end in self._total_ends.T)
        return _with_ends(mean, [end * width for end in ends], spread.is_counts)

    def _sum(self, spread: Distribution, rows: slice, wobble: Floats) -> tuple[Floats, Floats]:
        part = spread.part(rows)
        mean = self.mean(part).sum(axis=0)
        together = 0.1 * np.square(part.width.sum(axis=0)) + 0.5 * np.square(wobble * mean)
        return mean, np.sqrt(np.square(part.width).sum(axis=0) + together)

    def _fit_slopes(self, trials: list[Trial]) -> None:
        """A regression of the error's size, with a log link, for each band of leads."""
        parts = []
        for draft, actual in trials:
            sizes, bands = np.abs(actual - draft.centre) / draft.scale, np.searchsorted(_BANDS, draft.leads)
            columns = (bands[:, None], sizes, *map(draft.terms.__getitem__, _SLOPES))
            is_used = ~np.isnan(actual) & (draft.centre > _CLASSES[1] * draft.unit)
            parts.append(np.stack([np.broadcast_to(column, actual.shape)[is_used] for column in columns]))
        rows = np.concatenate(parts, axis=1)
        # A few days say little about a term that all nodes share, however many rows they have.
        doubt = np.array([0] + [0.5 if name.startswith("network") else 0.005 for name in list(_SLOPES)[1:]])
        for band, prior in enumerate(self._slopes[:-1].copy()):
            chosen = rows.compress(rows[0] == band, axis=1)
            sizes, terms = chosen[1], chosen[2:].T
            ridge = np.diag(np.where(doubt, 30, 10) + doubt * len(sizes))
            inverse, slopes = np.linalg.inv(terms.T @ terms + ridge), prior
            for _ in range(8):
                misses = np.minimum(sizes * np.exp(-np.clip(terms @ slopes, -4, 4)), 4) - 1
                slopes = slopes + inverse @ (terms.T @ misses - ridge @ (slopes - prior))
            self._slopes[band] = slopes
        # Past the reach of hindcasts, errors keep the shape of the last band's, and grow.
        self._slopes[-1, :-1] = self._slopes[-2, :-1]

    def _fit_table(self, trials: list[Trial]) -> None:
        parts = []
        for draft, actual in trials:
            spread, is_known = self.around(draft), ~np.isnan(actual)
            parts.append([column[is_known] for column in (*spread[:3], actual)])
        centre, width, cell, actual = map(np.concatenate, zip(*parts, strict=True))
        unit = trials[-1][0].unit
        spread = Distribution(centre, width, cell, unit == 1)
        errors, classes = (actual - centre) / width, len(_CLASSES) + 1
        capped = np.clip(actual - centre, -6 * width, _WILD * width + 2)
        overall = _blended(errors[centre > 2], _PRIOR)
        for kind in range(classes):
            is_kind = cell % classes == kind
            pooled = _blended(errors[is_kind], overall)
            for band in range(len(_BANDS) + 1):
                self._table[band * classes + kind] = _blended(errors[cell == band * classes + kind], pooled, 300)
            if kind >= classes - 2:
                # Among large volumes, that recent days ran high or low says little of the next.
                rows = self._table[kind::classes]
                rows += 0.8 * ((rows - rows[:, ::-1]) / 2 - rows)
            # Skew puts the mean above the centre. Among large volumes a week's bias is mostly passing luck.
            if kind < classes - 2:
                self._lift[kind::classes] = capped[is_kind].sum() / (width[is_kind].sum() + 100 * unit)
        if spread.is_counts and (is_small := centre < 10).sum() > 200:
            skews = np.linspace(0, 0.5, 6)
            losses = [np.abs(_amounts(centre[is_small] - skew, True) - actual[is_small]).sum() for skew in skews]
            self._skew = (self._skew + float(skews[np.argmin(losses)])) / 2
        # Whole numbers and certain zeros are covered more often than stated, so the tails make up for it.
        bands, count = cell // classes, len(self._tails)
        rows, misses = np.maximum(np.bincount(bands, minlength=count), 1), []
        for tail in _TAILS:
            is_covered = (self.quantile(spread, tail) <= actual) & (actual <= self.quantile(spread, 1 - tail))
            misses.append(np.abs(np.bincount(bands, is_covered, count) / rows - _COVERAGE))
        self._tails = _TAILS[np.argmin(misses, axis=0)]

    def _follow_lately(self, trials: list[Trial]) -> None:
        """Turbulent days come in spells, so widths lean towards what the last few would have needed."""
        sizes: list[list[Floats]] = [[] for _ in _BANDS]
        for draft, actual in trials:
            errors = np.abs(actual - draft.centre) / self.around(draft).width
            is_used = ~np.isnan(actual) & (draft.centre > _CLASSES[3] * draft.unit)
            for band, found in enumerate(sizes):
                found.append(errors[is_used & (np.searchsorted(_BANDS, draft.leads) == band)[:, None]])
        for band, found in enumerate(sizes):
            lately, always = np.concatenate(found[-_LATELY_DAYS:]), np.concatenate(found)
            if len(lately) >= 200:
                ratio = (np.quantile(lately, 0.8) + 0.01) / (np.quantile(always, 0.8) + 0.01)
                self._slopes[band, 0] += 0.5 * np.log(np.clip(ratio, 0.25, 4))

    def _fit_totals(self, trials: list[Trial]) -> None:
        errors: list[list[Floats]] = [[] for _ in _TOTAL_HOURS]
        for draft, actual in trials:
            spread = self.around(draft)
            for first in np.flatnonzero(draft.leads == REACH) + 1 - REACH:
                for found, hours in zip(errors, _TOTAL_HOURS, strict=True):
                    for rows in (slice(at, at + hours) for at in range(first, first + REACH - hours + 1, 8)):
                        mean, width = self._sum(spread, rows, draft.wobble)
                        found.append(((actual[rows].sum(axis=0) - mean) / width)[mean > draft.unit])
        for ends, found in zip(self._total_ends, errors, strict=True):
            known = np.concatenate(found)
            # Days that ran high or low say little of which way the next will go.
            size = np.interp(0.8, _LEVELS, _blended(np.abs(known[~np.isnan(known)]), stdtrit(4, 0.5 + _LEVELS / 2)))
            ends[:] = -size, size


def day_total(mean: Floats, wobble: Floats, days_ahead: int, unit: float) -> tuple[Floats, Floats, Floats]:
    """With its 80% interval, for a node known only by its days' totals, which leave no hours to calibrate on."""
    reach = _WOBBLES * (1 + days_ahead) ** 0.2 * np.sqrt(np.square(wobble * mean) + unit**2)
    return _with_ends(mean, [-reach, reach], unit == 1)


def _with_ends(mean: Floats, offsets: list[Floats], is_counts: bool) -> tuple[Floats, Floats, Floats]:
    low, high = (_amounts(mean + offset, is_counts) for offset in offsets)
    return mean, np.minimum(low, mean), np.maximum(high, mean)


def _blended(errors: Floats, prior: Floats, prior_rows: int = _PRIOR_ROWS) -> Floats:
    if not len(errors):
        return prior
    own = len(errors) / (len(errors) + prior_rows)
    # For so many levels, one sort is far quicker than `np.quantile`.
    ordered = np.sort(np.clip(errors, -_WILD, _WILD))
    return own * np.interp(_LEVELS * (len(errors) - 1), np.arange(len(errors)), ordered) + (1 - own) * prior


def _amounts(values: Floats, is_counts: bool) -> Floats:
    return np.maximum(values, 0).round(0 if is_counts else 6) + 0.0
