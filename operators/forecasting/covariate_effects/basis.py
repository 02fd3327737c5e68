"""The terms of one covariate."""

from collections.abc import Iterator

import numpy as np

from ..numerics.arrays import TINY, Floats, Ints, filled, known_mean, share
from ..numerics.smoothing import carried, sums_around, window_means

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

    def __init__(self, values: Floats, past: int) -> None:
        seen = values[:past].reshape(-1, values.shape[2])
        self._is_positive = bool(np.nanmin(seen) >= 0)
        if values.shape[2] > 1:
            # Orders at a large node and at a small one are on scales of their own.
            values = share(values, filled(known_mean(np.abs(seen))), np.nan) if self._is_positive else values
        known = values[:past][~np.isnan(values[:past])]
        self.varies = bool(len(known) and known.std() > TINY * (1 + abs(known.mean())))
        self._values, self._past, self._known = values, past, known

    def gaps(self, nodes: Ints) -> list[Floats]:
        """What is regressed on: each term's scaled gap from the days around, on the past days."""
        return [(term - around)[: self._past] for term, around, _ in self._scaled_terms(nodes)]

    def curves(self, weights: Floats) -> Floats:
        """The effect against the usual values, and stacked on it, that of the usual values against the neutral one.

        A covariate that drifts, like the temperature, leaves its drift to the level, so that the season is not lost
        on days for which it is not known. For any other, usual is its mean.
        """
        found = np.zeros((3, *self._values.shape), np.float32)
        for weight, each in zip(weights, self._scaled_terms(slice(None)), strict=True):
            found += weight * np.stack(each)
        (effect, around, at_zero), is_known = found, ~np.isnan(self._values)
        seen = np.where(is_known, around, np.nan)[: self._past]
        drift = filled(np.square(seen - known_mean(seen))).sum()
        if drift < _DRIFTING * np.square(effect - around)[: self._past].sum():
            around = filled(known_mean(seen)) * is_known
        return np.stack([effect - around, (around - at_zero) * ((self._known == 0).mean() >= _OFTEN_ZERO)])

    def _scaled_terms(self, nodes: Ints | slice) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Each term, its mean over the past days around, and its value at 0. All are 0 where the value is unknown."""
        values = self._values[..., nodes] if self._values.shape[2] > 1 else self._values
        is_known, past = ~np.isnan(values), self._past
        count = sums_around(is_known * (np.arange(len(values)) < past)[:, None, None], HALF_LIFE)[: past + 1]
        rows = np.minimum(np.arange(len(values)), past)
        for at, (term, at_zero) in enumerate(self._terms(values)):
            term = filled(term) * is_known
            seen = np.concatenate([term[:past], 0 * term[:1]])
            around = filled(carried(share(sums_around(seen, HALF_LIFE), count, np.nan)))[rows] * is_known
            size = np.sqrt(np.square(term - around)[:past].sum() / max(is_known[:past].sum(), 1)) + TINY
            size /= 1 if at else _MAIN_TERM
            yield term / size, around / size, at_zero * is_known / size

    def _terms(self, values: Floats) -> Iterator[tuple[Floats, float]]:
        known, per_day = self._known, values.shape[1]
        low, high = known.min(), known.max()
        level = np.clip(values, low - _EXTRAPOLATION * (high - low), high + _EXTRAPOLATION * (high - low))
        main = [(level, 0.0)]
        if self._is_positive and high > low and (floor := known.mean() / 20) and ((known > low) & (known < high)).any():
            main.append((np.log(np.clip(values, 0, 4 * high) + floor), float(np.log(floor))))
        yield from main
        for knot in np.unique(np.quantile(known, _KNOTS)).tolist():
            if low < knot < high:
                yield np.maximum(level - knot, 0), max(-knot, 0)
        hour = max(per_day // 24, 1)
        windows = [(-lag, 1 - lag) for lag in (1, 2, 3)]
        if per_day > 1:
            windows = [(-hour, 0), (-4 * hour, -hour), (1, 1 + 2 * hour), (-per_day - 3 * hour, 3 * hour - per_day)]
        term, at_zero = main[-1]
        for first, end in windows:
            means = window_means(term.reshape(-1, values.shape[2]), first, end).reshape(values.shape)
            yield filled(means, term), at_zero
        if per_day > 1:
            daytime = known_mean(term[:, per_day // 4 : 7 * per_day // 8].swapaxes(0, 1))[:, None]
            yield filled(daytime + 0 * term, term), at_zero
