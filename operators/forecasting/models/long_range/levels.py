"""The level and its damped trend, from every origin at once."""

from itertools import pairwise

import numpy as np

from ...numerics.arrays import TINY, Floats, Ints, filled, quantile, share, weighted
from ...numerics.ridge import ridge
from ...numerics.smoothing import RunningSums, discounted_sums, window_means

# In days, of the exponential smoothers that are combined. The others are corrections to the middle one.
_HALF_LIVES, _MIDDLE_HALF_LIFE = (1, 4, 50, 200), 14
# The lead before each band and its last lead, and the leads that stand for the bands.
BANDS: list[tuple[int, int]] = list(pairwise((0, 1, 3, 7, 14, 28, 56, 112, 371)))
BAND_LEADS = np.array([1, 2.5, 5.5, 11, 21, 42, 84, 240])
# By band, the prior weights: of the four other smoothers, of the network's latest days, and of the trend.
_PRIOR = np.array(
    [
        [0.15, 0.35, 0.15, 0.0, 0.15, 1],
        [0.05, 0.35, 0.17, 0.02, 0.08, 1],
        [0.0, 0.3, 0.22, 0.05, 0.03, 1],
        [0.0, 0.23, 0.27, 0.08, 0, 1],
        [0.0, 0.15, 0.33, 0.12, 0, 1],
        [0.0, 0.1, 0.37, 0.17, 0, 1],
        [0.0, 0.05, 0.4, 0.25, 0, 1],
        [0.0, 0.03, 0.4, 0.35, 0, 1],
    ]
)
# The prior deviation of a weight, for the network and for a node around the network's.
_NETWORK_DEVIATION, _NODE_DEVIATION = 0.15, 0.1
# Nodes' errors run together, so all of them count as at most this many independent ones.
_INDEPENDENT_NODES = 4
# Hindcasts start after this many days, and come from this many last days.
_WARM_UP, HINDCAST_DAYS = 10, 730
# A drift is the mean change from one block of days to the next: each length, with its half-life in days.
_DRIFTS = ((28, 365), (7, 70))
# A drift begins to count at this squared t-statistic.
_SIGNIFICANT = 4
# A sure trend lasts for this many times the days on which it rests, and any for this many days.
_TREND_REACH, _LEAST_REACH = 10, 14
# The deviations of a trend's effect and of an unbelieved one's, as shares of them, and the latter's days of damping.
_TREND_DEVIATION, _UNUSED_DEVIATION, _UNUSED_REACH = 0.07, 0.5, 45
# Errors are winsorised at this many median ones.
_LIMIT = 4


