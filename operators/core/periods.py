"""Local time. Every instant in the domain is a count of seconds since 1970 UTC."""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

MINUTE = 60
WINDOW = 20 * MINUTE
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
# Today's clocks change only on a quarter of an hour, so the zone is asked once about each.
_QUARTER = 15 * MINUTE
# `datetime` does not reach the ends of `ALL_TIME`, so the zone is asked about nothing beyond these seconds from 1970.
_FURTHEST = 2**35

Seconds = NDArray[np.int64]
Instants = TypeVar("Instants", int, Seconds)


class Span(NamedTuple):
    """The earliest and the latest instant that a change touched, both included."""

    first: int
    last: int

    def joined(self, other: "Span") -> "Span":
        return Span(min(self.first, other.first), max(self.last, other.last))


ALL_TIME = Span(-(2**40), 2**40)


class Calendar:
    """A site's clock. Hours and windows are aligned to it, also where it is 30 or 45 minutes off UTC."""

    def __init__(self, timezone: str) -> None:
        self.zone = ZoneInfo(timezone)
        self._phase = _seconds(self.zone.utcoffset(datetime(2024, 1, 1))) % HOUR

    def floor(self, instants: Instants, period: int) -> Instants:
        """The start of the hour or window that holds each instant."""
        return instants - (instants + self._phase) % period

    def ceil(self, instants: Instants, period: int) -> Instants:
        return self.floor(instants + (period - 1), period)

    def local(self, instants: ArrayLike) -> pd.DatetimeIndex:
        utc = pd.DatetimeIndex(np.asarray(instants, dtype="int64").astype("datetime64[s]"), tz="UTC")
        return utc.tz_convert(self.zone)

    def wall(self, instants: ArrayLike) -> Seconds:
        """What the local clock shows, counted as if it were UTC: `wall // DAY` numbers local days."""
        instants = np.asarray(instants, dtype="int64")
        places, quarters = pd.factorize(instants // _QUARTER)
        return instants + np.array([self.offset(each * _QUARTER) for each in quarters.tolist()], np.int64)[places]

    def offset(self, instant: int) -> int:
        """The seconds by which the clock is ahead of UTC."""
        return _seconds(datetime.fromtimestamp(_askable(instant), self.zone).utcoffset())

    def from_wall(self, wall: ArrayLike, repeated: Literal["first", "second"] = "first") -> Seconds:
        """Instants from clock readings. A reading that the clock skips becomes the moment of the jump."""
        quarters, rest = np.divmod(np.asarray(wall, dtype="int64"), _QUARTER)
        places, distinct = pd.factorize(quarters)
        found = [self._first_shown(each * _QUARTER, repeated == "second") for each in distinct.tolist()]
        starts, is_shown = np.array(found, np.int64).reshape(-1, 2).T
        return starts[places] + rest * is_shown[places]

    def month_of(self, instants: ArrayLike) -> Seconds:
        """Local months, counted from January 1970."""
        return self.wall(instants).astype("datetime64[s]").astype("datetime64[M]").astype("int64")

    def month_start(self, months: ArrayLike) -> Seconds:
        first_days = np.asarray(months, dtype="int64").astype("datetime64[M]")
        return self.from_wall(first_days.astype("datetime64[s]").astype("int64"))

    def text(self, instant: float) -> str:
        """ISO 8601 with the local offset, as every output writes time."""
        return datetime.fromtimestamp(int(instant), self.zone).isoformat()

    def texts(self, instants: ArrayLike) -> list[str]:
        distinct, places = np.unique(np.asarray(instants, dtype="int64"), return_inverse=True)
        return np.array([self.text(instant) for instant in distinct.tolist()], dtype=object)[places].tolist()

    def _first_shown(self, wall: int, is_second: bool) -> tuple[int, bool]:
        """The instant of that reading, or else of the next that the clock shows; and whether it was that one."""
        reading = datetime.fromtimestamp(_askable(wall), UTC).replace(tzinfo=None, fold=is_second)
        instant = wall - _seconds(self.zone.utcoffset(reading))
        if instant + self.offset(instant) == wall:
            return instant, True
        return self._first_shown(wall + _QUARTER, is_second)[0], False


def _askable(seconds: int) -> int:
    return min(max(seconds, -_FURTHEST), _FURTHEST)


def _seconds(offset: timedelta | None) -> int:
    return int(offset.total_seconds()) if offset else 0


def month_text(month: int) -> str:
    return str(np.datetime64(int(month), "M"))
