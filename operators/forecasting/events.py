"""A site's own events, and what they have done to volumes."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
from propcache.api import cached_property

from .numerics.arrays import TINY, Flags, Floats, Ints
from .numerics.slicing import slices

# In place of a node: all of them alike.
EVERYWHERE = -1
# The shrinkage of a name's lift, in mean levels, and of a node's own, in its levels plus its units.
_NAME_SHRINKAGE, _NODE_SHRINKAGE, _NODE_SHRINKAGE_UNITS = 0.02, 0.25, 20
# Even a closure leaves a positive expectation.
_LEAST_LIFT = 1e-4
# The deviation of a lift that nothing has been seen of, and that of any other as a share of its effect.
_UNSEEN_DEVIATION, _SEEN_DEVIATION = 0.15, 0.15


@dataclass(frozen=True)
class Events:
    """An entry for each event and node, from slot `start` to before `end`."""

    name: np.ndarray
    start: Ints
    end: Ints
    node: Ints
    # How much of those slots it fills.
    share: Floats
    # What was stated for it, or else for earlier events of its name, and else 1.
    factor: Floats

    @classmethod
    def none(cls) -> "Events":
        slots, amounts = np.empty(0, np.int64), np.empty(0, np.float32)
        return cls(np.empty(0, object), slots, slots, slots, amounts, amounts)

    def __len__(self) -> int:
        return len(self.node)

    def of_nodes(self, nodes: Ints) -> "Events":
        places = pd.Index(nodes).get_indexer(pd.Index(self.node))
        is_kept = (places >= 0) | (self.node == EVERYWHERE)
        return replace(self, node=places).where(is_kept)

    def where(self, entries: Flags | Ints) -> "Events":
        return Events(*(getattr(self, each.name)[entries] for each in fields(self)))

    def coarsened(self, span: int) -> "Events":
        """In periods of that many slots."""
        start, end = self.start // span, -(-self.end // span)
        filling = self.share * (self.end - self.start) / ((end - start) * span)
        return replace(self, start=start, end=end, share=filling.astype(np.float32))

    def diluted(self, factors: Floats) -> Floats:
        """The entries' factors over the whole of their slots."""
        return np.where(self.share < 1, 1 + self.share * (factors - 1), factors)

    def names_at(self, slot: int, node: int) -> list[str]:
        entries = np.flatnonzero((self.node == node) | (self.node == EVERYWHERE))
        return self.name[entries[(self.start[entries] <= slot) & (slot < self.end[entries])]].tolist()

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

    def lifts(self, sums: Floats, level: Floats, unit: Floats) -> tuple[Floats, Floats]:
        """For each entry, what events of its name have done to its node, shrunk towards what they did to all.

        A lift is the ratio estimate (actual + k prior) / (usual + k), from the entries' `sums`. Both values of k were
        set by hand. Also gives each lift's standard deviation.
        """
        codes = pd.factorize(self.name)[0]
        actual, usual = (np.bincount(codes, values)[codes] for values in sums)
        shrinkage, is_seen = _NAME_SHRINKAGE * level.mean() + TINY, (usual > 0) | (self.factor != 1)
        common = (actual + self.factor * shrinkage) / (usual + shrinkage)
        pairs = pd.factorize(codes * (len(level) + 1) + self.node)[0]
        actual, usual = (np.bincount(pairs, values)[pairs] for values in sums)
        shrinkage = (_NODE_SHRINKAGE * level + _NODE_SHRINKAGE_UNITS * unit)[self.node]
        lifts = np.where(self.node == EVERYWHERE, common, (actual + common * shrinkage) / (usual + shrinkage))
        deviations = np.where(is_seen, _SEEN_DEVIATION * np.minimum(np.abs(lifts - 1), lifts), _UNSEEN_DEVIATION)
        return np.maximum(lifts, _LEAST_LIFT).astype(np.float32), deviations.astype(np.float32)

    @cached_property
    def _edges(self) -> Ints:
        return np.union1d(self.start, self.end)

    def sums(self, seen: Callable[[Ints], tuple[Floats, Floats]], slots: Ints, nodes: int) -> Floats:
        """The actual and the usual volume during each entry, as differences of running sums.

        `seen` gives both in some of the consecutive `slots`, with zero where unknown.
        """
        sums = np.zeros((2, len(self)))
        for part in slices(len(slots), nodes) if len(self) else ():
            some = slots[part]
            if len(entries := self.overlapping(some[0], some[-1] + 1)):
                first, end = (np.clip(edge[entries] - some[0], 0, len(some)) for edge in (self.start, self.end))
                for total, values in zip(sums, seen(some), strict=True):
                    running = np.zeros((len(some) + 1, nodes + 1))
                    running[1:, :-1] = values.cumsum(axis=0, dtype=float)
                    running[:, EVERYWHERE] = running.sum(axis=1)
                    total[entries] += running[end, self.node[entries]] - running[first, self.node[entries]]
        return sums