class Levels:
    """Row t of each array is what was known at the end of day t."""

    def __init__(self, adjusted: Floats, weights: Floats, floor: Floats) -> None:
        """`adjusted` are the days without the calendar's factors, and NaN where `weights` is 0."""
        self._adjusted, self._weights, self._floor = adjusted, weights, floor
        self.days_seen = np.cumsum(weights > 0, axis=0, dtype=np.int32)
        self.drift, self._reach, self._unused_drift = _drift(adjusted, floor, self.days_seen)
        rows, nodes = np.arange(len(adjusted))[:, None], adjusted.shape[1]
        # A long gap must leave the last level standing, which sums that have decayed to nothing would not.
        last = np.maximum.accumulate(np.where(weights > 0, rows, 0), axis=0) * nodes + np.arange(nodes)
        moments = np.array([weights, weights * filled(adjusted), weights * rows])

        def smoothed(half_life: int, moments: Floats) -> Floats:
            count, total, day = (discounted_sums(each, half_life).take(last) for each in moments)
            count = np.maximum(count, TINY)
            return total / count * np.exp(np.clip(self.drift * (rows.astype(day.dtype) - day / count), -1, 1))

        self._middle = smoothed(_MIDDLE_HALF_LIFE, moments)
        self._size = self._middle + floor
        # From the middle smoother: of each of the others, and of the network's quickest. Single precision will do.
        self.gaps: np.ndarray = np.empty((len(_HALF_LIVES) + 1, *adjusted.shape), np.float32)
        moments, middle, size = (each.astype(np.float32) for each in (moments, self._middle, self._size))
        for gap, half_life in zip(self.gaps, _HALF_LIVES, strict=False):
            np.clip((smoothed(half_life, moments) - middle) / size, -1, 1, out=gap)
        self.gaps[-1] = share(self.gaps[0].sum(axis=1), (self.days_seen > 0).sum(axis=1))[:, None]
        self._lowest, self._highest = self.gaps[:-1].min(axis=0, initial=0), self.gaps[:-1].max(axis=0, initial=0)
        # Weights by bands by nodes.
        self.coefficients = np.repeat(_PRIOR.T[..., None], nodes, axis=2).astype(np.float32)

    def fit(self, steps: Floats) -> None:
        """Stacking: for each band of leads, a ridge regression of its mean on the smoothers at past origins.

        The network's weights are shrunk towards the prior, and each node's towards the network's. `steps` are the
        running log steps that were taken out of the days, and that a hindcast could not have known of.
        """
        past = len(self._adjusted)
        counts, totals = RunningSums(self._weights), RunningSums(self._weights * filled(self._adjusted))
        for band, (first, last) in enumerate(BANDS):
            stride = max(min(last // 4, 7), 1)
            origins = np.arange(past - 1 - (first + last + 1) // 2, max(past - HINDCAST_DAYS - last, _WARM_UP), -stride)
            if not len(origins):
                break
            count, middle, size = (
                counts.window(origins, first + 1, last + 1),
                self._middle[origins],
                self._size[origins],
            )
            came = share(totals.window(origins, first + 1, last + 1), count)
            growth = np.expm1(self._growth(origins, BAND_LEADS.item(band))) * middle / size
            x = np.concatenate([self.gaps.take(origins, axis=1), growth[None]], dtype=np.float32)
            errors = ((came - middle) / size).astype(np.float32) - weighted(_PRIOR[band], x)
            is_used = (count > 0) & (self.days_seen[origins] >= _WARM_UP)
            is_used &= steps[np.minimum(origins + last, past - 1)] == steps[origins]
            usual = filled(quantile(np.where(is_used, np.abs(errors), np.nan)), 1.0) + 1e-3
            # Overlapping bands repeat the same errors.
            precision = stride / (2 * last) / (1.5 * usual[:, None, None]) ** 2
            x *= is_used
            gram = precision * np.einsum("jpn,kpn->njk", x, x)
            errors = np.clip(errors, -_LIMIT * usual, _LIMIT * usual)
            moments = precision * np.einsum("kpn,pn->nk", x, errors)[..., None]
            pooling = min(_INDEPENDENT_NODES / len(gram), 1)
            network = ridge(pooling * gram.sum(axis=0), pooling * moments.sum(axis=0), _NETWORK_DEVIATION**-2)
            own = ridge(gram, moments - gram @ network, _NODE_DEVIATION**-2)
            self.coefficients[:, band] += (network + own)[..., 0].T

    def at(self, origins: Ints, leads: Ints) -> tuple[Floats, Floats, Floats]:
        """For pairs of a last known row and a lead in days: the level, the trend's factor, and its variance in logs.

        That is of the trend that is carried on, and of one that was not believed but may be real.
        """
        *weights, of_trend = between_bands(leads, len(BAND_LEADS)) @ self.coefficients
        correction = sum(gap[origins] * weight for gap, weight in zip(self.gaps, weights, strict=True))
        # No further than the smoothers themselves lie.
        correction = np.minimum(np.maximum(correction, self._lowest[origins]), self._highest[origins])
        growth = self._growth(origins, days := leads[:, None].astype(np.float32))
        unused = self._unused_drift[origins] * (_UNUSED_REACH * np.expm1(-days / _UNUSED_REACH))
        return (
            np.maximum(self._middle[origins] + self._size[origins] * correction, 0),
            np.exp(np.clip(of_trend, 0, 1.05) * growth),
            np.square(_TREND_DEVIATION * growth) + np.square(_UNUSED_DEVIATION * unused),
        )

    def _growth(self, origins: Ints, leads: Floats | float) -> Floats:
        """The damped trend (Gardner and McKenzie, 1985), in logs: drift * reach * (1 - exp(-lead / reach))."""
        reach = self._reach[origins]
        return np.clip(-self.drift[origins] * reach * np.expm1(-leads / reach), -3, 3)


def between_bands(leads: Ints, bands: int) -> Floats:
    """Leads by the first so many bands: the weights of a linear interpolation in the log of the lead."""
    place = np.interp(np.log(leads), np.log(BAND_LEADS[:bands]), np.arange(bands))
    return np.maximum(1 - np.abs(place[:, None] - np.arange(bands)), 0, dtype=np.float32)


def _drift(adjusted: Floats, floor: Floats, days_seen: Ints) -> tuple[Floats, Floats, Floats]:
    """The drift of a random walk, in logs a day; the days over which it is damped; and what was shrunk away.

    The slow estimate is shrunk towards 0, and the quick one towards the slow, each by 1 - (4 / t^2)^2.
    """
    drift = sureness = mean = np.zeros(adjusted.shape, np.float32)
    for days, half_life in _DRIFTS:
        if len(adjusted) < 2 * days + 2:
            continue
        logs = np.log(window_means(adjusted, 1 - days, 1) + floor / 10)
        logs[days_seen < days * 4 // 7] = np.nan
        changes = np.pad((logs[days:] - logs[:-days]) / days, ((days, 0), (0, 0)), constant_values=np.nan)
        is_known, changes = ~np.isnan(changes), filled(changes)
        count, total, squares = (discounted_sums(each, half_life) for each in (is_known, changes, changes**2))
        mean = share(total, count)
        # The spread is a small difference, so it alone needs double precision.
        mean, spread, count = (each.astype(np.float32) for each in (mean, share(squares, count) - mean**2, count))
        # A single change has no spread, which must not pass for certainty.
        variance = share(np.maximum(spread, TINY**2), count / days - 1.5, 1.0)
        keep = 1 - np.minimum(_SIGNIFICANT * variance / ((mean - drift) ** 2 + TINY**2), 1) ** 2
        drift = drift + keep * (mean - drift)
        sureness = np.maximum(sureness, np.maximum(1 - _SIGNIFICANT * variance / (mean**2 + TINY**2), 0) ** 2 * count)
    return drift, _LEAST_REACH + _TREND_REACH * sureness, mean - drift
