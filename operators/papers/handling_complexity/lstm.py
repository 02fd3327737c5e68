"""ARIMA-LSTM, one of the paper's baselines. It needs the extra `deep`."""

from typing import Any

import numpy as np

from ...forecasting.numerics.arrays import TINY, Floats
from ...forecasting.numerics.torch import Schedule, apply_network, load_weights, save_weights, train, using_threads
from .arima import lagged
from .hybrid import LAGS

# The paper gives no sizes, so these were set by hand.
_UNITS = 16
_SCHEDULE = Schedule(learning_rate=0.01, weight_decay=1e-3, batch_size=None, epochs=150)


def fit_lstm(values: Floats, threads: int) -> bytes:
    """An LSTM that gives the next standardised value from the last `LAGS`, by least squares."""
    import torch  # pyright: ignore[reportMissingImports]

    scaling = np.array([values.mean(), values.std() + TINY])
    scaled = (values - scaling[0]) / scaling[1]
    with using_threads(threads):
        examples = lagged(scaled, LAGS, scaled[0])[:-1], scaled[1:]
        weights = train(_network, torch.nn.functional.mse_loss, examples, schedule=_SCHEDULE)
    return save_weights(weights | {"scaling": scaling.astype(np.float32)})


def with_lstm(linear: Floats, stored: bytes, values: Floats) -> Floats:
    """ARIMA's forecasts and the LSTM's, by origin and lead, weighted inversely to their last `LAGS` squared errors."""
    weights, network = load_weights(stored), _network()
    mean, deviation = weights["scaling"].tolist()
    recent = (lagged(values, LAGS, values[0]) - mean) / deviation
    for _ in range(linear.shape[1]):
        recent = np.column_stack([recent, apply_network(network, weights, recent[:, -LAGS:])])
    neural = recent[:, LAGS:] * deviation + mean
    linear_error, neural_error = (
        lagged(np.append(0, np.square(values[1:] - each[:-1, 0])), LAGS, 0).sum(axis=1) + 1e-12
        for each in (linear, neural)
    )
    return linear + (linear_error / (linear_error + neural_error))[:, None] * (neural - linear)


def _network() -> Any:
    from torch import nn  # pyright: ignore[reportMissingImports]

    class NextValue(nn.ModuleDict):
        def forward(self, recent: Any) -> Any:
            return self["out"](self["lstm"](recent[..., None])[0][:, -1])[:, 0]

    return NextValue({"lstm": nn.LSTM(1, _UNITS, batch_first=True), "out": nn.Linear(_UNITS, 1)})
