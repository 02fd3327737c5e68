"""What the network reads at an origin, defined once for training and serving."""

from collections.abc import Sequence

import numpy as np

from .. import calendar
from ..calendar import Months, Values
from ..series import YEAR, Indicator, Port, bridged

_NEW_YEAR_DELAYS = (5, 30)
_MOST_INDICATORS = 16


def groups(port: Port) -> list[list[str]]:
    """The flows that share a network: imports with exports, and every other by itself."""
    pair = [name for name in port.flows if name.lower().removesuffix("s") in ("import", "export")]
    return ([pair] if pair else []) + [[name] for name in port.flows if name not in pair]


def usable_indicators(port: Port, origins: Months) -> list[str]:
    """Those that were out at most of the origins."""
    names = [name for name, each in port.indicators.items() if np.isfinite(each.as_of(origins)).mean() > 0.5]
    return names[:_MOST_INDICATORS]


def past_year(port: Port, flows: Sequence[str], indicators: Sequence[str], origin: int) -> Values | None:
    """[month, column]: the flows' logarithms, then each indicator as it stood when that month ended.

    None if a flow lacks half of the year. An indicator that is not out is NaN.
    """
    months = np.arange(origin - YEAR, origin)
    logs = flow_logs(port, flows, months)
    if (np.isfinite(logs).sum(axis=0) <= YEAR // 2).any():
        return None
    absent = Indicator(months[:0], np.empty(0))
    readings = [port.indicators.get(name, absent).as_of(months + 1) for name in indicators]
    return np.column_stack([*map(bridged, logs.T), *readings])


def flow_logs(port: Port, flows: Sequence[str], months: Months) -> Values:
    teu = np.column_stack([port.flows[name].at(months) for name in flows])
    return np.log(np.where(teu > 0, teu, np.nan))


def calendar_columns(months: Months, country: str | None) -> Values:
    """[month, column], each between about -1 and 1."""
    angle = 2 * np.pi * months / YEAR
    new_year = [calendar.lunar_new_year_share(months, delay) for delay in _NEW_YEAR_DELAYS]
    days_off = calendar.public_holidays(months, country) / 4
    return np.column_stack([np.sin(angle), np.cos(angle), (calendar.weekdays(months) - 22) / 4, days_off, *new_year])
