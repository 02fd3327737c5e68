"""A flow's logarithm as a sum of random parts: trend, cycle, season, calendar, noise and shocks.

The sum is a Gaussian process. Each part's size starts from what is usual for a port and is drawn towards
what the flow shows, so that the one model serves three months of history, or twelve years with gaps.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import lapack

from . import calendar
from .calendar import Months, Values
from .series import WINDOW, YEAR, Series
from .shocks import find_shocks

_LONGEST = WINDOW + 2 * YEAR
# Each part's usual standard deviation, and the standard deviation of the logarithm of that.
_PRIORS = {
    "noise": (0.03, 1.0),
    # A ship that slips past the month's end takes from one month what it gives to the next.
    "slippage": (0.015, 1.0),
    "level": (0.016, 0.5),
    "cycle": (0.04, 0.7),
    "momentum": (0.003, 0.5),
    "growth": (0.0015, 0.001),
    "smooth season": (0.05, 1.0),
    "rough season": (0.015, 1.0),
    "changing smooth season": (0.02, 0.7),
    "changing rough season": (0.01, 0.7),
    "lunar new year": (0.04, 1.2),
    "weekdays": (0.005, 0.7),
    "holidays": (0.01, 0.7),
}
_CALENDAR = np.isin(list(_PRIORS), ["lunar new year", "weekdays", "holidays"])
_SEASON = np.array(["season" in name for name in _PRIORS])
_SCALES_WITH_NOISE = np.array([name != "growth" for name in _PRIORS])

_USUAL_GROWTH = 0.002
_USUAL_ROUGHNESS = 0.06
_CYCLE_PERSISTENCE = 0.9
_MOMENTUM_PERSISTENCE = 0.8
_SEASON_MEMORY_MONTHS = 90
# The rush before the holiday, the lull in Asia, and the lull's arrival across the Pacific and in Europe.
_NEW_YEAR_DELAYS = (-15, 5, 25, 45)
_ROUNDS = 6
_LARGEST_STEP = 1.5
_WIDEST_RANGE = 10


@dataclass(frozen=True, eq=False)
class Decomposition:
    """All in logarithms. `season` and `calendar` run on through the months ahead."""

    # The history with gaps filled, passing shocks taken out, and lasting ones as if they had always been.
    cleaned: Values
    season: Values
    calendar: Values
    # What passing shocks did to each month of the history.
    shocks: Values
    forecast: Values
    covariance: Values

    @property
    def adjusted(self) -> Values:
        return self.cleaned - (self.season + self.calendar)[: len(self.cleaned)]


def decompose(series: Series, steps: int, country: str | None) -> Decomposition:
    """Needs at least one month with cargo, and at most `WINDOW` months."""
    logs, count = series.logs(), len(series.teu)
    months, known = np.arange(series.first, series.origin + steps), np.flatnonzero(np.isfinite(logs))
    length = np.log(calendar.days(months) * YEAR / 365.25)
    mean = length + _USUAL_GROWTH * np.arange(len(months))
    mean += np.median((logs - mean[:count])[known])
    observed = (logs - mean[:count])[known]

    whole = _kernels(months, country)
    kernels = whole[:, :, known]
    variances = _variances(kernels[:, known], observed, _roughness(logs))
    # The constant stands for the flow's unknown size.
    covariances = np.tensordot(variances, kernels, 1) + 1
    shocks = find_shocks(_inverse(covariances[known]), observed)
    weights = shocks.precision @ observed
    parts = variances[:, None] * (kernels @ weights)

    fitted = mean + covariances @ weights + shocks.lasting[-1]
    cleaned, passing = fitted[:count].copy(), np.zeros(count)
    cleaned[known] = logs[known] - shocks.passing - shocks.lasting + shocks.lasting[-1]
    passing[known] = shocks.passing
    ahead = covariances[count:] + shocks.lasting_covariance
    prior = np.tensordot(variances, whole[:, count:, count:], 1) + 1 + shocks.lasting_covariance[-1]
    return Decomposition(
        cleaned=cleaned,
        season=parts[_SEASON].sum(axis=0),
        calendar=length + parts[_CALENDAR].sum(axis=0),
        shocks=passing,
        forecast=fitted[count:],
        covariance=prior - ahead @ shocks.precision @ ahead.T,
    )


def _variances(kernels: Values, observed: Values, roughness: float) -> Values:
    """The most probable size of each part, by Fisher scoring with the average information."""
    usual, doubt = np.array(list(_PRIORS.values())).T
    centre, pull = 2 * np.log(usual) + _SCALES_WITH_NOISE * np.log(roughness), 1 / (2 * doubt) ** 2
    flat, logs = kernels.reshape(len(kernels), -1), centre
    for _ in range(_ROUNDS):
        variances = np.exp(logs)
        precision = find_shocks(_inverse((variances @ flat).reshape(kernels.shape[1:]) + 1), observed).precision
        weights = precision @ observed
        parts = variances[:, None] * (kernels @ weights)
        slope = (parts @ weights - variances * (flat @ precision.ravel())) / 2 - pull * (logs - centre)
        step = np.linalg.solve(parts @ precision @ parts.T / 2 + np.diag(pull), slope)
        logs = np.clip(logs + step.clip(-_LARGEST_STEP, _LARGEST_STEP), centre - _WIDEST_RANGE, centre + _WIDEST_RANGE)
    return np.exp(logs)


def _roughness(logs: Values) -> float:
    """How much the yearly growth changes from month to month, against what is usual."""
    changes = np.abs(np.diff(logs[YEAR:] - logs[:-YEAR]))
    changes = changes[np.isfinite(changes)]
    return float(np.clip(np.median(changes) / _USUAL_ROUGHNESS, 0.05, 50)) if len(changes) > 8 else 1.0


def _inverse(covariance: Values) -> Values:
    factor, _ = lapack.dpotrf(covariance, lower=True)  # pyright: ignore[reportAttributeAccessIssue]
    lower, _ = lapack.dpotri(factor, lower=True)  # pyright: ignore[reportAttributeAccessIssue]
    return lower + np.tril(lower, -1).T


def _kernels(months: Months, country: str | None) -> Values:
    """Each part's covariance between the months, in the order of `_PRIORS`."""
    effects = (
        np.column_stack([calendar.lunar_new_year_share(months, delay) for delay in _NEW_YEAR_DELAYS]),
        (calendar.weekdays(months) - calendar.days(months) * 5 / 7)[:, None],
        calendar.public_holidays(months, country)[:, None],
    )
    # What a month has every year belongs to the season, so only the departures from that count.
    is_same = months[:, None] % YEAR == months % YEAR
    departures = [effect - is_same @ effect / is_same.sum(axis=1, keepdims=True) for effect in effects]
    return np.concatenate([_time_kernels()[:, : len(months), : len(months)], [each @ each.T for each in departures]])


@cache
def _time_kernels() -> Values:
    time = np.arange(_LONGEST)
    apart = np.abs(time[:, None] - time)
    smooth = np.exp(-2 * np.sin(np.pi * apart / YEAR) ** 2)
    smooth -= smooth[0, :YEAR].mean()
    smooth /= smooth[0, 0]
    rough, fading = (apart % YEAR == 0) - 1 / YEAR, np.exp(-apart / _SEASON_MEMORY_MONTHS)
    return np.array(
        [
            apart == 0,
            (apart == 0) - (apart == 1) / 2,
            np.minimum(time[:, None], time) + 1,
            _CYCLE_PERSISTENCE**apart,
            (_MOMENTUM_PERSISTENCE**apart).cumsum(axis=0).cumsum(axis=1),
            np.outer(time, time),
            smooth,
            rough,
            smooth * fading,
            rough * fading,
        ],
        float,
    )
