"""Forecasts that need no logarithm: the baseline, and the answer for a flow that often stands still."""

import numpy as np

from ...base import Artifact
from ...numerics.arrays import Floats
from ...selection import BASELINE_MARGIN
from .base import QUANTILE_OFFSETS, RECENT, FlowForecast, MonthlyForecaster
from .panel import YEAR, Flow, PortPanel

# All were set by hand. It takes three years of quarterly hindcasts to show that a baseline is better.
_LEAST_HINDCASTS = 12
# In the baseline's mean absolute errors.
_OUTLIER_ERROR = 6
# A flow has stopped after this many zeros in a row.
_STOPPED_MONTHS = 3
# This many recent zeros are part of a flow's pattern. Fewer are taken as closures.
_IDLE_MONTHS = 4
# A share of the mean, for when no month can be compared with the year before.
_PRIOR_ERROR = 0.2
# The year's error over the sum of its months' errors, which share much of their cause and so cancel little.
_UNCANCELLED_SHARE = 0.7

NAIVE = "naive"


class SameMonth(MonthlyForecaster):
    def predict_flow(self, artifact: Artifact, port: PortPanel, name: str, steps: int) -> FlowForecast:
        history = port.flows[name].window(port.end)
        return FlowForecast(*simple_quantiles(history, same_month(history, steps)))


def same_month(history: Flow, steps: int) -> Floats:
    """The seasonal naive forecast: the latest figure for the same month of the year, or else the latest of all."""
    latest = history.values[np.isfinite(history.values)][-1]
    return np.array([values[-1] if len(values) else latest for values in _by_season(history, steps)])


def loses_to_baseline(hindcasts: Floats, earlier: list[Flow], history: Flow) -> bool:
    """Whether `same_month` has clearly less absolute error than these hindcasts from the `earlier` windows.

    That must also hold for the last year's months alone. None of those may be an outlier, which it would repeat.
    """
    if len(earlier) < _LEAST_HINDCASTS:
        return False
    months = np.array([each.origin for each in earlier])[:, None] + np.arange(YEAR)
    errors = np.abs(np.array([hindcasts[:, :YEAR], [same_month(each, YEAR) for each in earlier]]) - history.at(months))
    is_known = np.isfinite(errors).all(axis=0)
    is_recent = is_known & (months >= history.origin - YEAR)
    sums = (errors[:, span].sum(axis=1) for span in (is_known, is_recent))
    is_beaten = all(baseline < (1 - BASELINE_MARGIN) * own for own, baseline in sums)
    return is_beaten and errors[1, is_recent].max() <= _OUTLIER_ERROR * errors[1, is_known].mean()


def seasonal_median(history: Flow, steps: int) -> Floats:
    """Of the same month in recent years. Zero, if the flow has stopped in months in which it used to run."""
    if _has_stopped(history) and not (history.at(history.months[-_STOPPED_MONTHS:] - YEAR) == 0).any():
        return np.zeros(steps)
    recent = history.window(history.origin, RECENT)
    usual = np.nanmedian(recent.values)
    return np.array([np.median(values) if len(values) else usual for values in _by_season(recent, steps)])


def is_intermittent(history: Flow) -> bool:
    idle = (history.values[-RECENT:] == 0).sum()
    return _has_stopped(history) or idle >= _IDLE_MONTHS or not history.months_with_cargo


def simple_quantiles(history: Flow, points: Floats) -> tuple[Floats, Floats]:
    """Of each month and of the year's total. The error to expect is the recent mean of |y(t) - y(t - 12)|."""
    changes = (history.values - history.at(history.months - YEAR))[-RECENT:]
    sizes = np.abs(changes[np.isfinite(changes)])
    error = (sizes.sum() + _PRIOR_ERROR * np.nanmean(history.values[-RECENT:])) / (len(sizes) + 1)
    year = points[:YEAR].sum() + _UNCANCELLED_SHARE * YEAR * error * QUANTILE_OFFSETS
    return np.maximum(points[:, None] + error * QUANTILE_OFFSETS, 0), np.maximum(year, 0)


def _has_stopped(history: Flow) -> bool:
    return bool((history.values[-_STOPPED_MONTHS:] == 0).sum() == _STOPPED_MONTHS)


def _by_season(history: Flow, steps: int) -> list[Floats]:
    is_known, seasons = np.isfinite(history.values), history.months % YEAR
    return [history.values[is_known & (seasons == (history.origin + step) % YEAR)] for step in range(steps)]
