"""Cuts a job's forecasts down to the series most at risk, each with its recent actuals."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ...operators.core.job import Job
from ...operators.core.periods import DAY, HOUR, MINUTE
from .status import Curves, Floats, SeriesCurve

MOST_SERIES = 250
MOST_PERIODS = 96

_LOOK_BACK = {"hour": 2 * DAY, "window": 6 * HOUR, "month": 731 * DAY, "day": 56 * DAY}
_LOOK_BACK |= {f"{minutes}min": 48 * minutes * MINUTE for minutes in (5, 10, 15, 30)}
_ALWAYS = ("forecast", "low", "high")
_COLUMNS = (*_ALWAYS, "threshold", "capacity", "probability", "warned")
# As many as are published.
_DIGITS = 6
# The most that `_risks` gives, so that a series with an open alert comes before all others.
_ALERT_RISK = 4


def curves_of(job: Job, forecasts: pd.DataFrame, period: str, alerted: Collection[str]) -> Curves | None:
    """`alerted` names the subjects of open alerts."""
    if period not in _LOOK_BACK or job.watermark is None or not len(forecasts):
        return None
    codes, names = pd.factorize(forecasts["series"])
    risks = _risks(forecasts, codes, len(names)) + _ALERT_RISK * pd.Index(names).isin(list(alerted))
    sizes = np.bincount(codes, forecasts["forecast"].to_numpy(float))
    chosen = np.lexsort((-sizes, -risks))[:MOST_SERIES]
    shown = pd.Index(np.asarray(names)[chosen])

    since = job.watermark - _LOOK_BACK[period]
    columns = [name for name in _COLUMNS if name in forecasts]
    # A series that ended long ago would otherwise take up the places of the periods to come.
    times, coming = _grid(forecasts, shown.get_indexer(names)[codes], len(shown), columns, since)
    known = job.actuals(since)
    past, actuals = _grid(known, shown.get_indexer(pd.Index(known["series"])), len(shown), ["actual"], since)
    texts = job.context.calendar.texts
    is_blank = {
        column: np.logical_and(np.isnan(values).all(axis=1), column not in _ALWAYS) for column, values in coming.items()
    }
    series = [
        SeriesCurve(
            name=str(name),
            risk=round(float(risks[code]), _DIGITS),
            actual=actuals["actual"][row],
            **{column: values[row] for column, values in coming.items() if not is_blank[column][row]},
        )
        for row, (name, code) in enumerate(zip(shown, chosen, strict=True))
    ]
    return Curves(texts(past), texts(times), len(names), series)


def _risks(forecasts: pd.DataFrame, codes: np.ndarray, count: int) -> Floats:
    """The chance of a breach, which counts more if it is warned of, and double against a stated capacity."""
    risks = np.zeros(count)
    if "probability" in forecasts:
        hourly = np.nan_to_num(forecasts["probability"].to_numpy(float)) + forecasts["warned"].to_numpy(float)
        if "capacity" in forecasts:
            hourly *= 1 + forecasts["capacity"].notna().to_numpy()
        np.maximum.at(risks, codes, hourly)
    return risks


def _grid(
    rows: pd.DataFrame, places: np.ndarray, count: int, columns: list[str], since: int
) -> tuple[np.ndarray, dict[str, Floats]]:
    """The first periods from `since`, and each column as series by those periods. Rows in place -1 are not shown."""
    times = rows["time"].to_numpy(np.int64)
    kept = np.flatnonzero((places >= 0) & (times >= since))
    periods = np.unique(times[kept])[:MOST_PERIODS]
    kept = kept[times[kept] <= periods.max(initial=since)]
    cells, grids = (places[kept], np.searchsorted(periods, times[kept])), {}
    for column in columns:
        grids[column] = np.full((count, len(periods)), np.nan)
        grids[column][cells] = rows[column].to_numpy()[kept].astype(float).round(_DIGITS)
    return periods, grids
