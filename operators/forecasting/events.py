"""A site's own events, and what they have done to volumes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .numerics.arrays import Flags, Floats, Ints
from .numerics.slicing import slices

# In place of a node: all of them alike.
EVERYWHERE = -1
_CLOSURE_WORDS = ("closure", "closed", "shutdown")
# The shrinkage of a name's lift, in mean levels, and of a node's own, in its levels plus its units.
_NAME_SHRINKAGE, _NODE_SHRINKAGE, _NODE_SHRINKAGE_UNITS = 0.02, 0.25, 20
# Even a closure leaves a positive expectation.
_LEAST_LIFT = 1e-4


@dataclass(frozen=True)
class Events:
    """An entry for each event and node, from slot `start` to before `end`."""

    name: np.ndarray
    start: Ints
    end: Ints
    node: Ints

    @classmethod
    def none(cls) -> "Events":
        return cls(np.empty(0, object), *np.empty((3, 0), np.int64))

    def __len__(self) -> int:
        return len(self.node)

    def of_nodes(self, nodes: Ints) -> "Events":
        places = pd.Index(nodes).get_indexer(pd.Index(self.node))
        is_kept = (places >= 0) | (self.node == EVERYWHERE)
        return Events(self.name[is_kept], self.start[is_kept], self.end[is_kept], places[is_kept])

    def names_at(self, slot: int, node: int) -> list[str]:
        entries = self.overlapping(slot, slot + 1)
        return self.name[entries[np.isin(self.node[entries], (node, EVERYWHERE))]].tolist()

    def overlapping(self, start: int, end: int) -> Ints:
        return np.flatnonzero((self.start < end) & (self.end > start))

    def are_on(self, slots: Ints, nodes: int) -> Flags:
        return self.combined(np.maximum, np.ones(len(self), bool), False, slots, nodes)

    def combined(self, how: np.ufunc, values: np.ndarray, blank: float, slots: Ints, nodes: int) -> np.ndarray:
        """Slots by nodes: the `values` of the entries that are on, reduced from `blank`."""
        if not len(self) or not len(entries := self.overlapping(slots.min(), slots.max() + 1)):
            return np.full((len(slots), nodes), blank, values.dtype)
        # Nothing changes from one start or end to the next, so one slot stands for all between them.
        _, firsts, rows = np.unique(np.searchsorted(self._edges, slots, "right"), True, True)
        distinct = slots[firsts, None]
        # The last column is that of `EVERYWHERE`.
        table = np.full((len(distinct), nodes + 1), blank, values.dtype)
        for part in slices(len(entries), len(distinct)):
            some = entries[part]
            row, at = np.nonzero((self.start[some] <= distinct) & (distinct < self.end[some]))
            how.at(table, (row, self.node[some[at]]), values[some[at]])
        return how(table[:, :-1], table[:, -1:])[rows]

    def lifts(self, seen: Callable[[Ints], tuple[Floats, Floats]], slots: Ints, level: Floats, unit: Floats) -> Floats:
        """For each entry, what events of its name have done to its node, shrunk towards what they did to all.

        A lift is the ratio estimate (actual + k prior) / (usual + k). Both values of k were set by hand.
        `seen` gives the actual and the usual volumes in some of the consecutive `slots`, with zero where unknown.
        """
        codes, names = pd.factorize(self.name)
        sums = self._sums(seen, slots, len(level))
        prior = np.array([not any(word in name.lower() for word in _CLOSURE_WORDS) for name in names], float)
        actual, usual = (np.bincount(codes, values) for values in sums)
        shrinkage = _NAME_SHRINKAGE * level.mean()
        common = ((actual + prior * shrinkage) / (usual + shrinkage))[codes]
        pairs = pd.factorize(codes * (len(level) + 1) + self.node)[0]
        actual, usual = (np.bincount(pairs, values)[pairs] for values in sums)
        shrinkage = (_NODE_SHRINKAGE * level + _NODE_SHRINKAGE_UNITS * unit)[self.node]
        lifts = np.where(self.node == EVERYWHERE, common, (actual + common * shrinkage) / (usual + shrinkage))
        return np.maximum(lifts, _LEAST_LIFT).astype(np.float32)

    @cached_property
    def _edges(self) -> Ints:
        return np.union1d(self.start, self.end)

    def _sums(self, seen: Callable[[Ints], tuple[Floats, Floats]], slots: Ints, nodes: int) -> Floats:
        """The actual and the usual volume during each entry, as differences of running sums."""
        sums = np.zeros((2, len(self)))
        for part in slices(len(slots), nodes):
            some = slots[part]
            if len(entries := self.overlapping(some[0], some[-1] + 1)):
                first, end = (np.clip(edge[entries] - some[0], 0, len(some)) for edge in (self.start, self.end))
                for total, values in zip(sums, seen(some), strict=True):
                    running = np.zeros((len(some) + 1, nodes + 1))
                    running[1:, :-1] = values.cumsum(axis=0, dtype=float)
                    running[:, EVERYWHERE] = running.sum(axis=1)
                    total[entries] += running[end, self.node[entries]] - running[first, self.node[entries]]
        return sums
