"""Forecasts and outcomes as `berth-times` results."""

from typing import Any

import numpy as np

from ...core.job import Context
from ...core.results import result_key
from ...forecasting.models.handling_rates.calls import Calls
from ...forecasting.models.handling_rates.percentiles import MEDIAN
from ...lineup.line_up import ShipForecast
from .explanations import drivers_of
from .overruns import overrun_probability
from .results import BerthTime, Progress

_QUANTILES = {f"{percent / 100}": percent - 1 for percent in (5, 10, 25, 50, 75, 90, 95)}


def expected(
    context: Context, calls: Calls, ship: ShipForecast, model: str, cranes_needed: int | None, unused: dict[str, str]
) -> BerthTime:
    text, stay, progress = context.calendar.text, ship.stay, None
    departures = {name: text(time) for name, place in _QUANTILES.items() if (time := ship.leaves_at(place)) is not None}
    if stay.last_move is not None:
        progress = Progress(stay.moves_done, round(calls.take([ship.row]).moves[0]), text(stay.last_move))
    return BerthTime(
        **_particulars(context, calls, ship.row),
        status="uncounted" if not stay.is_counted else "planned" if stay.basis == "plan" else "at_berth",
        arrival=(berthing := _text(context, ship.berths_at())),
        stay_hours=float(stay.stays[MEDIAN]),
        departure=departures.get("0.5"),
        stay_quantiles={name: float(stay.stays[place]) for name, place in _QUANTILES.items()},
        departure_quantiles=departures or None,
        basis=stay.basis,
        progress=progress,
        overrun_probability=overrun_probability(context, calls, ship),
        model=model,
        expected_berthing=berthing,
        wait_hours=ship.wait_hours,
        blocked_by=ship.blocked_by,
        cranes_needed=cranes_needed,
        drivers=drivers_of(ship),
        unused=unused,
    )


def closed(context: Context, calls: Calls, call: str, row: int | None) -> BerthTime:
    """The last word on a call that has no estimate any more."""
    if row is None:
        return BerthTime(site=context.site, key=result_key(context.site, call), call=call, status="withdrawn")
    one = calls.take([row])
    stay, departure = float(one.stay[0]), _text(context, one["departure"][0])
    return BerthTime(
        **_particulars(context, one, 0),
        status="departed" if departure else "lapsed",
        arrival=_text(context, one["arrival"][0]),
        stay_hours=None if np.isnan(stay) else round(stay, 2),
        departure=departure,
    )


def _particulars(context: Context, calls: Calls, row: int) -> dict[str, Any]:
    return {
        "site": context.site,
        "key": result_key(context.site, calls["call"][row]),
        "planned_departure": _text(context, calls["planned_departure"][row]),
        **{name: calls[name][row] for name in ("call", "vessel", "service", "berth")},
    }


def _text(context: Context, instant: float | None) -> str | None:
    return None if instant is None or np.isnan(instant) else context.calendar.text(instant)
