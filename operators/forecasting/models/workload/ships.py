"""How long the quay cranes now at work will go on: until their ship's moves run out, where those are known.

The constants here were set by hand.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, expit

from ....core.periods import HOUR, MINUTE, WINDOW
from ...numerics.arrays import Floats, Ints
from ...numerics.grouping import grouped, runs
from .panel import CALL_ROW, TerminalPanel

# A crane counts in a window with one move, so cranes are counted this far towards the window's edges.
EDGE = WINDOW // 3

# A crane that has been still for `_PAUSE` is as likely to have finished as not, and after two hours it has.
_PAUSE = 20 * MINUTE
_STILL_WINDOWS = 6
# Until about this share of a ship's moves is done, a crane may pause for so many times longer again.
_EARLY_SHARE, _EARLY_WIDTH, _EARLY_PAUSES = 0.7, 0.04, 3
# A stated count that the moves have passed by this factor and these boxes says nothing.
_EXCESS_FACTOR, _EXCESS_BOXES = 1.02, 5
# How unevenly a ship's moves divide among its cranes, as a share of a crane's part; and the beta shape's bounds.
_UNEVEN, _BETA_SHAPES = 0.12, (1.5, 50)
_USUAL_CRANES = 3.0
# A ship's own pace is shrunk towards the site's, which counts as this many crane-windows.
_PACE_PRIOR_WINDOWS = 6
# Without a count of moves: how long a crane goes on, how long once the others have gone, and how long more may join.
_SPELL, _WINDING_DOWN, _JOINING = 10 * HOUR, 3 * HOUR, HOUR
_JOINING_SHARE = 0.7
_NO_CALL = np.zeros(1, CALL_ROW)


@dataclass(frozen=True)
class Crews:
    """A row for each origin and ship. By lead: the cranes expected, and the chance that any of them works."""

    origin: Ints
    # The row of `TerminalPanel.calls`, or -1 for work that belongs to no known call.
    call: Ints
    cranes: Floats
    chance: Floats
    # NaN where it is not known.
    moves_left: Floats

    def total(self, values: Floats, origins: int) -> Floats:
        return np.column_stack([np.bincount(self.origin, lead, origins) for lead in values.T]).astype(float)


class Ships:
    """A ship is a call that moves name, with a record or without. Each origin sees only what had happened by then."""

    def __init__(self, history: TerminalPanel, horizon: int) -> None:
        self._history, self._work = history, history.work
        self._window = (history.work["time"] - history.windows["time"][0]) // WINDOW
        named, self._ship = np.unique(history.work["call"], return_inverse=True)
        self._call = _positions(history.calls["call"], named)
        self._first_move = np.full(len(named), np.inf)
        np.minimum.at(self._first_move, self._ship, history.work["first"].astype(float))
        # From the origin to the middle of each coming window.
        self.ahead = (np.arange(horizon) + 0.5) * WINDOW
        # By row of `TerminalPanel.calls`: when its work began, and the cranes that it is to have.
        self.begun = np.append(self._first_move, np.inf)[_positions(named, history.calls["call"])]
        stated = history.calls["cranes"]
        usual = np.median(stated[stated > 0]) if stated.any() else _USUAL_CRANES
        self.cranes = np.clip(np.where(stated > 0, stated, usual), 1, max(history.most_cranes[0], 2 * _USUAL_CRANES))

    def working(self) -> Crews:
        """Ships that have had a move in the last two hours."""
        count, origins = len(self._history.windows), self._history.origins
        origin, row = self._latest_rows()
        crews, crew = grouped(self._ship[row] * count + origin)
        ship, at = np.divmod(crews, count)
        call, now = self._call[ship], origins[at]
        moves, departure = (np.append(self._history.calls, _NO_CALL)[name][call] for name in ("moves", "departure"))
        done, pace = self._progress(ship, at)
        is_counted = (call >= 0) & ((done <= _EXCESS_FACTOR * moves + _EXCESS_BOXES) | (departure <= now))
        left = np.where(departure <= now, 0, np.maximum(moves - done, 0))

        is_early = is_counted * expit((_EARLY_SHARE - done / np.maximum(moves, 1)) / _EARLY_WIDTH)
        still = (origins[origin] - self._work["last"][row]) / (_PAUSE * (1 + _EARLY_PAUSES * is_early[crew]))
        gang, age = np.bincount(crew, 1 / (1 + still**3), len(crews)), now - self._first_move[ship]
        cranes, chance = self._going_on(gang, np.bincount(crew, minlength=len(crews)), age)

        stated = np.append(self.cranes, _USUAL_CRANES)[call]
        gang = np.maximum(gang, np.where(age < WINDOW, stated, 1))
        counted = (values[is_counted] for values in (left / pace, gang, moves / stated / pace))
        cranes[is_counted], chance[is_counted] = self._running_down(*counted)
        return Crews(at, call, cranes, chance, np.where(is_counted, left, np.nan))

    def _going_on(self, gang: np.ndarray, lately: Ints, age: np.ndarray) -> tuple[Floats, Floats]:
        """Exponential survival, with a hazard that rises as the ship loses cranes. A ship just begun draws more."""
        stays = np.exp(-np.outer(1 / _SPELL + (1 - gang / lately) / _WINDING_DOWN, self.ahead))
        joining = _JOINING_SHARE * np.exp(-age / _JOINING) * np.maximum(_USUAL_CRANES - gang, 0) * np.minimum(gang, 1)
        chance = np.minimum(gang, 1)[:, None] * (1 - (1 - stays) ** np.maximum(gang, 1)[:, None])
        return (gang + joining)[:, None] * stays, chance

    def _running_down(self, left: Floats, gang: Floats, part: Floats) -> tuple[Floats, Floats]:
        """Cranes finish one by one: each has a beta-distributed share of the crane-seconds that are `left`."""
        left, gang, ahead = np.maximum(left, 1)[:, None], gang[:, None], self.ahead - EDGE
        even, spread = left / gang, np.maximum(_UNEVEN * part[:, None], 1)
        near = np.flatnonzero(even < ahead[-1] + 3 * spread + HOUR)
        evenness, others = np.clip((even[near] / spread[near]) ** 2, *_BETA_SHAPES), np.maximum(gang[near] - 1, 0.05)
        on = np.ones((len(left), len(ahead)))
        on[near] = 1 - betainc(evenness, evenness * others, np.minimum(ahead / left[near], 1))
        # Until an even share is done, some crane must still be at it.
        surely = expit((even - ahead) / (5 * MINUTE))
        return gang * on, np.minimum(np.maximum(1 - (1 - on) ** gang, surely), gang * on)

    def _latest_rows(self) -> tuple[Ints, Ints]:
        """For each origin, the latest row of work of every crane that has not long been still."""
        order = np.lexsort((self._work["last"], self._work["crane"]))
        window, crane = self._window[order], self._work["crane"][order]
        until = np.minimum(window + _STILL_WINDOWS, len(self._history.windows))
        until[:-1] = np.where(crane[1:] == crane[:-1], np.minimum(until[:-1], window[1:]), until[:-1])
        row, step = runs(until - window)
        return window[row] + step, order[row]

    def _progress(self, ship: Ints, origin: Ints) -> tuple[Floats, Floats]:
        """The boxes that each ship had moved by each origin, and a crane's boxes a second on it."""
        count, boxes = len(self._history.windows), self._work["boxes"]
        keys = self._ship * count + self._window
        order = np.argsort(keys, kind="stable")
        sums = np.concatenate([[0], np.cumsum(boxes[order])])
        start, end = np.searchsorted(keys[order], [ship * count, ship * count + origin + 1])
        rows = np.searchsorted(self._window, origin, "right")
        done, usual = sums[end] - sums[start], np.cumsum(boxes)[rows - 1] / rows
        return done, (done + _PACE_PRIOR_WINDOWS * usual) / (end - start + _PACE_PRIOR_WINDOWS) / WINDOW


def _positions(ordered: Ints, keys: Ints) -> Ints:
    """Where each key is among the ordered ones, or -1."""
    places = np.searchsorted(ordered, keys)
    return np.where(np.append(ordered, -1)[places] == keys, places, -1)
