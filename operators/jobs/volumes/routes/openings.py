"""Nodes that a plan sends volume to, and that have had none: no factor can forecast those."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....forecasting.numerics.arrays import Floats, Ints, filled, known_mean
from ....forecasting.panel import Panel
from .effects import Effect

# The weeks before a change that give the shape of what it moves.
_SHAPE_WEEKS = 4
# A node that has reported nothing this many days after its routes began is taken not to report at all.
_SILENT_DAYS = 7


class Opening(NamedTuple):
    name: str
    start: int
    # The period from which a later plan sends it nothing.
    end: float
    # What it gets in each period of a week, by the period's number modulo the week's.
    week: Floats
    # As a share of that.
    deviation: float
    # The nodes that lose it, and the share of each one's volume that it gets.
    donors: Ints
    shares: Floats

    def volumes(self, slots: Ints, of_donors: Floats | None) -> Floats:
        """With the donors' forecasts, it follows their trend, seasons and holidays."""
        volumes = self.week[slots % len(self.week)] if of_donors is None else of_donors @ self.shares
        return volumes * ((self.start <= slots) & (slots < self.end))

    def has_reported(self, history: Panel) -> bool:
        """From then on, it is forecast from its own records."""
        if self.start >= history.end or self.name not in history.names:
            return False
        return bool((history.read(self.start, history.end, np.array([history.names.index(self.name)])) > 0).any())


def read_openings(effects: Sequence[Effect], history: Panel) -> Iterator[Opening]:
    """Each gets its volume at the times of the week at which the nodes that lose it had it."""
    day = history.period.per_day
    midnight, week = history.end // day * day, 7 * day
    for at, effect in enumerate(effects):
        if not effect.openings or effect.start < midnight - _SILENT_DAYS * day:
            continue
        until, is_donor = min(effect.start, midnight), effect.factors < 1
        donors, lost = effect.nodes[is_donor], 1 - effect.factors[is_donor]
        past = history.read(until - _SHAPE_WEEKS * week, until, donors)
        usual = known_mean(past.reshape(_SHAPE_WEEKS, week, -1))
        by_time_of_day = np.tile(known_mean(usual.reshape(7, day, -1), 0), (7, 1))
        shape = np.roll(filled(usual, by_time_of_day) @ lost, until % week).astype(float)
        for name, (volume, deviation) in effect.openings.items() if shape.any() else ():
            # One that had routes but no records is outside the network, or does not report.
            if name in history.names or not (effect.plan.before and effect.plan.before.receives(name)):
                ends = (later.start for later in effects[at + 1 :] if not later.plan.graph.receives(name))
                scale, end = 7 * volume / shape.sum(), next(ends, np.inf)
                yield Opening(name, effect.start, end, scale * shape, deviation, donors, scale * lost)
