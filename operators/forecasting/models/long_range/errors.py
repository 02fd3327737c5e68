"""How wrong days and weeks are at each lead, from hindcasts at every origin of the last year or two."""

from typing import NamedTuple

import numpy as np

from ...location_scale import HALF_INTERVAL
from ...numerics.arrays import Floats, Ints, filled, quantile, share
from ...numerics.smoothing import window_sums
from .levels import BAND_ENDS, BAND_LEADS, Levels
from .year import LEAST_DAYS

_COVERAGE = 0.8
# The prior variance of the level a week on: this share of a day's, plus this. It grows with the root of the lead.
_LEVEL_SHARE, _LEVEL_VARIANCE = 0.3, 0.01**2
# Hindcasts come from this many last days and the lead, after a node's first third, within these limits.
_DAYS, _WARM_UP, _SETTLED_DAYS = 365, 7, 56
# Added, more and more, past the lead that a node's history spans: its growth and its seasons are yet to be seen.
_UNSEEN_DEVIATION = 0.2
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
    level = _level_variance(hindcasts.levels, noise, np.full(len(leads), len(hindcasts.actual) - 1), leads)
    bands = int(np.searchsorted(BAND_LEADS, len(variance))) + 1
    by_day, by_week = (_by_lead(_multipliers(hindcasts, noise, days, bands), leads) ** 2 for days in (1, 7))
    usual = hindcasts.variance[-7:].mean(axis=0)
    day = by_day * (variance + level)
    shared = np.clip((7 * by_week * (usual / 7 + level) - by_day * (usual + level)) / 6, 0, day)
    seen = hindcasts.levels.days_seen[-1]
    unseen = _UNSEEN_DEVIATION * np.maximum(1 - seen / leads[:, None], 0) * (seen < LEAST_DAYS)
    return np.sqrt(day - shared), np.sqrt(shared + unseen**2)


def _level_variance(levels: Levels, noise: Floats, origins: Ints, leads: Ints) -> Floats:
    wandering = (_LEVEL_SHARE * noise**2 + _LEVEL_VARIANCE) * np.sqrt(leads[:, None] / 7)
    return wandering + levels.trend_variance(origins, leads)


def _multipliers(hindcasts: Hindcasts, noise: Floats, days: int, bands: int) -> Floats:
    """Bands by nodes, for totals of so many days."""
    levels, actual, factors, steps, variance, floor = hindcasts
    past, is_known = len(actual), ~np.isnan(actual)
    came, shape, count, noisy = (
        window_sums(np.where(is_known, each, 0), -(days // 2), days - days // 2)
        for each in (actual, factors, 1.0, variance)
    )
    settled = np.clip(levels.days_seen[-1] / 3, _WARM_UP, _SETTLED_DAYS)
    # One change of level says nothing of how often others will come.
    steps = steps * (np.count_nonzero(np.diff(steps, axis=0), axis=0) > 1)
    found, network, own = [], 1.1, np.ones(len(noise))
    for first, last in list(zip([0, *BAND_ENDS], BAND_ENDS, strict=False))[:bands]:
        targets = np.arange(max(past - _DAYS - last, 0), past - days // 2)
        # Each target gets one lead, in an order that is not tied to its weekday.
        leads = np.maximum(first + 1 + (targets * 5 + targets // 7) % (last - first), days // 2 + 1)
        targets, leads = (each[targets - leads >= _WARM_UP - 1] for each in (targets, leads))
        if len(targets):
            origins = targets - leads
            level, trend = levels.at(origins, leads)
            said, size = level * trend * shape[targets], floor * days
            errors = np.log((came[targets] * np.exp(steps[targets] - steps[origins]) + size) / (said + size))
            prior = np.sqrt(share(noisy[targets], count[targets] ** 2) + _level_variance(levels, noise, origins, leads))
            is_used = (
                (count[targets] > days / 2) & (levels.days_seen[origins] >= settled) & (said + came[targets] > floor)
            )
            sizes = np.where(is_used, np.abs(errors) / prior / HALF_INTERVAL, np.nan)
            # Errors run together over about half their lead.
            independent = is_used.sum(axis=0) / max(last / 2, days / 2, 1)
            if is_used.any():
                pooled = float(quantile((sizes / own).reshape(-1, 1), _COVERAGE)[0])
                weight = independent.max() * min(np.sqrt(len(noise)), 2)
                network += weight / (weight + _BAND_PRIOR) * (pooled - network)
                seen = filled(quantile(sizes, _COVERAGE) / max(pooled, 1e-3), own)
                own = np.maximum(own + independent / (independent + _NODE_PRIOR) * (seen - own), 0.05)
        found.append(network * own)
    return np.array(found) * (_OPTIMISM + _OPTIMISM_DAYS / np.maximum(levels.days_seen[-1], _OPTIMISM_DAYS))


def _by_lead(by_band: Floats, leads: Ints) -> Floats:
    place = np.interp(np.log(leads), np.log(BAND_LEADS[: len(by_band)]), np.arange(len(by_band)))
    low, high = by_band[np.floor(place).astype(np.intp)], by_band[np.ceil(place).astype(np.intp)]
    return low + (place % 1)[:, None] * (high - low)
