"""Which hours have closed, which nodes are active, and what the lack of a record means."""

from functools import cached_property

import numpy as np

from ...core.job import Context
from ...core.periods import HOUR
from ...forecasting.covariates import Covariates
from ...forecasting.models.seasonal_profile.past import ALL_NODES, Past
from ...forecasting.numerics.arrays import Flags, Floats, Ints
from ...forecasting.numerics.slicing import slices
from .agenda import slots_of
from .panel import Panel

# Longer than a long weekend, during which a site may really handle nothing.
_OUTAGE_HOURS = 80
# A node that sends no zeros is often silent with good reason.
_PATIENCE_WITH_ZEROS = 4


class Attendance:
    """A reading of the panel as it stands. Counts of moves are zero in every closed hour, and never retire."""

    def __init__(self, context: Context, panel: Panel, closed: int | None, is_counted: bool) -> None:
        self._panel, self._is_counted, self._born = panel, is_counted, panel.first_rows
        self._absent_is_zero = context.settings.absent == "zero"
        self._retire_days = context.settings.volumes.retire_days
        self.watermark = self._find_watermark(closed)
        # How many of the panel's hours have closed.
        self.rows = 0 if self.watermark is None else panel.row_of(self.watermark)
        self.day = int(slots_of(context.calendar, [self.watermark or 0])[0]) // 24

    @cached_property
    def known(self) -> Ints:
        """The panel's columns with anything before the watermark. The forecaster sees only these."""
        return np.flatnonzero((self._born < self.rows) | ~np.isnan(self._totals).all(axis=0))

    @cached_property
    def is_zero(self) -> Flags:
        """The closed hours in which the lack of a record means zero."""
        has_begun = np.arange(self.rows) >= self._born.min(initial=self.rows)
        return has_begun if self._is_counted else has_begun & ~self._outages(self.rows) & self._absent_is_zero

    def is_active(self) -> Flags:
        """For each of the `known` nodes."""
        if self._is_counted:
            return np.ones(len(self.known), bool)
        has_totals = ~np.isnan(self._totals[-self._retire_days :]).all(axis=0)
        return (self._has_reported_lately(self.rows) | has_totals)[self.known]

    def outcomes(self, rows: slice) -> Floats:
        """Scores count zeros even before a node's first record, which a forecaster must not learn from."""
        values = self._panel.values(rows.start, rows.stop, np.arange(len(self._born)))
        return np.where(np.isnan(values) & self.is_zero[rows, None] & (self._born < self.rows), 0, values)

    def slots(self, start: int, end: int, nodes: Ints | slice = ALL_NODES) -> Floats:
        """The closed hours on the local clock. Of an hour that the clock repeats, the first stands for both."""
        panel, wanted = self._panel, np.arange(start, end)
        rows = np.minimum(np.searchsorted(panel.slots, wanted), len(panel.slots) - 1)
        places = np.flatnonzero((panel.slots[rows] == wanted) & (rows < self.rows))
        columns = self.known[nodes]
        hours = np.full((len(wanted), len(columns)), np.nan, np.float32)
        for part in slices(len(places), len(columns)) if len(places) else ():
            some = rows[places[part]]
            block = panel.values(some[0], some[-1] + 1, columns, np.float32)[some - some[0]]
            if self.is_zero[some].any():
                block[np.isnan(block) & self.is_zero[some, None] & (some[:, None] >= self._born[columns])] = 0
            hours[places[part]] = block
        return hours

    def past(self, end_day: int) -> Past:
        """Its hours are read from the panel on demand, so it is good only until that changes."""
        first_day = self._panel.first_day
        totals = np.full((end_day - first_day, len(self.known)), np.nan, np.float32)
        totals[: len(self._totals)] = self._totals[:, self.known]
        return Past(first_day, self, totals, Covariates())

    @property
    def _totals(self) -> Floats:
        """Of the days that are over."""
        return self._panel.totals[: max(self.day - self._panel.first_day, 0)]

    def _find_watermark(self, closed: int | None) -> int | None:
        panel = self._panel
        if panel.end is None or not panel.has_hours:
            return panel.end
        if self._is_counted:
            return closed
        end = panel.row_of(panel.end)
        for row in reversed(range(max(panel.row_of(closed or 0), end - 48), end)):
            # A node that has lately sent parts of hours may always have one more to send.
            is_whole = panel.has_reported(row, row + 1) & ~panel.has_parts(max(row - 24, 0), row + 1)
            if is_whole.any() and not (self._has_reported_lately(row + 1) & ~is_whole).any():
                return int(panel.times[row]) + HOUR
        return closed

    def _has_reported_lately(self, rows: int) -> Flags:
        """An outage does not count towards retirement."""
        hours = 24 * self._retire_days * (_PATIENCE_WITH_ZEROS if self._absent_is_zero else 1)
        counted = np.flatnonzero(~self._outages(rows))[-hours:]
        return self._panel.has_reported(counted[0] if len(counted) else 0, rows)

    def _outages(self, rows: int) -> Flags:
        """The hours, of the first `rows`, in which the whole site was silent for days on end."""
        is_heard = self._panel.is_heard[:rows]
        runs = np.cumsum(is_heard)
        return ~is_heard & (np.bincount(runs, ~is_heard)[runs] > _OUTAGE_HOURS)
