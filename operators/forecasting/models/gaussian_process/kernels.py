"""The structural model's components: the prior on each one's size, and its covariance function (kernel)."""

from functools import cache, lru_cache

import numpy as np

from ...numerics.arrays import Floats, Ints
from ..monthly import calendar
from ..monthly.base import LONGEST_SPAN
from ..monthly.panel import YEAR

# In the order of `COMPONENTS`.
Priors = tuple[tuple[float, float], ...]

# Each component's standard deviation, in logarithms, has a log-normal prior: these are its median and the deviation
# of its logarithm. All were set by hand, as were the constants below. The first five are driven by innovations.
DYNAMIC = {
    "noise": (0.03, 0.4),
    # A ship that slips past the month's end takes from one month what it gives to the next.
    "slippage": (0.02, 0.4),
    "level": (0.016, 0.5),
    "cycle": (0.04, 0.7),
    "slope": (0.003, 0.5),
}
GROWTH = {"growth": (0.001, 0.001)}
SEASON = {
    "smooth season": (0.05, 1.0),
    "rough season": (0.015, 1.0),
    "changing smooth season": (0.012, 0.5),
    "changing rough season": (0.008, 0.5),
}
CALENDAR = {"lunar new year": (0.04, 1.2), "weekdays": (0.005, 0.7), "holidays": (0.01, 0.7)}
COMPONENTS = DYNAMIC | GROWTH | SEASON | CALENDAR
# Eight years cannot tell whether booms and slumps last or pass, so there are sizes for each view.
LASTING = tuple(COMPONENTS.values())
REVERTING = tuple((COMPONENTS | {"level": (0.01, 0.4), "cycle": (0.07, 0.4)}).values())

# The AR(1) coefficients of the cycle and of the slope.
_CYCLE_PERSISTENCE, _SLOPE_PERSISTENCE = 0.9, 0.8
# Over this many months, the changing season's correlation falls to 1/e.
_SEASON_MEMORY_MONTHS = 90
# The rush before the holiday, the lull in Asia, and the lull's arrival across the Pacific and in Europe.
_NEW_YEAR_DELAYS = (-15, 5, 25, 45)


def kernels(months: range, places: Ints, country: str | None) -> Floats:
    """Each component's covariance between the months at these places, in the order of `COMPONENTS`."""
    found, steady = np.empty((len(COMPONENTS), len(places), len(places))), _steady()
    pairs = places[:, None] * LONGEST_SPAN + places
    steady.reshape(len(steady), -1).take(pairs, axis=1, out=found[: len(steady)], mode="clip")
    for kernel, effect in zip(found[len(steady) :], _calendar_effects(months, country), strict=True):
        np.matmul(effect[places], effect[places].T, out=kernel)
    return found


def dynamic_kernels(volatility: Floats, places: Ints, out: Floats | None = None) -> Floats:
    """Those of the `DYNAMIC` components, R diag(v) R', where `volatility` multiplies each innovation's variance."""
    responses = _responses()[:, places, : len(volatility)]
    responses *= np.sqrt(volatility)
    return np.matmul(responses, responses.transpose(0, 2, 1), out=out)


@lru_cache(maxsize=256)
def _calendar_effects(span: range, country: str | None) -> list[Floats]:
    """The regressors of each of `CALENDAR`, as months by regressors."""
    months = np.array(span)
    effects = (
        np.column_stack([calendar.lunar_new_year_share(months, delay) for delay in _NEW_YEAR_DELAYS]),
        (calendar.weekdays(months) - calendar.days(months) * 5 / 7)[:, None],
        calendar.public_holidays(months, country)[:, None],
    )
    # What a month has every year belongs to the season, so only the departures from that count.
    is_same = months[:, None] % YEAR == months % YEAR
    return [effect - is_same @ effect / is_same.sum(axis=1, keepdims=True) for effect in effects]


@cache
def _responses() -> Floats:
    """The impulse responses R, as components by later months by the months of the innovations."""
    time = np.arange(LONGEST_SPAN)
    since = time[:, None] - time

    def autoregressive(persistence: float) -> Floats:
        # The first month stands for all before it.
        return (since >= 0) * persistence ** np.abs(since) * np.where(time == 0, 1, np.sqrt(1 - persistence**2))

    slippage = ((since == 0) * 1.0 - (since == 1)) / np.sqrt(2)
    slope = autoregressive(_SLOPE_PERSISTENCE).cumsum(axis=0)
    return np.array([since == 0, slippage, since >= 0, autoregressive(_CYCLE_PERSISTENCE), slope], float)


@cache
def _steady() -> Floats:
    """The kernels that do not depend on the calendar. The seasonal ones are centred to add up to zero in a year."""
    time = np.arange(LONGEST_SPAN)
    apart = np.abs(time[:, None] - time)
    smooth = np.exp(-2 * np.sin(np.pi * apart / YEAR) ** 2)
    smooth -= smooth[0, :YEAR].mean()
    smooth /= smooth[0, 0]
    rough, fading = (apart % YEAR == 0) - 1 / YEAR, np.exp(-apart / _SEASON_MEMORY_MONTHS)
    fixed = [np.outer(time, time), smooth, rough, smooth * fading, rough * fading]
    return np.concatenate([dynamic_kernels(np.ones(LONGEST_SPAN), time), fixed])
