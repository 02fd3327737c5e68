"""Each node's level and weekday factors, from its days' totals. Arrays are days by nodes."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import TINY, Flags, Floats, Ints, fading, filled, quantile, share, weighted
from ...numerics.slicing import by_nodes

# In days, of the smoothers that are combined: from one that follows yesterday to one that remembers weeks.
_HALF_LIVES = np.array([0.6, 1.2, 2.5, 5, 10, 20], np.float32)[:, None]
_WEEKDAY_HALF_LIFE = 28
# In usual steps from day to day.
_OUTLIER = 2.5
# A day with less weight than this counts in means, but not in medians or as a change point.
_TELLING = 0.3
# A weekday with a lower factor is all but shut, and says nothing of the level.
_SHUT = 0.05
# With fewer nodes, a change at one or two would pass for the network's.
_LEAST_FOR_NETWORK = 5
# Of the smoothers' losses: their discount by the day, the network's part in a node's, and the learning rate.
_LOSS_DISCOUNT, _NETWORK_PART, _LEARNING_RATE = 0.95, 0.6, 8
# A weekday has its full weight in the level from a factor of one over this.
_WEEKDAY_WEIGHT_SLOPE = 2
# The days by which a centred week lags.
_TREND_LAG = 3
# The weight of the last days, where the trend lags, and the limit on a day's ratio to the trend.
_LAGGING_WEIGHT, _MOST_RATIO = 0.01, 4
# The shrinkage of the network's weekday factors towards 1, in days.
_NETWORK_SHRINKAGE = 0.02
# A day is odd for the network beyond this many typical distances from its factor, plus a margin.
_ODD_DISTANCES, _ODD_MARGIN = 3, 0.02
# Weekdays more similar than this share a median, until one has more than this many days of its own.
_SHARED_MEDIAN_SIMILARITY, _OWN_MEDIAN_DAYS = 0.5, 2.5
# A ratio's noise is a multiple of its typical deviation, and ratios are winsorised at this many times the noise.
_NOISE_FACTOR, _RATIO_LIMIT = 1.1, 2
# A relative noise's floor, and its value where nothing is known.
_LEAST_NOISE, _PRIOR_NOISE = 0.01, 0.1
# The quantile of deviations that is typical.
_TYPICAL_QUANTILE = 0.6
# For the gaps' variance: the fewest days assumed, the quantile over nodes, and the floor as a share of the noise's.
_LEAST_COUNT, _SIGNAL_QUANTILE, _LEAST_SIGNAL = 0.5, 0.7, 0.2
# A day of more than this weight is whole, and a node needs this many to count in the network's factor.
_WHOLE_WEIGHT, _LEAST_WHOLE_DAYS = 0.5, 5
# That factor is winsorised at this many median absolute deviations, and has a floor.
_COMMON_LIMIT, _LEAST_COMMON = 3, 0.02
# How many steps the network's noise counts as in a node's.
_NOISE_PRIOR_STEPS = 2
# The mass, in days, that a break leaves, and that a jump adds.
_BREAK_MASS, _JUMP_MASS = 0.1, 0.5
# A node's first days are not winsorised, and while it is young one day of this many times its level is a jump.
_FRESH_DAYS, _YOUNG_DAYS, _YOUNG_JUMP = 2.5, 7, 5
# A day's loss is cut at this many times the outliers' limit.
_LOSS_LIMIT = 2
# A day ages the mass by its weight plus this, up to a whole day.
_LEAST_AGEING = 0.5


class Levels(NamedTuple):
    # The total of an average day, as of now.
    level: Floats
    # Weekdays by nodes, as multiples of the level.
    weekday_factors: Floats
    # The coefficient of variation of a day's total, robustly taken from its steps.
    variation: Floats


def trend_of(totals: Floats) -> Floats:
    """The centred moving median of seven days."""
    width = min(7, len(totals))
    weeks = np.lib.stride_tricks.sliding_window_view(totals, width, axis=0)
    return by_nodes(quantile, np.moveaxis(weeks, -1, 0))[
        np.clip(np.arange(len(totals)) - _TREND_LAG, 0, len(totals) - width)
    ]


def fit_levels(
    totals: Floats, coverage: Floats, typicality: Floats, weekdays: Ints, similarity: Floats, breaks: Flags
) -> Levels:
    """A multiplicative decomposition: total = weekday factor * the network's factor * the node's own level.

    `coverage` is how much of each day was seen, and `breaks` marks the days on which a level starts afresh.
    """
    factors = _weekday_factors(totals, coverage * typicality[:, None], weekdays, similarity)
    usual = factors[weekdays]
    adjusted = filled(totals) / np.maximum(usual, _SHUT)
    weight = coverage * np.minimum(_WEEKDAY_WEIGHT_SLOPE * usual, 1) ** 2 * (usual > _SHUT)
    common, is_seen = _common_factor(adjusted, weight)
    weight = np.sqrt(typicality)[:, None] * weight * np.minimum(common, 1)
    own, own_variation = _smoothed_level(adjusted / common, weight, breaks)
    network, variation = _smoothed_level(common, is_seen, np.zeros(common.shape, bool))
    return Levels(own * network, factors, np.hypot(own_variation, variation * is_seen.max()))


def _weekday_factors(totals: Floats, weight: Floats, weekdays: Ints, similarity: Floats) -> Floats:
    """The ratio-to-moving-median method, first for the network and then for each node's departure from it."""
    trend = trend_of(totals)
    weight = weight * (trend > TINY)
    if len(weight) >= 7 + _TREND_LAG:
        # The trend lags at the end, where a new level would pass for a factor of those weekdays.
        weight[-_TREND_LAG:] *= np.where(weight[-7 - _TREND_LAG : -7] > _TELLING, _LAGGING_WEIGHT, 1)
    ratio = np.minimum(share(filled(totals), filled(trend)), _MOST_RATIO)
    size = weight * np.sqrt(filled(trend))
    network = share((size * ratio).sum(axis=1), size.sum(axis=1), 1.0)[:, None]
    is_seen = weight.max(axis=1, keepdims=True)
    common = _weekday_means(network, is_seen, weekdays, similarity, shrinkage=_NETWORK_SHRINKAGE)
    # A day that was odd for the whole network is odd for each node in its own way.
    distance = np.abs(network - common[weekdays])
    limit = _ODD_DISTANCES * _typical(distance, is_seen) + _ODD_MARGIN
    weight = weight * np.minimum(1, share(limit, distance, 1.0)) ** 2
    own = _weekday_means(share(ratio, network, 1.0), weight * np.minimum(network, 1), weekdays, similarity)
    return (common * own).astype(np.float32)


