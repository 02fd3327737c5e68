"""The paper's model: ARIMA, plus LightGBM on its residuals, both as they are and bounded."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.optimize import minimize_scalar

from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.trees import apply_trees, fit_trees
from .arima import Arima, lagged

# The paper's number of past residuals.
LAGS = 9
# The weights are squared sines and cosines, so this range holds every pair of them once.
ANGLES = (0.0, math.pi / 2)
# Tukey's fences bound the residuals, this many interquartile ranges beyond the quartiles.
_FENCE = 1.5
# The share of the history that is kept from the trees, so that their weight is fitted to honest errors.
_VALIDATION_SHARE = 0.3
# The paper gives no sizes, so these were set by hand. A leaf holds a fortieth of the rows, and at least five.
_ROUNDS, _LEAF_DIVISOR, _SMALLEST_LEAF = 40, 40, 5
_PARAMETERS = {"num_leaves": 7, "learning_rate": 0.05, "force_row_wise": True}


class Hybrid(msgspec.Struct):
    arima: Arima
    bounds: tuple[float, float]
    direct: str
    bounded: str
    angle: float = math.pi / 4

    @classmethod
    def fit(cls, values: Floats, threads: int) -> "Hybrid":
        arima = Arima.fit(values)
        residuals = arima.residuals(values)
        angle = best_angle(Validation.of(arima, residuals, threads).error)
        return msgspec.structs.replace(cls.untuned(arima, residuals, threads), angle=float(angle))

    @classmethod
    def untuned(cls, arima: Arima, residuals: Floats, threads: int) -> "Hybrid":
        low, high = np.quantile(residuals, [0.25, 0.75]).tolist()
        bounds = low - _FENCE * (high - low), high + _FENCE * (high - low)
        shape = _PARAMETERS | {"min_data_in_leaf": max(_SMALLEST_LEAF, len(residuals) // _LEAF_DIVISOR)}
        direct, bounded = (
            fit_trees(lagged(kind, LAGS, 0)[:-1], kind[1:], _ROUNDS, threads, shape).decode()
            for kind in (residuals, np.clip(residuals, *bounds))
        )
        return cls(arima, bounds, direct, bounded)

    def strategies(self, recent: Floats) -> tuple[Floats, Floats]:
        """The next residual after each row of residuals, by the direct and by the bounded strategy."""
        within = np.clip(recent, *self.bounds)
        return apply_trees(self.direct.encode(), recent), apply_trees(self.bounded.encode(), within)

    def forecasts(self, values: Floats, horizon: int, since: int) -> Floats:
        """Each forecast residual becomes an input for the next."""
        recent = lagged(self.arima.residuals(values), LAGS, 0)[since:]
        for _ in range(horizon):
            recent = np.column_stack([recent, combine(*self.strategies(recent[:, -LAGS:]), self.angle)])
        return self.arima.forecasts(values, horizon)[since:] + recent[:, LAGS:]


@dataclass(frozen=True)
class Validation:
    """TerminalPanel residuals, with what each strategy made of them before it had seen them."""

    direct: Floats
    bounded: Floats
    actual: Floats

    @classmethod
    def of(cls, arima: Arima, residuals: Floats, threads: int) -> "Validation":
        seen = round(len(residuals) * (1 - _VALIDATION_SHARE))
        early = Hybrid.untuned(arima, residuals[:seen], threads)
        return cls(*early.strategies(lagged(residuals, LAGS, 0)[seen - 1 : -1]), residuals[seen:])

    def error(self, angle: float) -> float:
        return math.sqrt(np.square(combine(self.direct, self.bounded, angle) - self.actual).mean())


def best_angle(error: Callable[[float], float]) -> float:
    """Brent's bounded minimisation, which never tries the ends themselves. It stands in for the paper's GD-TR."""
    inside = float(minimize_scalar(error, bounds=ANGLES, method="bounded").x)  # pyright: ignore[reportAttributeAccessIssue]
    return min((inside, *ANGLES), key=error)


def combine(direct: Floats, bounded: Floats, angle: float) -> Floats:
    """The paper's equation 15."""
    first, second = math.sin(angle) ** 2, math.cos(angle) ** 2
    return first * direct + second * bounded + math.sqrt((first**2 + second**2) / 2) * (direct - bounded)
