"""How long the quay cranes now at work will go on: until their ship's moves run out, where those are known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, expit

from ...core.periods import HOUR, MINUTE, WINDOW
from .arrays import grouped, runs
from .measures import Floats
from .moves import Codes
from .past import CALL_ROW, Past

# A crane counts in a window with one move, so cranes are counted this far towards the window's edges.
EDGE = WINDOW // 3

# A crane that has been still for `_PAUSE` is as likely to have finished as not, and after two hours it has.
_PAUSE = 20 * MINUTE
_STILL_WINDOWS = 6
# How unevenly a ship's moves divide among its cranes, as a share of a crane's part.
_UNEVEN = 0.12
_USUAL_CRANES = 3.0
# Without a count of moves: how long a crane goes on, how long once the others have gone, and how long more may join.
_SPELL = 10 * HOUR
_WINDING_DOWN = 3 * HOUR
_JOINING = HOUR
_NO_CALL = np.zeros(1, CALL_ROW)


@dataclass(frozen=True)
class Crews:
    """A row for each origin and ship. By lead: the cranes expected, and the chance that any of them works."""

    origin: Codes
    # The row of `Past.calls`, or -1 for work that belongs to no known call.
    call: Codes
    cranes: Floats
    chance: Floats
    # NaN where it is not known.
    moves_left: Floats

    def total(self, values: Floats, origins: int) -> Floats:
        return np.column_stack([np.bincount(self.origin, lead, origins) for lead in values.T])


class Ships:
    """A ship is a call that moves name, with a record or without. Each origin sees only what had happened by then."""

    def __init__(self, past: Past) -> None:
        self._past, self._work = past, past.work
        self._window = (past.work["time"] - past.windows["time"][0]) // WINDOW
        named, self._ship = np.unique(past.work["call"], return_inverse=True)
        self._call = _positions(past.calls["call"], named)
        self._first_move = np.full(len(named), np.inf)
        np.minimum.at(self._first_move, self._ship, past.work["first"].astype(float))
        # From the origin to the middle of each coming window.
        self.ahead = (np.arange(past.horizon) + 0.5) * WINDOW
        # By row of `Past.calls`: when its work began, and the cranes that it is to have.
        self.begun = np.append(self._first_move, np.inf)[_positions(named, past.calls["call"])]
        stated = past.calls["cranes"]
        usual = np.median(stated[stated > 0]) if stated.any() else _USUAL_CRANES
        self.cranes = np.clip(np.where(stated > 0, stated, usual), 1, max(past.fleet[0], 2 * _USUAL_CRANES))

    def working(self) -> Crews:
        """Ships that have had a move in the last two hours."""
        count, origins = len(self._past), self._past.origins
        origin, row = self._latest_rows()
        crews, crew = grouped(self._ship[row] * count + origin)
        ship, at = np.divmod(crews, count)
        call, now = self._call[ship], origins[at]
        moves, departure = (np.append(self._past.calls, _NO_CALL)[name][call] for name in ("moves", "departure"))
        done, pace = self._progress(ship, at)
        # A ship that is well past its stated moves has a count that says nothing.
        is_counted = (call >= 0) & ((done <= 1.02 * moves + 5) | (departure <= now))
        left = np.where(departure <= now, 0, np.maximum(moves - done, 0))

        # While a ship is far from its end, a crane that stands still has only paused.
        is_early = is_counted * expit((0.7 - done / np.maximum(moves, 1)) / 0.04)
        still = (origins[origin] - self._work["last"][row]) / (_PAUSE * (1 + 3 * is_early[crew]))
        gang, age = np.bincount(crew, 1 / (1 + still**3), len(crews)), now - self._first_move[ship]
        cranes, chance = self._going_on(gang, np.bincount(crew, minlength=len(crews)), age)

        stated = np.append(self.cranes, _USUAL_CRANES)[call]
        gang = np.maximum(gang, np.where(age < WINDOW, stated, 1))
        counted = (values[is_counted] for values in (left / pace, gang, moves / stated / pace))
        cranes[is_counted], chance[is_counted] = self._running_down(*counted)
        return Crews(at, call, cranes, chance, np.where(is_counted, left, np.nan))

    def _going_on(self, gang: Floats, lately: Floats, age: Floats) -> tuple[Floats, Floats]:
        """A ship just begun draws more cranes, and one that is losing them is near its end."""
        stays = np.exp(-np.outer(1 / _SPELL + (1 - gang / lately) / _WINDING_DOWN, self.ahead))
        joining = 0.7 * np.exp(-age / _JOINING) * np.maximum(_USUAL_CRANES - gang, 0) * np.minimum(gang, 1)
        chance = np.minimum(gang, 1)[:, None] * (1 - (1 - stays) ** np.maximum(gang, 1)[:, None])
        return (gang + joining)[:, None] * stays, chance

    def _running_down(self, left: Floats, gang: Floats, part: Floats) -> tuple[Floats, Floats]:
        """Cranes finish one by one: each has a beta-distributed share of the crane-seconds that are `left`."""
        left, gang, ahead = np.maximum(left, 1)[:, None], gang[:, None], self.ahead - EDGE
        even, spread = left / gang, np.maximum(_UNEVEN * part[:, None], 1)
        near = np.flatnonzero(even < ahead[-1] + 3 * spread + HOUR)
        evenness, others = np.clip((even[near] / spread[near]) ** 2, 1.5, 50), np.maximum(gang[near] - 1, 0.05)
        on = np.ones((len(left), len(ahead)))
        on[near] = 1 - betainc(evenness, evenness * others, np.minimum(ahead / left[near], 1))
        # Until an even share is done, some crane must still be at it.
        surely = expit((even - ahead) / (5 * MINUTE))
        return gang * on, np.minimum(np.maximum(1 - (1 - on) ** gang, surely), gang * on)

    def _latest_rows(self) -> tuple[Codes, Codes]:
        """For each origin, the latest row of work of every crane that has not long been still."""
        order = np.lexsort((self._work["last"], self._work["crane"]))
        window, crane = self._window[order], self._work["crane"][order]
        until = np.minimum(window + _STILL_WINDOWS, len(self._past))
        until[:-1] = np.where(crane[1:] == crane[:-1], np.minimum(until[:-1], window[1:]), until[:-1])
        row, step = runs(until - window)
        return window[row] + step, order[row]

    def _progress(self, ship: Codes, origin: Codes) -> tuple[Floats, Floats]:
        """The boxes that each ship had moved by each origin, and a crane's boxes a second on it."""
        count, boxes = len(self._past), self._work["boxes"]
        keys = self._ship * count + self._window
        order = np.argsort(keys, kind="stable")
        sums = np.concatenate([[0], np.cumsum(boxes[order])])
        start, end = np.searchsorted(keys[order], [ship * count, ship * count + origin + 1])
        rows = np.searchsorted(self._window, origin, "right")
        done, usual = sums[end] - sums[start], np.cumsum(boxes)[rows - 1] / rows
        return done, (done + 6 * usual) / (end - start + 6) / WINDOW


def _positions(ordered: Codes, keys: Codes) -> Codes:
    """Where each key is among the ordered ones, or -1."""
    places = np.searchsorted(ordered, keys)
    return np.where(np.append(ordered, -1)[places] == keys, places, -1)
