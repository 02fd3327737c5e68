"""The four measures of a network: nodes, mean degree, mean clustering and communities."""

import numpy as np
from numpy.typing import NDArray

from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.grouping import unpaired
from .networks import Graphs

_DIGITS = 12
# On a binary grid, sums are exact, and so the same in whatever order the nodes are numbered.
_GRID = 2.0**44
# A word holds 2**6 nodes.
_WORD_BITS = 6


def measure(graphs: Graphs, community_tasks: int) -> Floats:
    """A row for each window. An empty window has four zeros.

    Clustering is the weighted coefficient of Barrat et al. (2004), for a node of strength s and degree k:
    the sum of (w_ij + w_ih) / 2 over ordered pairs of linked neighbours j and h, divided by s (k - 1).
    """
    window, windows = graphs.node_window, graphs.windows
    degree, strength = graphs.by_node(None), graphs.strength()
    nodes = np.bincount(window, minlength=windows)
    # Barrat's sum over pairs of neighbours equals the sum, over edges, of weight times triangles.
    closed = graphs.by_node(graphs.weight * _triangles(graphs, nodes))
    for dense in graphs.dense_windows:
        edges, own = slice(*np.searchsorted(graphs.lower, [dense.first, dense.end])), slice(dense.first, dense.end)
        lower, higher = graphs.lower[edges] - dense.first, graphs.higher[edges] - dense.first
        degree[own], closed[own] = dense.sums(lower, higher, graphs.weight[edges])
    clustering = np.rint(closed / np.maximum(strength * (degree - 1), 1) * _GRID) / _GRID
    means = [np.bincount(window, values, windows) / np.maximum(nodes, 1) for values in (degree, clustering)]
    communities = np.bincount(window[graphs.tasks >= community_tasks], minlength=windows)
    return np.column_stack([nodes, *means, communities]).astype(float).round(_DIGITS)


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
