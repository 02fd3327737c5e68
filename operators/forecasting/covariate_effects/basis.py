"""The terms of one covariate."""

from collections.abc import Iterator

import numpy as np
from propcache.api import cached_property

from ..numerics.arrays import TINY, Flags, Floats, Ints, filled, known_mean, share
from ..numerics.smoothing import RunningSums, carried, sums_around

# Of the days around, in days.
HALF_LIFE = 10
# The quantiles at which an effect may bend, and how far it goes beyond the values seen, as a share of their range.
_KNOTS, _EXTRAPOLATION = (0.2, 0.5, 0.8), 0.3
# A covariate that is 0 this often, like rain or a promotion, has 0 as its neutral value.
_OFTEN_ZERO = 0.2
# It drifts if its mean over the days around has this share of the variance of its gap from that.
_DRIFTING = 0.15
# The value itself is this many times as large as the other terms, and so is shrunk less.
_MAIN_TERM = 3


class SplineBasis:
    """A linear spline of the value, with terms for the hours or days before it and for its whole day."""

    def __init__(self, values: Floats, past: int, sample: Ints) -> None:
        """`values` are days by periods by nodes, or by 1. Terms are scaled by the `sample` of nodes."""
        seen = values[:past].reshape(-1, values.shape[2])
        self._is_positive, self.is_shared = bool(np.nanmin(seen) >= 0), values.shape[2] == 1
        if not self.is_shared:
            # Orders at a large node and at a small one are on scales of their own.
            values = share(values, filled(known_mean(np.abs(seen))), np.nan) if self._is_positive else values
        known = values[:past][~np.isnan(values[:past])]
        self.varies = bool(len(known) and known.std() > TINY * (1 + abs(known.mean())))
        self._values, self._past, self._known, self._sample = values, past, known, sample

    @property
    def gaps(self) -> Floats:
        """What is regressed on: each term's scaled gap from the days around. Past days by periods by terms by nodes."""
        return self._scaled[0]

    def curves(self, weights: Floats) -> Floats:
        """The effect against the usual values, and stacked on it, that of the usual values against the neutral one.

        A covariate that drifts, like the temperature, leaves its drift to the level, so that the season is not lost
        on days for which it is not known. For any other, usual is its mean.
        """
        effect, at_zero, is_known = np.zeros(self._values.shape), 0.0, ~np.isnan(self._values)
        for weight, (term, its_zero) in zip(weights / self._scaled[1], self._terms(self._values), strict=True):
            effect += weight * term
            at_zero += weight * its_zero
        around = self._around(effect := np.where(is_known, effect, 0), is_known)
        seen = np.where(is_known, around, np.nan)[: self._past]
        drift = filled(np.square(seen - known_mean(seen))).sum()
        if drift < _DRIFTING * np.square(effect - around)[: self._past].sum():
            around = filled(known_mean(seen)) * is_known
        has_neutral = (self._known == 0).mean() >= _OFTEN_ZERO
        return np.stack([effect - around, (around - at_zero * is_known) * has_neutral], dtype=np.float32)

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats]:
        """The gaps, and the size that each has been divided by."""
        values = self._values if self.is_shared else self._values[..., self._sample]
        terms = np.stack([term[: self._past] for term, _ in self._terms(values)], axis=2)
        is_known = ~np.isnan(values[: self._past, :, None])
        np.copyto(terms, 0, where=~is_known)
        terms -= self._around(terms, is_known)
        sizes = np.sqrt(np.einsum("dpkn,dpkn->k", terms, terms) / max(is_known.sum(), 1)) + TINY
        sizes[0] /= _MAIN_TERM
        terms /= sizes[:, None]
        return terms, sizes

    def _around(self, terms: Floats, is_known: Flags) -> Floats:
        """Their mean over the past days around. Both are 0 where the value is unknown."""
        past = self._past
        sums, counts = (
            sums_around(np.concatenate([each[:past], 0 * each[:1]]), HALF_LIFE) for each in (terms, is_known)
        )
        means = filled(carried(share(sums, counts, np.nan)))
        return means[np.minimum(np.arange(len(terms)), past)] * is_known

    @cached_property
    def _shape(self) -> tuple[float, float, float, list[float]]:
        """The least and the greatest value; what is added to take logs, or 0 where none are taken; and the knots."""
        known = self._known
        low, high = known.min(), known.max()
        floor = known.mean() / 20 if self._is_positive and ((known > low) & (known < high)).any() else 0
        return low, high, floor, [knot for knot in np.unique(np.quantile(known, _KNOTS)).tolist() if low < knot < high]

    def _terms(self, values: Floats) -> Iterator[tuple[Floats, float]]:
        """Each with its value at 0."""
        (low, high, floor, knots), per_day = self._shape, values.shape[1]
        level = np.clip(values, low - _EXTRAPOLATION * (high - low), high + _EXTRAPOLATION * (high - low))
        main = [(level, 0.0)]
        if floor:
            main.append((np.log(np.clip(values, 0, 4 * high) + floor), float(np.log(floor))))
        yield from main
        for knot in knots:
            yield np.maximum(level - knot, 0), max(-knot, 0)
        hour = max(per_day // 24, 1)
        windows = [(-lag, 1 - lag) for lag in (1, 2, 3)]
        if per_day > 1:
            windows = [(-hour, 0), (-4 * hour, -hour), (1, 1 + 2 * hour), (-per_day - 3 * hour, 3 * hour - per_day)]
        term, at_zero = main[-1]
        flat = term.reshape(-1, values.shape[2])
        rows, sums, counts = np.arange(len(flat)), RunningSums(filled(flat)), RunningSums(~np.isnan(flat))
        for window in windows:
            yield share(sums.window(rows, *window), counts.window(rows, *window), flat).reshape(values.shape), at_zero
        if per_day > 1:
            daytime = known_mean(term[:, per_day // 4 : 7 * per_day // 8].swapaxes(0, 1))[:, None]
            yield filled(daytime + 0 * term, term), at_zero
