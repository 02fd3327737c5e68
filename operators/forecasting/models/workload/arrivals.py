"""When work will begin on the ships that have berthed or are due, by how the site's earlier calls went.

Both waits are survival curves S, and the chance of a start within h after waiting t is 1 - S(t + h) / S(t).
The constants here were set by hand.
"""

import numpy as np
from scipy.special import expit

from ....core.periods import DAY, HOUR, MINUTE, WINDOW
from ...numerics.arrays import Floats, Ints
from ...numerics.grouping import runs
from .panel import TerminalPanel
from .ships import EDGE, Crews, Ships

# These count as so many calls, and are all there is to go by at a new site.
_ASSUMED_SET_UPS = MINUTE * np.array([27, 45, 63])
_ASSUMED_DELAYS = HOUR * np.array([-1, 0, 0.5, 1, 2, 4, 8, 16, np.inf])
_LEAST_SET_UP_SCALE = 5 * MINUTE
# The share of ships whose work is never logged. It keeps such a ship from seeming ever about to begin.
_UNLOGGED = 0.02
# The kernel that smooths the delays is this wide, and wider by this share of the delay.
_BANDWIDTH, _BANDWIDTH_SHARE = 15 * MINUTE, 0.2
# After this long, a ship is no longer waited for.
_LONGEST_SET_UP, _LONGEST_DELAY = 4 * HOUR, 2 * DAY
_EARLIEST = 2 * HOUR


class Arrivals:
    def __init__(self, history: TerminalPanel, ships: Ships) -> None:
        self._calls, self._origins, self._ships = history.calls, history.origins, ships
        self._ahead = ships.ahead + EDGE
        arrival = history.calls["arrival"]
        is_seen = np.isfinite(ships.begun) & (arrival >= history.windows["time"][0]) & (arrival <= ships.begun)
        set_ups = np.append(ships.begun[is_seen] - arrival[is_seen], _ASSUMED_SET_UPS)
        low, middle, high = np.quantile(set_ups, [0.25, 0.5, 0.75])
        self._set_up, self._scale = middle, max((high - low) / 2, _LEAST_SET_UP_SCALE)
        self._waited_for = np.minimum(ships.begun + 1, history.calls["departure"])

    def berthed(self) -> Crews:
        """Ships alongside whose first move is yet to come."""
        arrival = self._calls["arrival"]
        call, origin = self._between(arrival, np.minimum(self._waited_for, arrival + _LONGEST_SET_UP))
        waited = (self._origins[origin] - arrival[call])[:, None]
        return self._crews(origin, call, 1 - self._unstarted(waited + self._ahead) / self._unstarted(waited))

    def expected(self) -> Crews:
        """Ships that are due or overdue, by a kernel estimate of the delays' survival curve."""
        arrival, due = self._calls["arrival"], self._calls["planned"]
        is_known = np.isfinite(due) & np.isfinite(arrival)
        delays = np.sort(np.append(arrival[is_known] - due[is_known], _ASSUMED_DELAYS))
        notice = len(self._ahead) * WINDOW + _EARLIEST
        grid = np.arange(-notice, _LONGEST_DELAY + notice, WINDOW)
        away = expit((delays[:, None] - grid) / (_BANDWIDTH + _BANDWIDTH_SHARE * np.abs(grid))).mean(axis=0)
        until = np.minimum(np.minimum(self._waited_for, arrival), due + _LONGEST_DELAY)
        call, origin = self._between(due - notice, until)
        late = (self._origins[origin] - due[call])[:, None]
        # To be worked in a window, a ship has to berth a set-up time before it.
        by_then = late + self._scale * np.logaddexp(0, (self._ahead - self._set_up) / self._scale)
        return self._crews(origin, call, 1 - np.interp(by_then, grid, away) / np.interp(late, grid, away))

    def _unstarted(self, waited: np.ndarray) -> Floats:
        """The logistic survival curve of the set-up time."""
        return (1 - _UNLOGGED) * expit((self._set_up - waited) / self._scale) + _UNLOGGED

    def _between(self, since: Floats, until: Floats) -> tuple[Ints, Ints]:
        """Each call with each origin from its `since` to before its `until`."""
        start, end = np.searchsorted(self._origins, [since, until])
        call, step = runs(np.maximum(end - start, 0))
        return call, start[call] + step

    def _crews(self, origin: Ints, call: Ints, chance: Floats) -> Crews:
        moves = self._calls["moves"][call]
        chance = np.clip(chance, 0, 1) * (moves > 0)[:, None]
        return Crews(origin, call, self._ships.cranes[call, None] * chance, chance, moves)
