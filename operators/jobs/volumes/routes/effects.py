"""What a change of plan does to each node's volume: flow conservation, tempered by how past changes turned out."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....forecasting.numerics.arrays import Floats, Ints, filled, known_mean, share
from ....forecasting.panel import Panel
from .plans import Plan, flows

# Route volumes are only relative weights, so no plan is believed beyond these factors.
_LEAST, _MOST = 0.2, 3.0
# The weeks before a change that give a node's mean, and the days after it before its outcome is judged.
_MEAN_WEEKS, _OUTCOME_DAYS = 2, 1
# The prior in both sums of the slope of outcomes on expected changes, and the limit of that slope.
_SLOPE_PRIOR, _MOST_SLOPE = 0.1, 1.5
# The share of a node's volume that is taken to come in over its routes, where they explain little.
_INBOUND_SHARE = 0.5


class Effect(NamedTuple):
    plan: Plan
    start: int
    # Those on the routes of this plan or the one before. No other node's volume changes.
    nodes: Ints
    factors: Floats
    # Their daily means before the change, or NaN.
    means: Floats
    # Whether any node of the site has such a mean.
    has_history: bool


def route_effects(plans: Sequence[tuple[int, Plan]], history: Panel, nodes: Sequence[str], now: int) -> list[Effect]:
    """For plans with their first slots, in order, from the slots before `now`."""
    effects: list[Effect] = []
    # Sums for the slope of what happened on what was expected. They start as one clear case that came true.
    came_true, expected = _SLOPE_PRIOR, _SLOPE_PRIOR
    day = history.period.per_day
    means_before = lru_cache(1)(
        lambda until: day * known_mean(history.read(until - _MEAN_WEEKS * 7 * day, until).astype(float))
    )
    index = pd.Index(nodes if plans else ())
    for start, plan in plans:
        means = means_before(min(start, now))
        guess = _conserved(plan, nodes, means)
        slope = np.clip(came_true / expected, 0, _MOST_SLOPE)
        routed = np.unique(index.get_indexer(pd.Index([*plan.graph, *(plan.before or ())], dtype=object)))
        routed = routed[routed >= 0]
        factors = np.clip(1 + slope * guess[routed], _LEAST, _MOST).astype(np.float32)
        effects.append(Effect(plan, start, routed, factors, means[routed], not np.isnan(means).all()))
        if now - start >= _OUTCOME_DAYS * day and guess.any():
            change = _actual_change(history, start, min(now, start + 7 * day), guess)
            is_known = ~np.isnan(change)
            weight = np.minimum(share(filled(means), filled(means).mean()), 1)[is_known]
            came_true += float(weight @ (guess * change)[is_known])
            expected += float(weight @ np.square(guess[is_known]))
    return effects


def _conserved(plan: Plan, nodes: Sequence[str], means: Floats) -> Floats:
    """The change as a share of volume, by non-negative least squares of volume on inbound and outbound weight."""
    if plan.before is None or not plan.touched:
        return np.zeros(len(nodes))
    before, after = flows(plan.before, nodes), flows(plan.graph, nodes)
    is_used = (filled(means) > 0) & (before.sum(axis=0) > 0)
    if not is_used.any():
        return np.zeros(len(nodes))
    from scipy.optimize import nnls  # Slow to import, and many sites have no routes.

    size = means[is_used].mean()
    volume, weight = filled(means) / size, np.sqrt(size / means[is_used])
    unit = before[:, is_used].mean()
    terms = np.vstack([before / unit, np.ones(len(nodes))])
    fitted = nnls((terms[:, is_used] * weight).T, volume[is_used] * weight)[0]
    left, total = (np.square((volume[is_used] - fit) * weight).sum() for fit in (fitted @ terms[:, is_used], 1))
    # Where routes explain little, half of a node's volume is taken to come in over them.
    explained = np.clip(1 - share(left, total, 1.0), 0, 1) * is_used.sum() / (is_used.sum() + 1)
    rates = fitted[:2] / unit
    by_fit = share(rates @ (after - before), np.maximum(volume, rates @ before))
    by_rule = _INBOUND_SHARE * share(after[0] - before[0], np.maximum(before[0], after[0]))
    return np.clip(explained * by_fit + (1 - explained) * by_rule, _LEAST - 1, _MOST - 1) * (filled(means) > 0)


def _actual_change(history: Panel, start: int, end: int, guess: Floats) -> Floats:
    """Difference in differences, as ratios: against the same periods a week before, and the nodes least affected."""
    week = 7 * history.period.per_day
    after, before = history.read(start, end), history.read(start - week, end - week)
    is_pair = ~np.isnan(after + before)
    ratio = share(np.where(is_pair, after, 0).sum(axis=0), np.where(is_pair, before, 0).sum(axis=0), np.nan)
    calm = ratio[(np.abs(guess) <= np.median(np.abs(guess))) & (filled(ratio) > 0)]
    return np.clip(ratio / np.median(calm) if len(calm) else ratio, _LEAST, _MOST) - 1
