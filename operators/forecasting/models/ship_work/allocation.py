"""Which cranes and blocks will get the work. The constants here were set by hand, on simulated terminals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....core.periods import DAY, HOUR
from ...numerics.arrays import TINY, Flags, Floats, share
from .outlook import Outlook, ShipShare
from .terminal import BLOCK, CRANE, LANDSIDE

# The half-lives of a ship's latest shares, of its lasting ones, and of the site's usual ones.
_LATEST, _LASTING, _USUAL = HOUR / 2, 6 * HOUR, 14 * DAY
# Over about so many hours a ship's latest shares give way to its lasting ones, and those in the yard to the site's.
_HOURS_TO_LASTING, _HOURS_TO_USUAL = 2.0, 12.0
# In moves: the weight of the site's shares beside a berth's, and of those beside a ship's own.
_BERTH_PRIOR, _SHIP_PRIOR = 100.0, 5.0
# A crane that another ship holds keeps this much of its share, in case there is no other.
_LEAST_FREE = 0.02
# The coefficient of variation of a machine's busy hours, and how many hours that assumption is worth.
_ASSUMED_DEVIATION, _PRIOR_HOURS = 0.5, 24


class Allocation(NamedTuple):
    """Hours by series: the expected moves, the chance of any, and their coefficient of variation if there are any."""

    mean: Floats
    chance: Floats
    deviation: Floats


def allocate(outlook: Outlook, names: Sequence[str]) -> Allocation:
    series, landside = pd.Index(names, dtype=object), outlook.landside
    mean, chance, deviation = np.zeros((3, len(landside.mean), len(names)))
    for prefix in (CRANE, BLOCK):
        if len(columns := np.flatnonzero([name.startswith(prefix) for name in names])):
            machines = _Machines(outlook, prefix)
            places = machines.names.get_indexer(series[columns])
            # A machine with no move in the log's span gets the last column, which is empty.
            mean[:, columns], chance[:, columns] = (np.pad(v, ((0, 0), (0, 1)))[:, places] for v in machines.work())
            deviation[:, columns] = machines.deviation()
    for column in np.flatnonzero(series.isin(LANDSIDE)).tolist():
        kind = LANDSIDE.index(names[column])
        mean[:, column] = rate = landside.mean[:, kind]
        chance[:, column] = some = -np.expm1(-rate)
        second_moment = share(rate + rate**2 * (1 + landside.deviation[kind] ** 2), rate**2, 1)
        deviation[:, column] = np.sqrt(np.maximum(some * second_moment - 1, TINY))
    return Allocation(mean, chance, deviation)


class _Machines:
    """The cranes, or the blocks. Each part of the work is shared by exponentially weighted counts of past moves."""

    def __init__(self, outlook: Outlook, prefix: str) -> None:
        self._outlook, self._is_cranes, terminal = outlook, prefix == CRANE, outlook.terminal
        codes, names = pd.factorize(terminal.nodes["node"], sort=True)
        is_own = np.array([name.startswith(prefix) for name in names], bool)
        rows, self.names = terminal.nodes.loc[is_own[codes]], pd.Index(names[is_own])
        self._codes = (np.cumsum(is_own) - 1)[codes[is_own[codes]]]
        self._call, self._calls = pd.factorize(rows["call"])
        self._moves, self._age = rows["moves"].to_numpy(float), terminal.origin - HOUR - rows["time"].to_numpy(float)
        self._times = rows["time"].to_numpy()
        self._leads = np.arange(len(outlook.landside.mean))[:, None] + 0.5
        self._by_berth: dict[str | None, Floats] = {}
        self._usual = self._shares(self._call >= 0, _USUAL, np.full(len(self.names), 1 / max(len(self.names), 1)), 1)

    def work(self) -> tuple[Floats, Floats]:
        """The expected moves and the chance of any."""
        mean, idle = np.zeros((len(self._leads), len(self.names))), np.ones((len(self._leads), len(self.names)))
        # A ship's moves come to a block in runs, so a small share means a small chance of a whole run.
        run = np.median(self._moves[self._call >= 0]) if (self._call >= 0).any() else 1
        for ship in self._outlook.ships:
            shares = self._of_ship(ship, idle)
            if self._is_cranes:
                present = np.minimum(shares * ship.gangs[:, None], 1)
            else:
                present = -np.expm1(-shares * share(ship.lifts, ship.chance)[:, None] / run)
            mean += shares * ship.lifts[:, None]
            idle *= 1 - ship.chance[:, None] * present
        if not self._is_cranes:
            moves = self._outlook.landside.mean.sum(axis=1, keepdims=True)
            landside = moves * self._shares(self._call < 0, _USUAL, self._usual, 1)
            mean, idle = mean + landside, idle * np.exp(-landside)
        return mean, np.minimum(1 - idle, mean)

    def deviation(self) -> float:
        """Of the hours with moves, around each machine's own mean."""
        hours = pd.Series(self._moves).groupby([self._codes, self._times]).sum()
        squares = np.square(hours.to_numpy() / hours.groupby(level=0).transform("mean").to_numpy() - 1)
        return float(np.sqrt((squares.sum() + _PRIOR_HOURS * _ASSUMED_DEVIATION**2) / (len(hours) + _PRIOR_HOURS)))

    def _of_ship(self, ship: ShipShare, idle: Floats) -> Floats:
        """Hours by machines. A ship without moves gets those of its berth's cranes that earlier ships leave free."""
        expected = self._at_berth(self._outlook.terminal.calls["berth"].get(ship.call))
        if self._is_cranes:
            expected = expected * np.maximum(idle, _LEAST_FREE)
            expected = share(expected, expected.sum(axis=1, keepdims=True))
        if not any(call in self._calls for call in ship.named):
            return np.broadcast_to(expected, idle.shape)
        is_own = self._of_calls(ship.named)
        lasting = self._shares(is_own, _LASTING, expected, _SHIP_PRIOR)
        latest = self._shares(is_own, _LATEST, lasting, _SHIP_PRIOR)
        if not self._is_cranes:
            lasting = expected + (lasting - expected) * np.exp(-self._leads / _HOURS_TO_USUAL)
        return lasting + (latest - lasting) * np.exp(-self._leads / _HOURS_TO_LASTING)

    def _at_berth(self, berth: str | None) -> Floats:
        if berth not in self._by_berth:
            berths = self._outlook.terminal.calls["berth"]
            calls = berths.loc[berths == berth].index.tolist() if berth else []
            self._by_berth[berth] = self._shares(self._of_calls(calls), _USUAL, self._usual, _BERTH_PRIOR)
        return self._by_berth[berth]

    def _of_calls(self, calls: Sequence[str]) -> Flags:
        return np.append(pd.Index(self._calls).isin(calls), False)[self._call]

    def _shares(self, rows: Flags, half_life: float, prior: Floats, prior_moves: float) -> Floats:
        weights = self._moves[rows] * 0.5 ** (self._age[rows] / half_life)
        counts = np.bincount(self._codes[rows], weights, len(self.names))
        return (counts + prior_moves * prior) / (counts.sum() + prior_moves)
