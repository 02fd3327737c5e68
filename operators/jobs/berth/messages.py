"""PointForecasts and outcomes as `berth-times` results."""

from typing import Any

import numpy as np

from ...core.job import Context
from ...core.results import result_key
from ...forecasting.models.handling_rates.calls import Calls
from ...forecasting.models.handling_rates.percentiles import MEDIAN
from ...lineup.estimates import StayEstimate
from .overruns import overrun_probability
from .results import BerthTime, Progress

_QUANTILES = {f"{percent / 100}": percent - 1 for percent in (5, 10, 25, 50, 75, 90, 95)}


def expected(context: Context, calls: Calls, estimate: StayEstimate, model: str) -> BerthTime:
    text, progress = context.calendar.text, None
    departures = {
        name: text(time) for name, place in _QUANTILES.items() if (time := estimate.departure(place)) is not None
    }
    if estimate.last_move is not None:
        progress = Progress(estimate.moves_done, round(calls.take([estimate.row]).moves[0]), text(estimate.last_move))
    return BerthTime(
        **_particulars(context, calls, estimate.row),
        status="planned" if estimate.basis == "plan" else "at_berth",
        arrival=_text(context, estimate.start),
        stay_hours=float(estimate.stays[MEDIAN]),
        departure=departures.get("0.5"),
        stay_quantiles={name: float(estimate.stays[place]) for name, place in _QUANTILES.items()},
        departure_quantiles=departures or None,
        basis=estimate.basis,
        progress=progress,
        overrun_probability=overrun_probability(context, calls, estimate),
        model=model,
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
