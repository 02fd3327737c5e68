"""A site's recent volumes as one table of periods by nodes, kept in step with the facts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import ALL_TIME, DAY, HOUR, Calendar, Seconds, Span
from ...forecasting.numerics.arrays import Flags, Floats, Ints
from ...forecasting.panel import Period
from .sources import Readings
from .sparse_periods import NEVER, SparsePeriods, add_at

# Longer than a long weekend, during which a site may really handle nothing.
_OUTAGE_SECONDS = 80 * HOUR


class PeriodTable(ABC):
    """Holds whole local days. Nodes are in order of name."""

    period: Period

    def __init__(self) -> None:
        self.first_day = 0
        # The end of the newest period with a record.
        self.end: int | None = None
        self.names = np.empty(0, object)
        self.times: Seconds = np.empty(0, np.int64)
        self.slots: Seconds = np.empty(0, np.int64)
        # Days by nodes: the totals that were stated beside shorter periods.
        self.totals: Floats = np.empty((0, 0))
        # For each period, whether any node has a record.
        self.is_heard: Flags = np.empty(0, bool)
        # Each node's first row with a record, or the number of rows.
        self.first_rows: Ints = np.empty(0, np.int64)

    @abstractmethod
    def update(self, revised: Span | None, closed: int | None) -> None: ...

    @abstractmethod
    def values(self, start: int, end: int, columns: Ints, dtype: type[np.floating] = np.float64) -> Floats: ...

    @abstractmethod
    def has_reported(self, start: int, end: int) -> Flags: ...

    def has_parts(self, start: int, end: int) -> Flags:
        return np.zeros(len(self.names), bool)

    def closed_until(self, closed: int | None) -> int | None:
        """Given what has closed by grace or heartbeat."""
        return closed

    @abstractmethod
    def row_of(self, instant: int) -> int:
        """That of the period which holds the instant, or the number of rows from the table's end on."""


def with_nodes(known: pa.Array, nodes: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, Ints]:
    """The known nodes followed by the new ones, and the place of each of `nodes` among them."""
    columns = pc.index_in(nodes, known)
    if columns.null_count:
        known = pa.concat_arrays([known, pc.unique(nodes.filter(pc.is_null(columns))).cast(pa.string())])
        columns = pc.index_in(nodes, known)
    return known, columns.to_numpy()


def outages(is_heard: Flags, period: Period) -> Flags:
    """The periods in which the whole site was silent for days on end."""
    runs = np.cumsum(is_heard)
    return ~is_heard & (np.bincount(runs, ~is_heard)[runs] * period.seconds > _OUTAGE_SECONDS)


