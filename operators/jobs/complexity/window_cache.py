"""The measured windows of all retained history, kept up to date by measuring only what changed."""

import numpy as np

from ...core.job import Context
from ...core.periods import ALL_TIME, DAY, WINDOW, Span
from ...forecasting.models.workload.panel import WORK_ROW, Records, between
from ...forecasting.numerics.arrays import Flags
from ...history.limits import MAX_EQUIPMENT
from ...papers.handling_complexity.moves import MOVE_COLUMNS, Moves
from .windows import WINDOW_ROW, measure_windows

# Moves are decoded this much at a time, which bounds memory and keeps the arrays in the processor's cache.
_CHUNK = 3 * DAY
# So many lifts at the quay do not pass without one in the yard, so there the yard cranes went unnamed.
_LIFTS_THAT_NEED_THE_YARD = 20


class WindowCache:
    """Holds only the windows that have moves. Any other from the first of them to `until` is idle."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.windows: Records = np.zeros(0, WINDOW_ROW)
        self.work: Records = np.zeros(0, WORK_ROW)
        self.names: dict[int, str] = {}
        # Before `since`, a window without moves may have lost them to retention.
        self.since = self.until = ALL_TIME.first

    def update(self, closed_until: int, revised: Span | None) -> bool:
        """Returns whether any closed window may have changed."""
        if revised is not None and revised.first >= self.until:
            revised = None
        if closed_until == self.until and revised is None:
            return False
        calendar, facts = self._context.calendar, self._context.facts["moves"]
        earliest = next((block["time"][0].as_py() for block in facts.scan(columns=["time"])), closed_until)
        newest = max(
            [closed_until, *(block["time"][-1].as_py() for block in facts.scan(closed_until, columns=["time"]))]
        )
        surely_kept = newest - self._context.settings.retention_days.moves * DAY
        self.since = calendar.ceil(min(surely_kept, earliest - earliest % facts.kind.block_seconds), WINDOW)
        first = max(self.since, calendar.floor(earliest, WINDOW))
        self._replace(ALL_TIME.first, first)
        if revised is not None:
            last = min(self.until, calendar.floor(revised.last, WINDOW) + WINDOW)
            self._measure(max(first, calendar.floor(revised.first, WINDOW)), last)
        self._measure(max(first, self.until), closed_until)
        self.until = closed_until
        if len(self.names) > MAX_EQUIPMENT:
            keys = np.unique([self.windows[name][..., 0] for name in ("busiest_cranes", "busiest_blocks")])
            self.names = {key: self.names[key] for key in keys.tolist() if key in self.names}
        return True

    def at(self, times: np.ndarray) -> Records:
        """The rows of these windows, busy or idle."""
        rows = np.zeros(len(times), WINDOW_ROW)
        is_busy = np.isin(times, self.windows["time"])
        rows[is_busy] = self.windows[np.searchsorted(self.windows["time"], times[is_busy])]
        rows["time"] = times
        return rows

    def is_known(self, rows: Records) -> Flags:
        """By window and network. Work whose cranes the log never names is unknown, and not idle."""
        has_work = np.array([self.windows["carried"].any(), len(self.windows) > 0])
        is_known = (rows["cranes"] > 0) | self.windows["cranes"].any(axis=0) | ~has_work
        is_known[:, 1] &= (rows["cranes"][:, 1] > 0) | (rows["tasks"][:, 0] < _LIFTS_THAT_NEED_THE_YARD)
        return is_known

    def _measure(self, since: int, until: int) -> None:
        settings = self._context.settings.complexity
        for start in range(since, until, _CHUNK):
            end = min(start + _CHUNK, until)
            if not len(table := self._context.facts["moves"].read(start, end, MOVE_COLUMNS)):
                self._replace(start, end)
                continue
            moves = Moves.of(table, settings.crane_order)
            found = measure_windows(moves, self._context.calendar.floor(moves.time, WINDOW), settings.community_tasks)
            self._replace(start, end, found.windows, found.work)
            self.names |= found.names

    def _replace(self, since: int, until: int, windows: Records | None = None, work: Records | None = None) -> None:
        if windows is not None or len(between(self.windows, since, until)):
            self.windows = _spliced(self.windows, since, until, windows)
            self.work = _spliced(self.work, since, until, work)


def _spliced(rows: Records, since: int, until: int, fresh: Records | None) -> Records:
    start, end = np.searchsorted(rows["time"], [since, until])
    return np.concatenate([rows[:start], rows[:0] if fresh is None else fresh, rows[end:]])
