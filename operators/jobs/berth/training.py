"""The berth task, and the snapshot that its models are fitted to and judged on."""

from dataclasses import dataclass

import numpy as np

from ...core.periods import DAY
from ...forecasting.base import Artifact, Model
from ...forecasting.models.handling_rates.features import DepartedCalls
from ...forecasting.models.handling_rates.regressors import BoostedRates, MeanRate, OnlineRates
from ...forecasting.numerics.arrays import Floats
from ...forecasting.registry import Task
from ...papers.berth_time.elm import PcaIpsoElm
from .settings import BerthSettings

TASK = Task(
    "berth",
    online={"rates": OnlineRates, "naive": MeanRate},
    batch={"lightgbm": BoostedRates, "elm": PcaIpsoElm},
    challengers=("lightgbm", "elm"),
    retrain_seconds=28 * DAY,
    baselines=("naive",),
)

# Set by hand: the holdout is the lesser of these, and there must be so many calls before it and in it.
_JUDGED_CALLS, _JUDGED_SECONDS = 150, 90 * DAY
_LEAST_FITTED, _LEAST_JUDGED = 60, 10


def holdout_of(departures: Floats) -> int | None:
    """Where the calls kept for judging begin, or None while either side would be too small."""
    if len(departures) < _LEAST_FITTED + _LEAST_JUDGED:
        return None
    # Neither bound can move back as calls are added.
    by_count = departures[-_JUDGED_CALLS] if len(departures) >= _JUDGED_CALLS else -np.inf
    holdout = min(max(by_count, departures[-1] - _JUDGED_SECONDS), departures[-_LEAST_JUDGED])
    return int(holdout) if np.searchsorted(departures, holdout) >= _LEAST_FITTED else None


@dataclass(frozen=True)
class CallTrainingSet:
    calls: DepartedCalls
    holdout: int
    settings: BerthSettings

    def fit(self, name: str, threads: int) -> Artifact:
        return TASK.create(name).fit(self.calls.take(self.calls.departures < self.holdout), self.settings, threads)

    def loss(self, model: Model) -> float:
        """The mean absolute error, in hours."""
        features, stays, _ = self.calls.take(self.calls.departures >= self.holdout)
        return float(np.abs(TASK.create(model.name).predict(model.artifact, features) - stays).mean())
