"""Warnings that a ship will hold its berth beyond its planned departure."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from ...core.job import Context
from ...core.periods import DAY, HOUR, MINUTE
from ...core.results import result_key
from ...core.warnings import WarningResult
from ...forecasting.models.handling_rates.calls import Calls
from ...forecasting.models.handling_rates.percentiles import HIGH, MEDIAN, chance_over
from ...lineup.line_up import LineUp, ShipForecast
from .wording import CLEARING_SHARE, VALIDITY, capitalised, clock, duration, latest, named

# How far ahead a plan is warned of. Set by hand.
_FURTHEST_PLAN = 2 * DAY


def overrun_threshold(context: Context, calls: Calls, ship: ShipForecast) -> float | None:
    """The hours from the berthing beyond which the call overruns."""
    limit, berthing = _limit(context, calls, ship), ship.berths_at()
    return None if berthing is None or math.isnan(limit) else float(limit - berthing) / HOUR


def overrun_probability(context: Context, calls: Calls, ship: ShipForecast) -> float | None:
    limit = _limit(context, calls, ship)
    return None if ship.departure is None or math.isnan(limit) else round(chance_over(ship.departure, limit), 2)


def overrun_warnings(
    context: Context, line_up: LineUp, tick: int, cranes_needed: Mapping[str, int | None]
) -> Iterator[WarningResult]:
    calls, ships, standing = line_up.history.calls, line_up.at(tick), context.warnings.open()
    queues = _Queues(calls, ships)
    for ship in ships:
        known = standing.get(result_key(context.site, "overrun", ship.call))
        chance = overrun_probability(context, calls, ship)
        least = context.settings.berth.overrun_probability * (CLEARING_SHARE if known else 1)
        is_near = ship.stay.is_live and (ship.stay.start or 0) <= tick + _FURTHEST_PLAN
        if is_near and chance is not None and chance >= least:
            following = queues.next_after(ship)
            fresh = _warning(context, calls, ship, following, chance, tick, cranes_needed)
            if following and _keeps_waiting(ship, following, line_up.berths.turnaround, known):
                fresh = replace(fresh, severity="alert")
            yield latest(known, fresh, tick)


def _limit(context: Context, calls: Calls, ship: ShipForecast) -> float:
    return calls["planned_departure"][ship.row] + context.settings.berth.overrun_minutes * MINUTE


class _Queues:
    """The ships still to come. One that has berthed beside another is not waiting for it."""

    def __init__(self, calls: Calls, ships: list[ShipForecast]) -> None:
        self._due = calls["planned_arrival"]
        self._by_berth: dict[str | None, list[ShipForecast]] = defaultdict(list)
        self._behind: dict[str | None, ShipForecast] = {}
        coming = [one for one in ships if one.stay.basis == "plan" and one.departure is not None and one.stay.is_live]
        # By the plan, because a late ship's expected berthing moves with the clock and would change the order.
        for one in sorted(coming, key=self._due_at):
            self._by_berth[one.berth].append(one)
            if one.wait is not None and one.wait[HIGH] > 0:
                self._behind.setdefault(one.ahead, one)

    def next_after(self, ship: ShipForecast) -> ShipForecast | None:
        """The next under its berth's name, or the first that may wait for it, which counts first once it is there."""
        queue = self._by_berth[ship.berth] if ship.berth else []
        if ship.stay.basis != "plan":
            return self._behind.get(ship.call, queue[0] if queue else None)
        place = bisect_right(queue, self._due_at(ship), key=self._due_at)
        return queue[place] if place < len(queue) else self._behind.get(ship.call)

    def _due_at(self, ship: ShipForecast) -> float:
        return self._due[ship.row]


def _keeps_waiting(ship: ShipForecast, following: ShipForecast, turnaround: float, known: WarningResult | None) -> bool:
    """Whether a ship at berth will hold it when the next comes. Once so, it stays so until that is unlikely."""
    if following.wait is None or following.ahead != ship.call or not ship.stay.is_seen_at_berth:
        return False
    was_so = known and (known.severity, known.details["next_call"]) == ("alert", following.call)
    return bool(following.wait[HIGH if was_so else MEDIAN] * HOUR > turnaround)


def _warning(
    context: Context,
    calls: Calls,
    ship: ShipForecast,
    following: ShipForecast | None,
    chance: float,
    tick: int,
    cranes_needed: Mapping[str, int | None],
) -> WarningResult:
    row, text = ship.row, context.calendar.text
    planned, departure = int(calls["planned_departure"][row]), ship.leaves_at() or 0
    side = "after" if departure >= planned else "before"
    why = [
        f"{capitalised(named(calls, row))} is expected to leave at {clock(context, departure)}, "
        f"{duration(departure - planned)} {side} its planned departure.",
        *_causes(context, calls, ship),
    ]
    details: dict[str, Any] = {"vessel": calls["vessel"][row], "berth": ship.berth, "basis": ship.stay.basis}
    details |= {"blocked_by": ship.blocked_by, "cranes_needed": (cranes := cranes_needed.get(ship.call))}
    details |= dict.fromkeys(("next_call", "next_vessel", "next_planned_arrival"))
    if following:
        due = calls["planned_arrival"][following.row]
        details["next_call"], details["next_vessel"] = following.call, calls["vessel"][following.row]
        details["next_planned_arrival"] = text(due)
        why.append(
            f"Next {f'at berth {ship.berth}' if ship.berth else 'in its place'} is {named(calls, following.row)}, "
            f"due at {clock(context, due)}: {duration(departure - due)} {'before' if due < departure else 'after'} "
            "it leaves."
        )
    if ship.call in cranes_needed:
        why.append(f"{f'{cranes} cranes would' if cranes else 'More cranes would not'} hold the planned departure.")
    return WarningResult(
        site=context.site,
        key=result_key(context.site, "overrun", ship.call),
        kind="overrun",
        subject=ship.call,
        severity="notice",
        start=text(planned),
        end=text(departure),
        lead_hours=round(max(0, planned - tick) / HOUR, 1),
        threshold=round(overrun_threshold(context, calls, ship) or 0, 1),
        probability=chance,
        expected_peak=round((departure - (ship.berths_at() or 0)) / HOUR, 1),
        why=why,
        valid_until=text(max(ship.leaves_at(HIGH) or 0, tick) + VALIDITY),
        details=details,
    )


def _causes(context: Context, calls: Calls, ship: ShipForecast) -> Iterator[str]:
    stay, due = ship.stay, calls["planned_arrival"][ship.row]
    if stay.last_move is not None:
        planned = calls.take([ship.row]).moves[0]
        yield f"By {clock(context, stay.last_move)}, {stay.moves_done:,} of its {planned:,.0f} moves were done."
    elif stay.basis == "plan" and stay.start and stay.start > due:
        yield f"It was due at {clock(context, due)}, and has not berthed."
    if stay.silent_since is not None:
        yield f"No move has come since {clock(context, stay.silent_since)}, so its work is taken to have gone on."
    if ship.blocked_by:
        yield f"It is expected to wait {ship.wait_hours} h for call {ship.blocked_by} to leave."
    if (late := (calls["arrival"][ship.row] - due) / HOUR) >= 1:
        yield f"It berthed {late:.1f} h late."
