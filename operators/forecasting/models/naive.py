"""The simple baselines, for any period."""

import numpy as np

from ..base import Artifact, Forecaster
from ..covariates import Covariates
from ..distribution import Forecast
from ..numerics.arrays import Floats, filled
from ..panel import Panel

# A value that is missing is looked for this many seasons back.
_SEASONS_BACK = 2


class SeasonalNaive(Forecaster):
    """Repeats the last season: for hours, the same hour of last week."""

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        return Forecast(seasonal_naive(history, horizon))


def seasonal_naive(history: Panel, horizon: int) -> Floats:
    """The seasonal naive forecast y(t + h) = y(t + h - k m), by the longest season m that has a value.

    Where no season has one, it is the last value of the shortest season's span, and else NaN.
    """
    leads, seasons = np.arange(horizon), history.period.seasons
    points = np.full((horizon, len(history.names)), np.nan)
    for season in reversed(seasons):
        for back in range(1, _SEASONS_BACK + 1):
            if np.isnan(points).any():
                start = history.end - back * season
                points = filled(points, history.read(start, start + min(season, horizon))[leads % season])
    for row in history.read(history.end - seasons[0], history.end)[::-1] if np.isnan(points).any() else ():
        points = filled(points, row)
    return points
