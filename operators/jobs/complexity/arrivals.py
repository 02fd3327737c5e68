"""When work will begin on the ships that have berthed or are due, by how the site's earlier calls went."""

import numpy as np
from scipy.special import expit

from ...core.periods import DAY, HOUR, MINUTE, WINDOW
from .arrays import runs
from .measures import Floats
from .moves import Codes
from .past import Past
from .ships import EDGE, Crews, Ships
from .windows import UNNAMED

# These count as so many calls, and are all there is to go by at a new site.
_ASSUMED_SET_UPS = MINUTE * np.array([27, 45, 63])
_ASSUMED_DELAYS = HOUR * np.array([-1, 0, 0.5, 1, 2, 4, 8, 16, np.inf])
# After this long, a ship is no longer waited for.
_LONGEST_SET_UP = 4 * HOUR
_LONGEST_DELAY = 2 * DAY
_EARLIEST = 2 * HOUR
_CARRIED_SHARES = np.linspace(0, 1, 11)
_FEWEST_PAIRS = 8
# Delays have a long tail, so the share that carries over is fitted to this low quantile of them.
_PUNCTUAL = 0.3


class Arrivals:
    def __init__(self, past: Past, ships: Ships) -> None:
        self._calls, self._origins, self._ships = past.calls, past.origins, ships
        self._ahead = ships.ahead + EDGE
        arrival = past.calls["arrival"]
        is_seen = np.isfinite(ships.begun) & (arrival >= past.windows["time"][0]) & (arrival <= ships.begun)
        set_ups = np.append(ships.begun[is_seen] - arrival[is_seen], _ASSUMED_SET_UPS)
        low, middle, high = np.quantile(set_ups, [0.25, 0.5, 0.75])
        # The first crane is a little ahead of the rest.
        self._set_up, self._spread = middle + 3 * MINUTE, max((high - low) / 2, 5 * MINUTE)
        self._waited_for = np.minimum(ships.begun + 1, past.calls["departure"])

    def berthed(self) -> Crews:
        """Ships alongside whose first move is yet to come."""
        arrival = self._calls["arrival"]
        call, origin = self._between(arrival, np.minimum(self._waited_for, arrival + _LONGEST_SET_UP))
        waited = (self._origins[origin] - arrival[call])[:, None]
        return self._crews(origin, call, 1 - self._unstarted(waited + self._ahead) / self._unstarted(waited))

    def expected(self) -> Crews:
        """Ships that are due or overdue, given that they have not come yet."""
        arrival, due = self._calls["arrival"], self._due()
        is_known = np.isfinite(due) & np.isfinite(arrival)
        delays = np.sort(np.append(arrival[is_known] - due[is_known], _ASSUMED_DELAYS))
        notice = len(self._ahead) * WINDOW + _EARLIEST
        grid = np.arange(-notice, _LONGEST_DELAY + notice, WINDOW)
        away = expit((delays[:, None] - grid) / (15 * MINUTE + np.abs(grid) / 5)).mean(axis=0)
        until = np.minimum(np.minimum(self._waited_for, arrival), due + _LONGEST_DELAY)
        call, origin = self._between(due - notice, until)
        late = (self._origins[origin] - due[call])[:, None]
        # To be worked in a window, a ship has to berth a set-up time before it.
        by_then = late + self._spread * np.logaddexp(0, (self._ahead - self._set_up) / self._spread)
        return self._crews(origin, call, 1 - np.interp(by_then, grid, away) / np.interp(late, grid, away))

    def _due(self) -> Floats:
        """The planned arrivals, each put off by the share of its service's last delay that tends to carry over."""
        order = np.lexsort((self._calls["planned"], self._calls["service"]))
        service, planned, arrival = (self._calls[name][order] for name in ("service", "planned", "arrival"))
        is_known = np.isfinite(planned) & np.isfinite(arrival)
        delay, before, share = np.zeros(len(order)), np.zeros(len(order)), 0.0
        delay[is_known] = np.clip(arrival[is_known] - planned[is_known], -HOUR, _LONGEST_DELAY)
        follows = (service[1:] == service[:-1]) & (service[1:] != UNNAMED) & (arrival[:-1] < planned[1:] - DAY)
        before[1:] = np.where(follows, delay[:-1], 0)
        if (is_pair := is_known & (before != 0)).sum() >= _FEWEST_PAIRS:
            errors = delay[is_pair, None] - before[is_pair, None] * _CARRIED_SHARES
            errors -= np.quantile(errors, _PUNCTUAL, axis=0)
            share = _CARRIED_SHARES[np.maximum(_PUNCTUAL * errors, (_PUNCTUAL - 1) * errors).sum(axis=0).argmin()]
        return (planned + share * before)[np.argsort(order)]

    def _unstarted(self, waited: Floats) -> Floats:
        """The floor keeps a ship whose work is not logged from seeming ever about to begin."""
        return 0.98 * expit((self._set_up - waited) / self._spread) + 0.02

    def _between(self, since: Floats, until: Floats) -> tuple[Codes, Codes]:
        """Each call with each origin from its `since` to before its `until`."""
        start, end = np.searchsorted(self._origins, [since, until])
        call, step = runs(np.maximum(end - start, 0))
        return call, start[call] + step

    def _crews(self, origin: Codes, call: Codes, chance: Floats) -> Crews:
        moves = self._calls["moves"][call]
        chance = np.clip(chance, 0, 1) * (moves > 0)[:, None]
        return Crews(origin, call, self._ships.cranes[call, None] * chance, chance, moves)
