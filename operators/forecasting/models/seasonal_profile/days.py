"""Which weekdays resemble each other, and which days were odd. Both are judged over the whole network."""

import numpy as np

from ...numerics.arrays import TINY, Floats, Ints, filled, quantile, share, spread_evenly
from ...numerics.slicing import gathered, slices

_WEEKEND = np.arange(7) >= 5
_NODES_COMPARED = 300
_RECENT_DAYS = 7
# Weekdays more similar than this are of one kind.
_SAME_KIND = 0.4
# The prior similarity of a working day and a day of the weekend, which stands until this many days are whole.
_PRIOR_SIMILARITY, _LEAST_DAYS = 0.1, 4
# The quantile of distances that stands for two weekdays, and for a close pair of them.
_DISTANCE_QUANTILE = 0.25
# The excess distance at which similarity is a half, the power with which it falls, and its floor.
_HALF_SIMILARITY, _SIMILARITY_POWER, _LEAST_SIMILARITY = 0.9, 3, 1e-3
# The shrinkage of working days seen once towards their prior, and the power of the days seen by which it fades.
_PRIOR_SHRINKAGE, _PRIOR_FADE = 0.6, 3
# Two days are compared if they overlap by this share of the fullest, and a kind is judged once it has this many.
_LEAST_OVERLAP, _LEAST_OF_KIND = 0.3, 3
# The quantile of distances that stands for a day and for the usual, and the multiple of the usual that is typical.
_TYPICAL_QUANTILE, _TYPICAL_TOLERANCE = 0.4, 1.15
# The power with which typicality falls beyond that, and its floor.
_TYPICALITY_POWER, _LEAST_TYPICALITY = 3, 0.003


def weekday_similarity(hours: Floats, trend: Floats, weekdays: Ints) -> Floats:
    """From 0 to 1 for each pair of weekdays, by the network's own days, whenever its weekend is.

    It is 1 / (1 + (e / 0.9)^3), where e is how far the squared distance between their days' square-rooted
    curves exceeds, as a share, the lower quartile over all pairs.
    """
    is_whole = ~np.isnan(hours).any(axis=1) & (trend > TINY)
    size = np.where(is_whole, trend, 0).sum(axis=1)
    parts = slices(len(hours), hours[0].size)
    sums = gathered(lambda days: np.where(is_whole[days, None], hours[days], 0).sum(axis=2), parts, axis=0)
    curves = np.sqrt(share(sums, size[:, None]))[size > 0]
    prior = np.where(_WEEKEND[:, None] == _WEEKEND, 1, _PRIOR_SIMILARITY)
    if len(curves) < _LEAST_DAYS:
        return prior.astype(np.float32)
    # Weather and sales move a day's size more than its shape, so size counts for less.
    curves = (curves + share(curves, np.linalg.norm(curves, axis=1, keepdims=True))) / 2
    distances = np.log(np.square(curves[:, None] - curves).sum(axis=2) + 1e-6)
    np.fill_diagonal(distances, np.nan)
    is_day = weekdays[size > 0] == np.arange(7)[:, None]
    by_day = np.stack([quantile(distances[row], _DISTANCE_QUANTILE) for row in is_day])
    between = np.stack([quantile(by_day.T[row], _DISTANCE_QUANTILE) for row in is_day])
    between = (between + between.T) / 2
    excess = np.maximum(np.exp(between - quantile(between.ravel(), _DISTANCE_QUANTILE)) - 1, 0)
    similarity = filled(1 / (1 + (excess / _HALF_SIMILARITY) ** _SIMILARITY_POWER), prior)
    # One odd day can be all that is known of a weekday.
    seen = np.maximum(is_day.sum(axis=1), 1)
    shortfall = np.maximum(prior * (prior > 0.5) * ~_WEEKEND - similarity, 0)
    similarity += shortfall * _PRIOR_SHRINKAGE / np.minimum(seen[:, None], seen) ** _PRIOR_FADE
    np.fill_diagonal(similarity, 1)
    return np.maximum(similarity, _LEAST_SIMILARITY).astype(np.float32)


def day_typicality(hours: Floats, totals: Floats, weekdays: Ints, similarity: Floats) -> Floats:
    """From 0 to 1 for each day: how close its shape is to that of most recent days of its kind.

    It is (usual distance / its distance)^3, by the squared Hellinger distance between days' hourly shares.
    This sets aside sales and holidays that nobody announced, and the days before a change of timetable.
    """
    some = spread_evenly(hours.shape[2], _NODES_COMPARED)
    hours, totals = hours[..., some], totals[:, some]
    is_seen = (~np.isnan(hours) & (totals > 0)[:, None]).astype(np.float32)
    roots = np.sqrt(filled(share(hours, filled(totals)[:, None]))) * is_seen
    weight = is_seen * np.sqrt(filled(quantile(totals)))
    roots, is_seen, weight = (values.reshape(len(hours), -1) for values in (roots, is_seen, weight))
    squares = (weight * roots**2) @ is_seen.T
    overlap = weight @ is_seen.T
    distances = share(squares + squares.T - 2 * (weight * roots) @ roots.T, overlap, np.nan)
    distances[overlap < _LEAST_OVERLAP * overlap.diagonal().max()] = np.nan
    has_hours = ~np.isnan(distances.diagonal())
    np.fill_diagonal(distances, np.nan)
    typicality = np.ones(len(hours), np.float32)
    for day in range(7):
        kin = np.flatnonzero((similarity[day, weekdays] > _SAME_KIND) & has_hours)
        if len(kin) >= _LEAST_OF_KIND:
            away = quantile(distances[kin[-_RECENT_DAYS:]], _TYPICAL_QUANTILE) + 1e-6
            closeness = filled(
                np.minimum(1, _TYPICAL_TOLERANCE * quantile(away[kin[-2 * _RECENT_DAYS :]], _TYPICAL_QUANTILE) / away),
                1.0,
            )
            typicality[weekdays == day] = closeness[weekdays == day] ** _TYPICALITY_POWER
    return np.maximum(typicality, _LEAST_TYPICALITY)
