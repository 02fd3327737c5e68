"""What the models are told of a call. Training, hindcasts and serving all go through here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.periods import DAY, HOUR, Calendar
from .calls import BOX_COUNTS, Calls, Floats
from .curve import nominal_hours, particulars, to_hours, to_level
from .quay import QUAY_COLUMNS, SMOOTH_COLUMNS, quay_state
from .rates import Rates

_WEEK = 7 * DAY
# The columns of a situation that the curve is not given: the rest of the quay's, the hour and the weekday.
_ROUGH_COLUMNS = len(QUAY_COLUMNS) - SMOOTH_COLUMNS + 2

# The paper's twelve, in its order, and what stands in for them where a terminal does not report them.
PAPER_COLUMNS = ("cranes", *BOX_COUNTS, "vessel_type", "hour", "vehicles", "yard_cranes", "weather")
STAND_INS = {
    "discharge_moves": "discharge_20",
    "load_moves": "load_20",
    "shift_moves": "discharge_special",
    "gross_tonnage": "vessel_type",
}
STATED_COLUMNS = tuple(name for name in (*PAPER_COLUMNS, *STAND_INS) if name != "vessel_type")


@dataclass(frozen=True)
class Features:
    """A row a call."""

    # The online model's estimate, as a level.
    level: Floats
    naive_hours: Floats
    # For the trees, which correct the online model.
    signals: Floats
    # For the paper's model: `STATED_COLUMNS`, as the record gives them.
    stated: Floats
    vessel_types: NDArray[np.object_]

    def take(self, rows: np.ndarray | slice) -> "Features":
        return Features(*(column[rows] for column in vars(self).values()))


def situations(everyone: Calls, calls: Calls, instants: Floats, calendar: Calendar, use_plans: bool) -> Floats:
    """A row a call, of all that does not depend on the rates: its particulars, the clock and the quay."""
    days, seconds = np.divmod(calendar.wall(instants), DAY)
    weekdays = (days + 3) % 7
    quay = quay_state(everyone, calls, instants)
    return np.column_stack([particulars(calls, use_plans), np.eye(7)[weekdays] / 2, quay, weekdays, seconds / HOUR])


def for_curve(situations: Floats) -> Floats:
    return situations[:, :-_ROUGH_COLUMNS]


def features_of(calls: Calls, situations: Floats, instants: Floats, rates: Rates) -> Features:
    recalled = rates.recall(calls, for_curve(situations), instants)
    recent = recalled.effects.sum(axis=1)
    level, hour = recalled.curve + recent, situations[:, -1]
    hours = to_hours(level)
    # How long after the estimate the service's or the ship's weekly departure slot comes round.
    to_slot = (recalled.last_departures - (instants + hours * HOUR)[:, None] + _WEEK / 2) % _WEEK - _WEEK / 2
    signals = [
        level,
        level - to_level(nominal_hours(calls)),
        np.log1p(calls.moves),
        recent,
        recalled.effects,
        np.nan_to_num(recalled.usual_levels - level[:, None]),
        np.nan_to_num(np.clip(to_slot / HOUR / hours[:, None], -1, 1)),
        recalled.deviations,
        situations[:, -_ROUGH_COLUMNS:],
        (hour + hours) % 24,
    ]
    stated = np.column_stack([hour if name == "hour" else calls[name] for name in STATED_COLUMNS])
    return Features(level, recalled.naive_hours, np.column_stack(signals).round(6), stated, calls["vessel_type"])
