"""One model's forecast of a flow, or a simpler one's where the history will not bear it."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ...core.process_wide import SharedContext
from ...forecasting.base import Model
from . import simple
from .calendar import Values
from .combination import SPREAD, Hindcasts, blend, expected_errors, weigh
from .members import Members, Trained
from .models import MEMBERS, NAIVE, TASK, check_installed
from .series import YEAR, Port, Series

# Hindcasts start from each quarter, so that a new month finds all but one of them done.
_HINDCAST_EVERY = 3
_HINDCAST_MONTHS = 6 * YEAR
_LEAST_TO_HINDCAST = 2 * YEAR
_LEAST_MONTHS = 3 * YEAR
_MOST_GAPS = 6
_NOTABLE_SHOCK = 0.05
# In logarithms. Beyond this an interval would say nothing.
_WIDEST_ERROR = 1.5
# On matrices this small, threads only wait for each other: twenty times slower on a busy machine.
_ONE_THREAD = SharedContext(lambda: _thread_pools().limit(limits=1, user_api="blas"))


@dataclass(frozen=True, eq=False)
class Forecast:
    """TEU at each of `QUANTILES`: `months` as [lead, quantile], and the total of the first twelve."""

    months: Values
    year: Values
    model: str
    weights: dict[str, float] = field(default_factory=dict)
    fallback: str | None = None
    shocks: list[int] = field(default_factory=list)


class Forecaster:
    def __init__(self, model: Model, horizon: int) -> None:
        self.model, self._steps = model, max(horizon, YEAR)
        self._members: dict[str, Members] = {}
        self._trained: dict[str, Trained] = {}
        if model.name in TASK.batch:
            check_installed(model.name)
            from .trained import restore

            self._trained = restore(model.name, model.artifact)

    @property
    def reads_whole_port(self) -> bool:
        """Whether a flow's forecast depends on the indicators and on other flows."""
        return "lstm" in self._trained

    def forget(self, flow: str) -> None:
        self._members.pop(flow, None)

    def forecast(self, port: Port, flow: str, origin: int) -> Forecast:
        """Uses nothing from `origin` on. The month before it must be known."""
        history = port.flows[flow].before(origin)
        if self.model.name == NAIVE:
            return Forecast(*simple.quantiles(history, simple.seasonal_naive(history, self._steps)), NAIVE)
        if simple.is_intermittent(history):
            quantiles = simple.quantiles(history, simple.seasonal_median(history, self._steps))
            return Forecast(*quantiles, "seasonal-median", fallback="Several recent months had no cargo.")
        with _ONE_THREAD:
            return self._combine(port, flow, history)

    def _combine(self, port: Port, flow: str, history: Series) -> Forecast:
        series, members = port.flows[flow], self._members.setdefault(flow, Members(flow, self._steps, self._trained))
        starts = range(history.origin - _HINDCAST_MONTHS, history.origin)
        earlier = [series.before(start) for start in starts if start % _HINDCAST_EVERY == 0]
        earlier = [each for each in earlier if (each.teu > 0).sum() >= _LEAST_TO_HINDCAST]
        origins = members.origins([*earlier, history], port.country)
        present = origins[-1]

        fallback, shares = _too_thin(history), MEMBERS[self.model.name]
        names = [] if fallback else [name for name in shares if np.isfinite(members.forecast(name, present, port)[0])]
        if not names:
            fallback = fallback or f"{self.model.label} could not learn this flow."
            names, shares = ["structural"], MEMBERS["structural"]
        forecasts = np.array([[members.forecast(name, each, port) for each in origins] for name in names])
        reference = np.array([each.parts.forecast for each in origins])[:-1]

        hindcasts = _hindcasts(history, earlier, self._steps)
        weights = weigh(np.array([shares[name] for name in names]), forecasts[:, :-1], reference, hindcasts)
        blended = blend(weights, forecasts)
        errors, year_error = expected_errors(blended[:-1], reference, present.parts.covariance, hindcasts)
        median = np.exp(blended[-1])
        return Forecast(
            months=median[:, None] * np.exp(np.minimum(errors, _WIDEST_ERROR)[:, None] * SPREAD),
            year=median[:YEAR].sum() * np.exp(min(year_error, _WIDEST_ERROR) * SPREAD),
            model="structural" if fallback else self.model.label,
            weights=dict(zip(names, weights.round(3).tolist(), strict=True)),
            fallback=fallback,
            shocks=history.months[(np.abs(present.parts.shocks) > _NOTABLE_SHOCK) | (history.teu == 0)].tolist(),
        )


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _hindcasts(history: Series, earlier: list[Series], steps: int) -> Hindcasts:
    starts = np.array([each.origin for each in earlier], np.int64)
    actual = history.at(starts[:, None] + np.arange(steps))
    return Hindcasts(np.log(np.where(actual > 0, actual, np.nan)), (history.origin - starts).astype(float))


def _too_thin(history: Series) -> str | None:
    known, gaps = int((history.teu > 0).sum()), int(np.isnan(history.teu[-simple.RECENT :]).sum())
    if known < _LEAST_MONTHS:
        return f"The full model needs {_LEAST_MONTHS} months of history, and this flow has {known}."
    return f"{gaps} of the last {simple.RECENT} months are missing." if gaps > _MOST_GAPS else None
