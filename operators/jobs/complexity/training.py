"""The job's two tasks, and what their models are fitted to and judged on."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.periods import DAY
from ...forecasting.backtesting import Folds
from ...forecasting.base import Artifact, Model
from ...forecasting.models.rolling import Persistence
from ...forecasting.models.workload.forecaster import WorkloadForecaster
from ...forecasting.models.workload.panel import WINDOWS_A_DAY, Records, TerminalPanel
from ...forecasting.numerics.arrays import TINY, Floats, spread_evenly
from ...forecasting.panel import WINDOWS
from ...forecasting.registry import SEASONAL_NAIVE, Task
from ...forecasting.selection import PanelTrainingSet
from ...papers.handling_complexity.classes import fit_classes, inertia
from ...papers.handling_complexity.forecasters import ArimaLightgbm, ArimaLstm, BaggedArima, PlainArima
from ...papers.handling_complexity.ranked import fit_bands, load_of
from ...papers.handling_complexity.series import NETWORKS, by_network, possible

COMPLEXITY_TASK = Task(
    "complexity",
    online={"workload": WorkloadForecaster, "persistence": Persistence},
    batch={"arima-lightgbm": ArimaLightgbm, "arima": PlainArima, "e-arima": BaggedArima, "arima-lstm": ArimaLstm},
    challengers=("arima-lightgbm",),
    retrain_seconds=7 * DAY,
    period=WINDOWS,
    baselines=("persistence", SEASONAL_NAIVE),
)
# `classify` applies any of these. Each factory makes the function that fits one network's classes.
CLASSES_TASK = Task(
    "classes",
    online={"provisional": lambda: None},
    batch={"k-medoids": lambda: fit_bands, "k-lightgbm": lambda: fit_classes},
    challengers=("k-medoids",),
    retrain_seconds=2 * DAY,
)

# All of these were set by hand.
# A holdout of less than a day holds too few ships to choose a model by. One that the user chose need not wait.
_FEWEST_TO_COMPETE, _FEWEST_TO_FIT = 5 * WINDOWS_A_DAY, WINDOWS_A_DAY // 2
_HOLDOUT_SHARE, _LONGEST_HOLDOUT = 0.2, 3 * WINDOWS_A_DAY
# A plug-in is asked once for each origin, so where one takes part, all models are judged on this many.
_SLOW_ORIGINS = 36
# Errors run together for hours, so a holdout often favours the worse model by a few per cent.
_DEFAULT_ADVANTAGE = 0.95
# This share of a series' deviation is added to its errors, so that one that stood still does not decide alone.
_ERROR_FLOOR = 0.05
# Clustering needs a day's work, and more different windows than classes.
_FEWEST_TO_CLUSTER, _FEWEST_DISTINCT = WINDOWS_A_DAY, 8
# Classes that people have got used to give way only to better ones.
_SERVING_ADVANTAGE = 0.98


class WindowTrainingSet(PanelTrainingSet):
    @classmethod
    def of(cls, history: TerminalPanel, horizon: int, is_chosen: bool, is_slow: bool) -> "WindowTrainingSet | None":
        count = len(history.windows)
        if count < (_FEWEST_TO_FIT if is_chosen else _FEWEST_TO_COMPETE):
            return None
        held = min(int(count * _HOLDOUT_SHARE), _LONGEST_HOLDOUT)
        origins = history.end - held + spread_evenly(held, _SLOW_ORIGINS if is_slow else held)
        folds = Folds.grid(origins, horizon)
        metric = partial(_relative_rmse, history, folds)
        return cls(COMPLEXITY_TASK, history, int(history.windows["time"][-held]), folds, metric)

    def loss(self, model: Model) -> float:
        return super().loss(model) * (_DEFAULT_ADVANTAGE if model.name == self.task.default else 1)


def _relative_rmse(history: TerminalPanel, folds: Folds, points: Floats, actuals: Floats) -> float:
    """The RMSE over all leads as a share of persistence's (Theil's U), averaged over the series."""
    values = history.values
    points = possible(by_network(points), history.most_cranes).reshape(points.shape)
    error, naive = (
        np.sqrt(np.nanmean(np.square(each - actuals), axis=0)) + _ERROR_FLOOR * values.std(axis=0) + TINY
        for each in (points, values[folds.origins - history.start - 1])
    )
    return float(np.mean(error / naive))


@dataclass(frozen=True)
class ClassTrainingSet:
    """Clustering predicts nothing, so there is no holdout to speak of: classes are judged on all the windows."""

    windows: Records
    holdout: int
    serving: Model

    @classmethod
    def of(cls, windows: Records, watermark: int, serving: Model) -> "ClassTrainingSet | None":
        training_set = cls(windows.copy(), watermark, serving)
        return training_set if training_set._busy() else None

    def fit(self, name: str, threads: int) -> Artifact:
        fit, artifact = CLASSES_TASK.create(name), {}
        for place, rows in self._busy().items():
            columns = rows["measures"][:, place], rows["tasks"][:, place], rows["time"]
            new_share = float(np.mean(rows["time"] >= self.serving.fitted_until))
            artifact |= fit(NETWORKS[place], *columns, self.serving.artifact, new_share, threads)
        return artifact

    def loss(self, model: Model) -> float:
        each = [inertia(model.artifact, NETWORKS[at], rows["measures"][:, at]) for at, rows in self._busy().items()]
        return float(np.mean(each)) * (_SERVING_ADVANTAGE if model == self.serving else 1)

    def _busy(self) -> dict[int, Records]:
        """By the place of each network that has enough of them to cluster, the windows with work."""
        busy = {place: self.windows[is_busy] for place, is_busy in enumerate(self.windows["cranes"].T > 0)}
        return {
            place: rows
            for place, rows in busy.items()
            if len(rows) >= _FEWEST_TO_CLUSTER
            and len(np.unique(rows["measures"][:, place], axis=0)) >= _FEWEST_DISTINCT
            and np.ptp(load_of(rows["measures"][:, place])) > 0
        }
