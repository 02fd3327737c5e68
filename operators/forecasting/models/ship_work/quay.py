"""Sample paths of the quay's work: each open call's lifts over its stay, and the work that no call announces.

The constants here were set by hand, on simulated terminals.
"""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from ....core.periods import DAY, HOUR, MINUTE
from ...numerics.arrays import TINY, Floats, share
from ...numerics.smoothing import discounted_sums
from .bootstrap import SeasonalBootstrap, combined_with_median_day
from .habits import AUTOCORRELATION, Habits
from .terminal import CRANE, NO_CALL, SAMPLES, Stays, Terminal

# Cranes finish one by one, so the pace falls to nothing over this last share of a ship's work.
_WINDING_DOWN = 0.25
# A ship's pace over so many hours also says when its work will end, and counts as much as the line-up does.
_PACE_HOURS = 3
# The last lifts take at least this long, however late the ship is.
_LEAST_WORK = 10 * MINUTE
# A stated count that the moves have passed by this factor and these boxes says nothing.
_EXCESS_FACTOR, _EXCESS_BOXES = 1.02, 5
# A ship without a move for this long is not at work.
_STILL = HOUR
# Work that no call accounts for goes on for up to this many hours, and less as far as the clock foretells it.
_LONGEST_SPELL = 18.0
# Without a line-up: the spread of a stay's length, the mean delay of a ship, and how long one is waited for.
_STAY_DEVIATION, _MEAN_DELAY, _LONGEST_DELAY = 0.2, 2 * HOUR, 2 * DAY


class ShipWork(NamedTuple):
    """Samples by hours. `call` is None for work that has yet to be announced."""

    call: str | None
    # The calls that its moves so far have named.
    named: list[str]
    lifts: Floats
    gangs: Floats


