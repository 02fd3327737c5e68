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
    return by_nodes(quantile, np.moveaxis(weeks, -1, 0))[np.clip(np.arange(len(totals)) - 3, 0, len(totals) - width)]


def fit_levels(
    totals: Floats, coverage: Floats, typicality: Floats, weekdays: Ints, similarity: Floats, breaks: Flags
) -> Levels:
    """A multiplicative decomposition: total = weekday factor * the network's factor * the node's own level.

    `coverage` is how much of each day was seen, and `breaks` marks the days on which a level starts afresh.
    """
    factors = _weekday_factors(totals, coverage * typicality[:, None], weekdays, similarity)
    usual = factors[weekdays]
    adjusted = filled(totals) / np.maximum(usual, _SHUT)
    weight = coverage * np.minimum(2 * usual, 1) ** 2 * (usual > _SHUT)
    common, is_seen = _common_factor(adjusted, weight)
    weight = np.sqrt(typicality)[:, None] * weight * np.minimum(common, 1)
    own, own_variation = _smoothed_level(adjusted / common, weight, breaks)
    network, variation = _smoothed_level(common, is_seen, np.zeros(common.shape, bool))
    return Levels(own * network, factors, np.hypot(own_variation, variation * is_seen.max()))


def _weekday_factors(totals: Floats, weight: Floats, weekdays: Ints, similarity: Floats) -> Floats:
    """The ratio-to-moving-median method, first for the network and then for each node's departure from it."""
    trend = trend_of(totals)
    weight = weight * (trend > TINY)
    if len(weight) >= 10:
        # The trend lags at the end, where a new level would pass for a factor of those weekdays.
        weight[-3:] *= np.where(weight[-10:-7] > _TELLING, 0.01, 1)
    ratio = np.minimum(share(filled(totals), filled(trend)), 4)
    size = weight * np.sqrt(filled(trend))
    network = share((size * ratio).sum(axis=1), size.sum(axis=1), 1.0)[:, None]
    is_seen = weight.max(axis=1, keepdims=True)
    common = _weekday_means(network, is_seen, weekdays, similarity, shrinkage=0.02)
    # A day that was odd for the whole network is odd for each node in its own way.
    distance = np.abs(network - common[weekdays])
    weight = weight * np.minimum(1, share(3 * _typical(distance, is_seen) + 0.02, distance, 1.0)) ** 2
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
    centre = filled(np.stack([quantile(seen[row > 0.5]) for row in similarity[:, weekdays]]), 1.0)[weekdays]
    noise = 1.1 * _typical(np.abs(ratio - centre), weight) + 0.01
    own_centre = filled(np.stack([quantile(seen[row]) for row in is_day]), 1.0)[weekdays]
    centre = np.where(weighted(is_day.astype(np.float32), weight)[weekdays] > 2.5, own_centre, centre)
    ratio = np.clip(ratio, centre - 2 * noise, centre + 2 * noise)
    means = np.ones((7, ratio.shape[1]), np.float32)
    for kernel, stated in ((alike, shrinkage), (same, 0)):
        count = weighted(kernel, weight)
        gap = share(weighted(kernel, weight * ratio), count, means) - means
        excess = np.maximum(gap**2 - noise**2 / np.maximum(count, 0.5), 0)
        signal = (excess + excess.mean(axis=0) + quantile(excess.T, 0.7)[:, None]) / 3 + 0.2 * noise**2
        means = means + gap * count / (count + (stated or noise**2 / signal))
    return means


def _typical(sizes: Floats, weight: Floats) -> Floats:
    return filled(quantile(np.where(weight > _TELLING, sizes, np.nan), 0.6), 0.1)


def _common_factor(totals: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """For each day, the winsorised mean over nodes of total / median total, and whether enough nodes had one."""
    is_whole = weight > 0.5
    usual, days = filled(quantile(np.where(is_whole, totals, np.nan))), is_whole.sum(axis=0)
    weight = np.sqrt(usual) * is_whole * (days >= min(5, days.max()))
    is_seen = ((weight > 0).sum(axis=1, keepdims=True) >= _LEAST_FOR_NETWORK).astype(np.float32)
    ratio = np.where(weight > 0, share(totals, usual), np.nan).T
    middle = quantile(ratio)
    limit = 3 * quantile(np.abs(ratio - middle))
    common = share((weight.T * filled(np.clip(ratio, middle - limit, middle + limit))).sum(axis=0), weight.sum(axis=1))
    return np.where(is_seen > 0, np.maximum(common[:, None], 0.02), 1).astype(np.float32), is_seen


def _smoothed_level(values: Floats, weights: Floats, breaks: Flags) -> tuple[Floats, Floats]:
    """Robust exponential smoothing with a change-point reset, and the relative step from day to day.

    level += w / mass * clip(value - level), where mass is the discounted sum of the weights w. Two outliers in a
    row on one side reset the mass. The half-lives are combined with weights exp(-rate * relative loss).
    """
    seen = np.where(weights > _TELLING, values, np.nan)
    steps = share(np.abs(np.diff(seen, axis=0)), filled(seen[1:] + seen[:-1]) / 2, np.nan)
    count, own = (~np.isnan(steps)).sum(axis=0), quantile(steps)
    noise = ((count * filled(own) + 2 * filled(quantile(own), 0.1)) / (count + 2) + 0.01).astype(np.float32)
    keep = 0.5 ** (1 / _HALF_LIVES)
    level, mass, loss = np.zeros((3, len(keep), values.shape[1]), np.float32)
    last_side, days = np.zeros_like(level), np.zeros_like(noise)
    for value, weight, is_break in zip(values, weights, breaks, strict=True):
        mass = np.where(is_break, np.minimum(mass, 0.1), mass)
        if not weight.any():
            mass *= np.sqrt(keep)
            continue
        gap, limit, is_telling = value - level, _OUTLIER * noise * level, weight > _TELLING
        side = np.sign(gap) * (np.abs(gap) > limit) * is_telling
        is_fresh = (days < 2.5) | (mass <= 0.1)
        has_jumped = (side * last_side > 0) | ((days < 7) & (value > 5 * level) & is_telling)
        error = np.minimum(share(np.abs(gap), level), 2 * _OUTLIER * noise)
        loss = _LOSS_DISCOUNT * loss + weight * (days > 1) * error
        mass = np.where(has_jumped, 0, mass * keep ** np.minimum(weight + 0.5, 1)) + weight
        level = level + share(weight, mass) * np.where(is_fresh | has_jumped, gap, np.clip(gap, -limit, limit))
        # The outlier before vouches for this one.
        mass += 0.5 * has_jumped
        last_side, days = np.where(is_telling, side, last_side), days + weight
    relative = share(loss, loss.mean(axis=0), 1.0)
    relative = (1 - _NETWORK_PART) * relative + _NETWORK_PART * relative.mean(axis=1, keepdims=True)
    votes = np.exp(-_LEARNING_RATE * (relative - relative.min(axis=0)))
    level = (votes * level).sum(axis=0) / votes.sum(axis=0)
    return np.where(days > 0, level, np.nan if values.shape[1] > 1 or weights.any() else 1.0), noise
