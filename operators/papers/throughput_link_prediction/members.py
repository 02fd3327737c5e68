"""The paper's method as members of a monthly combination."""

from dataclasses import dataclass

import numpy as np

from ...forecasting.base import Artifact
from ...forecasting.models.monthly.members import Member, Window
from ...forecasting.models.monthly.panel import YEAR, PortPanel, interpolated
from ...forecasting.models.monthly.stored import NetworkEntry, store_networks, stored_network
from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.torch import using_threads
from .forecast import fit_links, forecast
from .links import Classifier

# Both were set by hand. A neural classifier stops learning this early, to leave hindcasts for its intervals.
_UNSEEN_MONTHS = 3 * YEAR
_LEAST_NODES = 2 * YEAR


class Visibility(Member):
    """As published: on the raw figures, with an SVM that is fitted at each origin."""

    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats:
        values = interpolated(window.history.values)
        return _logs(forecast(values, window.steps, fit_links(values)))


class AdjustedVisibility(Member):
    """On the logarithms without shocks, season and calendar. The last two are then put back."""

    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats:
        parts = window.decomposition
        past, ahead = np.split(parts.season + parts.calendar, [len(parts.cleaned)])
        return forecast(parts.cleaned - past, window.steps, fit_links(parts.cleaned - past)) + ahead


@dataclass(frozen=True)
class NeuralVisibility(Member):
    classifier: Classifier

    def fit(self, port: PortPanel, threads: int) -> Artifact:
        networks = []
        with using_threads(threads):
            for name, flow in port.flows.items():
                history = flow.window(port.end - _UNSEEN_MONTHS)
                is_long = history.months_with_cargo >= _LEAST_NODES
                if is_long and (weights := fit_links(interpolated(history.values), self.classifier)):
                    networks.append((NetworkEntry([name], [], history.origin), weights))
        return store_networks(networks)

    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats | None:
        if (network := stored_network(artifact, window)) is None:
            return None
        return _logs(forecast(interpolated(window.history.values), window.steps, network[1], self.classifier))


def _logs(values: Floats) -> Floats:
    """A straight line may run below zero."""
    return np.log(np.maximum(values, np.finfo(float).tiny))
