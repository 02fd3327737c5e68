"""The contract of a model of the stay, and the three that rest on the handling rates."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ....core.periods import DAY
from ...base import Artifact
from ...numerics.arrays import Floats
from ...numerics.trees import apply_trees, fit_trees
from .calls import BOX_COUNTS
from .features import DepartedCalls, Features
from .regression import MAX_STAY_HOURS, SHORTEST_STAY_HOURS, to_hours, to_log

# Set by hand. What the rates leave over is mostly noise, which small trees with random splits smooth.
_HALF_LIFE, _ROUNDS, _HEAVIEST_QUANTILE = 540 * DAY, 200, 0.99
_SHAPE = {"num_leaves": 12, "min_data_in_leaf": 25, "feature_fraction": 0.5, "extra_trees": True, "max_bin": 63}


class Regressor(ABC):
    # Whether its errors on the calls that it was fitted to are too small to calibrate by.
    overfits: ClassVar[bool] = False
    # Whether it starts from the online model, whose drivers then explain it, and the numbers that it does not read.
    follows_rates: ClassVar[bool] = False
    ignores: ClassVar[tuple[str, ...]] = ()

    def fit(self, calls: DepartedCalls, settings: Any, threads: int) -> Artifact:
        """`settings` are the site's for berths. An online model leaves this as it is."""
        return {}

    def predict(self, artifact: Artifact, features: Features) -> Floats:
        """Median hours of stay."""
        return np.clip(self._hours(artifact, features), SHORTEST_STAY_HOURS, MAX_STAY_HOURS)

    @abstractmethod
    def _hours(self, artifact: Artifact, features: Features) -> Floats: ...


class MeanRate(Regressor):
    """The moves, at the mean hours a move of the latest calls."""

    ignores = ("gross_tonnage", "length", "cranes", "vehicles", "yard_cranes", "weather", *BOX_COUNTS)

    def _hours(self, artifact: Artifact, features: Features) -> Floats:
        return features.naive_hours


class OnlineRates(Regressor):
    follows_rates = True
    # The share of 40-foot boxes says the same.
    ignores = ("discharge_20", "load_20")

    def _hours(self, artifact: Artifact, features: Features) -> Floats:
        return to_hours(features.log_stay)


class BoostedRates(Regressor):
    """Gradient-boosted trees on the online model's residuals in log stay, by least absolute error."""

    overfits = follows_rates = True
    ignores = OnlineRates.ignores

    def fit(self, calls: DepartedCalls, settings: Any, threads: int) -> Artifact:
        online, parameters = calls.features.log_stay, _SHAPE | {"objective": "l1", "learning_rate": 0.035}
        # An error in log stay costs hours in proportion to the stay.
        size = np.exp(np.minimum(online, np.quantile(online, _HEAVIEST_QUANTILE)))
        weights = size / size.mean() * 0.5 ** ((calls.departures[-1] - calls.departures) / _HALF_LIFE)
        residuals = to_log(calls.stays) - online
        return {"trees": fit_trees(calls.features.for_trees, residuals, _ROUNDS, threads, parameters, weights)}

    def _hours(self, artifact: Artifact, features: Features) -> Floats:
        return to_hours(features.log_stay + apply_trees(artifact["trees"], features.for_trees))
