"""The paper's model: ARIMA, plus LightGBM on its residuals, both as they are and bounded."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from ..measures import Floats
from ..trees import apply_trees, fit_trees
from .arima import Arima, lagged
from .search import ANGLES, Search, brent

LAGS = 9
# The share of the history that is kept from the trees, so that their weight is fitted to honest errors.
_WEIGHING = 0.3


class Hybrid(msgspec.Struct):
    arima: Arima
    bounds: tuple[float, float]
    direct: str
    bounded: str
    angle: float = math.pi / 4

    @classmethod
    def fit(cls, values: Floats, threads: int, search: Search = brent) -> "Hybrid":
        arima = Arima.fit(values)
        residuals = arima.residuals(values)
        angle = search(Weighing.of(arima, residuals, threads).error, *ANGLES, np.random.default_rng(0))
        return msgspec.structs.replace(cls.untuned(arima, residuals, threads), angle=float(angle))

    @classmethod
    def untuned(cls, arima: Arima, residuals: Floats, threads: int) -> "Hybrid":
        low, high = np.quantile(residuals, [0.25, 0.75]).tolist()
        bounds = low - 1.5 * (high - low), high + 1.5 * (high - low)
        shape = {"num_leaves": 7, "learning_rate": 0.05, "min_data_in_leaf": max(5, len(residuals) // 40)}
        direct, bounded = (
            fit_trees(lagged(kind, LAGS, 0)[:-1], kind[1:], 40, threads, **shape).decode()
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
class Weighing:
    """Past residuals, with what each strategy made of them before it had seen them."""

    direct: Floats
    bounded: Floats
    actual: Floats

    @classmethod
    def of(cls, arima: Arima, residuals: Floats, threads: int) -> "Weighing":
        seen = round(len(residuals) * (1 - _WEIGHING))
        early = Hybrid.untuned(arima, residuals[:seen], threads)
        return cls(*early.strategies(lagged(residuals, LAGS, 0)[seen - 1 : -1]), residuals[seen:])

    def error(self, angle: float) -> float:
        return math.sqrt(np.square(combine(self.direct, self.bounded, angle) - self.actual).mean())


def combine(direct: Floats, bounded: Floats, angle: float) -> Floats:
    """The paper's equation 15."""
    first, second = math.sin(angle) ** 2, math.cos(angle) ** 2
    return first * direct + second * bounded + math.sqrt((first**2 + second**2) / 2) * (direct - bounded)
