"""Warnings that a crane has stopped while its ship has work, and that the feed of moves has fallen silent.

The constants here were set by hand.
"""

from collections.abc import Collection, Iterator
from typing import Any, Literal

from msgspec.structs import replace

from ...core.job import Context
from ...core.periods import DAY, HOUR, MINUTE, Seconds
from ...core.results import result_key
from ...core.warnings import WarningResult
from ...lineup.estimates import LATEST_FEED_START, SILENCE
from ...lineup.line_up import LineUp, ShipForecast
from .pauses import Pauses
from .wording import VALIDITY, clock, is_valid, named

# A crane was in full swing if it made this many moves in its last half hour.
_STEADY_MOVES, _STEADY_SECONDS = 8, 30 * MINUTE
# Cranes share a ship unevenly, so one that has made this much of an even share may simply have finished.
_FINISHED_SHARE = 0.7
# Towards a ship's end, cranes wait for each other's bays.
_LEAST_LEFT = 0.25
# A site that has sent no move for this long has no feed to miss.
_LONGEST_SILENCE = 7 * DAY


def stoppage_warnings(
    context: Context, line_up: LineUp, tick: int, overrunning: Collection[str]
) -> Iterator[WarningResult]:
    calls, pauses, standing = line_up.history.calls, Pauses(context, line_up.moves, tick), context.warnings.open()
    least = context.settings.berth.stoppage_minutes * MINUTE
    for ship in line_up.at(tick):
        if not (ship.stay.is_live and ship.stay.heard and ship.stay.start):
            continue
        cranes, done = line_up.moves.by_crane(ship.call, ship.stay.start, tick), ship.stay.moves_done
        planned = done + ship.lifts_left
        for crane, times in cranes.items():
            last = int(times[-1])
            key = result_key(context.site, "stoppage", crane, ship.call, context.calendar.text(last))
            is_needed = key in standing or ship.lifts_left >= _LEAST_LEFT * planned
            is_suspect = is_needed and tick - last >= least and _broke_off(times, cranes.values(), planned)
            stood = pauses.of_crane(crane, last, tick) if is_suspect else 0
            if stood >= least and (key in standing or stood > pauses.longest_ordinary):
                why = [
                    f"Crane {crane} has made no move since {clock(context, last)}, while other moves have come.",
                    f"By {clock(context, tick)}, {named(calls, ship.row)} had {ship.lifts_left:,.0f} "
                    f"of its {planned:,.0f} moves left.",
                ]
                details = {"call": ship.call, "vessel": calls["vessel"][ship.row], "berth": ship.berth}
                fresh = _warning(context, key, "stoppage", crane, last, tick, least, why, details)
                fresh = replace(fresh, severity="alert") if ship.call in overrunning else fresh
                yield _held(standing.get(key), fresh, tick)


def silence_warnings(context: Context, line_up: LineUp, tick: int) -> Iterator[WarningResult]:
    at_berth = [ship for ship in line_up.at(tick) if ship.stay.is_live and ship.stay.basis != "plan"]
    last = line_up.moves.last_until(tick) if at_berth else None
    if last is None or not SILENCE <= tick - last <= _LONGEST_SILENCE:
        return
    working = [ship.call for ship in at_berth if _has_work(line_up, ship, last, tick)]
    if working and Pauses(context, line_up.moves, tick).of_feed(last) >= SILENCE:
        ships = f"call {working[0]} has" if len(working) == 1 else f"{len(working)} ships have"
        why = [
            f"The feed of moves has been silent since {clock(context, last)}, while {ships} work left.",
            "Either the feed or all work has stopped. Until moves come again, the work is taken to go on.",
        ]
        key = result_key(context.site, "silence", "moves", context.calendar.text(last))
        fresh = _warning(context, key, "silence", "moves", last, tick, SILENCE, why, {"calls": working})
        yield _held(context.warnings.open().get(key), fresh, tick)


def _broke_off(times: Seconds, cranes: Collection[Seconds], planned: float) -> bool:
    """Whether a crane stopped in full swing, short of its share, and no other has come to the ship since."""
    return (
        (times > times[-1] - _STEADY_SECONDS).sum() >= _STEADY_MOVES
        and len(times) < _FINISHED_SHARE * planned / len(cranes)
        and all(other[0] <= times[-1] for other in cranes)
    )


def _has_work(line_up: LineUp, ship: ShipForecast, last_move: int, tick: int) -> bool:
    """A ship that berthed as the feed fell silent has no moves to show that it is being worked."""
    berthed = ship.stay.start or tick
    if (assumed := ship.stay.assumed_moves) and line_up.moves.of(ship.call, last_move - SILENCE, last_move):
        # Without counts, only a ship that is far from the end of its stay is known to have work.
        return ship.lifts_left >= _LEAST_LEFT * assumed
    is_unheard = ship.stay.basis != "moves" and last_move - LATEST_FEED_START < berthed <= tick - LATEST_FEED_START
    return ship.stay.heard is not None or (is_unheard and ship.lifts_left > 0)


def _warning(
    context: Context,
    key: str,
    kind: Literal["stoppage", "silence"],
    subject: str,
    since: int,
    tick: int,
    least: int,
    why: list[str],
    details: dict[str, Any],
) -> WarningResult:
    text = context.calendar.text
    return WarningResult(
        site=context.site,
        key=key,
        kind=kind,
        subject=subject,
        severity="notice",
        start=text(since),
        end=text(tick),
        lead_hours=0.0,
        threshold=round(least / HOUR, 2),
        probability=1.0,
        expected_peak=round((tick - since) / HOUR, 2),
        why=why,
        valid_until=text(tick + VALIDITY),
        details=details,
    )


def _held(known: WarningResult | None, fresh: WarningResult, tick: int) -> WarningResult:
    """That it has lasted five minutes longer is no news."""
    is_same = known and (known.severity, known.details) == (fresh.severity, fresh.details)
    return known if known and is_same and is_valid(known, tick) else fresh
