"""ARIMA-LSTM, one of the paper's baselines. It needs the extra `deep`."""

from typing import Any

import numpy as np

from ....core.errors import RefusedError
from ..measures import Floats
from .arima import Arima, lagged
from .hybrid import LAGS

_UNITS = 16
_EPOCHS = 150
_WEIGHING_WINDOWS = 9


def require_torch() -> tuple[Any, Any]:
    try:
        import safetensors.torch as storage  # pyright: ignore[reportMissingImports]
        import torch  # pyright: ignore[reportMissingImports]
    except ImportError:
        raise RefusedError("the model arima-lstm needs PyTorch; install quaycast[deep]") from None
    return torch, storage


def fit_lstm(values: Floats, threads: int) -> bytes:
    """An LSTM that gives the next value from the last nine."""
    torch, storage = require_torch()
    torch.set_num_threads(threads)
    scaling = torch.tensor([values.mean(), values.std() + 1e-9], dtype=torch.float32)
    scaled = (values - values.mean()) / (values.std() + 1e-9)
    inputs = torch.tensor(lagged(scaled, LAGS, scaled[0])[:-1], dtype=torch.float32)
    targets = torch.tensor(scaled[1:], dtype=torch.float32)
    network = _network(torch)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=1e-3)
    for _ in range(_EPOCHS):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(_next(network, inputs), targets).backward()
        optimiser.step()
    return storage.save({**network.state_dict(), "scaling": scaling})


def arima_lstm_forecasts(arima: Arima, weights: bytes, values: Floats, horizon: int) -> Floats:
    """The two forecasts, each weighted by the other's squared error over a sliding window."""
    torch, storage = require_torch()
    state, network = storage.load(weights), _network(torch)
    mean, spread = state.pop("scaling").tolist()
    network.load_state_dict(state)
    recent = torch.tensor((lagged(values, LAGS, values[0]) - mean) / spread, dtype=torch.float32)
    with torch.no_grad():
        for _ in range(horizon):
            recent = torch.column_stack([recent, _next(network, recent[:, -LAGS:])])
    linear, neural = arima.forecasts(values, horizon), recent[:, LAGS:].numpy().astype(float) * spread + mean
    linear_error, neural_error = (
        lagged(np.append(0, np.square(values[1:] - each[:-1, 0])), _WEIGHING_WINDOWS, 0).sum(axis=1) + 1e-12
        for each in (linear, neural)
    )
    return linear + (linear_error / (linear_error + neural_error))[:, None] * (neural - linear)


def _network(torch: Any) -> Any:
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layers = {"lstm": torch.nn.LSTM(1, _UNITS, batch_first=True), "out": torch.nn.Linear(_UNITS, 1)}
        return torch.nn.ModuleDict(layers)


def _next(network: Any, recent: Any) -> Any:
    return network["out"](network["lstm"](recent[..., None])[0][:, -1])[:, 0]
