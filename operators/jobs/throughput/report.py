"""A forecast as it is published."""

from typing import Any

import numpy as np

from ...core.periods import Calendar, month_text
from ...core.results import result_key
from .calendar import Values
from .forecaster import Forecast
from .results import QUANTILES, MonthForecast, ThroughputForecast, YearTotal
from .series import YEAR, Series
from .simple import RECENT, seasonal_naive

# Whole TEU, unless the figures are so small that this would leave fewer digits.
_LEAST_DIGITS = 4
_MOST_DECIMALS = 9


def report(
    site: str, flow: str, series: Series, forecast: Forecast, horizon: int, calendar: Calendar
) -> ThroughputForecast:
    origin, history = series.origin, series.before(series.origin)
    typical = forecast.year[QUANTILES.index(0.5)] / YEAR
    decimals = int(np.clip(_LEAST_DIGITS - 1 - np.floor(np.log10(typical or 1)), 0, _MOST_DECIMALS))
    times = calendar.texts(calendar.month_start(np.arange(origin, origin + horizon)))
    baseline = seasonal_naive(history, horizon).tolist()
    previous = float(series.at(np.arange(origin - YEAR, origin)).sum().round(_MOST_DECIMALS))
    recent = range(origin - RECENT, origin)
    return ThroughputForecast(
        site=site,
        key=result_key(site, flow, month_text(origin)),
        flow=flow,
        origin=times[0],
        model=forecast.model,
        weights=forecast.weights,
        fallback=forecast.fallback,
        missing=[month_text(month) for month in series.months[np.isnan(series.teu)].tolist() if month in recent],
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


def _estimate(values: Values, decimals: int) -> dict[str, Any]:
    quantiles = dict(zip(map(str, QUANTILES), values.round(decimals).tolist(), strict=True))
    return {"forecast": quantiles["0.5"], "low": quantiles["0.1"], "high": quantiles["0.9"], "quantiles": quantiles}
