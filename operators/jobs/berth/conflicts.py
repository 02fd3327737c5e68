"""Warnings that a ship will have to wait for its place, whether or not the ship in it keeps to its own plan."""

from collections.abc import Iterator

from ...core.job import Context
from ...core.periods import HOUR, MINUTE
from ...core.results import result_key
from ...core.warnings import WarningResult, chance_text
from ...forecasting.models.handling_rates.calls import Calls
from ...forecasting.models.handling_rates.percentiles import HIGH, chance_over
from ...lineup.line_up import ShipForecast
from .wording import CLEARING_SHARE, VALIDITY, capitalised, clock, duration, latest, named


def conflict_warnings(context: Context, calls: Calls, ships: list[ShipForecast], tick: int) -> Iterator[WarningResult]:
    settings, standing, by_call = context.settings.berth, context.warnings.open(), {one.call: one for one in ships}
    for ship in ships:
        if ship.wait is not None and ship.ahead is not None and ship.stay.is_live:
            known = standing.get(result_key(context.site, "conflict", ship.call))
            chance = round(chance_over(ship.wait, settings.conflict_minutes * MINUTE / HOUR), 2)
            if chance >= settings.conflict_probability * (CLEARING_SHARE if known else 1):
                yield latest(known, _warning(context, calls, ship, by_call[ship.ahead], chance, tick), tick)


def _warning(
    context: Context, calls: Calls, ship: ShipForecast, blocker: ShipForecast, chance: float, tick: int
) -> WarningResult:
    text, least = context.calendar.text, context.settings.berth.conflict_minutes * MINUTE
    due, berthing, frees = int(calls["planned_arrival"][ship.row]), ship.berths_at() or 0, blocker.leaves_at() or 0
    place = f"berth {ship.berth}" if ship.berth else "its place at the quay"
    holding = "has yet to berth there" if blocker.stay.basis == "plan" else "is there"
    return WarningResult(
        site=context.site,
        key=result_key(context.site, "conflict", ship.call),
        kind="conflict",
        subject=ship.call,
        severity="alert" if blocker.stay.is_seen_at_berth else "notice",
        start=text(due),
        end=text(max(due, berthing)),
        lead_hours=round(max(0, due - tick) / HOUR, 1),
        threshold=round(least / HOUR, 2),
        probability=chance,
        expected_peak=ship.wait_hours,
        why=[
            f"{capitalised(named(calls, ship.row))}, due at {clock(context, due)}, "
            f"has a chance of {chance_text(chance)} of waiting over {duration(least)} for {place}.",
            f"{capitalised(named(calls, blocker.row))} {holding}, and is expected to leave at {clock(context, frees)}.",
            f"The expected wait is {ship.wait_hours} h, and the expected berthing {clock(context, berthing)}.",
        ],
        valid_until=text(max(ship.berths_at(HIGH) or 0, tick) + VALIDITY),
        details={
            "vessel": calls["vessel"][ship.row],
            "berth": ship.berth,
            "blocked_by": blocker.call,
            "blocking_vessel": calls["vessel"][blocker.row],
            "blocking_departure": text(frees),
        },
    )
