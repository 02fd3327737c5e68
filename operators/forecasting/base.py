"""The contract that every forecaster keeps: a panel in, a forecast out."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from msgspec import Struct, field

from .covariates import Covariates
from .distribution import Forecast
from .numerics.arrays import Floats, Ints
from .panel import Panel

# What fitting leaves, as named bytes: LightGBM text, arrays, JSON or safetensors, and never a pickle.
Artifact = dict[str, bytes]


class Model(Struct, frozen=True):
    """A forecaster's name with one artifact of it. An online model has none, and its version is 0."""

    name: str
    version: int = 0
    # The instant before which its training data ended.
    fitted_until: int = 0
    artifact: Artifact = field(default_factory=dict, name="parts")

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


class ForecasterError(Exception):
    """A forecaster could not answer. That costs it this turn, and nothing else."""


class Forecaster(ABC):
    """Its answers depend on its arguments alone. It may keep a cache, and one thread uses it at a time."""

    # The names of the periods that it serves.
    periods: ClassVar[tuple[str, ...]] = ("hour", "window", "month")

    def fit(self, history: Panel, threads: int) -> Artifact:
        """An online model, which is worked out from the history at each forecast, leaves this as it is."""
        return {}

    @abstractmethod
    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        """The `horizon` periods from `history.end` on. Without quantiles, the engine calibrates them."""

    def hindcast(self, artifact: Artifact, history: Panel, future: Covariates, origins: Ints, leads: Ints) -> Floats:
        """Point forecasts, as (origin, lead) pairs by series, each from the periods before its origin only.

        A forecaster overrides this where it can share work between origins.
        """
        points = np.full((len(origins), len(history.names)), np.nan)
        for origin in np.unique(origins).tolist():
            pairs = origins == origin
            forecast = self.predict(artifact, history.before(origin), future.as_of(origin), int(leads[pairs].max()))
            points[pairs] = forecast.median[leads[pairs] - 1]
        return points
