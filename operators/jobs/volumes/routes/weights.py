"""Weights for the routes of a plan, also for those that state no volume."""

from collections import defaultdict
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from ....forecasting.numerics.arrays import Flags, filled, share
from .graph import PlanChange, RouteGraph

# A route that takes over from no other starts at this share of its origin's median route.
_NEW_ROUTE_SHARE = 0.5

# Sums of weights that differ by less than this share are equal.
_ROUNDING = 1e-9


def weighed(graph: RouteGraph, before: RouteGraph) -> RouteGraph:
    """In the unit of the plan before, so that flow is conserved where no volume says otherwise."""
    change = PlanChange.of(before, graph)
    weights, is_unstated = change.new, np.isnan(change.new)
    has_volume = change.is_on & ~is_unstated
    unit = _unit(change, before.unit) if has_volume.any() else before.unit
    weights /= unit or 1
    if is_unstated.any():
        usual = np.median(weights[has_volume] if has_volume.any() else before.weights if before else 1)
        _keep_sending(change, *_hand_over(change), float(usual))
        if before:
            _pass_on(change, is_unstated)
    return replace(graph, weights=weights[: len(graph)], unit=unit)


def _unit(change: PlanChange, unit: float | None) -> float:
    """The unit stays unless most origins' totals have moved the same way. An origin's split says nothing of it."""
    sent, had = change.routes.outbound(filled(change.new)), change.routes.outbound(change.old)
    is_whole = change.is_stated & (had > 0) & (sent > 0)
    if not is_whole.any() or (unit and 2 * is_whole.sum() <= np.count_nonzero(had)):
        return unit or 1.0
    ratios = np.sort(sent[is_whole] / had[is_whole])
    if unit is None:
        return float(np.median(ratios))
    quartile = (len(ratios) - 1) // 4
    return float(min(max(unit, ratios[quartile]), ratios[-1 - quartile]))


def _hand_over(change: PlanChange) -> tuple[Flags, Flags]:
    """A hub that loses inbound routes hands its closed routes to whoever now serves their ends.

    Gives those routes, and the ones that inherit them.
    """
    routes, is_closed = change.routes, change.is_removed
    is_drained, is_closer = routes.flows(is_closed) > 0
    is_heir = change.is_added & ~(is_closer | change.is_stated)[routes.origins]
    heirs = routes.inbound(is_heir)
    is_handed = is_closed & is_drained[routes.origins] & (heirs[routes.destinations] > 0)
    is_heir &= routes.inbound(is_handed)[routes.destinations] > 0
    inherited = share(routes.inbound(change.old * is_handed), heirs)[routes.destinations[is_heir]]
    change.new[is_heir] = filled(change.new[is_heir]) + inherited
    return is_handed, is_heir


def _keep_sending(change: PlanChange, is_handed: Flags, is_heir: Flags, usual: float) -> None:
    """An origin keeps sending what it sent: over its new routes if it has any, and else over those that remain."""
    routes, was_on, _, old, new, _ = change
    is_kept, is_added = np.isnan(new) & was_on, np.isnan(new) & ~was_on
    remaining, added = routes.outbound(old * is_kept), routes.outbound(is_added)
    freed = routes.outbound(old * ~is_handed) - remaining - routes.outbound(filled(new) * ~is_heir)
    scale = 1 + np.divide(freed, remaining, np.zeros(len(freed)), where=(remaining > 0) & ((freed < 0) | (added == 0)))
    new[is_kept] = old[is_kept] * np.maximum(scale, 0)[routes.origins[is_kept]]
    is_fresh = (added > 0) & (freed <= _ROUNDING * remaining)
    weights = np.where(is_fresh, usual, share(freed, added))
    if (is_model := was_on & is_fresh[routes.origins]).any():
        medians = pd.Series(old[is_model]).groupby(routes.origins[is_model]).median()
        weights[medians.index] = _NEW_ROUTE_SHARE * medians.to_numpy()
    new[is_added] = weights[routes.origins[is_added]]


def _pass_on(change: PlanChange, is_unstated: Flags) -> None:
    """A hub forwards the same share of what it gets. On a cycle, as in a table of journeys, that cannot be told."""
    routes, new = change.routes, change.new
    (got, sent), (gets, sends), free = routes.flows(change.old), routes.flows(new), routes.outbound(new * is_unstated)
    is_hub = (free > 0) & ((sent > 0) | (got == 0)) & (got + gets > 0) & ~_is_on_cycle(change)
    # What one hub passes on changes what the next gets, so they are taken in order.
    feeds: dict[int, dict[int, float]] = defaultdict(dict)
    is_feed = is_unstated & is_hub[routes.origins] & is_hub[routes.destinations]
    for origin, end, weight in zip(
        *(each[is_feed].tolist() for each in (routes.origins, routes.destinations, new)), strict=True
    ):
        feeds[end][origin] = weight
    factors = np.ones(len(free))
    for hub in TopologicalSorter({hub: feeds[hub] for hub in np.flatnonzero(is_hub).tolist()}).static_order():
        more = gets[hub] + sum(weight * (factors[origin] - 1) for origin, weight in feeds[hub].items()) - got[hub]
        if abs(more) > _ROUNDING * got[hub]:
            due = sent[hub] + more * (min(sent[hub] / got[hub], 1) if got[hub] else 1)
            factors[hub] = max(1 + (due - sends[hub]) / free[hub], 0)
    new[is_unstated] *= factors[routes.origins[is_unstated]]


def _is_on_cycle(change: PlanChange) -> Flags:
    """For each node, by the strongly connected components of the later plan."""
    from scipy.sparse import csr_array  # Slow to import, and only plans without volumes need it.
    from scipy.sparse.csgraph import connected_components

    routes, size = change.routes, len(change.routes.nodes)
    ends = routes.origins[change.is_on], routes.destinations[change.is_on]
    parts = connected_components(csr_array((np.ones(len(ends[0])), ends), (size, size)), connection="strong")[1]
    return routes.outbound(change.is_on & (parts[routes.origins] == parts[routes.destinations])) > 0