class VolumeTable(PeriodTable):
    """Periods below a day, for a fixed number of days up to the one with the newest record."""

    def __init__(
        self, read: Callable[[int, int], Iterator[Readings]], calendar: Calendar, period: Period, days: int
    ) -> None:
        super().__init__()
        self._read, self._calendar, self._days = read, calendar, days
        self.period, self._step, self.totals = period, period.seconds, np.empty((days, 0))
        self._cells, self._first = SparsePeriods(period.per_day), 0
        self._lookup = pa.array([], pa.string())

    def update(self, revised: Span | None, closed: int | None) -> None:
        if revised or not len(self.times):
            self._find_end(closed)
        if self.end is None:
            self._keep_nodes(np.empty(0, np.intp))
            self.first_rows, self.is_heard[:] = np.empty(0, np.int64), False
            return
        first_day = int(self._calendar.wall([max(self.end, closed or self.end)])[0]) // DAY + 1 - self._days
        spans = [revised] if revised else []
        if first_day != self.first_day or not len(self.times):
            fresh = self._move_to(first_day)
            spans = [fresh.joined(revised)] if revised else [fresh]
        for first, last in spans:
            held = len(self.names)
            self._load(first, last)
            firsts = self._cells.first_periods()
            known = np.flatnonzero((firsts < NEVER) | ~np.isnan(self.totals).all(axis=0))
            known = known[np.argsort(self.names[known], kind="stable")] if len(firsts) > held else known
            self._keep_nodes(known)
            self.first_rows = np.minimum(firsts[known] - self._first, len(self.times))

    def values(self, start: int, end: int, columns: Ints, dtype: type[np.floating] = np.float64) -> Floats:
        return self._cells.read(self._first + start, self._first + end, columns, dtype)

    def has_reported(self, start: int, end: int) -> Flags:
        return self._cells.has_reported(self._first + start, self._first + end)

    def has_parts(self, start: int, end: int) -> Flags:
        return self._cells.has_parts(self._first + start, self._first + end)

    def row_of(self, instant: int) -> int:
        return min(max(instant - int(self.times[0]), 0) // self._step, len(self.times)) if len(self.times) else 0

    def _find_end(self, closed: int | None) -> None:
        """Looks where the end is likely to be, before reading all history."""
        likely = {end - back for end in (self.end, closed) if end for back in (self._step, DAY)}
        self.end = None
        for since in [*sorted(likely, reverse=True), ALL_TIME.first]:
            times = (readings.times[~readings.is_total] for readings in self._read(since, ALL_TIME.last))
            if newest := [int(each.max()) for each in times if len(each)]:
                self.end = self._calendar.floor(max(newest), self._step) + self._step
                return

    def _move_to(self, first_day: int) -> Span:
        """Returns the time that is yet to be loaded."""
        start, end = self._calendar.from_wall([first_day * DAY, (first_day + self._days) * DAY]).tolist()
        times = np.arange(self._calendar.floor(start, self._step), end, self._step)
        is_later = bool(len(self.times)) and self.times[0] <= times[0] <= self.times[-1]
        rows, days = (self.row_of(times[0]), first_day - self.first_day) if is_later else (len(self.times), self._days)
        kept = len(self.times) - rows
        self.totals = _slid(self.totals, days, self._days, np.nan)
        self.is_heard = _slid(self.is_heard, rows, len(times), False)
        self._first = int(times[0]) // self._step
        self._cells.clear(-NEVER, self._first if is_later else NEVER)
        self.first_day, self.times, self.slots = first_day, times, self._calendar.wall(times) // self._step
        return Span(int(times[0]) + kept * self._step, end)

    def _load(self, first: int, last: int) -> None:
        start, end = self.row_of(first), self.row_of(last + self._step)
        if start >= end:
            return
        days = self.slots // self.period.per_day - self.first_day
        is_midnight = np.diff(days, prepend=-1) > 0
        self.totals[days[start:end][is_midnight[start:end]]] = np.nan
        self._cells.clear(self._first + start, self._first + end)
        self.is_heard[start:end] = False
        since, until = int(self.times[start]), int(self.times[end - 1]) + self._step
        for nodes, times, amounts, is_total, is_part in self._read(since, until):
            columns, rows = self._columns(nodes), (times - self.times[0]) // self._step
            if is_total.any():
                self._widen_totals()
                add_at(self.totals, days[rows[is_total]], columns[is_total], amounts[is_total])
                columns, rows, amounts, is_part = (part[~is_total] for part in (columns, rows, amounts, is_part))
            self._cells.add(self._first + rows, columns, amounts, is_part)
            self.is_heard[rows] = True
        self._widen_totals()

    def _columns(self, nodes: pa.ChunkedArray) -> Ints:
        """New nodes go last, until the whole load is in."""
        self._lookup, columns = with_nodes(self._lookup, nodes)
        if fresh := self._lookup[len(self.names) :]:
            self.names = np.append(self.names, fresh.to_numpy(zero_copy_only=False))
            self._cells.nodes = len(self.names)
        return columns

    def _widen_totals(self) -> None:
        if missing := len(self.names) - self.totals.shape[1]:
            self.totals = np.pad(self.totals, ((0, 0), (0, missing)), constant_values=np.nan)

    def _keep_nodes(self, columns: Ints) -> None:
        if np.array_equal(columns, np.arange(len(self.names))):
            return
        numbers = np.full(len(self.names), -1)
        numbers[columns] = np.arange(len(columns))
        self._cells.renumber(numbers)
        self.names, self.totals = self.names[columns], self.totals.take(columns, axis=1)
        self._lookup = self._lookup.take(columns)


def _slid(values: np.ndarray, dropped: int, rows: int, blank: float) -> np.ndarray:
    slid, kept = np.full((rows, *values.shape[1:]), blank, values.dtype), values[dropped : dropped + rows]
    slid[: len(kept)] = kept
    return slid
