"""The present estimate of every open call's stay."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from propcache.api import cached_property

from ..core.periods import DAY, HOUR, MINUTE
from ..forecasting.models.handling_rates.calls import earliest
from ..forecasting.models.handling_rates.drivers import DRIVERS
from ..forecasting.models.handling_rates.percentiles import MEDIAN, error_percentiles, given_elapsed
from ..forecasting.models.handling_rates.progress import RemainingTime, ShipInProgress, cranes_at_work, has_begun
from ..forecasting.models.handling_rates.quay import Discharges
from ..forecasting.models.handling_rates.regression import nominal_hours, to_hours, to_log
from ..forecasting.numerics.arrays import Floats, Ints
from .call_history import CallHistory
from .moves import MovesByCall
from .uncounted import Assumptions

# Time and moves are taken in at this step, so that a ship's estimate is not reissued with every move.
TICK = 5 * MINUTE
# A feed is silent after this long without a move. With the tick, that is known within 20 minutes.
SILENCE = 15 * MINUTE

# The rest were set by hand.
# The departures that give the quantiles, the errors' deviation in log stay at a new site, and those with moves.
_CALIBRATION_CALLS, _ASSUMED_DEVIATION, _PROGRESS_CALLS = 250, 0.28, 100
# A plan lapses after this. A call at berth does so long after its planned departure and so many nominal stays.
_LATEST_ARRIVAL, _LONGEST_OVERSTAY, _LONGEST_STAYS = 7 * DAY, 3 * DAY, 3
# Where the moves begin this long after a ship's arrival, some of its own may be missing.
LATEST_FEED_START = 2 * HOUR
# Work so far beyond the plan shows that the plan was wrong, and not that the ship is done.
_OUTRUN = 1.1
# Counts are seldom exact, so a ship with less than this share of its moves left may have finished.
_NEARLY_DONE = 0.05


@dataclass(frozen=True, eq=False)
class StayEstimate:
    row: int
    basis: Literal["plan", "arrival", "elapsed", "moves"]
    # The arrival, or the one that is assumed. None for a plan without a date.
    start: int | None
    # Percentiles, in hours.
    stays: Floats
    naive_hours: float
    # The hours of each of `DRIVERS`, as they stood at the start.
    drivers: Floats
    # False where the clock has left the data far behind, as with an old file.
    is_live: bool
    # The present, or the newest record's time where the estimate is not live.
    clock: float
    # By the moves where they are used, and otherwise by the share of the stay that is left.
    moves_left: float
    moves_done: int = 0
    last_move: int | None = None
    # Of a ship that is being worked and has more to do: the site's last move, up to which its progress is known.
    heard: int | None = None
    # By the moves. Both are 0 where those name no crane.
    cranes_seen: int = 0
    cranes_at_work: int = 0
    # Only of a call that lacks its move counts.
    assumed_moves: float | None = None

    def __post_init__(self) -> None:
        # To six minutes, so that a change too small to matter is no news.
        object.__setattr__(self, "stays", self.stays.round(1))

    @property
    def is_counted(self) -> bool:
        return self.assumed_moves is None

    @property
    def silent_since(self) -> int | None:
        return self.heard if self.heard is not None and self.clock - self.heard >= SILENCE else None

    @property
    def is_seen_at_berth(self) -> bool:
        """False of a plan, and of a ship that should have left by now, with no feed to show that it has not."""
        if self.basis == "plan" or self.start is None:
            return False
        return self.silent_since is None or self.stays[MEDIAN] > round((self.clock - self.start) / HOUR, 1)


def next_half_hour(clocks: Floats) -> Floats:
    """The soonest that a ship which is late can berth."""
    return np.ceil(np.maximum(clocks, 0) / (HOUR / 2)) * (HOUR / 2)


def _starts(planned: Floats, clocks: Floats) -> list[int | None]:
    starts = np.where(planned < clocks, next_half_hour(clocks), planned)
    return [None if np.isnan(start) else int(start) for start in starts.tolist()]


class Estimator:
    """Holds what stays true until the calls, the model or a departed call's moves change."""

    def __init__(self, history: CallHistory, moves: MovesByCall) -> None:
        self._history, self._moves = history, moves
        self._errors: Floats | None = None
        self._remaining: RemainingTime | None = None
        self._plans: dict[tuple[int, float], tuple[float, float, Floats]] = {}
        calls = history.calls
        self._open = np.flatnonzero(np.isnan(calls["departure"]))
        unfinished = calls.take(self._open)
        by_norms = unfinished["arrival"] + _LONGEST_STAYS * np.nan_to_num(nominal_hours(unfinished)) * HOUR
        longest = np.fmax(by_norms, unfinished["planned_departure"])
        is_plan = np.isnan(unfinished["arrival"])
        self._lapses = np.where(is_plan, unfinished.anchors + _LATEST_ARRIVAL, longest + _LONGEST_OVERSTAY)
        self.last_departure = float(np.fmax.reduce(calls["departure"], initial=-np.inf))
        self.last_event = float(np.fmax.reduce(calls["arrival"], initial=self.last_departure))

    def forget_moves(self) -> None:
        self._remaining = None

    def is_waiting(self, tick: int) -> bool:
        """Whether time alone may yet change an estimate."""
        last_move = self._moves.latest_noticed
        return bool(len(self._open)) and tick <= max(self._lapses.max(), last_move + DAY)

    def estimates(self, tick: int) -> list[StayEstimate]:
        """In order of start. A call that is overdue beyond belief, by the clock and by the data, has lapsed."""
        self._moves.catch_up()
        calls = self._history.calls.take(self._open)
        newest = max(self.last_event, self._moves.span.last if self._moves.span else -np.inf)
        has_arrived = ~np.isnan(calls["arrival"])
        lapses = self._lapses.copy()
        for place in np.flatnonzero(has_arrived & (lapses < max(tick, newest))).tolist():
            if moves := self._moves.of(calls["call"][place], calls["arrival"][place], max(tick, newest)):
                lapses[place] = max(lapses[place], moves.times[-1] + DAY)
        is_live = tick <= lapses
        clocks = np.where(is_live, tick, newest)

        is_current = clocks <= lapses
        at_berth, planned = (is_current & calls.is_counted & each for each in (has_arrived, ~has_arrived))
        self._history.at_arrival(self._open[at_berth])
        found = [
            self._with_new_cranes(self._at_berth(int(self._open[place]), clocks[place], bool(is_live[place])))
            for place in np.flatnonzero(at_berth)
        ]
        found += self._planned(self._open[planned], clocks[planned], is_live[planned])
        found += [
            self._uncounted(int(self._open[place]), clocks[place], bool(is_live[place]))
            for place in np.flatnonzero(is_current & ~calls.is_counted)
        ]
        names = self._history.calls["call"]
        return sorted(found, key=lambda one: (one.start is None, one.start, names[one.row]))

    def _planned(self, rows: Ints, clocks: Floats, is_live: np.ndarray) -> list[StayEstimate]:
        calls = self._history.calls
        planned = calls["planned_arrival"][rows]
        instants = np.where(np.isnan(planned), max(self.last_event, 0), np.fmax(planned, self.last_event))
        keys = list(zip(rows.tolist(), instants.tolist(), strict=True))
        if unknown := [place for place, key in enumerate(keys) if key not in self._plans]:
            served, _, naive, drivers = self._history.starting_at(rows[unknown], instants[unknown])
            self._plans |= {keys[place]: (served[at], naive[at], drivers[:, at]) for at, place in enumerate(unknown)}
        columns = (keys, _starts(planned, clocks), is_live.tolist(), clocks.tolist(), calls.take(rows).moves.tolist())
        return [
            StayEstimate(key[0], "plan", start, self._around(hours), naive, drivers, live, clock, moves)
            for key, start, live, clock, moves in zip(*columns, strict=True)
            for hours, naive, drivers in [self._plans[key]]
        ]

    def _uncounted(self, row: int, clock: float, is_live: bool) -> StayEstimate:
        """Without counts, moves cannot tell how much is left."""
        calls, (first, moves, driver) = self._history.calls, self._assumptions.of(row)
        hours, arrival = float(first[MEDIAN]), calls["arrival"][row]
        if np.isnan(arrival):
            (start,), elapsed = _starts(calls["planned_arrival"][[row]], np.array([clock])), 0
        else:
            start, elapsed = int(arrival), max(0, clock - arrival) / HOUR
        stays, drivers = given_elapsed(first, elapsed), hours * np.equal(DRIVERS, driver)
        basis = "plan" if np.isnan(arrival) else "arrival" if stays is first else "elapsed"
        left = moves * max(0, 1 - elapsed / stays[MEDIAN])
        return StayEstimate(row, basis, start, stays, hours, drivers, is_live, clock, left, assumed_moves=moves)

    @cached_property
    def _assumptions(self) -> Assumptions:
        return Assumptions(self._history.calls)

    def _at_berth(self, row: int, clock: float, is_live: bool) -> StayEstimate:
        point = self._history.at_arrival(np.array([row]))
        hours, naive, drivers = float(point.served[0]), float(point.naive[0]), point.drivers[:, 0]
        arrival = int(self._history.calls["arrival"][row])
        first, elapsed = self._around(hours), max(0, clock - arrival) / HOUR
        stays = given_elapsed(first, elapsed)
        ship = self._in_progress(row, hours, clock)
        if ship is None or not has_begun(ship):
            basis = "arrival" if stays is first else "elapsed"
            left = self._history.calls.take([row]).moves[0] * max(0, 1 - elapsed / stays[MEDIAN])
            return StayEstimate(row, basis, arrival, stays, naive, drivers, is_live, clock, left)
        done, last_move, heard = len(ship.moves.times), int(ship.moves.times[-1]), self._moves.last_until(clock)
        left, has_outrun = max(0, ship.planned - done), done > _OUTRUN * ship.planned
        # Only other moves show that a ship has stood still. While none come, its work is taken to go on.
        by_moves = self._remaining_time().stays(ship, heard or clock)
        if heard is None or left <= _NEARLY_DONE * ship.planned:
            by_moves, heard = given_elapsed(by_moves, elapsed), None
        else:
            by_moves = np.maximum(given_elapsed(by_moves, (heard - arrival) / HOUR), elapsed)
        stays = np.maximum(stays, by_moves) if has_outrun else by_moves
        seen = len(self._moves.by_crane(self._history.calls["call"][row], arrival, clock))
        progress = (done, last_move, heard, seen, min(seen, int(cranes_at_work(ship.moves).sum())))
        return StayEstimate(row, "moves", arrival, stays, naive, drivers, is_live, clock, left, *progress)

    def _with_new_cranes(self, estimate: StayEstimate) -> StayEstimate:
        """`cranes_from_now` change what is left of the stay in the proportion in which they would the whole."""
        calls, row, start = self._history.calls, estimate.row, estimate.start or 0
        if not (cranes := calls["cranes_from_now"][row]) > 0:
            return estimate
        choices = np.array([estimate.cranes_at_work or calls["cranes"][row], cranes])
        before, after = self._history.with_cranes(np.full(2, row), np.full(2, float(start)), choices)
        known, elapsed = (max(0, until - start) / HOUR for until in (estimate.heard or estimate.clock, estimate.clock))
        stays = np.maximum(known + (estimate.stays - known) * after / before, elapsed)
        drivers = estimate.drivers + (stays[MEDIAN] - estimate.stays[MEDIAN]) * np.equal(DRIVERS, "cranes")
        return replace(estimate, stays=stays, drivers=drivers)

    def _around(self, hours: float) -> Floats:
        if self._errors is None:
            history = self._history
            rows = history.training_rows[-_CALIBRATION_CALLS:]
            calls, (served, online, *_) = history.calls.take(rows), history.at_arrival(rows)
            if history.regressor.overfits:
                served = np.where(calls["departure"] < history.model.fitted_until, online, served)
            self._errors = error_percentiles(to_log(calls.stay) - to_log(served), _ASSUMED_DEVIATION)
        return to_hours(to_log(np.array(hours)) + self._errors)

    def _in_progress(self, row: int, hours: float, until: float) -> ShipInProgress | None:
        calls, span = self._history.calls, self._moves.span
        if span is None or span.first > (arrival := calls["arrival"][row]) + LATEST_FEED_START:
            return None
        if (moves := self._moves.of(calls["call"][row], arrival, until)) is None:
            return None
        planned = calls.take(slice(row, row + 1)).moves[0]
        return ShipInProgress(row, arrival, hours, calls["discharge_moves"][row], planned, moves)

    def _remaining_time(self) -> RemainingTime:
        if self._remaining is None:
            calls, rows = self._history.calls, self._history.training_rows[-_PROGRESS_CALLS:]
            departures, expected = calls["departure"][rows], self._history.at_arrival(rows).served
            ships = map(self._in_progress, rows.tolist(), expected.tolist(), departures.tolist())
            finished = zip(ships, departures.tolist(), strict=True)
            discharges = Discharges(calls, earliest(calls["arrival"][rows], calls["arrival"][self._open]))
            self._remaining = RemainingTime([(ship, departure) for ship, departure in finished if ship], discharges)
        return self._remaining
