"""The paper's model and its three rivals. Each fits every series by itself, and sees nothing else."""

from abc import abstractmethod

import numpy as np
from msgspec import json

from ...forecasting.base import Artifact, ForecasterError
from ...forecasting.models.rolling import RollingForecaster, gapless
from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.torch import require_torch
from ...forecasting.panel import Panel
from .arima import Arima, fit_ensemble
from .hybrid import LAGS, Hybrid
from .lstm import fit_lstm, with_lstm

# Two weeks of windows, set by hand to bound the time that the search for an order takes.
_LONGEST_FITTED = 1008


class _Univariate(RollingForecaster):
    periods = ("window",)

    def fit(self, history: Panel, threads: int) -> Artifact:
        values, artifact = gapless(history)[-_LONGEST_FITTED:], {}
        if len(values) <= LAGS:
            raise ForecasterError(f"it needs more than {LAGS} windows to be fitted")
        for name, series in zip(history.names, values.T, strict=True):
            artifact |= self._fit(name, series, threads)
        return artifact

    def roll(self, artifact: Artifact, history: Panel, horizon: int, first: int) -> Floats:
        if unknown := [name for name in history.names if name not in artifact]:
            raise ForecasterError(f"it was not fitted to the series {unknown[0]!r}")
        each = zip(history.names, gapless(history).T, strict=True)
        return np.stack([self._roll(artifact, name, values, horizon, first) for name, values in each], axis=-1)

    @abstractmethod
    def _fit(self, name: str, values: Floats, threads: int) -> Artifact: ...

    @abstractmethod
    def _roll(self, artifact: Artifact, name: str, values: Floats, horizon: int, first: int) -> Floats: ...


class ArimaLightgbm(_Univariate):
    def _fit(self, name: str, values: Floats, threads: int) -> Artifact:
        return {name: json.encode(Hybrid.fit(values, threads))}

    def _roll(self, artifact: Artifact, name: str, values: Floats, horizon: int, first: int) -> Floats:
        return json.decode(artifact[name], type=Hybrid).forecasts(values, horizon, first)


class PlainArima(_Univariate):
    """The mean of the stored members, of which it fits one."""

    def _fit(self, name: str, values: Floats, threads: int) -> Artifact:
        return {name: json.encode([Arima.fit(values)])}

    def _roll(self, artifact: Artifact, name: str, values: Floats, horizon: int, first: int) -> Floats:
        members = json.decode(artifact[name], type=list[Arima])
        return np.mean([member.forecasts(values, horizon)[first:] for member in members], axis=0)


class BaggedArima(PlainArima):
    def _fit(self, name: str, values: Floats, threads: int) -> Artifact:
        return {name: json.encode(fit_ensemble(values))}


class ArimaLstm(PlainArima):
    def __init__(self) -> None:
        require_torch("arima-lstm")

    def _fit(self, name: str, values: Floats, threads: int) -> Artifact:
        return super()._fit(name, values, threads) | {f"{name}.lstm": fit_lstm(values, threads)}

    def _roll(self, artifact: Artifact, name: str, values: Floats, horizon: int, first: int) -> Floats:
        return with_lstm(super()._roll(artifact, name, values, horizon, 0), artifact[f"{name}.lstm"], values)[first:]
