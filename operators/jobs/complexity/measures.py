"""The four measures of a network: nodes, mean degree, mean clustering and communities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import unpaired
from .networks import Graphs
from .results import MEASURES, NETWORKS

# NumPy's stubs lose the element type in too many operations for `float64` to be checkable.
Floats = NDArray[Any]
SERIES = tuple(f"{network}.{measure}" for network in NETWORKS for measure in MEASURES)
NODES, DEGREE, CLUSTERING, COMMUNITIES = range(len(MEASURES))
_DIGITS = 12
_GRID = 2.0**44
# A word holds 2**6 nodes.
_WORD_BITS = 6


def measure(graphs: Graphs, community_tasks: int) -> Floats:
    """A row for each window. An empty window has four zeros."""
    window, windows = graphs.node_window, graphs.windows
    degree, strength = graphs.by_node(None), graphs.strength()
    nodes = np.bincount(window, minlength=windows)
    # Barrat's sum over pairs of neighbours equals the sum, over edges, of weight times triangles.
    closed = graphs.by_node(graphs.weight * _triangles(graphs, nodes))
    for crowd in graphs.crowds:
        edges, own = slice(*np.searchsorted(graphs.lower, [crowd.first, crowd.end])), slice(crowd.first, crowd.end)
        lower, higher = graphs.lower[edges] - crowd.first, graphs.higher[edges] - crowd.first
        degree[own], closed[own] = crowd.sums(lower, higher, graphs.weight[edges])
    # On a binary grid, sums are exact, and so the same in whatever order the nodes are numbered.
    clustering = np.rint(closed / np.maximum(strength * (degree - 1), 1) * _GRID) / _GRID
    means = [np.bincount(window, values, windows) / np.maximum(nodes, 1) for values in (degree, clustering)]
    communities = np.bincount(window[graphs.tasks >= community_tasks], minlength=windows)
    return np.column_stack([nodes, *means, communities]).round(_DIGITS)


def possible(values: Floats, cranes: Floats) -> Floats:
    """The nearest values that networks can have. The last axis holds the measures, the one before it the networks."""
    values = np.maximum(np.nan_to_num(values, posinf=0), 0)
    nodes = values[..., NODES]
    most = np.stack([nodes, np.maximum(nodes - 1, 0), np.clip(nodes - 1, 0, 1), np.minimum(nodes, cranes)], axis=-1)
    return np.minimum(values, most)


def _triangles(graphs: Graphs, nodes: NDArray[np.intp]) -> NDArray[np.int64]:
    """How many neighbours the two ends of each edge share, by intersecting bit sets a word at a time."""
    window = graphs.node_window
    word, bit = unpaired(np.arange(len(window)) - (np.cumsum(nodes) - nodes)[window], _WORD_BITS)
    mask = np.uint64(1) << bit.astype(np.uint64)
    shared = np.zeros(len(graphs.lower), np.int64)
    lower, higher, edges, size = graphs.lower, graphs.higher, np.arange(len(shared)), nodes[window]
    for current in range(int(word.max(initial=0)) + 1):
        if current:
            kept = np.flatnonzero(size[lower] > current << _WORD_BITS)
            lower, higher, edges = lower[kept], higher[kept], edges[kept]
        in_word, neighbours = mask * (word == current), np.zeros(len(window), np.uint64)
        np.add.at(neighbours, lower, in_word[higher])
        np.add.at(neighbours, higher, in_word[lower])
        shared[edges if current else ...] += np.bitwise_count(neighbours[lower] & neighbours[higher])
    return shared
