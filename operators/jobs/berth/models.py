"""The berth task's named models, and the snapshot that trains and judges them."""

from dataclasses import dataclass

import numpy as np

from ...core.periods import DAY
from ...forecasting.base import Model
from ...forecasting.registry import Task
from . import elm, trees
from .calls import Floats
from .curve import MAX_STAY_HOURS, SHORTEST_STAY_HOURS, to_hours
from .features import Features
from .settings import BerthSettings

TASK = Task(
    "berth",
    dict.fromkeys(("rates", "naive"), object),
    dict.fromkeys(("lightgbm", "elm"), object),
    ("lightgbm", "elm"),
    retrain_seconds=28 * DAY,
)

_JUDGED_CALLS = 150
_JUDGED_SECONDS = 90 * DAY
_LEAST_FITTED = 60
_LEAST_JUDGED = 10


def predict(model: Model, features: Features) -> Floats:
    """Median hours of stay."""
    match model.name:
        case "lightgbm":
            hours = trees.predict(model.artifact, features)
        case "elm":
            hours = elm.predict(model.artifact, features)
        case "naive":
            hours = features.naive_hours
        case _:
            hours = to_hours(features.level)
    return np.clip(hours, SHORTEST_STAY_HOURS, MAX_STAY_HOURS)


def holdout_of(departures: Floats) -> int | None:
    """Where the calls kept for judging begin, or None while either side would be too small."""
    if len(departures) < _LEAST_FITTED + _LEAST_JUDGED:
        return None
    # Neither bound can move back as calls are added.
    by_count = departures[-_JUDGED_CALLS] if len(departures) >= _JUDGED_CALLS else -np.inf
    holdout = min(max(by_count, departures[-1] - _JUDGED_SECONDS), departures[-_LEAST_JUDGED])
    return int(holdout) if np.searchsorted(departures, holdout) >= _LEAST_FITTED else None


@dataclass(frozen=True)
class BerthLessons:
    """Departed calls, in order of departure, each with its features as they stood at its arrival."""

    features: Features
    stays: Floats
    departures: Floats
    holdout: int
    settings: BerthSettings

    def fit(self, name: str, threads: int) -> dict[str, bytes]:
        past = self.departures < self.holdout
        features, stays = self.features.take(past), self.stays[past]
        if name == "elm":
            return elm.fit(features, stays, self.settings)
        return trees.fit(features, stays, (self.holdout - self.departures[past]) / DAY, threads)

    def loss(self, model: Model) -> float:
        judged = self.departures >= self.holdout
        return float(np.abs(predict(model, self.features.take(judged)) - self.stays[judged]).mean())
