"""Weekday factors that drift, and the local level that they multiply."""

import numpy as np

from ...numerics.arrays import Flags, Floats, filled, known_mean, quantile, share
from ...numerics.smoothing import MAD_TO_DEVIATION, carried, moving_median, sums_around, window_means
from .repeats import Residuals, by_pairs, repeated_factors

# A weekday with a lower factor is all but shut, and says nothing of the level.
SHUT = 0.1
# In weeks: the half-life of a factor's evidence, and the moving median that it is winsorised around.
_HALF_LIFE, _MEDIAN_WEEKS = 40, 15
# A weekday's recent drift rests on this many weeks, with this half-life. Other days of its kind have this weight.
_RECENT_WEEKS, _RECENT_HALF_LIFE, _SAME_KIND = 10, 3, 0.4
# The drift is believed as far as it held this many weeks on, and at first this far. It then fades with this half-life.
_CHECKED_WEEKS, _RECENT_PRIOR, _FADING_WEEKS = 2, 0.3, 8
# In deviations: where ratios are winsorised, and how far the moving median must lie off to show a new timetable.
_LIMIT, _NEW_TIMETABLE = 2, 6
# The relative noise where nothing is known, the days that this guess counts as, and its floor.
_PRIOR_NOISE, _PRIOR_DAYS, _LEAST_NOISE = 0.15, 2, 0.002
# A weekday's noise leans on its node's by this many weeks, and both rest on this many last days.
_WEEKDAY_PRIOR, _NOISE_DAYS = 20, 728
# A node is intermittent with this share of zeros on its open days, or under this many units a day.
_INTERMITTENT_SHARE, _FEW_UNITS = 0.25, 4


def in_weeks(values: Floats) -> Floats:
    """Weeks by 7 by nodes, ending on the last day. So place 0 has the weekday of the first day to come."""
    return np.pad(values, ((-len(values) % 7, 0), (0, 0)), constant_values=np.nan).reshape(-1, 7, values.shape[1])


def by_day(weekdays: np.ndarray, past: int, days: int) -> np.ndarray:
    """From the seven places of `in_weeks` to each past and coming day."""
    return weekdays[(np.arange(days) - past) % 7]


def first_weekdays(values: Floats) -> tuple[Floats, Flags]:
    """Median ratios to the moving mean of a week, and which nodes are too intermittent for medians."""
    ratios = in_weeks(share(values, filled(window_means(values, -3, 4)), np.nan))
    factors = filled(quantile(ratios), 1.0)
    is_open = (known_mean(ratios) > 2 * SHUT) & ~np.isnan(weeks := in_weeks(values))
    is_open &= in_weeks(window_means(values, -7, 8)) > 0
    is_intermittent = (is_open & (weeks == 0)).sum(axis=(0, 1)) > _INTERMITTENT_SHARE * is_open.sum(axis=(0, 1))
    is_intermittent |= filled(factors).sum(axis=0) == 0
    return np.where(is_intermittent, 1, factors), is_intermittent


def local_level(values: Floats, expected: Floats, width: int, is_intermittent: Flags, unit: Floats) -> Floats:
    """The moving median of the days over their `expected` factors. At an intermittent node, it is a moving mean."""
    adjusted = values / np.where(expected > SHUT, expected, np.nan)
    level = moving_median(adjusted, width)
    if (is_mean := is_intermittent | (filled(known_mean(values)) < _FEW_UNITS * unit)).any():
        level[:, is_mean] = filled(carried(window_means(adjusted[:, is_mean], -2 * width, 2 * width + 1)))
    return level


def weekday_noise(errors: Floats) -> tuple[Floats, Floats]:
    """The robust standard deviation of relative errors: for each node, and for each place of `in_weeks`."""
    sizes = np.abs(errors[-_NOISE_DAYS:])
    count, own = (~np.isnan(sizes)).sum(axis=0), MAD_TO_DEVIATION * quantile(sizes)
    # A median alone would be 0 where most days repeat exactly.
    own = np.maximum(filled(own), filled(quantile(sizes, 0.8)) / 1.6)
    prior = filled(quantile(np.where(count >= 14, own, np.nan)), _PRIOR_NOISE)
    node = np.maximum(
        (count * own + _PRIOR_DAYS * prior * (count < 28)) / (count + _PRIOR_DAYS * (count < 28)), _LEAST_NOISE
    )
    weeks = in_weeks(sizes)
    count = (~np.isnan(weeks)).sum(axis=0)
    by_weekday = count * MAD_TO_DEVIATION * filled(quantile(weeks)) + _WEEKDAY_PRIOR * node
    return node.astype(np.float32), (by_weekday / (count + _WEEKDAY_PRIOR)).astype(np.float32)


def weekday_factors(ratios: Floats, deviations: Floats, days: int, is_intermittent: Flags) -> Floats:
    """For each past and coming day: a discounted, winsorised mean of its weekday's other `ratios` to the level.

    It is shrunk towards the node's median weekday by gap^2 / (gap^2 + variance). `deviations` are the ratios' own.
    """
    weeks = np.concatenate([in_weeks(ratios), np.full((1, 7, ratios.shape[1]), np.nan)])
    is_known, middle = ~np.isnan(weeks), moving_median(weeks[:-1], _MEDIAN_WEEKS)
    middle = np.concatenate([middle, middle[-1:]])
    limit = np.where(is_intermittent, np.inf, deviations)
    soft = np.where(is_known, np.clip(filled(weeks), middle - _LIMIT * limit, middle + _LIMIT * limit), 0)
    count = sums_around(is_known.astype(float), _HALF_LIFE)
    means = share(sums_around(soft, _HALF_LIFE), count, np.where(is_known, soft, np.nan))
    means = np.where(is_known.any(axis=0) & (np.abs(middle - means) > _NEW_TIMETABLE * limit), middle, means)
    usual = filled(quantile(np.moveaxis(means, 1, 0)), 1.0)[:, None]
    usual = np.where(is_intermittent, 1, usual)
    gap = filled(means - usual)
    keep = share(gap**2, gap**2 + deviations**2 / np.maximum(count, 1))
    factors = usual + gap * np.where(filled(means, 1.0) == 0, np.maximum(keep, count > 2), keep)
    past = factors[:-1].reshape(-1, ratios.shape[1])[-len(ratios) :]
    return np.concatenate([past, by_day(factors[-1], 0, days - len(ratios))])


def recent_weekdays(residuals: Residuals, is_rest: Flags) -> Floats:
    """For each day, a factor for how its weekday had lately run against its long-run factor."""
    past, days = len(residuals.values), np.arange(len(is_rest))
    ages = np.arange(7 * _RECENT_WEEKS)[:, None]
    sources = np.where(days < past, days - 7 * _CHECKED_WEEKS, past - 1) - ages
    is_kind = (is_rest[np.maximum(sources, 0)] == is_rest) & is_rest
    weights = np.where((days - sources) % 7 == 0, 1, _SAME_KIND * is_kind) * 0.5 ** (ages / 7 / _RECENT_HALF_LIFE)
    analogues = by_pairs(np.broadcast_to(days, sources.shape), sources, weights, len(days), past)
    fade = 0.5 ** (np.maximum(days - past - 7 * _CHECKED_WEEKS, 0) / 7 / _FADING_WEEKS)
    return 1 + fade[:, None].astype(np.float32) * (repeated_factors(analogues, residuals, _RECENT_PRIOR) - 1)
