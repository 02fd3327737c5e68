"""Which hours have closed, which nodes are active, and what the lack of a record means."""

from functools import cached_property

import numpy as np

from ...core.job import Context
from ...core.periods import HOUR
from ...forecasting.numerics.arrays import Flags, Floats, Ints
from ...forecasting.numerics.slicing import slices
from ...forecasting.panel import HOURS, ArraySource
from ...forecasting.volume_panel import VolumePanel
from .table import VolumeTable

# Longer than a long weekend, during which a site may really handle nothing.
_OUTAGE_HOURS = 80
# A node that sends no zeros is often silent with good reason.
_PATIENCE_WITH_ZEROS = 4
# How far back the last hour that all nodes have reported is sought, and how long a node that sent parts is awaited.
_SEARCH_HOURS, _PARTS_HOURS = 48, 24


class ClosedHours:
    """A view of the table as it stands. Counts of moves are zero in every closed hour, and never retire."""

    def __init__(self, context: Context, table: VolumeTable, closed: int | None, is_counted: bool) -> None:
        self._table, self._is_counted, self._first_rows = table, is_counted, table.first_rows
        self._absent_is_zero = context.settings.absent == "zero"
        self._calendar = context.calendar
        self._retire_days = context.settings.volumes.retire_days
        self.watermark = self._find_watermark(closed)
        # How many of the table's hours have closed.
        self.rows = 0 if self.watermark is None else table.row_of(self.watermark)
        self.slot = int(HOURS.slots(context.calendar, [self.watermark or 0])[0])
        self.day = self.slot // 24

    @cached_property
    def known(self) -> Ints:
        """The table's columns with anything before the watermark. The forecaster sees only these."""
        return np.flatnonzero((self._first_rows < self.rows) | ~np.isnan(self._totals).all(axis=0))

    @cached_property
    def is_zero(self) -> Flags:
        """The closed hours in which the lack of a record means zero."""
        has_begun = np.arange(self.rows) >= self._first_rows.min(initial=self.rows)
        return has_begun if self._is_counted else has_begun & ~self._outages(self.rows) & self._absent_is_zero

    def is_active(self) -> Flags:
        """For each of the `known` nodes."""
        if self._is_counted:
            return np.ones(len(self.known), bool)
        has_totals = ~np.isnan(self._totals[-self._retire_days :]).all(axis=0)
        return (self._has_reported_lately(self.rows) | has_totals)[self.known]

    def actuals(self, rows: slice) -> Floats:
        """Scores count zeros even before a node's first record, which a forecaster must not learn from."""
        values = self._table.values(rows.start, rows.stop, np.arange(len(self._first_rows)))
        return np.where(np.isnan(values) & self.is_zero[rows, None] & (self._first_rows < self.rows), 0, values)

    def read(self, start: int, end: int, series: Ints | slice) -> Floats:
        """The closed hours on the local clock. Of an hour that the clock repeats, the first stands for both."""
        table, wanted = self._table, np.arange(start, end)
        rows = np.minimum(np.searchsorted(table.slots, wanted), len(table.slots) - 1)
        places = np.flatnonzero((table.slots[rows] == wanted) & (rows < self.rows))
        columns = self.known[series]
        hours = np.full((len(wanted), len(columns)), np.nan, np.float32)
        for part in slices(len(places), len(columns)) if len(places) else ():
            some = rows[places[part]]
            block = table.values(some[0], some[-1] + 1, columns, np.float32)[some - some[0]]
            if self.is_zero[some].any():
                block[np.isnan(block) & self.is_zero[some, None] & (some[:, None] >= self._first_rows[columns])] = 0
            hours[places[part]] = block
        return hours

    def panel(self) -> VolumePanel:
        """Its hours are read from the table on demand, so it is good only until that changes."""
        first_day = self._table.first_day
        return VolumePanel(
            period=HOURS,
            names=self._table.names[self.known].tolist(),
            start=first_day * 24,
            end=self.slot,
            source=self,
            calendar=self._calendar,
            totals=ArraySource(first_day, self._totals[:, self.known].astype(np.float32)),
            revision=object(),
        )

    @property
    def _totals(self) -> Floats:
        """Of the days that are over."""
        return self._table.totals[: max(self.day - self._table.first_day, 0)]

    def _find_watermark(self, closed: int | None) -> int | None:
        table = self._table
        if table.end is None or not table.has_hours:
            return table.end
        if self._is_counted:
            return closed
        end = table.row_of(table.end)
        for row in reversed(range(max(table.row_of(closed or 0), end - _SEARCH_HOURS), end)):
            # A node that has lately sent parts of hours may always have one more to send.
            is_whole = table.has_reported(row, row + 1) & ~table.has_parts(max(row - _PARTS_HOURS, 0), row + 1)
            if is_whole.any() and not (self._has_reported_lately(row + 1) & ~is_whole).any():
                return int(table.times[row]) + HOUR
        return closed

    def _has_reported_lately(self, rows: int) -> Flags:
        """An outage does not count towards retirement."""
        hours = 24 * self._retire_days * (_PATIENCE_WITH_ZEROS if self._absent_is_zero else 1)
        counted = np.flatnonzero(~self._outages(rows))[-hours:]
        return self._table.has_reported(counted[0] if len(counted) else 0, rows)

    def _outages(self, rows: int) -> Flags:
        """The hours, of the first `rows`, in which the whole site was silent for days on end."""
        is_heard = self._table.is_heard[:rows]
        runs = np.cumsum(is_heard)
        return ~is_heard & (np.bincount(runs, ~is_heard)[runs] > _OUTAGE_HOURS)
