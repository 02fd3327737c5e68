"""Rolling-origin evaluation on a panel, for calibrating, combining and selecting models."""

from typing import NamedTuple

import numpy as np

from .numerics.arrays import Floats, Ints, spread_evenly
from .panel import Panel


class Folds(NamedTuple):
    """Pairs of an origin and a lead. Lead 1 is the period that starts at the origin."""

    origins: Ints
    leads: Ints

    @classmethod
    def grid(cls, origins: Ints, horizon: int) -> "Folds":
        return cls(np.repeat(origins, horizon), np.tile(np.arange(1, horizon + 1), len(origins)))

    def actuals(self, panel: Panel) -> Floats:
        """Pairs by series, with NaN where the panel does not know."""
        targets = self.origins + self.leads - 1
        first = int(targets.min(initial=panel.end))
        return panel.read(first, int(targets.max(initial=panel.end)) + 1)[targets - first]


def recent_origins(history: Panel, count: int) -> Ints:
    """One in each of the last of the shortest seasons, with history before them and actuals after them.

    They stay the same for a whole season, so hindcasts from them are worth caching.
    """
    season = history.period.seasons[0]
    seasons = (history.end - 1) // season - np.arange(count)[::-1]
    origins = seasons * season
    if history.period.name.endswith("min"):
        # Such horizons are short, and from midnight would see only the night, so these go round the day before.
        origins -= (seasons % count + 1) * season // count
    return origins[origins > history.start]


def sample(history: Panel, most: int) -> Panel:
    """At most that many series, spread evenly over the panel."""
    return history.of_series(spread_evenly(len(history.names), most))
