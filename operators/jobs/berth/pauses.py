"""How long a crane, or the whole feed of moves, has stood still, apart from the site's daily breaks."""

import numpy as np
from propcache.api import cached_property

from ...core.arrow import pc
from ...core.job import Context
from ...core.periods import DAY, Seconds
from ...forecasting.numerics.arrays import Flags
from ...lineup.estimates import TICK
from ...lineup.moves import MovesByCall

# Set by hand: a time of day is a break if, lately, so many ships lay through it and under this share had a move in it.
_LOOK_BACK, _LEAST_SHIPS, _WORKED_SHARE = 14 * DAY, 3, 0.2
# Set by hand: a pause is ordinary if a quarter of cranes make one as long on a ship. So many are assumed to make none.
_ORDINARY_QUANTILE, _ASSUMED_CRANES = 0.75, 4
_TICKS_A_DAY = DAY // TICK


class Pauses:
    """As they are known at `now`. Time is counted in ticks."""

    def __init__(self, context: Context, moves: MovesByCall, now: int) -> None:
        self._context, self._moves, self._now = context, moves, now

    def of_feed(self, since: int) -> int:
        """The seconds from the site's last move until now, less breaks."""
        ticks = np.arange(since // TICK + 1, self._now // TICK)
        return self._now - since - TICK * int(self._is_break(ticks).sum())

    def of_crane(self, crane: str, since: int, until: int) -> int:
        """The seconds between two instants in which other moves came, or 0 if the crane made any, for any ship."""
        between = self._context.facts["moves"].read(since + 1, until, ["time", "quay_crane"])
        if pc.any(pc.equal(between["quay_crane"], crane)).as_py():
            return 0
        ticks = np.unique(between["time"].to_numpy() // TICK)
        ticks = ticks[(ticks > since // TICK) & (ticks < until // TICK)]
        return TICK * int((~self._is_break(ticks)).sum())

    @cached_property
    def longest_ordinary(self) -> int:
        """In seconds, counted as `of_crane` counts them, of the pauses after which a crane went on with its ship."""
        since = self._now - _LOOK_BACK
        calls = self._moves.calls_between(since, self._now)
        jobs = [times for call in calls for times in self._moves.by_crane(call, since, self._now).values()]
        ticks = np.unique(np.concatenate([np.empty(0, np.int64), *jobs]) // TICK)
        ticks = ticks[~self._is_break(ticks)]
        longest = [np.diff(np.searchsorted(ticks, times // TICK)).max(initial=0) for times in jobs]
        return TICK * int(np.quantile([*longest, *[0] * _ASSUMED_CRANES], _ORDINARY_QUANTILE, method="lower"))

    def _is_break(self, ticks: Seconds) -> Flags:
        return self._breaks[self._of_day(ticks)]

    @cached_property
    def _breaks(self) -> Flags:
        lay, worked = np.zeros((2, _TICKS_A_DAY))
        for times in self._moves.calls_between(self._now - _LOOK_BACK, self._now).values():
            ticks = np.arange(times[0] // TICK, times[-1] // TICK + 1)
            of_day = self._of_day(ticks)
            lay += np.bincount(of_day, minlength=_TICKS_A_DAY) > 0
            worked += np.bincount(of_day[times // TICK - ticks[0]], minlength=_TICKS_A_DAY) > 0
        return (lay >= _LEAST_SHIPS) & (worked < _WORKED_SHARE * lay)

    def _of_day(self, ticks: Seconds) -> Seconds:
        return self._context.calendar.wall(ticks * TICK) % DAY // TICK
