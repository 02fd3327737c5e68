"""Models that forecast from every origin in one pass, so that their hindcasts cost next to nothing."""

from abc import abstractmethod

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..base import Artifact, Forecaster
from ..covariates import Covariates
from ..distribution import HIGH, LOW, Forecast
from ..numerics.arrays import Floats, Ints, filled, share
from ..panel import Panel

# A forecast comes with the hindcasts of this many of the shortest season. Set by hand: two of each weekday.
_HINDCAST_SEASONS = 14


class RollingForecast(Forecast):
    """Normal around the point forecast, with the RMSE that the hindcasts had at that lead.

    `hindcasts` are by origin, lead and series, and their last origin is this forecast's own. `values` are
    the periods that end at those origins.
    """

    def __init__(self, hindcasts: Floats, values: Floats) -> None:
        self.hindcasts = hindcasts
        errors = hindcasts - by_lead(values, hindcasts.shape[1])
        rmse = np.sqrt(share(np.square(filled(errors)).sum(axis=0), np.isfinite(errors).sum(axis=0)))
        super().__init__(hindcasts[-1], {level: hindcasts[-1] + ndtri(level) * rmse for level in (LOW, HIGH)})


class RollingForecaster(Forecaster):
    @abstractmethod
    def roll(self, artifact: Artifact, history: Panel, horizon: int, first: int) -> Floats:
        """By origin, lead and series, from the end of each row of `gapless(history)` from the `first` on."""

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        first = first_hindcast(history)
        return RollingForecast(self.roll(artifact, history, horizon, first), gapless(history)[first:])

    def hindcast(self, artifact: Artifact, history: Panel, future: Covariates, origins: Ints, leads: Ints) -> Floats:
        rows = np.maximum(np.minimum(origins, history.end) - history.start - 1, 0)
        first = int(rows.min(initial=max(history.end - history.start - 1, 0)))
        return np.maximum(self.roll(artifact, history, int(leads.max(initial=1)), first)[rows - first, leads - 1], 0)


class Persistence(RollingForecaster):
    """The naive forecast: y(t + h) = y(t)."""

    def roll(self, artifact: Artifact, history: Panel, horizon: int, first: int) -> Floats:
        return np.repeat(gapless(history)[first:, None], horizon, axis=1)


def first_hindcast(history: Panel) -> int:
    return max(history.end - history.start - _HINDCAST_SEASONS * history.period.seasons[0], 0)


def gapless(history: Panel) -> Floats:
    """At least one row. A gap holds the last value before it, or else zero."""
    values = history.read(min(history.start, history.end - 1), history.end).astype(float)
    return filled(pd.DataFrame(values).ffill().to_numpy()) if np.isnan(values).any() else values


def by_lead(values: Floats, horizon: int) -> Floats:
    """For each row, the `horizon` rows after it, with NaN past the last."""
    padded = np.concatenate([values, np.full((horizon, *values.shape[1:]), np.nan)])
    return padded[np.arange(len(values))[:, None] + np.arange(1, horizon + 1)]
