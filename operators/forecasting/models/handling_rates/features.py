"""What the models are told of a call. Training, hindcasts and serving all go through here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.periods import DAY, HOUR, Calendar
from ...numerics.arrays import Floats
from ...volume_panel import weekday
from .calls import BOX_COUNTS, Calls
from .drivers import online_drivers
from .quay import LINEAR_COLUMNS, QUAY_COLUMNS, quay_state
from .rates import Rates
from .regression import nominal_hours, particulars, to_hours, to_log

_WEEK = 7 * DAY
# The inputs that the regression is not given: the rest of the quay's, the hour and the weekday.
_TREE_COLUMNS = len(QUAY_COLUMNS) - LINEAR_COLUMNS + 2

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

    # The online model's estimate.
    log_stay: Floats
    naive_hours: Floats
    # For the trees, which correct the online model. Stored trees know these by position.
    for_trees: Floats
    # For the paper's model: `STATED_COLUMNS`, as the record gives them.
    stated: Floats
    vessel_types: NDArray[np.object_]
    # For people: the online model's hours, by cause.
    drivers: Floats

    def take(self, rows: np.ndarray | slice) -> "Features":
        return Features(*(column[rows] for column in vars(self).values()))


class DepartedCalls(NamedTuple):
    """What a regressor is fitted to, in order of departure, each call with its features as they stood at arrival."""

    features: Features
    stays: Floats
    departures: Floats

    def take(self, rows: np.ndarray | slice) -> "DepartedCalls":
        return DepartedCalls(self.features.take(rows), self.stays[rows], self.departures[rows])


def call_inputs(everyone: Calls, calls: Calls, instants: Floats, calendar: Calendar, use_plans: bool) -> Floats:
    """A row a call, of all that does not depend on the rates: its particulars, the clock and the quay."""
    days, seconds = np.divmod(calendar.wall(instants), DAY)
    weekdays = weekday(days)
    quay = quay_state(everyone, calls, instants)
    clock = weekdays.astype(float), seconds / HOUR
    return np.column_stack([particulars(calls, use_plans), np.eye(7)[weekdays] / 2, quay, *clock])


def for_regression(inputs: Floats) -> Floats:
    return inputs[:, :-_TREE_COLUMNS]


def features_of(calls: Calls, inputs: Floats, instants: Floats, rates: Rates) -> Features:
    estimated = rates.estimate(calls, for_regression(inputs), instants)
    recent = estimated.effects.sum(axis=1)
    log_stay, hour = estimated.regression + recent, inputs[:, -1]
    hours = to_hours(log_stay)
    # How long after the estimate the service's or the ship's weekly departure slot comes round.
    to_slot = (estimated.last_departures - (instants + hours * HOUR)[:, None] + _WEEK / 2) % _WEEK - _WEEK / 2
    columns = [
        log_stay,
        log_stay - to_log(nominal_hours(calls)),
        np.log1p(calls.moves),
        recent,
        estimated.effects,
        np.nan_to_num(estimated.usual_log_stays - log_stay[:, None]),
        np.nan_to_num(np.clip(to_slot / HOUR / hours[:, None], -1, 1)),
        estimated.deviations,
        inputs[:, -_TREE_COLUMNS:],
        (hour + hours) % 24,
    ]
    stated = np.column_stack([hour if name == "hour" else calls[name] for name in STATED_COLUMNS])
    for_trees, drivers = np.column_stack(columns).round(6), online_drivers(nominal_hours(calls), estimated)
    return Features(log_stay, estimated.naive_hours, for_trees, stated, calls["vessel_type"], drivers)