def _weekday_means(ratio: Floats, weight: Floats, weekdays: Ints, similarity: Floats, shrinkage: float = 0) -> Floats:
    """Winsorised means by weekday, shrunk towards those of similar days, and these towards 1.

    Each step keeps n / (n + k) of its gap. By empirical Bayes, k is the noise's variance over the gaps' own,
    unless `shrinkage` states it for the step from 1.
    """
    is_day = weekdays == np.arange(7)[:, None]
    decay = fading(len(ratio), _WEEKDAY_HALF_LIFE)
    alike, same = similarity[:, weekdays] * decay, is_day * decay
    seen = np.where(weight > _TELLING, ratio, np.nan)
    medians = np.stack([quantile(seen[row > _SHARED_MEDIAN_SIMILARITY]) for row in similarity[:, weekdays]])
    centre = filled(medians, 1.0)[weekdays]
    noise = _NOISE_FACTOR * _typical(np.abs(ratio - centre), weight) + _LEAST_NOISE
    own_centre = filled(np.stack([quantile(seen[row]) for row in is_day]), 1.0)[weekdays]
    centre = np.where(weighted(is_day.astype(np.float32), weight)[weekdays] > _OWN_MEDIAN_DAYS, own_centre, centre)
    ratio = np.clip(ratio, centre - _RATIO_LIMIT * noise, centre + _RATIO_LIMIT * noise)
    means = np.ones((7, ratio.shape[1]), np.float32)
    for kernel, stated in ((alike, shrinkage), (same, 0)):
        count = weighted(kernel, weight)
        gap = share(weighted(kernel, weight * ratio), count, means) - means
        excess = np.maximum(gap**2 - noise**2 / np.maximum(count, _LEAST_COUNT), 0)
        pooled = (excess + excess.mean(axis=0) + quantile(excess.T, _SIGNAL_QUANTILE)[:, None]) / 3
        signal = pooled + _LEAST_SIGNAL * noise**2
        means = means + gap * count / (count + (stated or noise**2 / signal))
    return means


