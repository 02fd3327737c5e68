"""What the network reads at an origin, defined once for training and serving."""

from collections.abc import Sequence

import numpy as np

from ...forecasting.models.monthly import calendar
from ...forecasting.models.monthly.panel import YEAR, PortPanel, Releases, interpolated
from ...forecasting.numerics.arrays import Floats, Ints

# Days after Lunar New Year: the lull in Asia, and its arrival a voyage later. Set by hand, like the limit.
_NEW_YEAR_DELAYS = (5, 30)
_MOST_INDICATORS = 16
# These bring counts of days to between about -1 and 1.
_USUAL_WEEKDAYS, _DAYS_SCALE = 22, 4


def usable_indicators(port: PortPanel, origins: Ints) -> list[str]:
    """Those that were out at most of the origins."""
    names = [name for name, each in port.indicators.items() if np.isfinite(each.as_of(origins)).mean() > 0.5]
    return names[:_MOST_INDICATORS]


def past_year(port: PortPanel, flows: Sequence[str], indicators: Sequence[str], origin: int) -> Floats | None:
    """Months by columns: the flows' logarithms, then each indicator as it stood when that month ended.

    None if a flow lacks half of the year. An indicator that is not out is NaN.
    """
    months = np.arange(origin - YEAR, origin)
    logs = flow_logs(port, flows, months)
    if (np.isfinite(logs).sum(axis=0) <= YEAR // 2).any():
        return None
    absent = Releases(months[:0], np.empty(0))
    readings = [port.indicators.get(name, absent).as_of(months + 1) for name in indicators]
    return np.column_stack([*map(interpolated, logs.T), *readings])


def flow_logs(port: PortPanel, flows: Sequence[str], months: Ints) -> Floats:
    return np.column_stack([port.flows[name].logs(months) for name in flows])


def calendar_columns(months: Ints, country: str | None) -> Floats:
    angle = 2 * np.pi * months / YEAR
    days = np.array([calendar.weekdays(months) - _USUAL_WEEKDAYS, calendar.public_holidays(months, country)])
    new_year = [calendar.lunar_new_year_share(months, delay) for delay in _NEW_YEAR_DELAYS]
    return np.column_stack([np.sin(angle), np.cos(angle), *days / _DAYS_SCALE, *new_year])
