"""What the calendar does to a month: its length, its working days, and Lunar New Year.

Months are counted from January 1970.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ...numerics.arrays import Floats, Ints

# The lull is a normal curve with this deviation, since factories wind down and start up over about three weeks.
_LULL_SPREAD_DAYS = 9
# 5 February, the middle of its range, for years that the package `holidays` does not know.
_USUAL_NEW_YEAR_DAY = 35


def days(months: Ints) -> Floats:
    return (_first_days(months + 1) - _first_days(months)).astype(float)


def weekdays(months: Ints) -> Floats:
    return np.busday_count(_first_days(months), _first_days(months + 1)).astype(float)


def public_holidays(months: Ints, country: str | None) -> Floats:
    """How many fall on a weekday in each month: none where no country is set."""
    if country is None:
        return np.zeros(len(months))
    by_year = {year: _holidays_by_month(country, 1970 + year) for year in set((months // 12).tolist())}
    return np.array([by_year[month // 12][month % 12] for month in months.tolist()], float)


def lunar_new_year_share(months: Ints, delay_days: int) -> Floats:
    """How much of a lull that is deepest `delay_days` after Lunar New Year falls in each month."""
    # From August on, the nearest New Year is the next one.
    years = (months + 5) // 12
    new_years = np.array([_lunar_new_year(1970 + year) for year in years.tolist()], "datetime64[D]")
    start, end = ((_first_days(edge) - new_years).astype(float) - delay_days for edge in (months, months + 1))
    return ndtr(end / _LULL_SPREAD_DAYS) - ndtr(start / _LULL_SPREAD_DAYS)


def _first_days(months: Ints) -> NDArray[np.datetime64]:
    return months.astype("datetime64[M]").astype("datetime64[D]")


@cache
def _lunar_new_year(year: int) -> np.datetime64:
    from holidays import country_holidays

    china = country_holidays("CN", years=year, observed=False, language="en_US")
    found = china.get_named("Chinese New Year (Spring Festival)", lookup="exact")
    usual = np.datetime64(year - 1970, "Y").astype("datetime64[D]") + _USUAL_NEW_YEAR_DAY
    return np.datetime64(min(found), "D") if found else usual


@lru_cache(maxsize=4096)
def _holidays_by_month(country: str, year: int) -> tuple[int, ...]:
    from holidays import country_holidays

    code, _, region = country.partition("-")
    found = country_holidays(code, subdiv=region or None, years=year)
    lost = [day.month - 1 for day in found if day.year == year and day.weekday() not in found.weekend]
    return tuple(np.bincount(np.array(lost, int), minlength=12).tolist())
