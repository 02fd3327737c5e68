"""The parts of the structural model: how large each usually is, and how it ties one month to another."""

from functools import cache

import numpy as np

from . import calendar
from .calendar import Months, Values
from .series import WINDOW, YEAR

Priors = dict[str, tuple[float, float]]

# Each part's usual standard deviation, in logarithms, and the standard deviation of the logarithm of that.
MOVING = {
    "noise": (0.03, 0.4),
    # A ship that slips past the month's end takes from one month what it gives to the next.
    "slippage": (0.02, 0.4),
    "level": (0.016, 0.5),
    "cycle": (0.04, 0.7),
    "momentum": (0.003, 0.5),
}
GROWTH = {"growth": (0.001, 0.001)}
SEASON = {
    "smooth season": (0.05, 1.0),
    "rough season": (0.015, 1.0),
    "changing smooth season": (0.012, 0.5),
    "changing rough season": (0.008, 0.5),
}
CALENDAR = {"lunar new year": (0.04, 1.2), "weekdays": (0.005, 0.7), "holidays": (0.01, 0.7)}
PARTS = MOVING | GROWTH | SEASON | CALENDAR
# Eight years cannot tell whether booms and slumps last or pass. These sizes take the second view.
REVERTING = PARTS | {"level": (0.01, 0.4), "cycle": (0.07, 0.4)}

_LONGEST = WINDOW + 2 * YEAR
_CYCLE_PERSISTENCE = 0.9
_MOMENTUM_PERSISTENCE = 0.8
_SEASON_MEMORY_MONTHS = 90
# The rush before the holiday, the lull in Asia, and the lull's arrival across the Pacific and in Europe.
_NEW_YEAR_DELAYS = (-15, 5, 25, 45)


def kernels(months: Months, country: str | None) -> Values:
    """Each part's covariance between the months, in the order of `PARTS`."""
    effects = (
        np.column_stack([calendar.lunar_new_year_share(months, delay) for delay in _NEW_YEAR_DELAYS]),
        (calendar.weekdays(months) - calendar.days(months) * 5 / 7)[:, None],
        calendar.public_holidays(months, country)[:, None],
    )
    # What a month has every year belongs to the season, so only the departures from that count.
    is_same = months[:, None] % YEAR == months % YEAR
    departures = [effect - is_same @ effect / is_same.sum(axis=1, keepdims=True) for effect in effects]
    return np.concatenate([_steady()[:, : len(months), : len(months)], [each @ each.T for each in departures]])


def moving_kernels(unrest: Values) -> Values:
    """Those of the `MOVING` parts, where the variance of each month's news is `unrest` times the usual."""
    responses = _responses()[:, : len(unrest), : len(unrest)]
    return responses * unrest @ responses.transpose(0, 2, 1)


@cache
def _responses() -> Values:
    """What each moving part makes of one month's news, as [part, later month, month of the news]."""
    time = np.arange(_LONGEST)
    since = time[:, None] - time

    def fading(persistence: float) -> Values:
        # The first month stands for all before it.
        return (since >= 0) * persistence ** np.abs(since) * np.where(time == 0, 1, np.sqrt(1 - persistence**2))

    slippage = ((since == 0) * 1.0 - (since == 1)) / np.sqrt(2)
    momentum = fading(_MOMENTUM_PERSISTENCE).cumsum(axis=0)
    return np.array([since == 0, slippage, since >= 0, fading(_CYCLE_PERSISTENCE), momentum], float)


@cache
def _steady() -> Values:
    time = np.arange(_LONGEST)
    apart = np.abs(time[:, None] - time)
    smooth = np.exp(-2 * np.sin(np.pi * apart / YEAR) ** 2)
    smooth -= smooth[0, :YEAR].mean()
    smooth /= smooth[0, 0]
    rough, fading = (apart % YEAR == 0) - 1 / YEAR, np.exp(-apart / _SEASON_MEMORY_MONTHS)
    fixed = [np.outer(time, time), smooth, rough, smooth * fading, rough * fading]
    return np.concatenate([moving_kernels(np.ones(_LONGEST)), fixed])
