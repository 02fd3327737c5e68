"""Route plans, and the measures of Section 2.5 of the node-forecasting paper."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from propcache.api import cached_property

from ....forecasting.numerics.arrays import Floats, share
from .graph import NO_ROUTES, PlanChange, RouteGraph
from .weights import weighed

# How far an added route makes up for lost volume in `damage`: the paper's choice.
COMPENSATION = 0.5


@dataclass(frozen=True)
class Plan:
    """Every route of `graph` has a weight: as stated, or else as it follows from the plan `before`."""

    valid_from: int
    graph: RouteGraph
    before: RouteGraph | None

    @cached_property
    def change(self) -> PlanChange:
        """A first plan changes nothing."""
        return PlanChange.of(self.graph if self.before is None else self.before, self.graph)

    @cached_property
    def touched(self) -> list[str]:
        change = self.change
        return sorted(change.routes.nodes.to_numpy()[change.routes.flows(change.was_on != change.is_on).any(axis=0)])

    def measures(self, nodes: Sequence[str], compensation: float = COMPENSATION) -> dict[str, Floats]:
        """Equations 9 to 12. A node new to the plan has a neighbourhood of one, to keep its rate finite."""
        change = self.change
        of_routes = change.is_added, change.is_removed, change.was_on, change.old, change.old * change.is_removed
        sums = np.array([change.routes.flows(each).sum(axis=0) for each in of_routes])
        added, removed, degree, basis, lost = _of_nodes(sums, change.routes.nodes, nodes)
        change_rate = (added + removed) / np.maximum(degree, 1)
        damage = share(np.maximum(lost - compensation * added * share(basis, degree), 0), basis)
        return {
            "routes_added": added,
            "routes_removed": removed,
            "is_touched": np.sign(added + removed),
            "change_rate": change_rate,
            "damage": damage,
            "pressure": damage * change_rate,
        }


class HeldPlans(NamedTuple):
    # When each plan that the site holds begins.
    times: set[int]
    recent: list[Plan]

    @classmethod
    def of(cls, plans: Iterable[Plan], since: int) -> "HeldPlans":
        """Of those that began before `since`, only the last is kept."""
        times, recent = set(), []
        for plan in plans:
            times.add(plan.valid_from)
            if plan.valid_from < since:
                recent.clear()
            recent.append(plan)
        return cls(times, recent)


def structure(graph: RouteGraph, nodes: Sequence[str]) -> dict[str, Floats]:
    size = len(graph.nodes)
    is_mutual = np.isin(graph.destinations * size + graph.origins, graph.origins * size + graph.destinations)
    sums = np.vstack([graph.flows(graph.weights), graph.flows(np.ones(len(graph))), graph.outbound(is_mutual)])
    inbound, outbound, in_degree, out_degree, mutual = _of_nodes(sums, graph.nodes, nodes)
    return {
        "in_degree": in_degree,
        "out_degree": out_degree,
        "neighbours": in_degree + out_degree - mutual,
        "inbound": inbound,
        "outbound": outbound,
        "upstream_strength": share(inbound, in_degree),
        "downstream_strength": share(outbound, out_degree),
        "inbound_share": share(inbound, inbound + outbound),
    }


def build_plans(blocks: Iterable[pa.Table]) -> Iterator[Plan]:
    """From `routes` records in order of `valid_from`. Each is read only when it is asked for."""
    before = None
    for block in blocks:
        for valid_from, routes in zip(block["valid_from"].to_pylist(), block["routes"], strict=True):
            graph = weighed(RouteGraph.of(routes.values), before or NO_ROUTES)
            yield Plan(valid_from, graph, before)
            before = graph


def _of_nodes(rows: Floats, own: pd.Index, nodes: Sequence[str]) -> Floats:
    """From columns for the `own` nodes to columns for those, with 0 for any others."""
    return np.pad(rows, ((0, 0), (0, 1)))[:, own.get_indexer(pd.Index(nodes, dtype=object))]
