"""The simple forecasts that scores are given beside."""

import numpy as np

from ...forecasting.metrics import OTHER_BASELINE
from ...forecasting.numerics.arrays import Floats, Ints, quantile
from ...forecasting.numerics.slicing import by_nodes
from ...forecasting.panel import DAYS, Panel, Period
from ...forecasting.volume_panel import seasonal_values

# By name: the days in a season, and how many seasons the median is taken of. The first stands in for the others.
_WEEKLY = {"last week": (7, 1), "median of 4 weeks": (7, 4)}
_BELOW_A_DAY = {"median of 7 days": (1, 7), **_WEEKLY}
_BY_DAY = {**_WEEKLY, "last year": (364, 1), "last day": (1, 1)}


def baselines_of(period: Period) -> dict[str, tuple[int, int]]:
    return _BY_DAY if period == DAYS else _BELOW_A_DAY


class SimpleBaselines:
    """Seasonal medians of the periods before a midnight, for any origin of the day that follows."""

    def __init__(self, history: Panel, horizon: int) -> None:
        per_day = history.period.per_day
        self._midnight = history.end // per_day * per_day
        self._medians: dict[str, tuple[int, Floats]] = {}
        for name, (days, count) in baselines_of(history.period).items():
            # A second day is for a clock that goes forward.
            season = days * per_day
            values = seasonal_values(history, self._midnight, season, count, min(season, 2 * per_day + horizon))
            self._medians[OTHER_BASELINE + name if self._medians else "baseline"] = season, by_nodes(quantile, values)

    def columns(self, slots: Ints, nodes: Ints) -> dict[str, Floats]:
        """Slots by nodes, with NaN where none of those periods is known."""
        return {
            column: medians[np.ix_((slots - self._midnight) % season, nodes)].astype(float)
            for column, (season, medians) in self._medians.items()
        }
