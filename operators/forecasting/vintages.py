"""One covariate's values, as they were known at any time."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.periods import DAY, HOUR, MINUTE
from .events import EVERYWHERE
from .memo import digest
from .numerics.arrays import Floats, Ints, filled, share
from .numerics.grouping import opens_run, stable_order

# The spacings that a covariate may have. A value holds until the next would be due.
_STEPS = np.array([5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY])
# A period's mean needs this share of the values that are due in it.
_LEAST_SHARE = 0.7
ALWAYS_KNOWN, _NEVER = -(2**40), 2**40
_LEFT_OUT = -2
_COLUMNS = ("time", "known_from", "node", "value", "replaced_at")


class Vintages(NamedTuple):
    """A row for each version of a value, in the order in which they became known. Times are on the local clock."""

    time: Ints
    known_from: Ints
    node: Ints
    value: Floats
    # When the next version of the value became known, if there is one.
    replaced_at: Ints
    # The seconds from one value to the next, and the nodes of the panel.
    step: int
    nodes: int
    # What became known later is left out, and replaces nothing.
    present: int = _NEVER - 1

    @classmethod
    def of(cls, time: Ints, known_from: Ints, node: Ints, value: Floats, nodes: int) -> "Vintages":
        order = stable_order(pd.factorize(known_from, sort=True)[0])
        time, known_from, node, value = time[order], known_from[order], node[order].astype(np.int32), value[order]
        places, times = pd.factorize(time, sort=True)
        gaps, keys = np.diff(times), places * (nodes + 1) + node % (nodes + 1)
        step = _STEPS[max(np.searchsorted(_STEPS, np.median(gaps) if len(gaps) else DAY, "right") - 1, 0)]
        order, replaced_at = stable_order(keys), np.full(len(time), _NEVER)
        replaced_at[order[:-1]] = np.where(opens_run(keys[order])[1:], _NEVER, known_from[order[1:]])
        return cls(time, known_from, node, value, replaced_at, int(step), nodes)

    @property
    def digest(self) -> bytes:
        return digest(self.time, self.known_from, self.node, self.value, np.array([self.step, self.nodes]))

    def as_of(self, instant: int) -> "Vintages":
        known = self._where(slice(np.searchsorted(self.known_from, instant, "right")))
        return known._replace(present=min(instant, self.present))

    def of_nodes(self, nodes: Ints) -> "Vintages":
        # The last place is that of `EVERYWHERE`.
        places = np.append(np.full(self.nodes, _LEFT_OUT, np.int32), np.int32(EVERYWHERE))
        places[nodes] = np.arange(len(nodes))
        return self._replace(node=(node := places[self.node]), nodes=len(nodes))._where(
            np.flatnonzero(node != _LEFT_OUT)
        )

    def values(self, start: int, end: int, seconds: int, notice: float | None = None) -> Floats:
        """The newest vintages, as periods of that length by nodes, or by 1 where all nodes share them.

        A node's own value stands before the site's. A period with several values has their mean. With a `notice`,
        only vintages count that were given at least that many seconds ahead.
        """
        size = max(self.step, seconds)
        first, last = start * seconds // size, -(-end * seconds // size)
        rows, columns = self._newest(first * size, last * size, notice), 1 + self.nodes * bool((self.node >= 0).any())
        cells, node = (self.time[rows] // size - first) * columns, self.node[rows]
        cells += np.where(node == EVERYWHERE, columns - 1, node)
        sums, counts = (
            np.bincount(cells, each, (last - first) * columns).astype(float) for each in (self.value[rows], None)
        )
        means = np.where(counts >= _LEAST_SHARE * size / self.step, share(sums, counts), np.nan).reshape(-1, columns)
        means = filled(means[:, :-1], means[:, -1:]) if columns > 1 else means
        return means[np.arange(start, end) * seconds // size - first]

    def notice(self, start: int, end: int) -> float | None:
        """How many seconds ahead the newest vintages between those times were given, as a median."""
        rows = self._newest(start, end)
        return float(np.median(self.time[rows] - self.known_from[rows])) if len(rows) else None

    def _newest(self, start: int, end: int, notice: float | None = None) -> Ints:
        is_newest, until = (self.time >= start) & (self.time < end), self.present
        if notice is not None:
            until = np.minimum(self.time - math.ceil(notice), until)
            is_newest &= self.known_from <= until
        return np.flatnonzero(is_newest & (self.replaced_at > until))

    def _where(self, rows: Ints | slice) -> "Vintages":
        return self._replace(**{name: getattr(self, name)[rows] for name in _COLUMNS})
