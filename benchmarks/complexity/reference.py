"""The four measures, computed plainly on one networkx graph at a time. Tests and benchmarks compare with this."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

import networkx as nx

Move = Mapping[str, Any]


def build_graph(moves: Iterable[Move], network: str, crane_order: Sequence[str] = ()) -> nx.Graph:
    """The network of one window's moves, which come in order. Each crane's node holds its `tasks`."""
    graph = nx.Graph()
    lifts, served, blocks = Counter(), defaultdict(list), defaultdict(set)

    def link(one: str, other: str, interactions: float = 1) -> None:
        if one != other:
            before = graph.get_edge_data(one, other, {"weight": 0})["weight"]
            graph.add_edge(one, other, weight=before + interactions)

    for move in moves:
        if not (crane := move.get(f"{network}_crane")):
            continue
        share = 0.5 if move.get("twin") else 1
        lifts[crane] += share
        if vehicle := move.get("vehicle"):
            served[crane].append(vehicle)
            link(crane, vehicle, share)
        if block := move.get("block"):
            blocks[block].add(crane)
    graph.add_nodes_from((crane, {"tasks": math.ceil(count)}) for crane, count in lifts.items())
    for vehicles in served.values():
        for pair in pairwise(vehicles):
            link(*pair)
    if network == "quay":
        neighbours = pairwise(sorted(lifts, key=lambda crane: _place(crane, crane_order)))
    else:
        neighbours = {pair for cranes in blocks.values() for pair in combinations(sorted(cranes), 2)}
    for pair in neighbours:
        link(*pair)
    for _, _, edge in graph.edges(data=True):
        edge["weight"] = math.ceil(edge["weight"])
    return graph


def barrat(graph: nx.Graph, node: str) -> float:
    """Barrat's weighted clustering. Its sum runs over ordered pairs, so each unordered pair counts twice."""
    links = {other: edge["weight"] for other, edge in graph[node].items()}
    if len(links) < 2:
        return 0.0
    closed = sum(links[one] + links[other] for one, other in combinations(links, 2) if graph.has_edge(one, other))
    return closed / (sum(links.values()) * (len(links) - 1))


def measures(graph: nx.Graph, community_tasks: int = 9) -> tuple[int, float, float, int]:
    """Nodes, mean degree, mean clustering and communities."""
    if not (nodes := len(graph)):
        return 0, 0.0, 0.0, 0
    clustering = sum(barrat(graph, node) for node in graph) / nodes
    communities = sum(tasks >= community_tasks for _, tasks in graph.nodes(data="tasks", default=0))
    return nodes, 2 * graph.number_of_edges() / nodes, clustering, communities


def _place(name: str, crane_order: Sequence[str]) -> tuple[int, list[str | int], str]:
    natural = [int(part) if part.isascii() and part.isdigit() else part for part in re.split(r"([0-9]+)", name)]
    return crane_order.index(name) if name in crane_order else len(crane_order), natural, name
