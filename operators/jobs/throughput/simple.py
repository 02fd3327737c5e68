"""Forecasts that need no logarithm: the baseline, and the answer for a flow that often stands still."""

import numpy as np

from .calendar import Values
from .combination import SPREAD
from .series import YEAR, Series

RECENT = 3 * YEAR
_STOPPED_MONTHS = 3
_IDLE_MONTHS = 4
# A share of the mean, for when no month can be compared with the year before.
_ASSUMED_ERROR = 0.2


def seasonal_naive(history: Series, steps: int) -> Values:
    """The latest figure for the same month of the year, or else the latest of all."""
    latest = history.teu[np.isfinite(history.teu)][-1]
    return np.array([values[-1] if len(values) else latest for values in _same_months(history, steps)])


def seasonal_median(history: Series, steps: int) -> Values:
    """Of the last three years. Nothing, if the flow has stopped in months in which it used to run."""
    last = history.months[-_STOPPED_MONTHS:]
    if _has_stopped(history) and not (history.at(last - YEAR) == 0).any():
        return np.zeros(steps)
    recent = history.before(history.origin, RECENT)
    usual = np.nanmedian(recent.teu)
    return np.array([np.median(values) if len(values) else usual for values in _same_months(recent, steps)])


def is_intermittent(history: Series) -> bool:
    return _has_stopped(history) or (history.teu[-RECENT:] == 0).sum() >= _IDLE_MONTHS or not (history.teu > 0).any()


def quantiles(history: Series, forecast: Values) -> tuple[Values, Values]:
    """Of each month and of the year's total, from how much recent months differed from the year before."""
    changes = (history.teu - history.at(history.months - YEAR))[-RECENT:]
    sizes = np.abs(changes[np.isfinite(changes)])
    error = (sizes.sum() + _ASSUMED_ERROR * np.nanmean(history.teu[-RECENT:])) / (len(sizes) + 1)
    # The months' errors share much of their cause, so they cancel little in the total.
    year = forecast[:YEAR].sum() + 0.7 * YEAR * error * SPREAD
    return np.maximum(forecast[:, None] + error * SPREAD, 0), np.maximum(year, 0)


def _has_stopped(history: Series) -> bool:
    return bool((history.teu[-_STOPPED_MONTHS:] == 0).sum() == _STOPPED_MONTHS)


def _same_months(history: Series, steps: int) -> list[Values]:
    is_known, seasons = np.isfinite(history.teu), history.months % YEAR
    return [history.teu[is_known & (seasons == (history.origin + step) % YEAR)] for step in range(steps)]
