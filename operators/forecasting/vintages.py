"""One covariate's values, as they were known at any time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.periods import DAY, HOUR, MINUTE
from .events import EVERYWHERE
from .numerics.arrays import Flags, Floats, Ints, filled, share

# The spacings that a covariate may have. A value holds until the next would be due.
_STEPS = np.array([5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY])
# A period's mean needs this share of the values that are due in it.
_LEAST_SHARE = 0.7
ALWAYS_KNOWN = -(2**40)


class Vintages(NamedTuple):
    """A row for each version of a value, in the order in which they became known. Times are on the local clock."""

    time: Ints
    known_from: Ints
    node: Ints
    value: Floats
    # The seconds from one value to the next, and the nodes of the panel.
    step: int
    nodes: int

    @classmethod
    def of(cls, time: Ints, known_from: Ints, node: Ints, value: Floats, nodes: int) -> "Vintages":
        order, gaps = np.argsort(known_from, kind="stable"), np.diff(np.unique(time))
        step = _STEPS[max(np.searchsorted(_STEPS, np.median(gaps) if len(gaps) else DAY, "right") - 1, 0)]
        return cls(time[order], known_from[order], node[order], value[order], int(step), nodes)

    def where(self, rows: Flags) -> "Vintages":
        return Vintages(
            self.time[rows], self.known_from[rows], self.node[rows], self.value[rows], self.step, self.nodes
        )

    def of_nodes(self, nodes: Ints) -> "Vintages":
        places = pd.Index(nodes).get_indexer(pd.Index(self.node))
        return self._replace(node=places, nodes=len(nodes)).where((places >= 0) | (self.node == EVERYWHERE))

    def values(self, start: int, end: int, seconds: int) -> Floats:
        """The newest vintages, as periods of that length by nodes, or by 1 where all nodes share them.

        A node's own value stands before the site's. A period with several values has their mean.
        """
        size = max(self.step, seconds)
        first, last = start * seconds // size, -(-end * seconds // size)
        some = self.where((self.time >= first * size) & (self.time < last * size))
        columns = 1 + self.nodes * bool((self.node != EVERYWHERE).any())
        is_newest = ~pd.Index(some.time * columns + some.node % columns).duplicated("last")
        cells = ((some.time // size - first) * columns + some.node % columns)[is_newest]
        sums, counts = (
            np.bincount(cells, each, (last - first) * columns).astype(float) for each in (some.value[is_newest], None)
        )
        means = np.where(counts >= _LEAST_SHARE * size / self.step, share(sums, counts), np.nan).reshape(-1, columns)
        means = filled(means[:, :-1], means[:, -1:]) if columns > 1 else means
        return means[np.arange(start, end) * seconds // size - first]

    def notice(self, start: int, end: int) -> float | None:
        """How many seconds ahead the newest vintages between those times were given, as a median."""
        some = self.where((self.time >= start) & (self.time < end))
        is_newest = ~pd.Index(some.time * (self.nodes + 1) + some.node).duplicated("last")
        return float(np.median((some.time - some.known_from)[is_newest])) if is_newest.any() else None
