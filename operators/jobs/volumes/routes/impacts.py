"""The `route-impacts` results, and which of them are news."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
from scipy.special import ndtri

from ....core.job import Context
from ....core.periods import DAY
from ....core.results import result_key
from ....forecasting.distribution import HIGH
from ....forecasting.numerics.arrays import Floats
from ..results import NodeImpact, RouteImpact
from .effects import Effect
from .plans import HeldPlans

_KNOCK_ON = 0.02
_NODES_SUMMED_UP = 10


def change_range(effect: Effect) -> tuple[Floats, Floats]:
    """The 80% range of each node's change, as a share of its volume."""
    reach = ndtri(HIGH) * effect.deviations
    return np.maximum(effect.factors - reach, 0) - 1, effect.factors + reach - 1


def impact_of(context: Context, effect: Effect, names: Sequence[str]) -> RouteImpact:
    plan = effect.plan
    figures = np.column_stack([effect.factors - 1, *change_range(effect), effect.means]).tolist()
    changes = {
        names[int(node)]: row
        for node, row in zip(effect.nodes.tolist(), figures, strict=True)
        if not np.isnan(row[-1]) and names[node] not in effect.openings
    }
    touched = set(plan.touched)
    others = [name for name, (change, *_) in changes.items() if abs(change) >= _KNOCK_ON and name not in touched]
    valid_from = context.calendar.text(plan.valid_from)
    return RouteImpact(
        site=context.site,
        key=result_key(context.site, "routes", valid_from),
        valid_from=valid_from,
        status="first" if plan.before is None else "change",
        routes=len(plan.graph),
        routes_added=int(plan.change.is_added.sum()),
        routes_removed=int(plan.change.is_removed.sum()),
        nodes_touched=len(touched),
        nodes=_ranked(effect, plan.touched, changes),
        knock_on=_ranked(effect, others, changes),
    )


def impact_summary(context: Context, effect: Effect, names: Sequence[str]) -> dict[str, Any]:
    impact = msgspec.to_builtins(impact_of(context, effect, names))
    counts = {
        name: impact[name] for name in ("valid_from", "routes", "routes_added", "routes_removed", "nodes_touched")
    }
    return counts | {name: impact[name][:_NODES_SUMMED_UP] for name in ("nodes", "knock_on")}


def impact_news(
    context: Context, effects: Sequence[Effect], plans: HeldPlans, names: Sequence[str], watermark: int
) -> list[RouteImpact]:
    """A plan is told when it or the one before it changes, and until it applies as its estimate does."""
    told = context.memo.read("impacts", dict[int, bytes], {})
    news = []
    for gone in sorted(told.keys() - plans.times):
        del told[gone]
        # An older one has merely expired.
        if gone >= watermark - context.settings.retention_days.routes * DAY // 2:
            text = context.calendar.text(gone)
            key = result_key(context.site, "routes", text)
            news.append(RouteImpact(site=context.site, key=key, valid_from=text, status="withdrawn"))
    for effect in effects:
        plan = effect.plan
        routes = [graph.digest for graph in (plan.graph, plan.before) if graph is not None]
        factors = np.ones(len(names), np.float32)
        factors[effect.nodes] = effect.factors
        estimate = factors.round(2).tobytes() if plan.valid_from >= watermark else b""
        facts = _digest(msgspec.msgpack.encode([routes, not effect.has_history]))
        if not told.get(plan.valid_from, b"").startswith(mark := facts + (estimate and _digest(estimate))):
            told[plan.valid_from] = mark
            news.append(impact_of(context, effect, names))
    if told or context.memo.get("impacts"):
        context.memo.write("impacts", told)
    return news


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def _ranked(effect: Effect, nodes: Sequence[str], changes: dict[str, list[float]]) -> list[NodeImpact]:
    measures = effect.plan.measures(nodes)
    impacts = []
    for at, node in enumerate(nodes):
        expected = low = high = per_day = None
        if node in changes:
            *shares, day = changes[node]
            expected, low, high = (round(each, 3) for each in shares)
            per_day = round(shares[0] * day, 1)
        elif node in effect.openings:
            per_day = round(effect.openings[node][0], 1)
        added, removed = (int(measures[name][at]) for name in ("routes_added", "routes_removed"))
        rate, damage, pressure = (round(float(measures[name][at]), 4) for name in ("change_rate", "damage", "pressure"))
        impacts.append(NodeImpact(node, added, removed, rate, damage, pressure, expected, low, high, per_day))
    return sorted(impacts, key=lambda one: (-abs(one.expected_change_per_day or 0), -one.pressure, -one.change_rate))