class Quay:
    def __init__(self, terminal: Terminal, horizon: int) -> None:
        self._terminal, self._horizon, self._habits = terminal, horizon, Habits.of(terminal)
        ships, origin, calls = terminal.ships, terminal.origin, terminal.calls
        self._newest = ships.loc[ships["time"] == origin - HOUR].set_index("call")
        self._gangs = _gangs_by_call(terminal.nodes.loc[terminal.nodes["time"] >= origin - 2 * HOUR])
        recent = ships.loc[ships["time"] >= origin - _PACE_HOURS * HOUR].groupby("call")
        self._paces = recent["moves"].sum() / (origin - recent["first"].min()).clip(lower=HOUR)
        stated = calls["moves"] * self._habits.logged_share
        done = terminal.worked["moves"].reindex(calls.index, fill_value=0) + self._unnamed_moves()
        self._left = (stated - done).mask(calls["departure"] <= origin).clip(lower=0).fillna(0)
        self._counted = calls.index[done <= _EXCESS_FACTOR * np.maximum(stated, calls["moves"]) + _EXCESS_BOXES]

    def work(self) -> Iterator[ShipWork]:
        """First what is at work without a count of moves, then the calls as they berth, then the unannounced."""
        random, terminal = self._random(NO_CALL), self._terminal
        usual = self._unannounced()
        bootstrap = SeasonalBootstrap(usual)
        spells = random.uniform(0, _LONGEST_SPELL * (1 - bootstrap.regularity), (SAMPLES, 1))
        # The share of each hour that comes after the present work has given way to the usual.
        switched = np.clip(np.arange(1, self._horizon + 1) - spells, 0, 1)
        uncounted = self._uncounted(self._newest.reset_index(), self._counted).set_index("call")
        if len(going := uncounted.loc[uncounted["last"] >= terminal.origin - _STILL]):
            # Work that began within the hour would have done more in a whole one, and work that has paused may be over.
            busy = np.clip((terminal.origin - going["first"]) / HOUR, 0.5, 1)
            is_on = random.random((SAMPLES, len(going))) > ((terminal.origin - going["last"].to_numpy()) / _STILL) ** 2
            lifts, gangs = (
                is_on @ each.to_numpy(float) for each in (going["moves"] / busy, self._gangs_of(going.index))
            )
            paths = lifts[:, None] * (1 - switched) * self._disturbance(random)
            yield ShipWork(NO_CALL, going.index.tolist(), paths, gangs[:, None] * (switched < 1))
        stays = terminal.stays or self._planned_stays()
        end = terminal.origin + self._horizon * HOUR
        for at in np.argsort(np.median(stays.berthing, axis=0), kind="stable").tolist():
            if self._left.get(call := stays.calls[at], 0) and stays.berthing[:, at].min() < end:
                yield self._of_call(call, *(times[:, [at]] for times in stays[1:]))
        if usual.any():
            hour_of_day = int(terminal.calendar.wall(terminal.times(1))[0] % DAY // HOUR)
            lifts = switched * combined_with_median_day(bootstrap.paths(self._horizon, random), usual, hour_of_day)
            yield ShipWork(None, [], lifts, np.ceil(lifts / self._habits.pace - 0.5).clip(lifts > 0))

    def _of_call(self, call: str, berthing: Floats, departure: Floats) -> ShipWork:
        """The lifts left, spread over a trapezoid from the first move to the last, and disturbed hour by hour."""
        terminal, habits, left = self._terminal, self._habits, self._left[call]
        first = terminal.worked["first"].get(call)
        begun = berthing + habits.set_up if first is None else np.full_like(berthing, first)
        start, elapsed = np.maximum(begun, terminal.origin), 0 if first is None else terminal.origin - first
        end = np.maximum(departure - habits.cast_off, start + _LEAST_WORK)
        so_far = self._gangs[call] if call in self._gangs else self._cranes(call)
        arrival, coming = (terminal.calls.at[call, name] for name in ("arrival", "cranes_from_now"))
        cranes = coming if coming > 0 and pd.notna(arrival) else so_far
        if elapsed >= HOUR and call in self._paces:
            by_pace = _time_to_finish(left / self._paces[call] * (so_far / cranes), elapsed)
            end = start + np.maximum((end - start) * np.sqrt(by_pace / np.median(end - start)), _LEAST_WORK)
        taper = _WINDING_DOWN * (end - begun)
        before_end = end - np.clip(terminal.times(self._horizon + 1), start, end)
        falling = np.minimum(before_end, taper)
        to_come = before_end - falling + falling**2 / (2 * taper)
        expected, later = left * -np.diff(to_come) / to_come[:, :1], left * to_come[:, -1:] / to_come[:, :1]
        newest = self._newest["moves"].get(call, 0) * (cranes / so_far)
        lately = np.clip(newest / (expected[:, :1] + 1) - 1, -1, 1) * (elapsed >= HOUR)
        lifts = expected * self._disturbance(self._random(call), lately)
        lifts *= left / (lifts.sum(axis=1, keepdims=True) + later + TINY)
        at_work = cranes * share(falling[:, :-1], falling[:, :1])
        return ShipWork(call, [call], lifts, np.ceil(at_work - TINY) * (expected > 0))

    def _disturbance(self, random: np.random.Generator, lately: Floats | float = 0.0) -> Floats:
        """Factors around 1: a first-order autoregression, which starts from the newest hour's excess."""
        shocks = random.normal(0, self._habits.volatility, (self._horizon, SAMPLES))
        carried = lately * AUTOCORRELATION ** np.arange(1, self._horizon + 1)
        noise = np.sqrt(1 - AUTOCORRELATION**2) * discounted_sums(shocks, -1 / np.log2(AUTOCORRELATION)).T
        return np.maximum(1 + carried + noise, 0.01)

    def _unannounced(self) -> Floats:
        """By past hour, the lifts that no plan foretold, since the site began to send plans."""
        calls, hours, ships = self._terminal.calls, self._terminal.hours, self._terminal.ships
        planned = calls.loc[calls["planned"].notna()]
        if not len(planned):
            return hours["lifts"].to_numpy(float)
        since = planned[["planned", "arrival"]].min().min()
        lifts = self._uncounted(ships, calls.index).groupby("time")["moves"].sum()
        return lifts.reindex(hours.index[hours.index >= since], fill_value=0).to_numpy(float)

    def _planned_stays(self) -> Stays:
        """For hindcasts, which have no line-up: each ship comes a little late, and is worked at the usual pace."""
        origin, habits, calls = self._terminal.origin, self._habits, self._terminal.calls
        calls = calls.loc[(self._left > 0) & (calls["arrival"].fillna(calls["planned"]) > origin - _LONGEST_DELAY)]
        random, shape = self._random(NO_CALL), (SAMPLES, len(calls))
        due = np.maximum(calls["planned"].to_numpy(float), origin) + random.exponential(_MEAN_DELAY, shape)
        berthing = np.where(calls["arrival"].notna(), calls["arrival"], due)
        hours = [self._left[call] / self._cranes(call) / habits.pace for call in calls.index]
        work = HOUR * np.array(hours) * random.lognormal(0, _STAY_DEVIATION, shape)
        departure = np.maximum(berthing + habits.set_up, origin) + work + habits.cast_off
        return Stays(calls.index.tolist(), berthing, departure)

    def _uncounted(self, ships: pd.DataFrame, counted: pd.Index) -> pd.DataFrame:
        """The rows of other calls than these. Moves that name no call belong to whichever ship was alongside."""
        is_accounted = ships["call"].isin(counted.tolist()).to_numpy(copy=True)
        unnamed = np.flatnonzero(ships["call"] == NO_CALL)
        is_accounted[unnamed] = self._alongside(ships["time"].to_numpy()[unnamed]).any(axis=1)
        return ships.loc[~is_accounted]

    def _unnamed_moves(self) -> Floats:
        """By call, its share of the moves that name none: by their cranes, among the ships then alongside."""
        calls, ships = self._terminal.calls, self._terminal.ships
        rows = ships.loc[ships["call"] == NO_CALL]
        weights = self._alongside(rows["time"].to_numpy()) * calls["cranes"].fillna(self._habits.cranes).to_numpy()
        return rows["moves"].to_numpy() @ share(weights, weights.sum(axis=1, keepdims=True))

    def _alongside(self, hours: np.ndarray) -> np.ndarray:
        """Hours by calls, for the calls that no move names."""
        calls = self._terminal.calls
        arrival = calls["arrival"].where(~calls.index.isin(self._terminal.worked.index)).to_numpy(float)
        return (arrival < hours[:, None] + HOUR) & ~(calls["departure"].to_numpy(float) <= hours[:, None])

    def _cranes(self, call: str) -> float:
        stated = float(self._terminal.calls.at[call, "cranes"])
        return stated if stated > 0 else self._habits.cranes

    def _gangs_of(self, calls: pd.Index) -> pd.Series:
        return self._gangs.reindex(calls, fill_value=1)

    def _random(self, call: str) -> np.random.Generator:
        return np.random.default_rng([self._terminal.seed, crc32(call.encode())])


def _time_to_finish(at_full_pace: float, elapsed: float) -> float:
    """The time left under the trapezoid, before the ship has begun to wind down or after."""
    return min((at_full_pace + _WINDING_DOWN * elapsed / 2) / (1 - _WINDING_DOWN / 2), 2 * at_full_pace)


def _gangs_by_call(nodes: pd.DataFrame) -> pd.Series:
    """The most cranes that each call had in one of these hours."""
    cranes = nodes.loc[nodes["node"].str.startswith(CRANE)]
    return cranes.groupby(["call", "time"]).size().groupby("call").max()
