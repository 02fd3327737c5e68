"""The checks that only a record's site can make, because they need its clock, its history or its limits."""

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..periods import DAY, HOUR, Calendar, Seconds
from ..records.columns import time_columns
from ..records.decode import Rejection, reject_rows
from ..records.kinds import Kind

# A record in the hour that the clocks repeat is placed by when it was sent, if that was this soon after.
_LIVE_SECONDS = 6 * HOUR


class Admission:
    """Narrows a batch check by check, and keeps a reason for each row that it turns away."""

    def __init__(self, site: str, kind: Kind, rows: pa.Table, calendar: Calendar) -> None:
        self.rows = rows
        self.rejections: list[Rejection] = []
        self._site, self._kind, self._calendar = site, kind, calendar

    def refuse(self, mask: np.ndarray, reason: str) -> None:
        if mask.any():
            self.rejections += reject_rows(self.rows.filter(mask), reason, self._site)
            self.rows = self.rows.filter(~mask)

    def place_local_times(self) -> None:
        """Turns the clock readings of times without an offset into instants."""
        for bit, column in enumerate(time_columns(self._kind)):
            is_local = (self.rows["local"].to_numpy() >> bit & 1).astype(bool)
            if is_local.any():
                self._place(column, is_local)
        if self._kind.name == "volumes" and (is_day := pc.equal(self.rows["period"], "day").to_numpy()).any():
            times = self._times("time")
            midnights = self._calendar.from_wall(self._calendar.wall(times) // DAY * DAY)
            self._set("time", np.where(is_day, midnights, times))

    def refuse_impossible_times(self, future_seconds: int) -> None:
        zone = self._calendar.zone.key
        for column in self._kind.observed:
            latest = self.rows["appended"].to_numpy() + future_seconds
            self.refuse(self._times(column) > latest, f"`{column}` is in the future (the site's time zone is {zone})")
        if self._kind.name == "throughput":
            this_month = self._calendar.month_of(self.rows["appended"].to_numpy())
            self.refuse(self.rows["month"].to_numpy() > this_month, "`month` is in the future")
        for start, end in (("arrival", "departure"), ("planned_arrival", "planned_departure"), ("from", "to")):
            if end in time_columns(self._kind):
                is_reversed = pc.fill_null(pc.less(self.rows[end], self.rows[start]), False)
                self.refuse(is_reversed.to_numpy(), f"`{end}` is before `{start}`")

    def _place(self, column: str, is_local: np.ndarray) -> None:
        given = self._times(column)
        first, second = (self._calendar.from_wall(given, repeated) for repeated in ("first", "second"))
        is_hourly = np.zeros(len(given), bool)
        if self._kind.name == "volumes":
            is_hourly = is_local & pc.equal(self.rows["period"], "hour").to_numpy()
        # An hour's volume is sent when the hour is over; a move is sent as it happens.
        since_second = self.rows["appended"].to_numpy() - second - is_hourly * HOUR
        is_live = since_second < _LIVE_SECONDS
        is_skipped = is_hourly & (self._calendar.wall(first) != given)
        is_unclear = is_hourly & (first != second) & ~is_live
        self._set(column, np.where(is_local, np.where(is_live & (since_second >= 0), second, first), given))
        zone = self._calendar.zone.key
        self.refuse(is_skipped, f"`{column}` does not exist in {zone}: the clocks skip that hour")
        self.refuse(is_unclear[~is_skipped], f"`{column}` happens twice in {zone}; add its UTC offset")

    def _times(self, column: str) -> Seconds:
        return pc.fill_null(self.rows[column], 0).to_numpy()

    def _set(self, column: str, times: Seconds) -> None:
        self.rows = with_times(self.rows, column, times)


def with_times(rows: pa.Table, column: str, times: Seconds) -> pa.Table:
    values = pa.array(times, mask=pc.is_null(rows[column]).to_numpy())
    return rows.set_column(rows.schema.get_field_index(column), column, values)


def as_clock_readings(kind: Kind, rows: pa.Table, calendar: Calendar) -> pa.Table:
    """Undoes `place_local_times`, so that the rows can be placed again in another zone."""
    for bit, column in enumerate(time_columns(kind)):
        times = pc.fill_null(rows[column], 0).to_numpy()
        rows = with_times(rows, column, np.where(rows["local"].to_numpy() >> bit & 1, calendar.wall(times), times))
    return rows
