"""The simple forecasts that scores are given beside."""

import numpy as np

from ...forecasting.metrics import OTHER_BASELINE
from ...forecasting.numerics.arrays import Floats, Ints, quantile
from ...forecasting.numerics.slicing import by_nodes
from ...forecasting.panel import Panel
from ...forecasting.volume_panel import seasonal_values

# By column: the hours in a season, and how many seasons the median is taken of.
_MEDIANS = {
    "baseline": (24, 7),
    OTHER_BASELINE + "last week": (168, 1),
    OTHER_BASELINE + "median of 4 weeks": (168, 4),
}


class SimpleBaselines:
    """Seasonal medians of the hours before a midnight, for any origin of the day that follows."""

    def __init__(self, history: Panel, midnight: int, horizon: int) -> None:
        self._midnight = midnight
        self._medians = {
            # One more hour is for a clock that goes forward.
            column: by_nodes(quantile, seasonal_values(history, midnight, season, count, min(season, 25 + horizon)))
            for column, (season, count) in _MEDIANS.items()
        }

    def columns(self, slots: Ints, nodes: Ints) -> dict[str, Floats]:
        """Slots by nodes, with NaN where none of those hours is known."""
        return {
            column: medians[np.ix_((slots - self._midnight) % _MEDIANS[column][0], nodes)].astype(float)
            for column, medians in self._medians.items()
        }
