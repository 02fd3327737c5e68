"""The named forecasters, and the lessons that they are fitted and judged on."""

from dataclasses import dataclass

import msgspec
import numpy as np

from ....core.periods import DAY
from ....forecasting.base import Model
from ....forecasting.registry import Task
from ..measures import SERIES, Floats, possible
from ..past import SLOTS, Past
from ..workload import Workload
from .arima import Arima, fit_ensemble
from .hybrid import Hybrid
from .lstm import arima_lstm_forecasts, fit_lstm
from .structural import workload_forecasts

COMPLEXITY_TASK = Task(
    "complexity",
    online=dict.fromkeys(("workload", "persistence"), object),
    batch=dict.fromkeys(("arima-lightgbm", "arima", "e-arima", "arima-lstm"), object),
    challengers=("arima-lightgbm",),
    retrain_seconds=7 * DAY,
)
# A holdout of less than a day holds too few ships to choose a model by. One that the user chose need not wait.
_FEWEST_TO_COMPETE = 5 * SLOTS
_FEWEST_TO_FIT = 36
_HOLDOUT_SHARE = 0.2
_LONGEST_HOLDOUT = 3 * SLOTS
_LONGEST_FITTED = 14 * SLOTS
# Errors run together for hours, so a holdout often favours the worse model by a few per cent.
_ONLINE_ADVANTAGE = 0.95


def forecast(model: Model, past: Past, work: Workload, since: int, known: int) -> Floats:
    """By origin from the `since`th on, lead, network and measure. Online models learn from `known` windows."""
    if model.name == "workload":
        values = workload_forecasts(past, work, known)[since:]
    else:
        each = zip(SERIES, past.series.T, strict=True)
        values = np.stack([_forecast_series(model, name, seen, past.horizon, since) for name, seen in each], axis=-1)
    return possible(values.reshape(*values.shape[:2], *past.measures.shape[1:]), past.fleet)


def fit(name: str, series: Floats, threads: int) -> dict[str, bytes]:
    """The parts of a batch model. Each of them sees one series, and nothing else."""
    parts = {}
    for series_name, values in zip(SERIES, series[-_LONGEST_FITTED:].T, strict=True):
        if name == "arima-lightgbm":
            fitted = Hybrid.fit(values, threads)
        else:
            fitted = fit_ensemble(values) if name == "e-arima" else [Arima.fit(values)]
        parts[series_name] = msgspec.json.encode(fitted)
        if name == "arima-lstm":
            parts[f"{series_name}.lstm"] = fit_lstm(values, threads)
    return parts


@dataclass(frozen=True)
class ForecastLessons:
    past: Past
    # The windows before the holdout.
    known: int

    @classmethod
    def of(cls, past: Past, is_chosen: bool) -> "ForecastLessons | None":
        if len(past) < (_FEWEST_TO_FIT if is_chosen else _FEWEST_TO_COMPETE):
            return None
        return cls(past, len(past) - min(int(len(past) * _HOLDOUT_SHARE), _LONGEST_HOLDOUT))

    @property
    def holdout(self) -> int:
        return int(self.past.windows["time"][self.known])

    def fit(self, name: str, threads: int) -> dict[str, bytes]:
        return fit(name, self.past.series[: self.known], threads)

    def loss(self, model: Model) -> float:
        """The RMSE over all leads as a share of persistence's, averaged over the series."""
        past, since = self.past, self.known - 1
        actual = past.outcomes(past.measures)[since:]
        error, naive = (
            np.sqrt(np.nanmean(np.square(values - actual), axis=(0, 1)))
            for values in (forecast(model, past, Workload.of(past), since, self.known), past.measures[since:, None])
        )
        # Keeps a series that stood still from deciding alone.
        floor = 0.05 * past.measures.std(axis=0) + 1e-9
        return float(np.mean((error + floor) / (naive + floor))) * (
            _ONLINE_ADVANTAGE if model.name == "workload" else 1
        )


def _forecast_series(model: Model, series: str, values: Floats, horizon: int, since: int) -> Floats:
    if model.name == "persistence":
        return np.repeat(values[since:, None], horizon, axis=1)
    if model.name == "arima-lightgbm":
        return msgspec.json.decode(model.artifact[series], type=Hybrid).forecasts(values, horizon, since)
    members = msgspec.json.decode(model.artifact[series], type=list[Arima])
    if model.name == "arima-lstm":
        return arima_lstm_forecasts(members[0], model.artifact[f"{series}.lstm"], values, horizon)[since:]
    return np.mean([member.forecasts(values, horizon)[since:] for member in members], axis=0)
