"""A site's volumes by local day, for years back: the whole history of a daily site, and the long one of any other."""

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.job import Context
from ...core.periods import DAY, HOUR, Seconds, Span
from ...forecasting.numerics.arrays import Flags, Floats, Ints, quantile, share
from ...forecasting.numerics.slicing import slices
from ...forecasting.panel import DAYS, ArraySource
from ...history.days import BLOCK_DAYS
from ...history.spelling import in_force
from .sparse_periods import NEVER, SparsePeriods
from .table import PeriodTable, outages, with_nodes

_MOST_DAYS = 5 * 365
# A day that is summed from hours is whole with this share of the node's usual count of them on that weekday.
_WHOLE = 0.85
# That usual count is the median within runs of this many weeks, since opening hours change.
_USUAL_WEEKS = 8


class StoredDays:
    """The stored days of a range that moves. It reads only what is new or revised."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._nodes = pa.array([], pa.string())
        # A total that was sent has no hours.
        self._volumes, self._hours = SparsePeriods(BLOCK_DAYS), SparsePeriods(BLOCK_DAYS)
        self._first = self._end = 0
        # Expiry is not reported, so the range stays inside what is retained.
        kept = context.settings.retention_days
        self._days_back = max(min(_MOST_DAYS, max(kept.days, kept.volumes)) - 1, 1)

    def revise(self, revised: Span | None) -> None:
        if revised:
            self._end = min(self._end, int(DAYS.slots(self._context.calendar, [revised.first])[0]))

    def move_to(self, today: int, end: int) -> None:
        """Holds the days before `end`."""
        first = today - self._days_back
        fresh = min(self._end, end) if self._first <= first < self._end else first
        for cells in (self._volumes, self._hours):
            cells.clear(-NEVER, first)
            cells.clear(fresh, NEVER)
        for rows in self._context.days.scan(fresh, end) if fresh < end else ():
            days, columns = rows["day"].to_numpy().astype(np.int64), self._columns(rows["node"])
            is_summed, is_part = rows["hours"].is_valid().to_numpy(), np.zeros(len(rows), bool)
            self._volumes.add(days, columns, rows["volume"].to_numpy(), is_part)
            hours = rows["hours"].drop_null().to_numpy().astype(float)
            self._hours.add(days[is_summed], columns[is_summed], hours, is_part[is_summed])
        self._first, self._end = first, end

    def reported_since(self, day: int) -> np.ndarray:
        """The nodes with a record, in order of name."""
        return np.sort(self._nodes.to_numpy(zero_copy_only=False)[self._volumes.has_reported(day, self._end)])

    def whole_days(self, names: np.ndarray, dtype: type[np.floating]) -> tuple[int, Floats, Flags]:
        """The first day, and days by nodes from there: the volumes of whole days, and whether there was any record."""
        columns, end = self._columns(pa.array(names, pa.string())), self._end
        first = int(self._volumes.first_periods()[columns].min(initial=end))
        volumes, has_record = np.empty((end - first, len(names)), dtype), np.empty((end - first, len(names)), bool)
        may_lack_hours = self._context.settings.absent != "zero" and self._hours.has_reported(first, end)[columns].any()
        for nodes in slices(len(names), end - first):
            own = self._volumes.read(first, end, columns[nodes])
            has_record[:, nodes] = ~np.isnan(own)
            if may_lack_hours:
                own *= _completion(self._hours.read(first, end, columns[nodes], np.float32))
            volumes[:, nodes] = own
        return first, volumes, has_record

    def before(self, end: int, today: int, names: np.ndarray) -> ArraySource:
        """The whole days before `end`, from the first that is known."""
        self.move_to(today, end)
        first, volumes, has_record = self.whole_days(names, np.float32)
        if self._context.settings.absent == "zero":
            is_heard = np.asarray(has_record.any(axis=1))
            volumes[~has_record & np.maximum.accumulate(has_record) & ~outages(is_heard, DAYS)[:, None]] = 0
        skipped = np.count_nonzero(~np.maximum.accumulate(~np.isnan(volumes).all(axis=1)))
        return ArraySource(first + int(skipped), volumes[skipped:])

    def _columns(self, nodes: pa.ChunkedArray | pa.Array) -> Ints:
        self._nodes, columns = with_nodes(self._nodes, nodes)
        self._volumes.nodes = self._hours.nodes = len(self._nodes)
        return columns


class DayTable(PeriodTable):
    """Holds the days that are over, for the nodes with a record in the last `days` of them."""

    period = DAYS

    def __init__(self, context: Context, days: int) -> None:
        super().__init__()
        self._context, self._days, self._stored = context, days, StoredDays(context)
        self._values: Floats = np.empty((0, 0))
        self._has_record: Flags = np.empty((0, 0), bool)
        self._newest: int | None = None

    def update(self, revised: Span | None, closed: int | None) -> None:
        context, is_first = self._context, self.end is None
        self._stored.revise(revised)
        # A total that was stated is whole at once, and hours make a day once its last has closed.
        newest = _newest_stated(context) if revised or is_first else self._newest
        ends = [at for at in (context.closed_until("volumes", HOUR), closed) if at is not None]
        ends = [*DAYS.slots(context.calendar, ends).tolist(), *([] if newest is None else [newest + 1])]
        self._newest, day = newest, max(ends, default=None)
        if day is None:
            self.end = None
        elif is_first or day != self.first_day + len(self.times) or (revised and revised.first < (self.end or 0)):
            self._load(day)

    def closed_until(self, closed: int | None) -> int | None:
        """The days before the newest total are over, and so are those whose hours have closed."""
        if self.end is None or self._newest != int(self.slots[-1]):
            return self.end
        by_hours = self._context.closed_until("volumes", HOUR)
        return self.end if max(closed or 0, by_hours or 0) >= self.end else int(self.times[-1])

    def row_of(self, instant: int) -> int:
        is_past = self.end is None or instant >= self.end
        return len(self.times) if is_past else max(int(np.searchsorted(self.times, instant, "right")) - 1, 0)

    def values(self, start: int, end: int, columns: Ints, dtype: type[np.floating] = np.float64) -> Floats:
        return self._values[start:end, columns].astype(dtype, copy=False)

    def has_reported(self, start: int, end: int) -> Flags:
        return np.asarray(self._has_record[start:end].any(axis=0))

    def _load(self, day: int) -> None:
        self._stored.move_to(day, day)
        if not len(names := self._stored.reported_since(day - self._days)):
            self.end = None
            return
        self.names = names
        self.first_day, self._values, self._has_record = self._stored.whole_days(names, np.float64)
        self.slots = np.arange(self.first_day, day)
        edges: Seconds = self._context.calendar.from_wall(np.append(self.slots, day) * DAY)
        self.times, self.end = edges[:-1], int(edges[-1])
        self.is_heard, self.first_rows = np.asarray(self._has_record.any(axis=1)), self._has_record.argmax(axis=0)
        self.totals = np.empty((0, len(self.names)))


def _newest_stated(context: Context) -> int | None:
    """The newest day with a total, unless hours have been recorded since."""
    newest = None
    for rows in context.facts["volumes"].newest_pages(["time", "period"]):
        if len(rows := rows.filter(in_force(rows))):
            newest = newest or pc.max(rows["time"]).as_py()
            if len(days := rows.filter(pc.field("period") == "day")):
                return int(DAYS.slots(context.calendar, [pc.max(days["time"]).as_py()])[0])
            if pc.max(rows["time"]).as_py() < newest - DAY:
                break
    return None


def _completion(hours: Floats) -> Floats:
    """The factor that makes up for a day's few unknown hours, or NaN where they are too many."""
    run, nodes = 7 * _USUAL_WEEKS, hours.shape[1]
    padded = np.pad(hours, ((-len(hours) % run, 0), (0, 0)), constant_values=np.nan)
    weeks = padded.reshape(-1, _USUAL_WEEKS, 7, nodes)
    usual = np.broadcast_to(quantile(weeks.swapaxes(0, 1))[:, None], weeks.shape).reshape(padded.shape)[-len(hours) :]
    return np.where(hours < _WHOLE * usual, np.nan, np.maximum(share(usual, hours, 1.0), 1))
