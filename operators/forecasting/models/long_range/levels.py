"""The level and its damped trend, from every origin at once."""

import numpy as np

from ...numerics.arrays import TINY, Floats, Ints, filled, quantile, share
from ...numerics.ridge import ridge
from ...numerics.smoothing import discounted_sums, window_means, window_sums

# In days, of the exponential smoothers that are combined. The others are corrections to the middle one.
_HALF_LIVES, _MIDDLE = (1, 4, 14, 50, 200), 2
# The last lead of each band, and the leads that stand for them.
BAND_ENDS = np.array([1, 3, 7, 14, 28, 56, 112, 371])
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
        self.days_seen = np.cumsum(weights > 0, axis=0, dtype=np.intp)
        self.drift, self._reach, self._unused_drift = _drift(adjusted, floor, self.days_seen)
        rows, smoothed = np.arange(len(adjusted))[:, None], []
        # A long gap must leave the last level standing, which sums that have decayed to nothing would not.
        last = np.maximum.accumulate(np.where(weights > 0, rows, 0), axis=0)
        for half_life in _HALF_LIVES:
            sums = discounted_sums(np.stack([weights, weights * filled(adjusted), weights * rows], axis=1), half_life)
            mean, day = (np.take_along_axis(share(sums[:, at], sums[:, 0]), last, axis=0) for at in (1, 2))
            smoothed.append(mean * np.exp(np.clip(self.drift * (rows - day), -1, 1)))
        self._middle = smoothed.pop(_MIDDLE)
        self._size = self._middle + floor
        gaps = [np.clip((level - self._middle) / self._size, -1, 1) for level in smoothed]
        network = share(gaps[0].sum(axis=1), (self.days_seen > 0).sum(axis=1))[:, None]
        self.gaps = np.stack([*gaps, np.broadcast_to(network, adjusted.shape)], axis=-1)
        self.coefficients = np.repeat(_PRIOR[:, None], adjusted.shape[1], axis=1)

    def fit(self, steps: Floats) -> None:
        """Stacking: for each band of leads, a ridge regression of its mean on the smoothers at past origins.

        The network's weights are shrunk towards the prior, and each node's towards the network's. `steps` are the
        running log steps that were taken out of the days, and that a hindcast could not have known of.
        """
        past = len(self._adjusted)
        for band, (first, last, lead) in enumerate(zip([0, *BAND_ENDS], BAND_ENDS, BAND_LEADS, strict=False)):
            stride = max(min(last // 4, 7), 1)
            origins = np.arange(past - 1 - (first + last + 1) // 2, max(past - HINDCAST_DAYS - last, _WARM_UP), -stride)
            if not len(origins):
                break
            count = window_sums(self._weights, first + 1, last + 1)[origins]
            came = share(window_sums(self._weights * filled(self._adjusted), first + 1, last + 1)[origins], count)
            growth = np.expm1(self._growth(origins, lead)) * self._middle[origins] / self._size[origins]
            x = np.concatenate([self.gaps[origins], growth[..., None]], axis=-1)
            errors = (came - self._middle[origins]) / self._size[origins] - x @ _PRIOR[band]
            is_used = (count > 0) & (self.days_seen[origins] >= _WARM_UP)
            is_used &= steps[np.minimum(origins + last, past - 1)] == steps[origins]
            usual = filled(quantile(np.where(is_used, np.abs(errors), np.nan)), 1.0) + 1e-3
            # Overlapping bands repeat the same errors.
            precision = is_used * stride / (2 * last) / (1.5 * usual) ** 2
            x = np.moveaxis(x, 0, -1)
            weighted = x * precision.T[:, None]
            gram = weighted @ x.swapaxes(1, 2)
            moments = weighted @ np.clip(errors, -_LIMIT * usual, _LIMIT * usual).T[..., None]
            pooling = min(_INDEPENDENT_NODES / len(gram), 1)
            network = ridge(pooling * gram.sum(axis=0), pooling * moments.sum(axis=0), _NETWORK_DEVIATION**-2)
            own = ridge(gram, moments - gram @ network, _NODE_DEVIATION**-2)
            self.coefficients[band] += (network + own)[..., 0]

    def at(self, origins: Ints, leads: Ints) -> tuple[Floats, Floats]:
        """The level and the trend's factor for pairs of a last known row and a lead in days."""
        distinct, which = np.unique(leads, return_inverse=True)
        place = np.interp(np.log(distinct), np.log(BAND_LEADS), np.arange(len(BAND_LEADS)))
        below = np.minimum(place.astype(np.intp), len(BAND_LEADS) - 2)
        low, high = self.coefficients[below], self.coefficients[below + 1]
        weights = (low + (place - below)[:, None, None] * (high - low))[which]
        gaps = self.gaps[origins]
        correction = np.einsum("pnk,pnk->pn", gaps, weights[..., :-1])
        # No further than the smoothers themselves lie.
        correction = np.clip(
            correction, np.minimum(gaps[..., :-1].min(axis=-1), 0), np.maximum(gaps[..., :-1].max(axis=-1), 0)
        )
        trend = np.exp(np.clip(weights[..., -1], 0, 1.05) * self._growth(origins, leads[:, None]))
        return np.maximum(self._middle[origins] + self._size[origins] * correction, 0), trend

    def trend_variance(self, origins: Ints, leads: Ints) -> Floats:
        """In logs: of the trend that is carried on, and of one that was not believed but may be real."""
        unused = self._unused_drift[origins] * _UNUSED_REACH * np.expm1(-leads[:, None] / _UNUSED_REACH)
        return np.square(_TREND_DEVIATION * self._growth(origins, leads[:, None])) + np.square(
            _UNUSED_DEVIATION * unused
        )

    def _growth(self, origins: Ints, leads: Floats | Ints | float) -> Floats:
        """The damped trend (Gardner and McKenzie, 1985), in logs: drift * reach * (1 - exp(-lead / reach))."""
        reach = self._reach[origins]
        return np.clip(-self.drift[origins] * reach * np.expm1(-leads / reach), -3, 3)


def _drift(adjusted: Floats, floor: Floats, days_seen: Ints) -> tuple[Floats, Floats, Floats]:
    """The drift of a random walk, in logs a day; the days over which it is damped; and what was shrunk away.

    The slow estimate is shrunk towards 0, and the quick one towards the slow, each by 1 - (4 / t^2)^2.
    """
    drift = sureness = mean = np.zeros(adjusted.shape)
    for days, half_life in _DRIFTS:
        if len(adjusted) < 2 * days + 2:
            continue
        logs = np.log(window_means(adjusted, 1 - days, 1) + floor / 10)
        logs[days_seen < days * 4 // 7] = np.nan
        changes = np.pad((logs[days:] - logs[:-days]) / days, ((days, 0), (0, 0)), constant_values=np.nan)
        moments = np.stack([~np.isnan(changes), filled(changes), filled(changes) ** 2], axis=1)
        count, total, squares = discounted_sums(moments, half_life).swapaxes(0, 1)
        mean, blocks = share(total, count), count / days
        variance = np.maximum(share(squares, count) - mean**2, TINY**2) / np.maximum(blocks - 1.5, TINY)
        keep = np.maximum(1 - np.square(_SIGNIFICANT * variance / ((mean - drift) ** 2 + TINY**2)), 0)
        drift = drift + keep * (mean - drift)
        sureness = np.maximum(sureness, np.maximum(1 - _SIGNIFICANT * variance / (mean**2 + TINY**2), 0) ** 2 * count)
    return drift, _LEAST_REACH + _TREND_REACH * sureness, mean - drift
