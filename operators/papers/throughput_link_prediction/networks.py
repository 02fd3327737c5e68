"""The neural link classifiers. Using them needs the extra `deep`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...forecasting.numerics.arrays import Columns, Floats
from ...forecasting.numerics.torch import apply_network, train
from .links import Classifier

# Both were set by hand. Every fifth example is kept for early stopping.
_UNITS = 32
_VALIDATE_EVERY = 5


def _dense(width: int) -> Any:
    from torch import nn  # pyright: ignore[reportMissingImports]

    layers = nn.Linear(width, _UNITS), nn.ReLU(), nn.Linear(_UNITS, _UNITS), nn.ReLU(), nn.Linear(_UNITS, 1)
    return nn.Sequential(*layers, nn.Flatten(0))


def _recurrent(_width: int) -> Any:
    from torch import nn  # pyright: ignore[reportMissingImports]

    class IndexSequence(nn.Module):
        """Reads a pair's indices as a sequence, in the order in which they were selected."""

        def __init__(self) -> None:
            super().__init__()
            self.memory = nn.LSTM(1, _UNITS, batch_first=True)
            self.out = nn.Linear(_UNITS, 1)

        def forward(self, features: Any) -> Any:
            return self.out(self.memory(features[..., None])[0][:, -1])[:, 0]

    return IndexSequence()


def _fit(build: Callable[[int], Any], features: Floats, labels: np.ndarray) -> Columns:
    from torch import nn  # pyright: ignore[reportMissingImports]

    is_held = np.arange(len(labels)) % _VALIDATE_EVERY == 0
    training, validation = ([features[rows], labels[rows]] for rows in (~is_held, is_held))
    return train(partial(build, features.shape[1]), nn.BCEWithLogitsLoss(), training, validation)


def _score(build: Callable[[int], Any], weights: Columns, features: Floats) -> Floats:
    return apply_network(build(features.shape[1]), weights, features)


DNN, LSTM = (Classifier(partial(_fit, build), partial(_score, build)) for build in (_dense, _recurrent))
