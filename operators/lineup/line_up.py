"""The line-up of a site, kept in step with its calls and moves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ..core.job import Context
from ..core.periods import DAY, HOUR, MINUTE, Span
from ..forecasting.base import Model
from ..forecasting.models.handling_rates.calls import Calls
from ..forecasting.models.handling_rates.percentiles import CHANCES, MEDIAN, given_elapsed
from ..forecasting.models.handling_rates.regression import cranes_of
from ..forecasting.models.handling_rates.regressors import OnlineRates, Regressor
from ..forecasting.numerics.arrays import Floats
from .call_history import CallHistory
from .estimates import TICK, Estimator, StayEstimate, next_half_hour
from .lateness import lateness_percentiles
from .moves import MovesByCall
from .places import Berths, has_place
from .queueing import NOBODY, draw, percentiles_of, take_turns

HORIZON = 14 * DAY
# The time for a line-up grows with the square of this. The largest terminals have about 200 calls in two weeks.
MOST_SHIPS = 500
# Set by hand: the latest berthings that show what the berths hold, and how late ships run.
_PAST_CALLS = 400
# As stays are rounded, so that a change too small to matter is no news.
_STEP = 6 * MINUTE


@dataclass(frozen=True, eq=False)
class ShipForecast:
    """One open call. A plan without a date has only its stay."""

    site: str
    call: str
    berth: str | None
    cranes: float
    stay: StayEstimate
    # Percentiles, in epoch seconds.
    berthing: Floats | None
    departure: Floats | None
    # Percentiles of the hours at anchor. None unless the call is a plan with a place, and within the line-up.
    wait: Floats | None = None
    # The call that it waits for in most draws, if it does in any.
    ahead: str | None = None
    # The median hours from its planned arrival until it reaches the port.
    late_hours: float = 0.0
    # The draws of berthing and departure, of a call within the line-up.
    joint: tuple[Floats, Floats] | None = None

    @property
    def row(self) -> int:
        return self.stay.row

    @property
    def wait_hours(self) -> float | None:
        return None if self.wait is None else float(self.wait[MEDIAN])

    @property
    def blocked_by(self) -> str | None:
        """Only where it more likely waits than not."""
        return self.ahead if self.wait_hours else None

    @property
    def lifts_left(self) -> float:
        return self.stay.moves_left

    @cached_property
    def berthings(self) -> Floats:
        return self.joint[0] if self.joint else self._drawn(self.berthing)

    @cached_property
    def departures(self) -> Floats:
        return self.joint[1] if self.joint else self._drawn(self.departure)

    def berths_at(self, percentile: int = MEDIAN) -> int | None:
        return None if self.berthing is None else int(self.berthing[percentile])

    def leaves_at(self, percentile: int = MEDIAN) -> int | None:
        return None if self.departure is None else int(self.departure[percentile])

    def _drawn(self, instants: Floats | None) -> Floats:
        return draw(np.full(len(CHANCES), np.nan) if instants is None else instants, self.site, self.call, "stay")


class LineUp:
    """All that it holds is a cache. Stays come from the online model, unless another is given."""

    def __init__(self, context: Context, model: Model | None = None, regressor: Regressor | None = None) -> None:
        self._context = context
        self.history = CallHistory(context, model or Model("rates"), regressor or OnlineRates())
        self.moves = MovesByCall(context.facts["moves"], context.settings.retention_days.moves)
        self._tick = 0
        self._revise()

    def follow(self, changes: Mapping[str, Span]) -> None:
        if "calls" in changes:
            self.history.follow(changes["calls"])
            self._revise()
        if moves := changes.get("moves"):
            self.moves.notice(moves)
            if moves.first <= self.estimator.last_departure:
                self.estimator.forget_moves()
            # Moves after the tick wait for the next one.
            if moves.first <= self._tick:
                self._ships = None

    def serve(self, model: Model, regressor: Regressor) -> None:
        self.history.serve(model, regressor)
        self._revise()

    def at(self, now: float) -> list[ShipForecast]:
        """Every open call, in order of start. The same list is given for as long as nothing changes."""
        tick = int(now // TICK * TICK)
        if self._ships is None or tick != self._tick:
            self._tick, self._ships = tick, self._forecast(self.estimator.estimates(tick))
        return self._ships

    @property
    def berths(self) -> Berths:
        if self._berths is None:
            calls = self.history.calls
            berthed = np.flatnonzero(~np.isnan(calls["arrival"]))
            latest = berthed[np.argsort(calls["arrival"][berthed], kind="stable")][-_PAST_CALLS:]
            self._berths = Berths(calls.take(latest))
        return self._berths

    def _revise(self) -> None:
        self.estimator = Estimator(self.history, self.moves)
        self._ships: list[ShipForecast] | None = None
        self._berths: Berths | None = None
        self._lateness: Floats | None = None

    def _forecast(self, estimates: list[StayEstimate]) -> list[ShipForecast]:
        calls = self.history.calls.take([one.row for one in estimates])
        ships = [
            ShipForecast(self._context.site, call, berth, cranes, one, *_by_itself(one))
            for one, call, berth, cranes in zip(
                estimates, calls["call"], calls["berth"], cranes_of(calls).tolist(), strict=True
            )
        ]
        until = max(estimates[0].clock, estimates[0].start or 0) + HORIZON if estimates else 0
        count = sum(one.start is not None and one.start <= until for one in estimates[:MOST_SHIPS])
        if any(one.basis == "plan" for one in estimates[:count]):
            ships[:count] = self._in_turn(ships[:count], calls.take(slice(count)))
        return ships

    def _in_turn(self, ships: list[ShipForecast], calls: Calls) -> list[ShipForecast]:
        site, starts = self._context.site, np.array([ship.stay.start for ship in ships], float)
        stays = np.array([draw(ship.stay.stays * HOUR, site, ship.call, "stay") for ship in ships])
        ready, not_before = self._arrivals(ships, calls, starts, stays.shape[1])
        berthings, blockers = take_turns(calls, ready, stays, self.berths, not_before)
        departures = berthings + stays
        berthing, departure = (
            starts[:, None] + ((percentiles_of(draws) - starts[:, None]) / _STEP).round() * _STEP
            for draws in (berthings, departures)
        )
        waits = (percentiles_of(np.where(blockers == NOBODY, 0, berthings - ready)) / HOUR).round(1)
        late = np.where(np.isnan(calls["arrival"]), percentiles_of(ready)[:, MEDIAN] - calls["planned_arrival"], 0)
        found, late = [], (late / HOUR).tolist()
        for row, (ship, is_placed) in enumerate(zip(ships, has_place(calls), strict=True)):
            wait = waits[row] if is_placed and ship.stay.basis == "plan" else None
            waited_for = blockers[row][blockers[row] != NOBODY]
            ahead = ships[np.bincount(waited_for).argmax()].call if len(waited_for) else None
            times = {"berthing": berthing[row], "departure": departure[row], "joint": (berthings[row], departures[row])}
            found.append(replace(ship, **times, wait=wait, ahead=ahead, late_hours=late[row]))
        return found

    def _arrivals(self, ships: list[ShipForecast], calls: Calls, starts: Floats, draws: int) -> tuple[Floats, Floats]:
        """Draws of when each ship reaches the port, given that it has not berthed, and the soonest that it can."""
        if self._lateness is None:
            self._lateness = lateness_percentiles(self.berths)
        ready, not_before = np.repeat(starts[:, None], draws, axis=1), starts.copy()
        coming = np.flatnonzero(np.isnan(calls["arrival"]))
        clocks = np.array([ships[row].stay.clock for row in coming])
        not_before[coming] = np.minimum(starts[coming], next_half_hour(clocks))
        # In steps, so that an overdue ship's forecast is not reissued at every tick.
        absent_until = self.berths.not_in_port_until(calls.take(coming), next_half_hour(clocks) - HOUR / 2)
        for row, absent in zip(coming, absent_until, strict=True):
            due = calls["planned_arrival"][row]
            lateness = given_elapsed(self._lateness, (absent - due) / HOUR)
            ready[row] = due + draw(lateness * HOUR, self._context.site, ships[row].call, "arrival")
        return ready, not_before


def line_up(context: Context, now: float) -> list[ShipForecast]:
    """The calls that are at berth or have a date to come, from all that the site has stored."""
    return [ship for ship in LineUp(context).at(now) if ship.departure is not None]


def _by_itself(estimate: StayEstimate) -> tuple[Floats | None, Floats | None]:
    """The berthing and the departure of a ship that keeps its time and waits for no other."""
    if estimate.start is None:
        return None, None
    return np.full(len(CHANCES), float(estimate.start)), estimate.start + (estimate.stays * HOUR).round()
