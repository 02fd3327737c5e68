"""A forecast as it is published."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.periods import month_text
from ...core.results import result_key
from ...forecasting.distribution import HIGH, LOW, Forecast
from ...forecasting.models.monthly.base import MEDIAN, QUANTILES, RECENT, FlowForecast, MonthlyForecast
from ...forecasting.models.monthly.panel import YEAR, Flow
from ...forecasting.models.monthly.simple import same_month
from ...forecasting.numerics.arrays import Floats
from .results import MonthForecast, ThroughputForecast, YearTotal

# Whole TEU, unless the figures are so small that this would leave fewer digits.
_LEAST_DIGITS = 4
_MOST_DECIMALS = 9


def by_flow(forecast: Forecast) -> Sequence[FlowForecast]:
    """Any model's forecast. Without a year of its own, that is the medians' sum with the width of `total`."""
    if isinstance(forecast, MonthlyForecast):
        return forecast.flows
    (mean, low, high), median = forecast.total(slice(YEAR)), forecast.median[:YEAR].sum(axis=0)
    year = Forecast(median, {LOW: median + low - mean, 0.5: median, HIGH: median + high - mean})
    months, years = (np.array([each.quantile(level) for level in QUANTILES]).T for each in (forecast, year))
    return list(map(FlowForecast, months, years))


def report(
    site: str, name: str, flow: Flow, forecast: FlowForecast, model: str, times: list[str]
) -> ThroughputForecast:
    """For the months that start at `times`."""
    origin, horizon, typical = flow.origin, len(times), forecast.year[MEDIAN] / YEAR
    decimals = int(np.clip(_LEAST_DIGITS - 1 - np.floor(np.log10(typical or 1)), 0, _MOST_DECIMALS))
    baseline = same_month(flow.window(origin), horizon).tolist()
    previous = float(flow.at(np.arange(origin - YEAR, origin)).sum().round(_MOST_DECIMALS))
    recent = range(origin - RECENT, origin)
    return ThroughputForecast(
        site=site,
        key=result_key(site, name, month_text(origin)),
        flow=name,
        origin=times[0],
        model=forecast.stand_in or model,
        weights=forecast.weights,
        fallback=forecast.fallback,
        missing=[month_text(month) for month in flow.months[np.isnan(flow.values)].tolist() if month in recent],
        shocks=[month_text(month) for month in forecast.shocks if month in recent],
        year=YearTotal(
            start=month_text(origin),
            end=month_text(origin + YEAR - 1),
            previous=None if np.isnan(previous) else previous,
            **_estimate(forecast.year, decimals),
        ),
        months=[
            MonthForecast(
                month=month_text(origin + step),
                time=times[step],
                lead=step + 1,
                baseline=baseline[step],
                **_estimate(forecast.months[step], decimals),
            )
            for step in range(horizon)
        ],
    )


def _estimate(values: Floats, decimals: int) -> dict[str, Any]:
    quantiles = dict(zip(map(str, QUANTILES), values.round(decimals).tolist(), strict=True))
    return {"forecast": quantiles["0.5"], "low": quantiles["0.1"], "high": quantiles["0.9"], "quantiles": quantiles}
