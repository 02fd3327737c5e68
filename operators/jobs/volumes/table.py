"""A site's recent volumes as one table of hours by nodes, kept in step with the facts."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import ALL_TIME, DAY, HOUR, Calendar, Seconds, Span
from ...forecasting.numerics.arrays import Flags, Floats, Ints
from .sources import Readings
from .sparse_hours import NEVER, SparseHours, add_at


class VolumeTable:
    """Holds whole local days, up to the one with the newest record. Nodes are in order of name."""

    def __init__(self, read: Callable[[int, int], Iterator[Readings]], calendar: Calendar, days: int) -> None:
        self._read, self._calendar, self._days = read, calendar, days
        self.first_day = 0
        # The end of the newest hour with a record or, failing that, of the newest day with a total.
        self.end: int | None = None
        self.has_hours = False
        self.names = np.empty(0, object)
        self.times: Seconds = np.empty(0, np.int64)
        self.slots: Seconds = np.empty(0, np.int64)
        self.totals: Floats = np.empty((days, 0))
        # For each hour, whether any node has a record.
        self.is_heard: Flags = np.empty(0, bool)
        # Each node's first row with a record, or the number of rows.
        self.first_rows: Ints = np.empty(0, np.int64)
        self._hours, self._first_hour = SparseHours(), 0
        self._lookup = pa.array([], pa.string())

    def update(self, revised: Span | None, closed: int | None) -> None:
        if revised or not len(self.times):
            self._find_end(closed)
        if self.end is None:
            self._keep_nodes(np.empty(0, np.intp))
            self.first_rows, self.is_heard[:] = np.empty(0, np.int64), False
            return
        top = max(self.end, closed or self.end) if self.has_hours else self.end
        first_day = int(self._calendar.wall([top])[0]) // DAY + 1 - self._days
        spans = [revised] if revised else []
        if first_day != self.first_day or not len(self.times):
            fresh = self._move_to(first_day)
            spans = [fresh.joined(revised)] if revised else [fresh]
        for first, last in spans:
            held = len(self.names)
            self._load(first, last)
            firsts = self._hours.first_hours()
            known = np.flatnonzero((firsts < NEVER) | ~np.isnan(self.totals).all(axis=0))
            known = known[np.argsort(self.names[known], kind="stable")] if len(firsts) > held else known
            self._keep_nodes(known)
            self.first_rows = np.minimum(firsts[known] - self._first_hour, len(self.times))

    def values(self, start: int, end: int, columns: Ints, dtype: type[np.floating] = np.float64) -> Floats:
        return self._hours.read(self._first_hour + start, self._first_hour + end, columns, dtype)

    def has_reported(self, start: int, end: int) -> Flags:
        return self._hours.has_reported(self._first_hour + start, self._first_hour + end)

    def has_parts(self, start: int, end: int) -> Flags:
        return self._hours.has_parts(self._first_hour + start, self._first_hour + end)

    def row_of(self, instant: int) -> int:
        return min(max(instant - int(self.times[0]), 0) // HOUR, len(self.times)) if len(self.times) else 0

    def _find_end(self, closed: int | None) -> None:
        """Looks where the end is likely to be, before reading all history."""
        likely = self.end if self.has_hours else closed
        for since in ([] if likely is None else [likely - HOUR]) + [ALL_TIME.first]:
            hours, days = [], []
            for readings in self._read(since, ALL_TIME.last):
                hours += np.sort(readings.times[~readings.is_daily])[-1:].tolist()
                days += np.sort(readings.times[readings.is_daily])[-1:].tolist()
            self.has_hours, self.end = bool(hours), None
            if hours:
                self.end = self._calendar.floor(max(hours), HOUR) + HOUR
                return
            if days:
                self.end = int(self._calendar.from_wall(self._calendar.wall([max(days)]) // DAY * DAY + DAY)[0])

    def _move_to(self, first_day: int) -> Span:
        """Returns the time that is yet to be loaded."""
        start, end = self._calendar.from_wall([first_day * DAY, (first_day + self._days) * DAY]).tolist()
        times = np.arange(self._calendar.floor(start, HOUR), end, HOUR)
        is_later = bool(len(self.times)) and self.times[0] <= times[0] <= self.times[-1]
        hours, days = (self.row_of(times[0]), first_day - self.first_day) if is_later else (len(self.times), self._days)
        kept = len(self.times) - hours
        self.totals = _slid(self.totals, days, self._days, np.nan)
        self.is_heard = _slid(self.is_heard, hours, len(times), False)
        self._first_hour = int(times[0]) // HOUR
        self._hours.clear(-NEVER, self._first_hour if is_later else NEVER)
        self.first_day, self.times, self.slots = first_day, times, self._calendar.wall(times) // HOUR
        return Span(int(times[0]) + kept * HOUR, end)

    def _load(self, first: int, last: int) -> None:
        start, end = self.row_of(first), self.row_of(last + HOUR)
        if start >= end:
            return
        days = self.slots // 24 - self.first_day
        is_midnight = np.diff(days, prepend=-1) > 0
        self.totals[days[start:end][is_midnight[start:end]]] = np.nan
        self._hours.clear(self._first_hour + start, self._first_hour + end)
        self.is_heard[start:end] = False
        since, until = int(self.times[start]), int(self.times[end - 1]) + HOUR
        for nodes, times, amounts, is_daily, is_part in self._read(since, until):
            columns, rows = self._columns(nodes), (times - self.times[0]) // HOUR
            if is_daily.any():
                self._widen_totals()
                add_at(self.totals, days[rows[is_daily]], columns[is_daily], amounts[is_daily])
                columns, rows, amounts, is_part = (part[~is_daily] for part in (columns, rows, amounts, is_part))
            self._hours.add(self._first_hour + rows, columns, amounts, is_part)
            self.is_heard[rows] = True
        self._widen_totals()

    def _columns(self, nodes: pa.ChunkedArray) -> Ints:
        """New nodes go last, until the whole load is in."""
        columns = pc.index_in(nodes, self._lookup)
        if columns.null_count:
            fresh = pc.unique(nodes.filter(pc.is_null(columns)))
            self.names = np.append(self.names, fresh.to_numpy(zero_copy_only=False))
            self._lookup, self._hours.nodes = pa.concat_arrays([self._lookup, fresh.cast(pa.string())]), len(self.names)
            columns = pc.index_in(nodes, self._lookup)
        return columns.to_numpy()

    def _widen_totals(self) -> None:
        if missing := len(self.names) - self.totals.shape[1]:
            self.totals = np.pad(self.totals, ((0, 0), (0, missing)), constant_values=np.nan)

    def _keep_nodes(self, columns: Ints) -> None:
        if np.array_equal(columns, np.arange(len(self.names))):
            return
        numbers = np.full(len(self.names), -1)
        numbers[columns] = np.arange(len(columns))
        self._hours.renumber(numbers)
        self.names, self.totals = self.names[columns], self.totals.take(columns, axis=1)
        self._lookup = self._lookup.take(columns)


def _slid(values: np.ndarray, dropped: int, rows: int, blank: float) -> np.ndarray:
    slid, kept = np.full((rows, *values.shape[1:]), blank, values.dtype), values[dropped : dropped + rows]
    slid[: len(kept)] = kept
    return slid
