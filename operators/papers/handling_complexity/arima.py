"""ARIMA: statsforecast chooses and fits it, and a linear filter then forecasts from every origin at once."""

import numpy as np
from msgspec import Struct
from scipy.signal import lfilter

from ...core.process_wide import IGNORING_WARNINGS
from ...forecasting.numerics.arrays import Floats

# E-ARIMA's members, and the bootstrap's block of six hours. The paper gives neither, so they were set by hand.
_ENSEMBLE, _BLOCK = 10, 18
# Beyond this length the search compares orders by conditional sums of squares, as R's `auto.arima` does.
_EXACT_SEARCH_LENGTH = 150

Order = tuple[int, int, int]


class Arima(Struct):
    """(1 - sum ar_i B^i) ((1 - B)^differences y - mean) = (1 + sum ma_j B^j) e, where B is the lag."""

    ar: list[float]
    differences: int
    ma: list[float]
    # The mean of the differenced series.
    mean: float

    @classmethod
    def fit(cls, values: Floats, order: Order | None = None) -> "Arima":
        """Without an order, Hyndman and Khandakar's (2008) search chooses one. A failed fit is a random walk."""
        from statsforecast.models import ARIMA, AutoARIMA

        is_long = len(values) > _EXACT_SEARCH_LENGTH
        search = AutoARIMA(seasonal=False, approximation=is_long) if order is None else ARIMA(order=order)
        walk = cls([], 1, [], 0.0)
        if np.ptp(values) == 0:
            return walk
        try:
            with IGNORING_WARNINGS:
                fitted = search.fit(np.array(values, float)).model_
        except (ValueError, RuntimeError, np.linalg.LinAlgError):
            return walk
        terms, (p, q, _, _, _, d, _) = fitted["coef"], fitted["arma"]
        ar, ma = ([float(terms[f"{name}{lag + 1}"]) for lag in range(count)] for name, count in (("ar", p), ("ma", q)))
        model = cls(ar, int(d), ma, float(terms.get("intercept", terms.get("drift", 0))))
        return model if np.isfinite([*ar, *ma, model.mean]).all() and (np.abs(np.roots([1, *ma])) <= 1).all() else walk

    @property
    def order(self) -> Order:
        return len(self.ar), self.differences, len(self.ma)

    def residuals(self, values: Floats) -> Floats:
        """The error of each value's forecast from the window before."""
        changes = np.append(np.zeros(self.differences), np.diff(values, self.differences) - self.mean)[: len(values)]
        return np.asarray(lfilter([1, *np.negative(self.ar)], [1, *self.ma], changes))

    def forecasts(self, values: Floats, horizon: int) -> Floats:
        """By origin and lead. Origin `i` knows the values up to the `i`th."""
        polynomial = np.array([1, *np.negative(self.ar)])
        constant = self.mean * polynomial.sum()
        for _ in range(self.differences):
            polynomial = np.convolve(polynomial, [1, -1])
        # Each row holds the values, and the residuals, that the next forecast depends on: the oldest first.
        known, errors = lagged(values, len(polynomial), values[0]), lagged(self.residuals(values), len(self.ma) + 1, 0)
        leads = []
        for _ in range(horizon):
            leads.append(constant - known[:, 1:] @ polynomial[:0:-1] + errors[:, 1:] @ np.array(self.ma[::-1]))
            known = np.column_stack([known[:, 1:], leads[-1]])
            errors = np.column_stack([errors[:, 1:], np.zeros(len(values))])
        return np.column_stack(leads)


def lagged(values: Floats, count: int, fill: float) -> Floats:
    """A row for each value: the `count` values that end with it."""
    return np.lib.stride_tricks.sliding_window_view(np.append(np.full(count - 1, fill), values), count)


def fit_ensemble(values: Floats) -> list[Arima]:
    """E-ARIMA: the chosen order, fitted again to series rebuilt from block-bootstrapped residuals."""
    model, random = Arima.fit(values), np.random.default_rng(0)
    residuals, members = model.residuals(values), [model]
    for _ in range(_ENSEMBLE - 1):
        starts = random.integers(0, max(1, len(values) - _BLOCK), len(values) // _BLOCK + 1)
        drawn = np.take(residuals, starts[:, None] + np.arange(_BLOCK), mode="wrap").ravel()[: len(values)]
        rebuilt = np.asarray(lfilter([1, *model.ma], [1, *np.negative(model.ar)], drawn - drawn.mean())) + model.mean
        for _ in range(model.differences):
            rebuilt = np.cumsum(rebuilt)
        members.append(Arima.fit(rebuilt, model.order))
    return members