def _typical(sizes: Floats, weight: Floats) -> Floats:
    return filled(quantile(np.where(weight > _TELLING, sizes, np.nan), _TYPICAL_QUANTILE), _PRIOR_NOISE)


def _common_factor(totals: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """For each day, the winsorised mean over nodes of total / median total, and whether enough nodes had one."""
    is_whole = weight > _WHOLE_WEIGHT
    usual, days = filled(quantile(np.where(is_whole, totals, np.nan))), is_whole.sum(axis=0)
    weight = np.sqrt(usual) * is_whole * (days >= min(_LEAST_WHOLE_DAYS, days.max()))
    is_seen = ((weight > 0).sum(axis=1, keepdims=True) >= _LEAST_FOR_NETWORK).astype(np.float32)
    ratio = np.where(weight > 0, share(totals, usual), np.nan).T
    middle = quantile(ratio)
    limit = _COMMON_LIMIT * quantile(np.abs(ratio - middle))
    common = share((weight.T * filled(np.clip(ratio, middle - limit, middle + limit))).sum(axis=0), weight.sum(axis=1))
    return np.where(is_seen > 0, np.maximum(common[:, None], _LEAST_COMMON), 1).astype(np.float32), is_seen


def _smoothed_level(values: Floats, weights: Floats, breaks: Flags) -> tuple[Floats, Floats]:
    """Robust exponential smoothing with a change-point reset, and the relative step from day to day.

    level += w / mass * clip(value - level), where mass is the discounted sum of the weights w. Two outliers in a
    row on one side reset the mass. The half-lives are combined with weights exp(-rate * relative loss).
    """
    seen = np.where(weights > _TELLING, values, np.nan)
    steps = share(np.abs(np.diff(seen, axis=0)), filled(seen[1:] + seen[:-1]) / 2, np.nan)
    count, own = (~np.isnan(steps)).sum(axis=0), quantile(steps)
    prior = filled(quantile(own), _PRIOR_NOISE)
    noise = ((count * filled(own) + _NOISE_PRIOR_STEPS * prior) / (count + _NOISE_PRIOR_STEPS) + _LEAST_NOISE).astype(
        np.float32
    )
    keep = 0.5 ** (1 / _HALF_LIVES)
    level, mass, loss = np.zeros((3, len(keep), values.shape[1]), np.float32)
    last_side, days = np.zeros_like(level), np.zeros_like(noise)
    for value, weight, is_break in zip(values, weights, breaks, strict=True):
        mass = np.where(is_break, np.minimum(mass, _BREAK_MASS), mass)
        if not weight.any():
            mass *= np.sqrt(keep)
            continue
        gap, limit, is_telling = value - level, _OUTLIER * noise * level, weight > _TELLING
        side = np.sign(gap) * (np.abs(gap) > limit) * is_telling
        is_fresh = (days < _FRESH_DAYS) | (mass <= _BREAK_MASS)
        has_jumped = (side * last_side > 0) | ((days < _YOUNG_DAYS) & (value > _YOUNG_JUMP * level) & is_telling)
        error = np.minimum(share(np.abs(gap), level), _LOSS_LIMIT * _OUTLIER * noise)
        loss = _LOSS_DISCOUNT * loss + weight * (days > 1) * error
        mass = np.where(has_jumped, 0, mass * keep ** np.minimum(weight + _LEAST_AGEING, 1)) + weight
        level = level + share(weight, mass) * np.where(is_fresh | has_jumped, gap, np.clip(gap, -limit, limit))
        # The outlier before vouches for this one.
        mass += _JUMP_MASS * has_jumped
        last_side, days = np.where(is_telling, side, last_side), days + weight
    relative = share(loss, loss.mean(axis=0), 1.0)
    relative = (1 - _NETWORK_PART) * relative + _NETWORK_PART * relative.mean(axis=1, keepdims=True)
    votes = np.exp(-_LEARNING_RATE * (relative - relative.min(axis=0)))
    level = (votes * level).sum(axis=0) / votes.sum(axis=0)
    return np.where(days > 0, level, np.nan if values.shape[1] > 1 or weights.any() else 1.0), noise
