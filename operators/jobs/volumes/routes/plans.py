"""Route plans, and the measures of Section 2.5 of the node-forecasting paper."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from ....forecasting.numerics.arrays import Floats, share
from .weights import weigh

# How far an added route makes up for lost volume in `damage`: the paper's choice.
COMPENSATION = 0.5


@dataclass(frozen=True)
class Plan:
    """Every edge of `graph` has a `weight`: as stated, or else as it follows from the plan `before` (see `weigh`)."""

    valid_from: int
    graph: nx.DiGraph
    before: nx.DiGraph | None

    @cached_property
    def added(self) -> list[tuple[str, str]]:
        return [] if self.before is None else sorted(self.graph.edges - self.before.edges)

    @cached_property
    def removed(self) -> list[tuple[str, str]]:
        return [] if self.before is None else sorted(self.before.edges - self.graph.edges)

    @cached_property
    def touched(self) -> list[str]:
        return sorted({node for route in self.added + self.removed for node in route})

    def measures(self, nodes: Sequence[str], compensation: float = COMPENSATION) -> dict[str, Floats]:
        """Equations 9 to 12. A node new to the plan has a neighbourhood of one, to keep its rate finite."""
        before = self.graph if self.before is None else self.before
        added, removed = (_degrees(nx.DiGraph(routes).degree(), nodes) for routes in (self.added, self.removed))
        degree, basis = _degrees(before.degree(), nodes), _degrees(before.degree(weight="weight"), nodes)
        lost = _degrees(before.edge_subgraph(self.removed).degree(weight="weight"), nodes)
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


def flows(graph: nx.DiGraph, nodes: Sequence[str]) -> Floats:
    """Each node's inbound and outbound weight, as two rows."""
    return np.stack([_degrees(degree(weight="weight"), nodes) for degree in (graph.in_degree, graph.out_degree)])


def structure(graph: nx.DiGraph, nodes: Sequence[str]) -> dict[str, Floats]:
    inbound, outbound = flows(graph, nodes)
    in_degree, out_degree = _degrees(graph.in_degree(), nodes), _degrees(graph.out_degree(), nodes)
    return {
        "in_degree": in_degree,
        "out_degree": out_degree,
        "neighbours": _degrees(((node, len(set(nx.all_neighbors(graph, node)))) for node in graph), nodes),
        "inbound": inbound,
        "outbound": outbound,
        "upstream_strength": share(inbound, in_degree),
        "downstream_strength": share(outbound, out_degree),
        "inbound_share": share(inbound, inbound + outbound),
    }


def build_plans(records: Iterable[dict[str, Any]]) -> list[Plan]:
    """From `routes` records in order of `valid_from`."""
    plans: list[Plan] = []
    for record in records:
        graph = nx.DiGraph()
        for route in record["routes"] or ():
            ends = route["origin"], route["destination"]
            known = graph.get_edge_data(*ends, {}).get("weight")
            graph.add_edge(*ends, weight=known if route["volume"] is None else (known or 0) + route["volume"])
        before = plans[-1].graph if plans else None
        weigh(graph, before or nx.DiGraph())
        plans.append(Plan(record["valid_from"], graph, before))
    return plans


def _degrees(degrees: Any, nodes: Sequence[str]) -> Floats:
    known = dict(degrees)
    return np.array([known.get(node, 0) for node in nodes], float)
