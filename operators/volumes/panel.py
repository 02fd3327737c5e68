"""A site's recent volumes as one array of hours by nodes, kept in step with the facts."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..periods import ALL_TIME, DAY, HOUR, Calendar, Seconds, Span
from .forecaster.arrays import Flags, Floats, Ints
from .sources import Readings


class Panel:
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
        self.values, self.totals = np.empty((0, 0)), np.empty((days, 0))
        # Where an hour has so far come in parts, and so may have more to come.
        self.in_parts = np.empty((0, 0), bool)
        self.is_reported = np.empty((0, 0), bool)
        self._lookup = pa.array([], pa.string())

    def update(self, revised: Span | None, closed: int | None) -> None:
        if revised or not len(self.times):
            self._find_end(closed)
        if self.end is None:
            self._keep_nodes(np.empty(0, object))
            return
        top = max(self.end, closed or self.end) if self.has_hours else self.end
        first_day = int(self._calendar.wall([top])[0]) // DAY + 1 - self._days
        spans = [revised] if revised else []
        if first_day != self.first_day or not len(self.times):
            fresh = self._move_to(first_day)
            spans = [fresh.joined(revised)] if revised else [fresh]
        for first, last in spans:
            self._load(first, last)
            is_known = self.is_reported.any(axis=0) | ~np.isnan(self.totals).all(axis=0)
            self._keep_nodes(self.names[is_known])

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
        self.values, self.totals = (
            _slid(self.values, hours, len(times), np.nan),
            _slid(self.totals, days, self._days, np.nan),
        )
        self.in_parts = _slid(self.in_parts, hours, len(times), False)
        self.is_reported = _slid(self.is_reported, hours, len(times), False)
        self.first_day, self.times, self.slots = first_day, times, self._calendar.wall(times) // HOUR
        return Span(int(times[0]) + kept * HOUR, end)

    def _load(self, first: int, last: int) -> None:
        start, end = self.row_of(first), self.row_of(last + HOUR)
        if start >= end:
            return
        days = self.slots // 24 - self.first_day
        is_midnight = np.diff(days, prepend=-1) > 0
        self.totals[days[start:end][is_midnight[start:end]]] = np.nan
        self.values[start:end], self.in_parts[start:end] = np.nan, False
        since, until = int(self.times[start]), int(self.times[end - 1]) + HOUR
        for nodes, times, amounts, is_daily, is_part in self._read(since, until):
            columns, rows = self._columns(nodes), (times - self.times[0]) // HOUR
            if is_daily.any():
                _add(self.totals, days[rows[is_daily]], columns[is_daily], amounts[is_daily])
                columns, rows, amounts, is_part = (part[~is_daily] for part in (columns, rows, amounts, is_part))
            _add(self.values, rows, columns, amounts)
            self.in_parts[rows[is_part], columns[is_part]] = True
        self.is_reported[start:end] = ~np.isnan(self.values[start:end])

    def _columns(self, nodes: pa.ChunkedArray) -> Ints:
        columns = pc.index_in(nodes, self._lookup)
        if columns.null_count:
            fresh = pc.unique(nodes.filter(pc.is_null(columns))).to_pylist()
            self._keep_nodes(np.array(sorted([*self.names, *fresh]), object))
            columns = pc.index_in(nodes, self._lookup)
        return columns.to_numpy()

    def _keep_nodes(self, names: np.ndarray) -> None:
        if len(names) == len(self.names):
            return
        lookup = pa.array(names, pa.string())
        source = pc.fill_null(pc.index_in(lookup, self._lookup), -1).to_numpy()
        self.values, self.totals = _recolumned(self.values, source, np.nan), _recolumned(self.totals, source, np.nan)
        self.in_parts = _recolumned(self.in_parts, source, False)
        self.is_reported = _recolumned(self.is_reported, source, False)
        self.names, self._lookup = names, lookup


def first_rows(flags: Flags) -> Ints:
    """The first flagged row of each column, or the number of rows where there is none."""
    first, waiting = np.full(flags.shape[1], len(flags)), np.arange(flags.shape[1])
    for start in range(0, len(flags), 96):
        if not len(waiting):
            break
        block = flags[start : start + 96]
        is_found = np.asarray(block.any(axis=0))[waiting]
        first[waiting[is_found]] = start + block[:, waiting[is_found]].argmax(axis=0)
        waiting = waiting[~is_found]
    return first


def _add(table: Floats, rows: Ints, columns: Ints, amounts: Floats) -> None:
    cells, flat = rows * table.shape[1] + columns, table.reshape(-1)
    flat[cells[np.isnan(flat[cells])]] = 0
    np.add.at(flat, cells, amounts)


def _slid(values: np.ndarray, dropped: int, rows: int, blank: float) -> np.ndarray:
    """In place, unless a change of the clocks alters the number of rows."""
    slid = values if rows == len(values) else np.empty((rows, values.shape[1]), values.dtype)
    kept = values[dropped : dropped + rows]
    # Flat, because numpy then moves overlapping values without a copy of them all.
    slid.reshape(-1)[: kept.size] = kept.reshape(-1)
    slid[len(kept) :] = blank
    return slid


def _recolumned(values: np.ndarray, source: Ints, blank: float) -> np.ndarray:
    if not values.shape[1]:
        return np.full((len(values), len(source)), blank, values.dtype)
    moved = values.take(source, axis=1)
    moved[:, source < 0] = blank
    return moved
