"""A site's volumes by local day, for years back: the whole history of a daily site, and the long one of any other."""

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.job import Context
from ...core.periods import DAY, HOUR, Seconds, Span
from ...forecasting.numerics.arrays import Flags, Floats, Ints, quantile, share
from ...forecasting.numerics.slicing import by_nodes
from ...forecasting.panel import DAYS, ArraySource
from ...history.spelling import in_force
from .table import PeriodTable, outages

_MOST_DAYS = 5 * 365
# A day that is summed from hours is whole with this share of the node's usual count of them on that weekday.
_WHOLE = 0.85
# That usual count is the median within runs of this many weeks, since opening hours change.
_USUAL_WEEKS = 8


class StoredDays:
    """The stored days of a range that moves. It reads only what is new or revised."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._rows: pa.Table | None = None
        self._first = self._end = 0
        # Expiry is not reported, so the range stays inside what is retained.
        kept = context.settings.retention_days
        self._days_back = max(min(_MOST_DAYS, max(kept.days, kept.volumes)) - 1, 1)

    def revise(self, revised: Span | None) -> None:
        if revised:
            self._end = min(self._end, int(DAYS.slots(self._context.calendar, [revised.first])[0]))

    def rows(self, today: int, end: int) -> pa.Table:
        """`node, day, volume, hours`, for the days before `end`."""
        first = today - self._days_back
        if self._rows is None or not self._first <= first < self._end:
            self._rows = self._context.days.read(first, end)
        else:
            kept = self._rows.filter((pc.field("day") >= first) & (pc.field("day") < min(end, self._end)))
            self._rows = pa.concat_tables([kept, self._context.days.read(self._end, end)]) if self._end < end else kept
        self._first, self._end = first, end
        return self._rows

    def before(self, end: int, today: int, names: np.ndarray) -> ArraySource:
        """The whole days before `end`, from the first that is known."""
        is_zero = self._context.settings.absent == "zero"
        first, volumes, has_record = _whole_days(self.rows(today, end), end, names, is_zero)
        if is_zero:
            is_heard = np.asarray(has_record.any(axis=1))
            volumes[~has_record & np.maximum.accumulate(has_record) & ~outages(is_heard, DAYS)[:, None]] = 0
        skipped = np.count_nonzero(~np.maximum.accumulate(~np.isnan(volumes).all(axis=1)))
        return ArraySource(first + int(skipped), volumes[skipped:].astype(np.float32))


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
        rows = self._stored.rows(day, day)
        if not len(recent := rows.filter(pc.field("day") >= day - self._days)["node"]):
            self.end = None
            return
        self.names = np.sort(pc.unique(recent).to_numpy(zero_copy_only=False))
        is_zero = self._context.settings.absent == "zero"
        self.first_day, self._values, self._has_record = _whole_days(rows, day, self.names, is_zero)
        self.slots = np.arange(self.first_day, day)
        edges: Seconds = self._context.calendar.from_wall(np.append(self.slots, day) * DAY)
        self.times, self.end = edges[:-1], int(edges[-1])
        self.is_heard, self.first_rows = np.asarray(self._has_record.any(axis=1)), self._has_record.argmax(axis=0)
        self.totals = np.empty((0, len(self.names)))


def _newest_stated(context: Context) -> int | None:
    """The newest day with a total, unless hours have been recorded since."""
    newest = None
    for rows in context.facts["volumes"].versions(["time", "period"], newest_first=True):
        if len(rows := rows.filter(in_force(rows))):
            newest = newest or pc.max(rows["time"]).as_py()
            if len(days := rows.filter(pc.field("period") == "day")):
                return int(DAYS.slots(context.calendar, [pc.max(days["time"]).as_py()])[0])
            if pc.max(rows["time"]).as_py() < newest - DAY:
                break
    return None


def _whole_days(rows: pa.Table, end: int, names: np.ndarray, is_absent_zero: bool) -> tuple[int, Floats, Flags]:
    """The first day, and days by nodes from there: the volumes of whole days, and whether there was any record."""
    columns = pc.index_in(rows["node"], pa.array(names, pa.string())).fill_null(-1).to_numpy()
    rows, columns = rows.filter(columns >= 0), columns[columns >= 0]
    days = rows["day"].to_numpy()
    first = int(days.min(initial=end))
    volumes = np.full((end - first, len(names)), np.nan)
    volumes[days - first, columns] = rows["volume"].to_numpy()
    has_record = ~np.isnan(volumes)
    if not is_absent_zero and rows["hours"].null_count < len(rows):
        hours = np.full(volumes.shape, np.nan, np.float32)
        hours[days - first, columns] = rows["hours"].cast(pa.float32()).to_numpy()
        volumes *= by_nodes(_completion, hours)
    return first, volumes, has_record


def _completion(hours: Floats) -> Floats:
    """The factor that makes up for a day's few unknown hours, or NaN where they are too many."""
    run, nodes = 7 * _USUAL_WEEKS, hours.shape[1]
    padded = np.pad(hours, ((-len(hours) % run, 0), (0, 0)), constant_values=np.nan)
    weeks = padded.reshape(-1, _USUAL_WEEKS, 7, nodes)
    usual = np.broadcast_to(quantile(weeks.swapaxes(0, 1))[:, None], weeks.shape).reshape(padded.shape)[-len(hours) :]
    return np.where(hours < _WHOLE * usual, np.nan, np.maximum(share(usual, hours, 1.0), 1))
