"""A serving model, as jobs use it: it always answers, and with a distribution."""

import logging

import numpy as np

from .backtesting import Folds, recent_origins, sample
from .base import Forecaster, ForecasterError, Model
from .calibration import calibrated, error_scale
from .covariates import Covariates
from .distribution import Forecast
from .models.naive import seasonal_naive
from .numerics.arrays import Floats, filled, share
from .panel import Panel
from .registry import Task

log = logging.getLogger(__name__)

# These bound what calibrating costs a model that is slow for each series.
_CALIBRATION_ORIGINS, _CALIBRATION_SERIES = 7, 32


class Predictor:
    """It lasts as long as its model serves, and so do the forecaster's caches."""

    def __init__(self, task: Task, model: Model) -> None:
        self.model = model
        # Of the model that made the last forecast, which is the task's default if this one failed.
        self.label = model.label
        self._task = task
        self._forecaster: Forecaster = task.create(model.name)
        self._stand_in: Predictor | None = None
        self._hindcasts: dict[tuple[bytes, int], Floats] = {}

    def predict(self, history: Panel, future: Covariates, horizon: int) -> Forecast:
        try:
            forecast = self._forecaster.predict(self.model.artifact, restated := history.restated(), future, horizon)
            forecast = forecast if forecast.has_distribution else self._calibrated(forecast, restated, future)
        except ForecasterError as error:
            if self.model.name == self._task.default:
                raise
            log.warning(
                "The model %s gave no forecast, so %s stands in: %s", self.model.label, self._task.default, error
            )
            self._stand_in = self._stand_in or Predictor(self._task, Model(self._task.default))
            self.label = self._task.default
            return self._stand_in.predict(history, future, horizon)
        self.label = self.model.label
        return future.overrides.applied(forecast, history)

    def _calibrated(self, forecast: Forecast, history: Panel, future: Covariates) -> Forecast:
        """A series that the model has no answer for gets the seasonal naive forecast."""
        horizon, few = len(forecast.mean), sample(history, _CALIBRATION_SERIES)
        points = filled(forecast.mean, filled(seasonal_naive(history, horizon)))
        origins, kept = recent_origins(few, _CALIBRATION_ORIGINS), {}
        errors: list[Floats] = [np.empty((0, len(few.names)))]
        for origin in origins.tolist():
            then, folds = few.before(origin), Folds.grid(np.array([origin]), horizon)
            if (key := (then.digest(), horizon)) not in self._hindcasts:
                self._hindcasts[key] = self._forecaster.hindcast(self.model.artifact, few, few.covariates, *folds)
            kept[key] = said = self._hindcasts[key]
            errors.append(share(folds.actuals(few) - said, error_scale(then)(said), np.nan))
        self._hindcasts = kept
        return calibrated(
            points, error_scale(history)(points), np.concatenate(errors), Folds.grid(origins, horizon).leads
        )
