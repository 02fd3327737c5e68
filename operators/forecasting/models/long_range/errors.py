"""How wrong days and weeks are at each lead, from hindcasts at every origin of the last year or two."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...location_scale import HALF_INTERVAL
from ...numerics.arrays import Floats, Ints, filled, quantile, share
from ...numerics.smoothing import RunningSums
from .levels import BAND_LEADS, BANDS, Levels, between_bands
from .year import LEAST_DAYS

_COVERAGE = 0.8
# The prior variance of the level a week on: this share of a day's, plus this. It grows with the root of the lead.
_LEVEL_SHARE, _LEVEL_VARIANCE = 0.3, 0.01**2
# Hindcasts come from this many last days and the lead, after a node's first third, within these limits.
_DAYS, _WARM_UP, _SETTLED_DAYS = 365, 7, 56
# Added, more and more, past the lead that a node's history spans: its growth and its seasons are yet to be seen.
_UNSEEN_DEVIATION = 0.2
# The relative deviation of a node that has no history.
_UNKNOWN_DEVIATION = 1.0
# In independent errors: how far a band leans on the band before, and a node on the network.
_BAND_PRIOR, _NODE_PRIOR = 3, 15
# Hindcasts share their weekday factors and weights with later days, so they flatter by this, and more when few.
_OPTIMISM, _OPTIMISM_DAYS = 1.03, 4


class Hindcasts(NamedTuple):
    levels: Levels
    # The ordinary days in terms of today's level, their factors, and the log steps that this has taken out of them.
    actual: Floats
    factors: Floats
    steps: Floats
    # The relative variance of each day by itself.
    variance: Floats
    floor: Floats


def relative_deviations(hindcasts: Hindcasts, noise: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """For the coming days: the deviation of each by itself, and that which it shares with the days around it.

    Split conformal prediction on log errors over a prior deviation, for days and for weeks, by band of leads. With
    the variances D of a day and W of a week, the shared one is (7 W - D) / 6.
    """
    leads = np.arange(1, len(variance) + 1)
    level = _wandering(noise, leads) + hindcasts.levels.at(np.full(len(leads), len(hindcasts.actual) - 1), leads)[2]
    bands = BANDS[: np.searchsorted(BAND_LEADS, len(leads)) + 1]
    by_day, by_week = (between_bands(leads, len(bands)) @ _multipliers(hindcasts, noise, bands)) ** 2
    usual = hindcasts.variance[-7:].mean(axis=0)
    day = by_day * (variance + level)
    shared = np.clip((7 * by_week * (usual / 7 + level) - by_day * (usual + level)) / 6, 0, day)
    seen = hindcasts.levels.days_seen[-1]
    unseen = _UNSEEN_DEVIATION * np.maximum(1 - seen / leads[:, None], 0) * (seen < LEAST_DAYS)
    return np.sqrt(day - shared), np.where(seen > 0, np.sqrt(shared + unseen**2), _UNKNOWN_DEVIATION)


def _wandering(noise: Floats, leads: Ints) -> Floats:
    return (_LEVEL_SHARE * noise**2 + _LEVEL_VARIANCE) * np.sqrt(leads[:, None] / 7, dtype=np.float32)


def _multipliers(hindcasts: Hindcasts, noise: Floats, bands: list[tuple[int, int]]) -> Floats:
    """For days and for weeks, bands by nodes."""
    levels, actual, factors, steps, variance, floor = hindcasts
    past, is_known = len(actual), ~np.isnan(actual)
    start = max(past - _DAYS - bands[-1][1], 0)
    sums = [RunningSums(np.where(is_known, each, 0)) for each in (actual, factors, 1.0, variance)]
    settled = np.clip(levels.days_seen[-1] / 3, _WARM_UP, _SETTLED_DAYS)
    # One change of level says nothing of how often others will come.
    stepped = np.exp(steps * (np.count_nonzero(np.diff(steps, axis=0), axis=0) > 1))

    def totals(days: int) -> tuple[Floats, Floats, Floats]:
        """Around each day from `start`: what came, the factors, and the variance, which is NaN if most is unknown."""
        rows = np.arange(start, past - days // 2)
        came, shape, count, noisy = (each.window(rows, -(days // 2), days - days // 2) for each in sums)
        return came, shape, share(noisy, count**2 * (count > days / 2), np.nan).astype(np.float32)

    @lru_cache(1)
    def foretold(first: int, last: int, least: int) -> tuple[np.ndarray, ...]:
        """Rows from `start`, and for each the level said, its variance, and the steps since the origin."""
        targets = np.arange(max(past - _DAYS - last, 0), past)
        # Each target gets one lead, in an order that is not tied to its weekday.
        leads = np.maximum(first + 1 + (targets * 5 + targets // 7) % (last - first), least)
        targets, leads = (each[targets - leads >= _WARM_UP - 1] for each in (targets, leads))
        level, trend, doubt = levels.at(origins := targets - leads, leads)
        doubt = np.where(levels.days_seen[origins] >= settled, doubt + _wandering(noise, leads), np.nan)
        return targets - start, level * trend, doubt, stepped[targets] / stepped[origins]

    spans = {days: (totals(days), _Multiplier(len(noise))) for days in (1, 7)}
    found = np.empty((len(spans), len(bands), len(noise)))
    for band, (first, last) in enumerate(bands):
        for span, (days, (known, multiplier)) in enumerate(spans.items()):
            forecasts = foretold(first, last, max(days // 2, first) + 1)
            rows, level, doubt, since = (each[: np.searchsorted(forecasts[0], len(known[0]))] for each in forecasts)
            came, shape, noisy = (each[rows] for each in known)
            said, size = level * shape, floor * days
            errors = np.log((came * since + size) / (said + size), dtype=np.float32)
            sizes = np.abs(errors) / np.sqrt(noisy + doubt) / HALF_INTERVAL
            sizes[said + came <= floor] = np.nan
            # Errors run together over about half their lead.
            found[span, band] = multiplier.after(sizes, max(last / 2, days / 2, 1))
    return found * (_OPTIMISM + _OPTIMISM_DAYS / np.maximum(levels.days_seen[-1], _OPTIMISM_DAYS))


class _Multiplier:
    """The network's times each node's own, where each band of leads starts from those of the band before."""

    def __init__(self, nodes: int) -> None:
        self._network, self._own = 1.1, np.ones(nodes)

    def after(self, sizes: Floats, overlap: float) -> Floats:
        """`sizes` are a band's errors over their prior, by nodes, and `overlap` of them count as one."""
        independent, own = (~np.isnan(sizes)).sum(axis=0) / overlap, self._own
        if independent.any():
            pooled = float(quantile(np.divide(sizes, own, dtype=np.float32).reshape(-1, 1), _COVERAGE)[0])
            weight = independent.max() * min(np.sqrt(len(own)), 2)
            self._network += weight / (weight + _BAND_PRIOR) * (pooled - self._network)
            seen = filled(quantile(sizes, _COVERAGE) / max(pooled, 1e-3), own)
            self._own = np.maximum(own + independent / (independent + _NODE_PRIOR) * (seen - own), 0.05)
        return self._network * self._own
