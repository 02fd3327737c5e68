"""Weights for the routes of a plan, also for those that state no volume."""

from statistics import median

import networkx as nx
import numpy as np

# A route that takes over from no other starts at this share of its origin's median route.
_NEW_ROUTE_SHARE = 0.5

# Sums of weights that differ by less than this share are equal.
_ROUNDING = 1e-9

_Route = tuple[str, str]


def weigh(graph: nx.DiGraph, before: nx.DiGraph) -> None:
    """In place, in the unit of the plan before, so that flow is conserved where no volume says otherwise.

    The graph gains `unit`, the stated volume that a weight of 1 stands for, or None while no plan has stated any.
    Each node gains `is_stated`: whether all the routes that leave it state their volume.
    """
    for node, routes in graph.adjacency():
        graph.nodes[node]["is_stated"] = all(route["weight"] is not None for route in routes.values())
    stated = [route for *_, route in graph.edges(data=True) if route["weight"] is not None]
    graph.graph["unit"] = unit = _unit(graph, before) if stated else before.graph.get("unit")
    for route in stated:
        route["weight"] /= unit
    usual = median(
        [route["weight"] for route in stated] or [weight for *_, weight in before.edges.data("weight")] or [1]
    )
    unstated = {origin: [end for end in ends if ends[end]["weight"] is None] for origin, ends in graph.adjacency()}
    handed_over = _hand_over(graph, before)
    for origin in graph:
        _keep_sending(graph, before, origin, handed_over, usual)
    if before and any(unstated.values()):
        _pass_on(graph, before, unstated)


def _unit(graph: nx.DiGraph, before: nx.DiGraph) -> float:
    """The unit stays unless most origins' totals have moved the same way. An origin's split says nothing of it."""
    unit = before.graph.get("unit")
    sent, had = graph.out_degree(weight="weight"), dict(before.out_degree(weight="weight"))
    whole = [node for node, is_stated in graph.nodes.data("is_stated") if is_stated and had.get(node) and sent[node]]
    if not whole or (unit and 2 * len(whole) <= sum(map(bool, had.values()))):
        return unit or 1.0
    ratios = [sent[node] / had[node] for node in whole]
    if unit is None:
        return median(ratios)
    return float(np.clip(unit, np.quantile(ratios, 0.25, method="lower"), np.quantile(ratios, 0.75, method="higher")))


def _hand_over(graph: nx.DiGraph, before: nx.DiGraph) -> set[_Route]:
    """A hub that loses inbound routes hands its closed routes to whoever now serves their ends. Gives those routes."""
    closed = sorted(before.edges - graph.edges)
    closers, drained = {origin for origin, _ in closed}, {end for _, end in closed}
    handed_over = set()
    for origin, end in closed:
        if origin in drained and end in graph:
            heirs = [
                route
                for other, route in graph.pred[end].items()
                if other not in closers and not before.has_edge(other, end) and not graph.nodes[other]["is_stated"]
            ]
            for route in heirs:
                route["weight"] = (route["weight"] or 0) + before.edges[origin, end]["weight"] / len(heirs)
                route["is_inherited"] = True
                handed_over.add((origin, end))
    return handed_over


def _keep_sending(graph: nx.DiGraph, before: nx.DiGraph, origin: str, handed_over: set[_Route], usual: float) -> None:
    """An origin keeps sending what it sent: over its new routes if it has any, and else over those that remain."""
    new, old = graph.succ[origin], before.succ.get(origin, {})
    unstated = [end for end, route in new.items() if route["weight"] is None]
    kept, added = [end for end in unstated if end in old], [end for end in unstated if end not in old]
    remaining = sum(old[end]["weight"] for end in kept)
    freed = sum(route["weight"] for end, route in old.items() if (origin, end) not in handed_over) - remaining
    freed -= sum(route["weight"] or 0 for end, route in new.items() if end in old or not route.get("is_inherited"))
    for end in kept:
        scale = 1 + freed / remaining if remaining and (freed < 0 or not added) else 1
        new[end]["weight"] = old[end]["weight"] * max(scale, 0)
    fresh = _NEW_ROUTE_SHARE * median(route["weight"] for route in old.values()) if old else usual
    for end in added:
        new[end]["weight"] = freed / len(added) if freed > _ROUNDING * remaining else fresh


def _pass_on(graph: nx.DiGraph, before: nx.DiGraph, unstated: dict[str, list[str]]) -> None:
    """A hub forwards the same share of what it gets. On a cycle, as in a table of journeys, that cannot be told."""
    parts = nx.condensation(graph)
    for part in nx.topological_sort(parts):
        node, *others = parts.nodes[part]["members"]
        if others or not unstated[node] or graph.has_edge(node, node):
            continue
        gets, sends = (degree(node, weight="weight") for degree in (graph.in_degree, graph.out_degree))
        got, sent = (
            degree(node, weight="weight") if node in before else 0 for degree in (before.in_degree, before.out_degree)
        )
        routes = [graph.edges[node, end] for end in unstated[node]]
        free = sum(route["weight"] for route in routes)
        if gets != got and free and (sent or not got):
            due = sent + (gets - got) * (min(sent / got, 1) if got else 1)
            for route in routes:
                route["weight"] *= max(1 + (due - sends) / free, 0)
