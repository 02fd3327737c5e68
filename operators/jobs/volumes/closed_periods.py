"""Which periods have closed, which nodes are active, and what the lack of a record means."""

from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from ...core.job import Context
from ...core.periods import DAY, HOUR
from ...forecasting.numerics.arrays import Flags, Floats, Ints
from ...forecasting.numerics.slicing import as_slice, gathered, slices
from ...forecasting.panel import ArraySource
from ...forecasting.volume_panel import VolumePanel
from .idle_periods import IdlePeriods, idle_periods
from .table import PeriodTable, outages

# A node that sends no zeros is often silent with good reason.
_PATIENCE_WITH_ZEROS = 4
# How far back the last period that all nodes have reported is sought.
_SEARCH_PERIODS = 48
# The weeks whose records say when a node is shut.
_IDLE_WEEKS = 12


class ClosedPeriods:
    """A view of the table as it stands. Counts of moves are zero in every closed period, and never retire."""

    def __init__(self, context: Context, table: PeriodTable, closed: int | None, is_counted: bool) -> None:
        self._table, self._is_counted, self._first_rows = table, is_counted, table.first_rows
        self._absent_is_zero = context.settings.absent == "zero"
        self._calendar, self._period = context.calendar, table.period
        self._retire_days = context.settings.volumes.retire_days
        self.watermark = self._find_watermark(closed)
        # How many of the table's periods have closed.
        self.rows = 0 if self.watermark is None else table.row_of(self.watermark)
        self.slot = int(self._period.slots(context.calendar, [self.watermark or 0])[0])
        self.day = self.slot // self._period.per_day

    @cached_property
    def known(self) -> Ints:
        """The table's columns with anything before the watermark. The forecaster sees only these."""
        return np.flatnonzero((self._first_rows < self.rows) | ~np.isnan(self._totals).all(axis=0))

    @cached_property
    def is_zero(self) -> Flags:
        """The closed periods in which the lack of a record means zero."""
        has_begun = np.arange(self.rows) >= self._first_rows.min(initial=self.rows)
        return has_begun if self._is_counted else has_begun & ~self._outages(self.rows) & self._absent_is_zero

    @cached_property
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

    def read(self, start: int, end: int, series: Ints | slice, idle: IdlePeriods | None) -> Floats:
        """On the local clock, where the first of two repeated periods stands for both. Without `idle`, only records."""
        table, wanted = self._table, np.arange(start, end)
        rows = np.minimum(np.searchsorted(table.slots, wanted), len(table.slots) - 1)
        places = np.flatnonzero((table.slots[rows] == wanted) & (rows < self.rows))
        columns = self.known[series]
        values = np.full((len(wanted), len(columns)), np.nan, np.float32)
        for part in slices(len(places), len(columns)) if len(places) else ():
            some = rows[places[part]]
            block = table.values(some[0], some[-1] + 1, columns, np.float32)[as_slice(some - some[0])]
            if idle is not None:
                is_shut, is_coarse = idle.at(table.slots[some], series, self._first_judged_day)
                if (is_zero := self.is_zero[some, None] | is_shut).any():
                    block[np.isnan(block) & is_zero & (some[:, None] >= self._first_rows[columns])] = 0
                block[is_coarse] = np.nan
            values[as_slice(places[part])] = block
        return values

    def idle_periods(self) -> IdlePeriods:
        """From the records before the last midnight."""
        first, per_day = self._first_judged_day, self._period.per_day
        can_be_shut = not (self._is_counted or self._absent_is_zero)
        if not can_be_shut and self._period.seconds >= HOUR:
            return IdlePeriods.only_shut(np.broadcast_to(False, (7 * per_day, len(self.known))))

        def of_nodes(nodes: slice) -> IdlePeriods:
            has_record = ~np.isnan(self.read(first * per_day, self.day * per_day, nodes, None))
            return idle_periods(has_record, first, self._period, can_be_shut)

        return IdlePeriods(*gathered(of_nodes, slices(len(self.known), 7 * _IDLE_WEEKS * per_day)))

    def panel(self, idle: IdlePeriods, earlier: ArraySource | None) -> VolumePanel:
        """Read from the table on demand, so it is good only until that changes. `earlier` has the days before it."""
        first_day, totals = self._table.first_day, self._totals[:, self.known].astype(np.float32)
        return VolumePanel(
            period=self._period,
            names=self._table.names[self.known].tolist(),
            start=first_day * self._period.per_day,
            end=self.slot,
            source=ClosedSource(self, idle),
            calendar=self._calendar,
            totals=ArraySource(first_day, totals)
            if earlier is None
            else ArraySource(earlier.first, np.concatenate([earlier.values, totals])),
            is_shut=idle.is_shut,
            revision=object(),
        )

    @property
    def _first_judged_day(self) -> int:
        return self.day - 7 * _IDLE_WEEKS

    @property
    def _totals(self) -> Floats:
        """Of the days that are over."""
        return self._table.totals[: max(self.day - self._table.first_day, 0)]

    def _find_watermark(self, closed: int | None) -> int | None:
        table = self._table
        if table.end is None:
            return None
        if self._is_counted:
            return closed
        end, closed = table.row_of(table.end), table.closed_until(closed)
        for row in reversed(range(max(table.row_of(closed or 0), end - _SEARCH_PERIODS), end)):
            # A node that has sent parts of periods in the last day may always have one more to send.
            in_parts = table.has_parts(max(row - DAY // self._period.seconds, 0), row + 1)
            is_whole = table.has_reported(row, row + 1) & ~in_parts
            if is_whole.any() and not (self._has_reported_lately(row + 1) & ~is_whole).any():
                return table.end if row + 1 == end else int(table.times[row + 1])
        return closed

    def _has_reported_lately(self, rows: int) -> Flags:
        """An outage does not count towards retirement."""
        periods = self._period.per_day * self._retire_days * (_PATIENCE_WITH_ZEROS if self._absent_is_zero else 1)
        counted = np.flatnonzero(~self._outages(rows))[-periods:]
        return self._table.has_reported(counted[0] if len(counted) else 0, rows)

    def _outages(self, rows: int) -> Flags:
        return outages(self._table.is_heard[:rows], self._period)


class ClosedSource(NamedTuple):
    """What forecasters read: the records, with zeros where their lack means that nothing was handled."""

    closed: ClosedPeriods
    idle: IdlePeriods

    def read(self, start: int, end: int, series: Ints | slice) -> Floats:
        return self.closed.read(start, end, series, self.idle)
