"""Thirteen measures of how alike two nodes of a graph are, each for all pairs at once."""

from collections.abc import Callable, Sequence

import numpy as np
from propcache.api import cached_property

from ...forecasting.numerics.arrays import TINY, Floats

# The paper leaves these three open, so they were set by hand. The weight of the second-order term.
ALPHA = 0.1
_WALK_STEPS = 3
# Katz's decay, as a share of the largest at which his sum converges.
_KATZ_SHARE = 0.5


class Graph:
    """An undirected graph without weights, and what several indices need of it."""

    def __init__(self, links: Floats) -> None:
        self.links = links
        self.degrees = links.sum(axis=1)
        self.identity = np.eye(len(links))

    @cached_property
    def common(self) -> Floats:
        return self.links @ self.links

    @cached_property
    def laplacian(self) -> Floats:
        return np.diag(self.degrees) - self.links

    @cached_property
    def walks(self) -> list[Floats]:
        """For each length, the share of all random walks that run between two nodes, either way."""
        step = _ratio(self.links, self.degrees[:, None])
        walks = [self.links / max(1, self.degrees.sum())]
        while len(walks) < _WALK_STEPS:
            walks.append(walks[-1] @ step)
        return [walk + walk.T for walk in walks]

    def common_weighed_down(self, by: Floats) -> Floats:
        return _ratio(self.links, by) @ self.links


def _friend_link(graph: Graph) -> Floats:
    others = max(1, len(graph.links) - 2)
    return graph.common / others + graph.common @ graph.links / (2 * others * max(1, others - 1))


def _katz(graph: Graph) -> Floats:
    decay = _KATZ_SHARE / max(1, np.linalg.eigvalsh(graph.links)[-1])
    return np.linalg.inv(graph.identity - decay * graph.links)


def _commute(graph: Graph) -> Floats:
    """The reciprocal of the resistance distance, so that nearer is more alike; 0 where no path exists."""
    values, vectors = np.linalg.eigh(graph.laplacian)
    is_zero = values < TINY
    inverse = vectors[:, ~is_zero] / values[~is_zero] @ vectors[:, ~is_zero].T
    is_reachable = vectors[:, is_zero] @ vectors[:, is_zero].T > TINY
    return _ratio(is_reachable, np.add.outer(inverse.diagonal(), inverse.diagonal()) - 2 * inverse)


# A stored classifier names its indices by their places here, so new ones go at the end.
INDICES: dict[str, Callable[[Graph], Floats]] = {
    "CN": lambda graph: graph.common,
    "AA": lambda graph: graph.common_weighed_down(np.log(np.maximum(graph.degrees, 1))),
    "RA": lambda graph: graph.common_weighed_down(graph.degrees),
    "PA": lambda graph: np.outer(graph.degrees, graph.degrees),
    "Jaccard": lambda graph: _ratio(graph.common, np.add.outer(graph.degrees, graph.degrees) - graph.common),
    "HPI": lambda graph: _ratio(graph.common, np.minimum.outer(graph.degrees, graph.degrees)),
    "LRW": lambda graph: graph.walks[-1],
    "SRW": lambda graph: np.sum(graph.walks, axis=0),
    "FL": _friend_link,
    "Katz": _katz,
    "ACT": _commute,
    "LHNII": lambda graph: _ratio(graph.common, np.outer(graph.degrees, graph.degrees)),
    "MFI": lambda graph: np.linalg.inv(graph.identity + graph.laplacian),
}


def similarities(links: Floats, names: Sequence[str] = tuple(INDICES), alpha: float = ALPHA) -> Floats:
    """S + alpha S² for each named index, as [node, node, index]. No node counts as alike to itself in S."""
    graph = Graph(links)
    first = np.array([INDICES[name](graph) for name in names]) * (1 - graph.identity)
    return np.moveaxis(first + alpha * first @ first, 0, -1)


def _ratio(part: np.ndarray, whole: Floats) -> Floats:
    return part / np.where(whole > TINY, whole, np.inf)
