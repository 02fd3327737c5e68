"""A weighted mean of members' logarithms, or a simpler model's forecast where the history will not bear that."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ....core.process_wide import SharedContext
from ...base import Artifact
from ...panel import Panel
from .base import QUANTILE_OFFSETS, RECENT, FlowForecast, MonthlyForecaster
from .members import STRUCTURAL, Member, Window
from .panel import LOOK_BACK, YEAR, Flow, PortPanel
from .simple import NAIVE, is_intermittent, loses_to_baseline, same_month, seasonal_median, simple_quantiles
from .weighting import HindcastActuals, combine, expected_errors, member_weights

# Hindcasts start from each quarter, so that a new month finds all but one of them done.
_HINDCAST_EVERY = 3
_HINDCAST_MONTHS = 6 * YEAR
# For each flow. It is enough for forecasts from each of the last dozen years, which calibrating may ask for.
_KEPT_WINDOWS = 80
# The rest were set by hand. The months with cargo that a hindcast needs, and that the members need.
_LEAST_TO_HINDCAST, _LEAST_MONTHS = 2 * YEAR, 3 * YEAR
_MOST_RECENT_GAPS = 6
# In logarithms: the least shock that is listed, and the error beyond which an interval would say nothing.
_NOTABLE_SHOCK, _WIDEST_ERROR = 0.05, 1.5

_thread_pools = cache(ThreadpoolController)
# On matrices this small, threads only wait for each other: twenty times slower on a busy machine.
_ONE_THREAD = SharedContext(lambda: _thread_pools().limit(limits=1, user_api="blas"))


class Combination(MonthlyForecaster):
    """Each member has a prior weight, which its hindcasts move. A combination of one gives that member intervals."""

    def __init__(self, priors: Mapping[Member, float]) -> None:
        self._priors = priors
        self._artifact: Artifact = {}
        self._windows: dict[str, Callable[..., Window]] = defaultdict(lambda: lru_cache(_KEPT_WINDOWS)(Window))
        # By flow, what it was last forecast from, and the answer.
        self._latest: dict[str, tuple[object, FlowForecast]] = {}

    def fit(self, history: Panel, threads: int) -> Artifact:
        port = PortPanel.of(history)
        return {name: part for member in self._priors for name, part in member.fit(port, threads).items()}

    def predict_flow(self, artifact: Artifact, port: PortPanel, name: str, steps: int) -> FlowForecast:
        flow = port.flows[name]
        if is_intermittent(history := flow.window(port.end)):
            quantiles = simple_quantiles(history, seasonal_median(history, steps))
            return FlowForecast(*quantiles, "seasonal-median", "Several recent months had no cargo.")
        if artifact != self._artifact:
            self._artifact, self._latest = artifact, {}
            self._windows.clear()
        inputs, (known, forecast) = (flow, port.end, steps, port.country), self._latest.get(name, (None, None))
        if forecast and inputs == known and not any(member.reads_port for member in self._priors):
            return forecast
        # Fitting takes most of the time, so a year's hindcasts all use the variances that were fitted in its January.
        origins = [at for at in range(port.end - _HINDCAST_MONTHS, port.end) if at % _HINDCAST_EVERY == 0]
        earlier = [(flow.window(at, LOOK_BACK + at % YEAR), at % YEAR) for at in origins]
        earlier = [(each, unfitted) for each, unfitted in earlier if each.months_with_cargo >= _LEAST_TO_HINDCAST]
        with _ONE_THREAD:
            window = self._windows[name]
            windows = [window(name, each, steps, port.country, unfitted) for each, unfitted in (*earlier, (history, 0))]
            self._latest[name] = inputs, (forecast := self._combine(windows, port))
        return forecast

    def _combine(self, windows: list[Window], port: PortPanel) -> FlowForecast:
        """The last window is the present one, and the others give the hindcasts."""
        *earlier, present = windows
        history, decomposition, artifact = present.history, present.decomposition, self._artifact
        fallback = _why_too_thin(history)
        priors = {
            member: prior
            for member, prior in self._priors.items()
            if not fallback and np.isfinite(present.forecast(member, artifact, port)[0])
        }
        if not priors:
            priors, fallback = {STRUCTURAL: 1.0}, fallback or "The serving model could not learn this flow."
        forecasts = np.array([[each.forecast(member, artifact, port) for each in windows] for member in priors])
        reference = np.array([each.decomposition.forecast for each in windows])[:-1]

        origins = np.array([each.history.origin for each in earlier], np.int64)
        actuals = HindcastActuals(history.logs(origins[:, None] + np.arange(present.steps)), history.origin - origins)
        weights = member_weights(np.array([*priors.values()]), forecasts[:, :-1], reference, actuals)
        combined = combine(weights, forecasts)
        # A member by itself is chosen for what it says, so only a real combination gives way.
        if len(priors) > 1 and loses_to_baseline(np.exp(combined[:-1]), [each.history for each in earlier], history):
            quantiles = simple_quantiles(history, same_month(history, present.steps))
            return FlowForecast(*quantiles, NAIVE, "Repeating the year before has clearly beaten the full model.")
        errors, year_error = expected_errors(combined[:-1], reference, decomposition.covariance, actuals)
        median = np.exp(combined[-1])
        return FlowForecast(
            months=median[:, None] * np.exp(np.minimum(errors, _WIDEST_ERROR)[:, None] * QUANTILE_OFFSETS),
            year=median[:YEAR].sum() * np.exp(min(year_error, _WIDEST_ERROR) * QUANTILE_OFFSETS),
            stand_in=STRUCTURAL.name if fallback else None,
            fallback=fallback,
            weights={member.name: weight for member, weight in zip(priors, weights.round(3).tolist(), strict=True)},
            shocks=history.months[(np.abs(decomposition.shocks) > _NOTABLE_SHOCK) | (history.values == 0)].tolist(),
        )


def _why_too_thin(history: Flow) -> str | None:
    if (known := history.months_with_cargo) < _LEAST_MONTHS:
        return f"The full model needs {_LEAST_MONTHS} months of history, and this flow has {known}."
    gaps = int(np.isnan(history.values[-RECENT:]).sum())
    return f"{gaps} of the last {RECENT} months are missing." if gaps > _MOST_RECENT_GAPS else None
