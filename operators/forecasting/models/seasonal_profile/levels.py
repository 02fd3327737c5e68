"""Each node's level and weekly rhythm, from its day totals."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import TINY, Flags, Floats, Ints, fading, filled, quantile, share, weighted
from ...numerics.slicing import by_nodes

_HALF_LIVES = np.array([0.6, 1.2, 2.5, 5, 10, 20], np.float32)[:, None]
_OUTLIER = 2.5
_LEAST_FOR_NETWORK = 5


class Levels(NamedTuple):
    # The total of an average day, as of now.
    level: Floats
    # Weekdays by nodes, as multiples of the level.
    rhythm: Floats
    # How far a day's total commonly strays from what was expected, as a share of it.
    wobble: Floats


def trend_of(totals: Floats) -> Floats:
    """The median of the week around each day."""
    width = min(7, len(totals))
    weeks = np.lib.stride_tricks.sliding_window_view(totals, width, axis=0)
    return by_nodes(quantile, np.moveaxis(weeks, -1, 0))[np.clip(np.arange(len(totals)) - 3, 0, len(totals) - width)]


def fit_levels(totals: Floats, cover: Floats, trust: Floats, weekdays: Ints, likeness: Floats, breaks: Flags) -> Levels:
    """`cover` is how much of each day was seen, and `breaks` marks the days on which a level starts afresh."""
    rhythm = _rhythm(totals, cover * trust[:, None], weekdays, likeness)
    usual = rhythm[weekdays]
    # A day on which a node is usually all but shut says little about its level.
    plain, cover = filled(totals) / np.maximum(usual, 0.05), cover * np.minimum(2 * usual, 1) ** 2 * (usual > 0.05)
    common, is_seen = _common_factor(plain, cover)
    own, own_wobble = _follow(plain / common, np.sqrt(trust)[:, None] * cover * np.minimum(common, 1), breaks)
    network, wobble = _follow(common, is_seen, np.zeros(common.shape, bool))
    return Levels(own * network, rhythm, np.hypot(own_wobble, wobble * is_seen.max()))


def _rhythm(totals: Floats, cover: Floats, weekdays: Ints, likeness: Floats) -> Floats:
    trend = trend_of(totals)
    cover = cover * (trend > TINY)
    if len(cover) >= 10:
        # The trend lags at the end, where a new level would pass for the rhythm of those weekdays.
        cover[-3:] *= np.where(cover[-10:-7] > 0.3, 0.01, 1)
    ratio = np.minimum(share(filled(totals), filled(trend)), 4)
    size = cover * np.sqrt(filled(trend))
    network = share((size * ratio).sum(axis=1), size.sum(axis=1), 1.0)[:, None]
    is_seen = cover.max(axis=1, keepdims=True)
    common = _weekday_means(network, is_seen, weekdays, likeness, pull=0.02)
    # A day that was odd for the whole network is odd for each node in its own way.
    oddness = np.abs(network - common[weekdays])
    cover = cover * np.minimum(1, share(3 * _typical(oddness, is_seen) + 0.02, oddness, 1.0)) ** 2
    own = _weekday_means(share(ratio, network, 1.0), cover * np.minimum(network, 1), weekdays, likeness, pull=None)
    return (common * own).astype(np.float32)


def _weekday_means(ratio: Floats, weight: Floats, weekdays: Ints, likeness: Floats, pull: float | None) -> Floats:
    """Robust means by weekday, shrunk towards those of like days, and these towards 1 by `pull` or by their noise."""
    is_day = weekdays == np.arange(7)[:, None]
    decay = fading(len(ratio), 28)
    alike, same = likeness[:, weekdays] * decay, is_day * decay
    seen = np.where(weight > 0.3, ratio, np.nan)
    centre = filled(np.stack([quantile(seen[row > 0.5]) for row in likeness[:, weekdays]]), 1.0)[weekdays]
    noise = 1.1 * _typical(np.abs(ratio - centre), weight) + 0.01
    own_centre = filled(np.stack([quantile(seen[row]) for row in is_day]), 1.0)[weekdays]
    centre = np.where(weighted(is_day.astype(np.float32), weight)[weekdays] > 2.5, own_centre, centre)
    ratio = np.clip(ratio, centre - 2 * noise, centre + 2 * noise)
    means = np.ones((7, ratio.shape[1]), np.float32)
    for kernel in (alike, same):
        count = weighted(kernel, weight)
        gap = share(weighted(kernel, weight * ratio), count, means) - means
        excess = np.maximum(gap**2 - noise**2 / np.maximum(count, 0.5), 0)
        signal = (excess + excess.mean(axis=0) + quantile(excess.T, 0.7)[:, None]) / 3 + 0.2 * noise**2
        means = means + gap * count / (count + (pull if pull and kernel is alike else noise**2 / signal))
    return means


def _typical(sizes: Floats, weight: Floats) -> Floats:
    return filled(quantile(np.where(weight > 0.3, sizes, np.nan), 0.6), 0.1)


def _common_factor(plain: Floats, cover: Floats) -> tuple[Floats, Floats]:
    """How busy each day was for most nodes, which a change at a few of them does not move."""
    usual = filled(quantile(np.where(cover > 0.5, plain, np.nan)))
    weight = np.sqrt(usual) * (cover > 0.5) * ((cover > 0.5).sum(axis=0) >= min(5, (cover > 0.5).sum(axis=0).max()))
    is_seen = ((weight > 0).sum(axis=1, keepdims=True) >= _LEAST_FOR_NETWORK).astype(np.float32)
    ratio = np.where(weight > 0, share(plain, usual), np.nan).T
    middle = quantile(ratio)
    reach = 3 * quantile(np.abs(ratio - middle))
    common = share((weight.T * filled(np.clip(ratio, middle - reach, middle + reach))).sum(axis=0), weight.sum(axis=1))
    return np.where(is_seen > 0, np.maximum(common[:, None], 0.02), 1).astype(np.float32), is_seen


def _follow(values: Floats, cover: Floats, breaks: Flags) -> tuple[Floats, Floats]:
    """Smooths at several speeds and blends these by their errors. One odd day is damped; a second is believed."""
    seen = np.where(cover > 0.3, values, np.nan)
    steps = share(np.abs(np.diff(seen, axis=0)), filled(seen[1:] + seen[:-1]) / 2, np.nan)
    count, own = (~np.isnan(steps)).sum(axis=0), quantile(steps)
    noise = ((count * filled(own) + 2 * filled(quantile(own), 0.1)) / (count + 2) + 0.01).astype(np.float32)
    keep = 0.5 ** (1 / _HALF_LIVES)
    level, mass, loss = np.zeros((3, len(keep), values.shape[1]), np.float32)
    last_side, days = np.zeros_like(level), np.zeros_like(noise)
    for value, weight, is_break in zip(values, cover, breaks, strict=True):
        mass = np.where(is_break, np.minimum(mass, 0.1), mass)
        if not weight.any():
            mass *= np.sqrt(keep)
            continue
        gap, reach = value - level, _OUTLIER * noise * level
        side = np.sign(gap) * (np.abs(gap) > reach) * (weight > 0.3)
        is_fresh = (days < 2.5) | (mass <= 0.1)
        has_jumped = (side * last_side > 0) | ((days < 7) & (value > 5 * level) & (weight > 0.3))
        loss = 0.95 * loss + weight * (days > 1) * np.minimum(share(np.abs(gap), level), 2 * _OUTLIER * noise)
        mass = np.where(has_jumped, 0, mass * keep ** np.minimum(weight + 0.5, 1)) + weight
        level = level + share(weight, mass) * np.where(is_fresh | has_jumped, gap, np.clip(gap, -reach, reach))
        # The odd day before vouches for this one.
        mass += 0.5 * has_jumped
        last_side, days = np.where(weight > 0.3, side, last_side), days + weight
    relative = share(loss, loss.mean(axis=0), 1.0)
    relative = 0.4 * relative + 0.6 * relative.mean(axis=1, keepdims=True)
    votes = np.exp(-8 * (relative - relative.min(axis=0)))
    level = (votes * level).sum(axis=0) / votes.sum(axis=0)
    return np.where(days > 0, level, np.nan if values.shape[1] > 1 or cover.any() else 1.0), noise
