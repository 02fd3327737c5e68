"""Whether an overrun, a wait or a stoppage really happened, as far as the records show."""

from collections.abc import Iterator

import numpy as np

from ...core.job import Context
from ...core.periods import MINUTE
from ...core.warnings import Incident, WarningResult, span_of
from ...forecasting.numerics.arrays import Flags
from ...lineup.line_up import LineUp
from .pauses import Pauses


def came_true(context: Context, line_up: LineUp, warning: WarningResult) -> bool | None:
    """None while it cannot be told. A silence is a fact, and no forecast."""
    if warning.kind == "silence":
        return True
    if warning.kind == "conflict":
        rows = np.flatnonzero(line_up.berths.past["call"] == warning.subject)
        return bool(_waited(context, line_up)[rows[0]]) if len(rows) else None
    calls = line_up.history.calls
    rows = np.flatnonzero(calls["call"] == warning.details.get("call", warning.subject))
    if not len(rows) or np.isnan(calls["departure"][row := int(rows[0])]):
        return None
    overran = bool(_overran(context, line_up)[row])
    if warning.kind == "overrun":
        return overran
    # A crane that never came back may have finished, unless the ship then left late.
    stopped, last = span_of(warning)[0], calls["departure"][row]
    if not len(line_up.moves.by_crane(calls["call"][row], stopped + 1, last).get(warning.subject, ())):
        return overran
    return any((one.subject, one.start) == (warning.subject, stopped) for one, _ in _stoppages(context, line_up, row))


def incidents(context: Context, line_up: LineUp, since: int) -> Iterator[Incident]:
    """Of the calls that have berthed, or left, from `since` on."""
    calls = line_up.history.calls
    has_left = calls["departure"] >= since
    for row in np.flatnonzero(has_left & _overran(context, line_up)):
        yield Incident(
            "overrun", calls["call"][row], int(calls["planned_departure"][row]), int(calls["departure"][row])
        )
    for row in np.flatnonzero(has_left):
        yield from (one for one, is_ordinary in _stoppages(context, line_up, int(row)) if not is_ordinary)
    if ((calls["arrival"] >= since) & (calls["arrival"] > calls["planned_arrival"])).any():
        past = line_up.berths.past
        for row in np.flatnonzero((past["arrival"] >= since) & _waited(context, line_up)):
            yield Incident("conflict", past["call"][row], int(past["planned_arrival"][row]), int(past["arrival"][row]))


def _overran(context: Context, line_up: LineUp) -> Flags:
    calls = line_up.history.calls
    return calls["departure"] > calls["planned_departure"] + context.settings.berth.overrun_minutes * MINUTE


def _waited(context: Context, line_up: LineUp) -> Flags:
    """No record says when a ship reached the port. One that berthed late, and as soon as there was room, waited."""
    past, least = line_up.berths.past, context.settings.berth.conflict_minutes * MINUTE
    return line_up.berths.followed & (past["arrival"] > past["planned_arrival"] + least)


def _stoppages(context: Context, line_up: LineUp, row: int) -> Iterator[tuple[Incident, bool]]:
    """Each time that a crane stood for long and then went on with this departed ship, and whether that is ordinary."""
    calls, least = line_up.history.calls, context.settings.berth.stoppage_minutes * MINUTE
    arrival, departure = calls["arrival"][row], int(calls["departure"][row])
    if np.isnan(arrival):
        return
    pauses = Pauses(context, line_up.moves, departure)
    for crane, times in line_up.moves.by_crane(calls["call"][row], arrival, departure).items():
        for place in np.flatnonzero(np.diff(times) >= least):
            start, end = times[place : place + 2].tolist()
            if (stood := pauses.of_crane(crane, start, end)) >= least:
                yield Incident("stoppage", crane, start, end), stood <= pauses.longest_ordinary
