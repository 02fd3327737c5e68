"""The neural link classifiers. Needs the extra `deep`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from torch import nn  # pyright: ignore[reportMissingImports]

from .. import networks
from ..calendar import Values
from .links import Classifier, Weights

_UNITS = 32
_VALIDATE_EVERY = 5


def _dense(width: int) -> Any:
    layers = nn.Linear(width, _UNITS), nn.ReLU(), nn.Linear(_UNITS, _UNITS), nn.ReLU(), nn.Linear(_UNITS, 1)
    return nn.Sequential(*layers, nn.Flatten(0))


class _Recurrent(nn.Module):
    """Reads a pair's indices as a sequence, in the order in which they were selected."""

    def __init__(self, _width: int) -> None:
        super().__init__()
        self.memory = nn.LSTM(1, _UNITS, batch_first=True)
        self.out = nn.Linear(_UNITS, 1)

    def forward(self, features: Any) -> Any:
        return self.out(self.memory(features[..., None])[0][:, -1])[:, 0]


def _fit(build: Callable[[int], Any], features: Values, labels: np.ndarray) -> Weights:
    is_held = np.arange(len(labels)) % _VALIDATE_EVERY == 0
    training, validation = ([features[rows], labels[rows]] for rows in (~is_held, is_held))
    return networks.train(partial(build, features.shape[1]), nn.BCEWithLogitsLoss(), training, validation)


def _score(build: Callable[[int], Any], weights: Weights, features: Values) -> Values:
    return networks.run(build(features.shape[1]), weights, features)


CLASSIFIERS = {
    name: Classifier(partial(_fit, build), partial(_score, build))
    for name, build in (("visibility-dnn", _dense), ("visibility-lstm", _Recurrent))
}
