"""What is assumed of a call that has come before its move counts. The constants here were set by hand."""

from typing import Literal, NamedTuple

import numpy as np

from ..core.periods import HOUR
from ..forecasting.models.handling_rates.calls import Calls
from ..forecasting.models.handling_rates.percentiles import MEDIAN, error_percentiles
from ..forecasting.models.handling_rates.regression import to_hours, to_log
from ..forecasting.numerics.arrays import Floats

_PAST_CALLS = 250
# A middling call by the planning norms, which counts as one of the site's.
_TYPICAL_HOURS, _TYPICAL_MOVES = 16.0, 1000.0
# At a new site, the deviation of the log stay around the berth window, and around the typical stay.
_WINDOW_DEVIATION, _TYPICAL_DEVIATION = 0.28, 0.5


class Assumption(NamedTuple):
    # Percentiles, in hours.
    stays: Floats
    moves: float
    # The driver that the stay is put down to.
    driver: Literal["plan", "site"]


class Assumptions:
    """The berth window, or else the median stay, with the errors that each had on the latest departures."""

    def __init__(self, calls: Calls) -> None:
        self._windows = (calls["planned_departure"] - calls["planned_arrival"]) / HOUR
        self._given = np.nansum([calls[name] for name in ("discharge_moves", "load_moves", "shift_moves")], axis=0)
        done = np.flatnonzero(calls.stay > 0)
        done = done[np.argsort(calls["departure"][done], kind="stable")][-_PAST_CALLS:]
        past, windows = calls.take(done), self._windows[done]
        stays = to_log(past.stay)
        self._errors = error_percentiles((stays - to_log(windows))[windows > 0], _WINDOW_DEVIATION)
        typical = to_log(np.median(np.append(past.stay, _TYPICAL_HOURS)))
        self._typical = to_hours(typical + error_percentiles(stays, _TYPICAL_DEVIATION))
        paces = (past.moves / past.stay)[past.is_counted]
        self._pace = float(np.median(np.append(paces, _TYPICAL_MOVES / _TYPICAL_HOURS)))

    def of(self, row: int) -> Assumption:
        is_planned = self._windows[row] > 0
        stays = to_hours(to_log(self._windows[row]) + self._errors) if is_planned else self._typical
        return Assumption(stays, max(self._pace * stays[MEDIAN], self._given[row]), "plan" if is_planned else "site")
