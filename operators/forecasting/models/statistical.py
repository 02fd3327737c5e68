"""Theta, Holt-Winters and the airline model, each in its ARIMA form, as members of a monthly combination."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from ..base import Artifact
from ..numerics.arrays import Floats
from .monthly.arima import ArimaGrid
from .monthly.members import Member, Window
from .monthly.panel import YEAR, PortPanel


@dataclass(frozen=True)
class Statistical(Member):
    """Fitted to the logarithms without gaps, shocks and the calendar's effects. Those effects are then put back."""

    forecast: Callable[[Floats, int], Floats]
    # Whether the decomposition's season is taken out and put back too.
    is_deseasonalised: bool = False

    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats:
        parts = window.decomposition
        effects, count = parts.calendar + self.is_deseasonalised * parts.season, len(parts.cleaned)
        return self.forecast(parts.cleaned - effects[:count], window.steps) + effects[count:]


def theta(values: Floats, steps: int) -> Floats:
    """Simple exponential smoothing, with half of the linear trend's slope as its drift (Hyndman and Billah, 2003)."""
    time = np.arange(len(values) + steps) - (len(values) - 1) / 2
    past, ahead = time[: len(values)], time[len(values) :]
    drift = past @ values / (past @ past) / 2
    return _simple_smoothing().forecast(values - drift * past, steps) + drift * ahead


def holt_winters(values: Floats, steps: int) -> Floats:
    return _holt_winters().forecast(values, steps)


def airline(values: Floats, steps: int) -> Floats:
    return _airline().forecast(values, steps)


@cache
def _simple_smoothing() -> ArimaGrid:
    return ArimaGrid((_lag(1, 1), _lag(1 - level, 1)) for level in np.linspace(0.1, 1, 19))


@cache
def _holt_winters() -> ArimaGrid:
    """ETS(A,Ad,A). The slope's gain is a share of the level's, and the season's a share of what that leaves."""
    lags, models = np.arange(1, YEAR + 2), []
    levels, slopes, seasons, dampings = (0, 0.1, 0.2, 0.35, 0.5, 0.7, 0.95), (0, 0.1, 0.4), (0, 0.3), (0.8, 0.9, 0.98)
    for level, slope, season, damping in product(levels, slopes, seasons, dampings):
        ar = np.convolve(_lag(damping, 1), _lag(1, YEAR))
        responses = level * (1 + slope * (damping**lags).cumsum()) + season * (1 - level) * (lags == YEAR)
        models.append((ar, np.convolve(ar, [1, *responses])[: len(ar)]))
    return ArimaGrid(models)


@cache
def _airline() -> ArimaGrid:
    """Box and Jenkins's ARIMA(0,1,1)(0,1,1)."""
    ar = np.convolve(_lag(1, 1), _lag(1, YEAR))
    coefficients = product(np.linspace(-0.3, 1, 14), (0, 0.3, 0.5, 0.65, 0.8, 1))
    return ArimaGrid((ar, np.convolve(_lag(month, 1), _lag(year, YEAR))) for month, year in coefficients)


def _lag(coefficient: float, months: int) -> Floats:
    """The polynomial 1 - coefficient B^months."""
    return np.array([1, *[0] * (months - 1), -coefficient], float)


# Theta's own season is the plain mean of all years, which does worse than the decomposition's.
THETA = Statistical("theta", theta, is_deseasonalised=True)
ETS, SARIMA = Statistical("ets", holt_winters), Statistical("sarima", airline)
