"""Local time. Every instant in the domain is a count of seconds since 1970 UTC."""

from datetime import datetime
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
        offset = self.zone.utcoffset(datetime(2024, 1, 1))
        self._phase = int(offset.total_seconds()) % HOUR if offset else 0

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
        return self.local(instants).tz_localize(None).to_numpy("datetime64[s]").astype("int64")

    def from_wall(self, wall: ArrayLike, repeated: Literal["first", "second"] = "first") -> Seconds:
        """Instants from clock readings. A reading that the clock skips becomes the moment of the jump."""
        # pandas asks the zone about each value, and clocks change only on a quarter of an hour.
        quarters, rest = np.divmod(np.asarray(wall, dtype="int64"), 15 * MINUTE)
        places, distinct = pd.factorize(quarters * 15 * MINUTE)
        naive = pd.DatetimeIndex(distinct.astype("datetime64[s]"))
        is_summer = np.full(len(naive), repeated == "first")
        local = naive.tz_localize(self.zone, ambiguous=is_summer, nonexistent="shift_forward")
        starts = local.tz_convert(None).to_numpy("datetime64[s]").astype("int64")
        return starts[places] + rest * (self.wall(starts) == distinct)[places]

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


def month_text(month: int) -> str:
    return str(np.datetime64(int(month), "M"))
