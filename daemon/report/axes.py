"""Round numbers and dates to mark an axis with."""

import math

import numpy as np
import pandas as pd

from ...operators.core.periods import DAY, HOUR

Ticks = list[tuple[float, str]]

_MOST_TIME_TICKS = 5
_TIME_STEPS = (HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 600, 1200)
_MONTH = 30.44 * DAY


def number_ticks(least: float, most: float, suffix: str = "", whole: bool = False) -> Ticks:
    """About four steps of 1, 2 or 5, which reach beyond both ends."""
    rough = max((most - least) / 4, 1 if whole else 1e-6) if most > least else 1
    power = 10 ** math.floor(math.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= rough * 0.8)
    first = math.floor(least / step)
    places = range(first, max(math.ceil(most / step), first + 1) + 1)
    return [(place * step, compact(place * step) + suffix) for place in places]


def time_ticks(first: float, last: float) -> Ticks:
    """Both ends are clock readings, counted as if they were UTC."""
    step = next((step for step in _TIME_STEPS if (last - first) // step <= _MOST_TIME_TICKS), None)
    if step:
        places = np.arange(math.ceil(first / step) * step, last + 1, step)
        times = pd.to_datetime(places, unit="s")
        labels = [f"{time:%H:%M}" if time.hour else f"{time.day} {time:%b}" for time in times]
        return list(zip(places.tolist(), labels, strict=True))
    step = next((step for step in _MONTH_STEPS if (last - first) / _MONTH / step <= _MOST_TIME_TICKS), 12_000)
    start, end = np.array([first, last], "int64").astype("datetime64[s]").astype("datetime64[M]").astype("int64")
    months = np.arange(-(-start // step) * step, end + 1, step).astype("datetime64[M]")
    places = months.astype("datetime64[s]").astype("int64").tolist()
    pattern = "%Y" if step >= 12 else "%b %Y"
    return [(at, month.strftime(pattern)) for at, month in zip(places, months.tolist(), strict=True) if at >= first]


def compact(value: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{letter}"
    return f"{value:.4g}"
