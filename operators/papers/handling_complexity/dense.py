"""Windows in which so many yard cranes share blocks that their pairs are held as bit sets, and never listed."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...forecasting.numerics.arrays import Ints
from ...forecasting.numerics.grouping import opens_run, stable_order

# A row of 64-bit words for each node.
Bits = NDArray[np.uint64]
# So many words fit in the processor's cache.
_WORDS_AT_ONCE = 32_768


@dataclass(frozen=True)
class DenseWindow:
    """The window of the nodes from `first` to before `end`. Within it, nodes are counted from zero."""

    first: int
    end: int
    # Which crane worked in which block, each pair once.
    crane: Ints
    block: Ints

    def mates(self) -> Bits:
        """For each node, the other cranes of its blocks."""
        count, order = self.end - self.first, stable_order(self.crane)
        crane, block = self.crane[order], np.unique(self.block, return_inverse=True)[1][order]
        members, mates = _bits(block, crane, int(block.max()) + 1, count), _bits(crane, crane, count, count)
        starts = np.flatnonzero(opens_run(crane)).tolist()
        for start, end in zip(starts, [*starts[1:], len(crane)], strict=True):
            # Each of its blocks holds the crane itself, whose bit this clears.
            mates[crane[start]] ^= np.bitwise_or.reduce(members[block[start:end]])
        return mates

    def sums(self, lower: Ints, higher: Ints, weight: np.ndarray) -> tuple[Ints, np.ndarray]:
        """Each node's degree, and its sum over edges of weight times triangles, given the window's other edges.

        Triangles are counted by intersecting bit sets. Those on the edges to a crane's mates are the links among
        the mates, counted once for all cranes with the same mates, and the links from its other neighbours to them.
        """
        count, mates = self.end - self.first, self.mates()
        one, other = np.concatenate([lower, higher]), np.concatenate([higher, lower])
        linked = mates | _bits(one, other, count, count)
        closed = np.bincount(one, np.tile(weight * _shared(linked, lower, linked, higher), 2), count).astype(float)
        is_further = ~are_set(mates, one, other)
        one, other = one[is_further], other[is_further]
        closed += np.bincount(one, _shared(mates, one, linked, other), count)

        cranes, alike = np.unique(self.crane), defaultdict(list)
        circles = mates | _bits(cranes, cranes, count, count)
        for crane in cranes.tolist():
            alike[circles[crane].tobytes()].append(crane)
        for group in alike.values():
            members = np.flatnonzero(np.unpackbits(circles[group[0]].astype("<u8").view(np.uint8), bitorder="little"))
            # Less the crane's own links to its mates, each of which is counted from both ends.
            closed[group] += _links_into(circles[group[0]], linked, members) - 2 * (len(members) - 1)
        return sizes(linked), closed


def sizes(sets: Bits) -> Ints:
    return np.bitwise_count(sets).sum(axis=1, dtype=np.int64)


def are_set(sets: Bits, rows: Ints, nodes: Ints) -> NDArray[np.bool_]:
    return (sets[rows, nodes >> 6] & _mask(nodes)) != 0


def _mask(nodes: Ints) -> Bits:
    return np.uint64(1) << (nodes & 63).astype(np.uint64)


def _bits(rows: Ints, nodes: Ints, height: int, count: int) -> Bits:
    sets = np.zeros((height, (count + 63) >> 6), np.uint64)
    np.bitwise_or.at(sets, (rows, nodes >> 6), _mask(nodes))
    return sets


def _batches(count: int, sets: Bits) -> list[slice]:
    step = max(_WORDS_AT_ONCE // sets.shape[1], 1)
    return [slice(first, first + step) for first in range(0, count, step)]


def _shared(sets: Bits, rows: Ints, other_sets: Bits, other_rows: Ints) -> Ints:
    shared = np.empty(len(rows), np.int64)
    for some in _batches(len(rows), sets):
        shared[some] = sizes(sets[rows[some]] & other_sets[other_rows[some]])
    return shared


def _links_into(circle: Bits, linked: Bits, members: Ints) -> int:
    """Twice the number of edges among the members. Only the words in which the circle has any are read."""
    links, words = 0, np.flatnonzero(circle)
    span = slice(words[0], words[-1] + 1)
    for some in _batches(len(members), linked):
        links += int(np.bitwise_count(linked[members[some], span] & circle[span]).sum(dtype=np.uint32))
    return links
