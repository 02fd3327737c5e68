"""The checks that only a record's site can make, because they need its clock, its history or its limits."""

import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import DAY, HOUR, Calendar
from ..records.columns import stored_schema, time_columns
from ..records.decode import Rejection, reject_rows
from ..records.kinds import Kind
from .spelling import ASIDE, given_column, is_local, is_period, times_of, with_column, with_times

# A record in the hour that the clocks repeat is placed by when it was sent, if that was this soon after.
_LIVE_SECONDS = 6 * HOUR
# More than another zone can move a time, even one that is cut to its day.
ZONE_REACH = 2 * DAY
# Twice the longest horizon. Covariates that lay further ahead could crowd out those that are used.
_COVARIATE_REACH = 742 * DAY


class Admission:
    """Narrows a batch check by check, and keeps a reason for each row that it turns away.

    Rows that might pass in another zone also go to `doubted`. Unless the zone `is_final`, they go only there.
    """

    def __init__(self, site: str, kind: Kind, rows: pa.Table, calendar: Calendar, is_final: bool = True) -> None:
        self.rows = rows
        self.rejections: list[Rejection] = []
        self.doubted: list[pa.Table] = []
        self._site, self._kind, self._calendar, self._is_final = site, kind, calendar, is_final

    def refuse(self, mask: np.ndarray, reason: str, may_pass: np.ndarray | bool = False) -> None:
        if not mask.any():
            return
        if (is_doubted := mask & may_pass).any():
            self.doubted.append(self.rows.filter(is_doubted))
        rejected = self.rows.filter(mask if self._is_final else mask & ~is_doubted)
        self.rejections += reject_rows(rejected.select(stored_schema(self._kind).names), reason, self._site)
        self.rows = self.rows.filter(~mask)

    def place_local_times(self) -> None:
        """Turns the clock readings of times without an offset into instants, and refuses hours that have none."""
        is_skipped, is_ambiguous = self._place_all()
        zone = self._calendar.zone.key
        self.refuse(is_skipped, f"`time` does not exist in {zone}: the clocks skip that hour", True)
        self.refuse(is_ambiguous[~is_skipped], f"`time` happens twice in {zone}; add its UTC offset", True)

    def place_accepted(self) -> None:
        """Places rows that were accepted before, and refuses none. It sets aside those that the zone rules out."""
        is_impossible, _ = self._place_all()
        for start, end in self._ranges():
            is_impossible |= self._is_reversed(start, end)
        if is_impossible.any():
            self.rows = with_column(self.rows, ASIDE, pa.array(is_impossible))

    def refuse_impossible_times(self, future_seconds: int) -> None:
        kind, calendar = self._kind, self._calendar
        for column in kind.observed:
            ahead = times_of(self.rows, column) - self.rows["appended"].to_numpy() - future_seconds
            if (ahead > 0).any():
                may_pass = (is_local(kind, self.rows, column) | is_period(self.rows, "day")) & (ahead < ZONE_REACH)
                reason = f"`{column}` is in the future (the site's time zone is {calendar.zone.key})"
                self.refuse(ahead > 0, reason, may_pass)
        if kind.name == "covariates":
            ahead = self.rows["time"].to_numpy() - self.rows["appended"].to_numpy()
            self.refuse(ahead > _COVARIATE_REACH, "`time` is over two years ahead")
        if kind.name == "throughput":
            months, appended = self.rows["month"].to_numpy(), self.rows["appended"].to_numpy()
            may_pass = months <= calendar.month_of(appended + ZONE_REACH)
            self.refuse(months > calendar.month_of(appended), "`month` is in the future", may_pass)
        for start, end in self._ranges():
            may_pass = is_local(kind, self.rows, start) | is_local(kind, self.rows, end)
            may_pass &= times_of(self.rows, start) - times_of(self.rows, end) < ZONE_REACH
            self.refuse(self._is_reversed(start, end), f"`{end}` is before `{start}`", may_pass)

    def _ranges(self) -> list[tuple[str, str]]:
        pairs = (("arrival", "departure"), ("planned_arrival", "planned_departure"), ("from", "to"))
        return [(start, end) for start, end in pairs if end in time_columns(self._kind)]

    def _is_reversed(self, start: str, end: str) -> np.ndarray:
        return pc.fill_null(pc.less(self.rows[end], self.rows[start]), False).to_numpy()

    def _place_all(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns which rows are hourly volumes in an hour that the clocks skip, and in one that they repeat."""
        is_skipped, is_ambiguous = np.zeros((2, len(self.rows)), bool)
        is_day = is_period(self.rows, "day")
        for column in time_columns(self._kind):
            is_reading = is_local(self._kind, self.rows, column)
            if is_reading.any() or is_day.any():
                is_skipped, is_ambiguous = self._place(column, is_reading, is_day)
        return is_skipped, is_ambiguous

    def _place(self, column: str, is_reading: np.ndarray, is_day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        calendar, given = self._calendar, times_of(self.rows, column)
        first, second = (calendar.from_wall(given, repeated) for repeated in ("first", "second"))
        is_hourly = is_reading & is_period(self.rows, "hour")
        # An hour's volume is sent when the hour is over; a move is sent as it happens.
        since_second = self.rows["appended"].to_numpy() - second - is_hourly * HOUR
        is_live = since_second < _LIVE_SECONDS
        placed = np.where(is_reading, np.where(is_live & (since_second >= 0), second, first), given)
        if is_day.any():
            days = np.where(is_reading, given, calendar.wall(given)) // DAY * DAY
            placed = np.where(is_day, calendar.from_wall(days), placed)
            given = np.where(is_day & is_reading, days, given)
        is_moved = np.where(is_reading, calendar.wall(placed), placed) != given
        self.rows = with_times(self.rows, column, placed)
        if is_moved.any():
            self.rows = with_column(self.rows, given_column(column), pa.array(given, mask=~is_moved))
        return is_hourly & is_moved, is_hourly & (first != second) & ~is_live
