"""How many quay cranes will be at work: those on a ship until its moves run out, and those of ships to come."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, expit

from ..periods import DAY, HOUR, MINUTE, WINDOW
from .measures import Floats
from .moves import Codes
from .networks import runs
from .past import Past

# A crane that has been still for this many windows has left its ship.
_STILL_WINDOWS = 6
_PAUSE = 20 * MINUTE
# How long a crane goes on, on average, where its ship's moves are not known.
_SPELL = 10 * HOUR
# How unevenly a ship's moves divide among its cranes, as a share of a crane's part.
_UNEVEN = 0.15
# What is assumed until the site's own calls show better.
_USUAL_CRANES = 3.0
_USUAL_SET_UP = 45 * MINUTE
_USUAL_DELAYS = HOUR * np.array([-1, 0, 0.5, 1, 2, 4, 8, 16, np.inf])
_LONGEST_SET_UP = 4 * HOUR
_LONGEST_DELAY = 2 * DAY


@dataclass(frozen=True)
class Crews:
    """A row for each origin and ship. By lead: the cranes expected, and the chance that any of them works."""

    origin: Codes
    # The row of `Past.calls`, or -1 for work that belongs to no known call.
    call: Codes
    cranes: Floats
    chance: Floats
    moves_left: Floats

    def total(self, values: Floats, origins: int) -> Floats:
        return np.column_stack([np.bincount(self.origin, lead, origins) for lead in values.T])


class Ships:
    """Each origin sees only the moves, arrivals and departures that had happened by then."""

    def __init__(self, past: Past) -> None:
        self._past, self._calls, self._work = past, past.calls, past.work
        self._ahead = (np.arange(past.horizon) + 0.5) * WINDOW
        self._window = (past.work["time"] - past.windows["time"][0]) // WINDOW
        self._call = _positions(past.calls["call"], past.work["call"])
        self._begun = np.full(len(past.calls) + 1, np.inf)
        np.minimum.at(self._begun, self._call, past.work["first"].astype(float))
        self._begun = self._begun[:-1]
        stated = past.calls["cranes"]
        usual = np.median(stated[stated > 0]) if stated.any() else _USUAL_CRANES
        self._cranes = np.minimum(np.where(stated > 0, stated, usual), max(past.fleet[0], 2 * _USUAL_CRANES))
        self._set_up, self._set_up_spread = self._learn_set_up()

    def working(self) -> Crews:
        origins = self._past.origins
        origin, row = self._latest_rows()
        still = (origins[origin] - self._work["last"][row]).astype(float)
        crews, crew = np.unique((self._call[row] + 1) * len(origins) + origin, return_inverse=True)
        call, at = crews // len(origins) - 1, crews % len(origins)
        present = np.bincount(crew, 1 / (1 + (still / _PAUSE) ** 3), len(crews))
        cranes = present[:, None] * np.exp(-self._ahead / _SPELL)
        chance = np.minimum(present, 1)[:, None] * (1 - (1 - np.exp(-self._ahead / _SPELL)) ** present[:, None])
        left = np.full(len(crews), np.nan)

        known = np.flatnonzero(call >= 0)
        ship, now = self._calls[call[known]], origins[at[known]]
        done, crane_windows = self._progress(call[known], at[known])
        # A ship that is well past its stated moves has a count that says nothing.
        is_counted = (done <= 1.02 * ship["moves"] + 5) | (ship["departure"] <= now)
        left[known] = np.where(ship["departure"] <= now, 0, np.maximum(ship["moves"] - done, 0))
        left[known[~is_counted]] = np.nan
        pace = (done + 6 * self._work["boxes"].sum() / max(1, len(self._work))) / (crane_windows + 6) / WINDOW
        # The further a ship is from its end, the likelier that a still crane has only paused.
        progress = np.ones(len(crews))
        progress[known] = done / np.maximum(ship["moves"], 1)
        patience = _PAUSE * (0.6 + 3 * expit((0.72 - progress[crew]) / 0.04))
        gang = np.bincount(crew, 1 / (1 + (still / patience) ** 3), len(crews))[known]
        is_starting = now - self._begun[call[known]] < WINDOW
        gang = np.maximum(np.where(is_starting, np.maximum(gang, self._cranes[call[known]]), gang), 1)
        whole = ship["moves"] / self._cranes[call[known]] / pace
        on, any_on = self._running_down(left[known] / pace, gang, whole)
        cranes[known[is_counted]], chance[known[is_counted]] = on[is_counted], any_on[is_counted]
        return Crews(at, call, cranes, chance, left)

    def berthed(self) -> Crews:
        """Ships alongside whose first move is yet to come."""
        calls = self._calls
        until = np.minimum(np.minimum(self._begun + 1, calls["departure"]), calls["arrival"] + _LONGEST_SET_UP)
        call, origin = self._origins_between(calls["arrival"], until)
        waited = (self._past.origins[origin] - calls["arrival"][call])[:, None]
        return self._to_come(origin, call, 1 - self._unstarted(waited + self._ahead) / self._unstarted(waited))

    def expected(self) -> Crews:
        """Ships that are due, or overdue, by how late this site's ships have been."""
        calls = self._calls
        is_known = np.isfinite(calls["planned"]) & np.isfinite(calls["arrival"])
        delays = np.sort(np.concatenate([calls["arrival"][is_known] - calls["planned"][is_known], _USUAL_DELAYS]))
        until = np.minimum(np.minimum(calls["arrival"], self._begun + 1), calls["departure"])
        notice = (self._past.horizon + 6) * WINDOW
        call, origin = self._origins_between(
            calls["planned"] - notice, np.minimum(until, calls["planned"] + _LONGEST_DELAY)
        )
        late = (self._past.origins[origin] - calls["planned"][call])[:, None]
        grid = np.arange(-notice, _LONGEST_DELAY + notice, WINDOW)
        blur = 15 * MINUTE + np.abs(grid) / 5
        away = expit((delays[:, None] - grid) / blur).mean(axis=0)
        by_then = late + self._set_up_spread * np.logaddexp(0, (self._ahead - self._set_up) / self._set_up_spread)
        return self._to_come(origin, call, 1 - np.interp(by_then, grid, away) / np.interp(late, grid, away))

    def _to_come(self, origin: Codes, call: Codes, chance: Floats) -> Crews:
        moves = self._calls["moves"][call]
        chance = np.clip(chance, 0, 1) * (moves > 0)[:, None]
        return Crews(origin, call, self._cranes[call, None] * chance, chance, moves)

    def _running_down(self, crane_seconds: Floats, gang: Floats, whole: Floats) -> tuple[Floats, Floats]:
        """Cranes finish one by one, because the work that is left is not shared evenly."""
        total, gang = np.maximum(np.nan_to_num(crane_seconds), 1)[:, None], gang[:, None]
        on = np.ones((len(total), len(self._ahead)))
        near = np.flatnonzero(total[:, 0] / gang[:, 0] < self._ahead[-1] + 3 * _UNEVEN * whole + HOUR)
        spread, others = np.maximum(_UNEVEN * whole[near, None], 1), np.maximum(gang[near] - 1, 0.05)
        evenness = np.clip((total[near] / gang[near] / spread) ** 2, 1.5, 50)
        on[near] = 1 - betainc(evenness, evenness * others, np.minimum(self._ahead / total[near], 1))
        # Until the even share is done, some crane must still be at it.
        surely = expit((total / gang - self._ahead) / (5 * MINUTE))
        return gang * on, np.minimum(np.maximum(1 - (1 - on) ** gang, surely), gang * on)

    def _unstarted(self, waited: Floats) -> Floats:
        """The heavy tail keeps a ship whose work is not logged from seeming ever about to begin."""
        return 0.98 * expit((self._set_up - waited) / self._set_up_spread) + 0.02

    def _learn_set_up(self) -> tuple[float, float]:
        is_known = np.isfinite(self._begun) & (self._calls["arrival"] >= self._past.windows["time"][0])
        is_known &= self._calls["arrival"] <= self._begun
        seen = self._begun[is_known] - self._calls["arrival"][is_known]
        seen = np.concatenate([seen, _USUAL_SET_UP * np.array([0.6, 1, 1.4])])
        low, middle, high = np.quantile(seen, [0.25, 0.5, 0.75])
        # The first crane is a little ahead of the rest.
        return float(middle) + 3 * MINUTE, max(float(high - low) / 2, 5 * MINUTE)

    def _latest_rows(self) -> tuple[Codes, Codes]:
        """For each origin, the latest row of work of every crane that has not long been still."""
        order = np.lexsort((self._work["last"], self._work["crane"]))
        window, crane = self._window[order], self._work["crane"][order]
        until = np.minimum(window + _STILL_WINDOWS, len(self._past))
        until[:-1] = np.where(crane[1:] == crane[:-1], np.minimum(until[:-1], window[1:]), until[:-1])
        row, step = runs(until - window)
        return window[row] + step, order[row]

    def _progress(self, call: Codes, origin: Codes) -> tuple[Codes, Codes]:
        """The boxes that each call had moved by each origin, and the crane-windows which that took."""
        keys = self._call * len(self._past) + self._window
        order = np.argsort(keys, kind="stable")
        boxes = np.concatenate([[0], np.cumsum(self._work["boxes"][order])])
        start = np.searchsorted(keys[order], call * len(self._past))
        end = np.searchsorted(keys[order], call * len(self._past) + origin, "right")
        return boxes[end] - boxes[start], end - start

    def _origins_between(self, since: Floats, until: Floats) -> tuple[Codes, Codes]:
        start, end = np.searchsorted(self._past.origins, since), np.searchsorted(self._past.origins, until)
        call, step = runs(np.maximum(end - start, 0))
        return call, start[call] + step


def _positions(ordered: NDArray[np.int64], keys: NDArray[np.int64]) -> Codes:
    """Where each key is among the ordered ones, or -1."""
    places = np.searchsorted(ordered, keys)
    return np.where(np.append(ordered, -1)[places] == keys, places, -1)
