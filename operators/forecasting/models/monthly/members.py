"""What a combination is made of: point forecasts of a flow's logarithm from one window of its history."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...base import Artifact
from ...numerics.arrays import Floats
from ..gaussian_process.decomposition import decompose
from ..gaussian_process.kernels import REVERTING
from .panel import Flow, PortPanel

# No forecast leaves the range of the history by more than a factor of two. Set by hand.
_FURTHEST = np.log(2)


class Window:
    """A flow's history before one origin, with its decomposition and the forecasts that have been made from it.

    The last `unfitted` months are observed, but do not move the structural models' variances.
    """

    def __init__(self, name: str, history: Flow, steps: int, country: str | None, unfitted: int) -> None:
        self.name, self.history, self.steps, self.country, self.unfitted = name, history, steps, country, unfitted
        self.decomposition = decompose(history, steps, country, unfitted)
        self._forecasts: dict[Member, Floats] = {}

    def forecast(self, member: "Member", artifact: Artifact, port: PortPanel) -> Floats:
        """NaN throughout where the member has no answer."""
        if member not in self._forecasts or member.reads_port:
            logs, cleaned = member.predict(self, artifact, port), self.decomposition.cleaned
            if logs is None or not np.isfinite(logs).all():
                logs = np.full(self.steps, np.nan)
            self._forecasts[member] = logs.clip(cleaned.min() - _FURTHEST, cleaned.max() + _FURTHEST)
        return self._forecasts[member]


@dataclass(frozen=True)
class Member(ABC):
    name: str
    # Whether it reads other flows or indicators, so that its answer cannot be kept with the window.
    reads_port: ClassVar[bool] = False

    def fit(self, port: PortPanel, threads: int) -> Artifact:
        return {}

    @abstractmethod
    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats | None:
        """Logarithms, or None. `port` runs on past the window's origin, and nothing from there on may be read."""


class Structural(Member):
    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats:
        return window.decomposition.forecast


class Reverting(Member):
    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats:
        return decompose(window.history, window.steps, window.country, window.unfitted, REVERTING).forecast


STRUCTURAL = Structural("structural")
