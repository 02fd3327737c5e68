"""Warnings that a ship will hold its berth beyond its planned departure."""

import math
from bisect import bisect_right
from collections import defaultdict
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from ...core.job import Context
from ...core.periods import DAY, HOUR, MINUTE
from ...core.results import result_key
from ...core.warnings import WarningResult
from ...forecasting.models.handling_rates.calls import Calls
from ...forecasting.models.handling_rates.percentiles import HIGH, MEDIAN, chance_over
from ...lineup.estimates import StayEstimate

# An open warning holds until the chance has fallen to this share of what raises one.
_CLEARING_SHARE = 0.6
# Set by hand: how far ahead a plan is warned of, the least change that is news, and how long a warning holds.
_FURTHEST_PLAN, _CHANGE_WORTH_TELLING, _VALIDITY = 2 * DAY, 30 * MINUTE, 3 * HOUR


def overrun_threshold(context: Context, calls: Calls, estimate: StayEstimate) -> float | None:
    """The hours of stay beyond which the call overruns."""
    planned = calls["planned_departure"][estimate.row]
    if estimate.start is None or math.isnan(planned):
        return None
    return float(planned + context.settings.berth.overrun_minutes * MINUTE - estimate.start) / HOUR


def overrun_probability(context: Context, calls: Calls, estimate: StayEstimate) -> float | None:
    threshold = overrun_threshold(context, calls, estimate)
    return None if threshold is None else round(chance_over(estimate.stays, threshold), 2)


def overrun_warnings(
    context: Context, calls: Calls, estimates: list[StayEstimate], tick: int
) -> dict[str, WarningResult]:
    """The warnings that hold now, by call."""
    standing, warnings, queues = context.warnings.open(), {}, _queues(calls, estimates)
    for estimate in estimates:
        call = calls["call"][estimate.row]
        known = standing.get(result_key(context.site, "overrun", call))
        chance = overrun_probability(context, calls, estimate)
        least = context.settings.berth.overrun_probability * (_CLEARING_SHARE if known else 1)
        if (
            estimate.is_live
            and chance is not None
            and chance >= least
            and (estimate.start or 0) <= tick + _FURTHEST_PLAN
        ):
            following = _next_at_berth(calls, estimate, queues.get(calls["berth"][estimate.row], []))
            fresh = _warning(context, calls, estimate, following, chance, tick)
            if following and _keeps_waiting(calls, estimate, following, known):
                fresh = replace(fresh, severity="alert")
            warnings[call] = known if known and _still_holds(known, fresh, tick) else fresh
    return warnings


def _queues(calls: Calls, estimates: list[StayEstimate]) -> dict[str, list[StayEstimate]]:
    """By berth, the ships still to come. One that has berthed beside another is not waiting for it."""
    berths, due, queues = calls["berth"], calls["planned_arrival"], defaultdict(list)
    waiting = [one for one in estimates if one.basis == "plan" and one.start is not None and one.is_live]
    # By the plan, because a late ship's assumed berthing moves with the clock and would change the order.
    for one in sorted(waiting, key=lambda one: due[one.row]):
        if berths[one.row] is not None:
            queues[berths[one.row]].append(one)
    return queues


def _next_at_berth(calls: Calls, estimate: StayEstimate, queue: list[StayEstimate]) -> StayEstimate | None:
    due = calls["planned_arrival"]
    place = bisect_right(queue, due[estimate.row], key=lambda one: due[one.row]) if estimate.basis == "plan" else 0
    return queue[place] if place < len(queue) else None


def _keeps_waiting(calls: Calls, estimate: StayEstimate, following: StayEstimate, known: WarningResult | None) -> bool:
    """Whether a ship at berth will hold it when the next is due. Once so, it stays so until that is unlikely."""
    was_so = known and (known.severity, known.details["next_call"]) == ("alert", calls["call"][following.row])
    departure = estimate.departure(HIGH if was_so else MEDIAN) or 0
    return estimate.basis != "plan" and bool(calls["planned_arrival"][following.row] < departure)


def _warning(
    context: Context, calls: Calls, estimate: StayEstimate, following: StayEstimate | None, chance: float, tick: int
) -> WarningResult:
    row, text = estimate.row, context.calendar.text
    call, planned, departure = calls["call"][row], int(calls["planned_departure"][row]), estimate.departure() or 0

    def clock(instant: float) -> str:
        return datetime.fromtimestamp(instant, context.calendar.zone).strftime("%H:%M on %d %b")

    side = "after" if departure >= planned else "before"
    why = [
        f"{_named(calls, row)} is expected to leave at {clock(departure)}, "
        f"{_duration(departure - planned)} {side} its planned departure."
    ]
    if estimate.moves_done:
        why.append(f"{estimate.moves_done:,} of its {calls.take([row]).moves[0]:,.0f} moves are done.")
    elif estimate.basis == "plan" and estimate.start and estimate.start > calls["planned_arrival"][row]:
        why.append(f"It was due at {clock(calls['planned_arrival'][row])}, and has not berthed.")
    if (late := (calls["arrival"][row] - calls["planned_arrival"][row]) / HOUR) >= 1:
        why.append(f"It berthed {late:.1f} h late.")
    details: dict[str, Any] = {"vessel": calls["vessel"][row], "berth": calls["berth"][row], "basis": estimate.basis}
    details |= dict.fromkeys(("next_call", "next_vessel", "next_planned_arrival"))
    if following:
        due = calls["planned_arrival"][following.row]
        details["next_call"], details["next_vessel"] = calls["call"][following.row], calls["vessel"][following.row]
        details["next_planned_arrival"] = text(due)
        order = "before" if due < departure else "after"
        why.append(
            f"Next at berth {details['berth']} is {_named(calls, following.row)}, "
            f"due at {clock(due)}: {_duration(departure - due)} {order} it leaves."
        )
    return WarningResult(
        site=context.site,
        key=result_key(context.site, "overrun", call),
        kind="overrun",
        subject=call,
        severity="notice",
        start=text(planned),
        end=text(departure),
        lead_hours=round(max(0, planned - tick) / HOUR, 1),
        threshold=round(overrun_threshold(context, calls, estimate) or 0, 1),
        probability=chance,
        expected_peak=float(estimate.stays[MEDIAN]),
        why=why,
        valid_until=text(max(estimate.departure(HIGH) or 0, tick) + _VALIDITY),
        details=details,
    )


def _still_holds(known: WarningResult, fresh: WarningResult, tick: int) -> bool:
    def instant(text: str) -> float:
        return datetime.fromisoformat(text).timestamp()

    return (
        (known.start, known.severity, known.details) == (fresh.start, fresh.severity, fresh.details)
        and abs(instant(known.end) - instant(fresh.end)) < max(_CHANGE_WORTH_TELLING, (instant(fresh.end) - tick) / 10)
        and instant(known.valid_until) > tick + HOUR
    )


def _duration(seconds: float) -> str:
    seconds = abs(seconds)
    return f"{seconds / HOUR:.1f} h" if seconds >= HOUR else f"{seconds / MINUTE:.0f} min"


def _named(calls: Calls, row: int) -> str:
    call, vessel = calls["call"][row], calls["vessel"][row]
    return f"{vessel} (call {call})" if vessel else f"call {call}"
