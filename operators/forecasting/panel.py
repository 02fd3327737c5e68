"""What a forecaster is given: many series over the same periods."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from ..core.periods import DAY, HOUR, MINUTE, WINDOW, Calendar, Seconds
from .covariates import Covariates
from .numerics.arrays import Floats, Ints
from .overrides import RestatedSource

ALL_SERIES = slice(None)


class Period(NamedTuple):
    """Periods are numbered on the site's local clock, from the start of 1970."""

    name: str
    # The lengths of its seasons, shortest first.
    seasons: tuple[int, ...]
    # One period, as a NumPy datetime unit.
    unit: str

    @property
    def seconds(self) -> int:
        """On the local clock. A month has no such length."""
        return int(self.unit.removesuffix("s"))

    @property
    def per_day(self) -> int:
        return DAY // self.seconds

    def slots(self, calendar: Calendar, instants: Sequence[int] | Seconds) -> Seconds:
        """The number of the period that holds each instant."""
        # Far-off plans are brought within the years that the calendar can name.
        return calendar.wall(np.clip(instants, -(2**32), 2**32)) // self.seconds

    def starts(self, numbers: Ints) -> pd.DatetimeIndex:
        """As the local clock shows them."""
        return pd.DatetimeIndex(numbers.astype(f"datetime64[{self.unit}]").astype("datetime64[s]"))


HOURS = Period("hour", (24, 168), f"{HOUR}s")
WINDOWS = Period("window", (72, 504), f"{WINDOW}s")
DAYS = Period("day", (7,), f"{DAY}s")
MONTHS = Period("month", (12,), "M")
# What volumes can be forecast by, under the names of the setting `volumes.period`.
VOLUME_PERIODS = {
    f"{minutes}min": Period(f"{minutes}min", (1440 // minutes, 10080 // minutes), f"{minutes * MINUTE}s")
    for minutes in (5, 10, 15, 30)
} | {"1h": HOURS, "1d": DAYS}


class Source(Protocol):
    def read(self, start: int, end: int, series: Ints | slice) -> Floats:
        """A new array of periods by series, with NaN where nothing is known."""
        ...


class ArraySource(NamedTuple):
    first: int
    values: Floats

    def read(self, start: int, end: int, series: Ints | slice) -> Floats:
        held = self.values[max(start - self.first, 0) : max(end - self.first, 0), series]
        values = np.full((end - start, held.shape[1]), np.nan, held.dtype)
        values[max(self.first - start, 0) :][: len(held)] = held
        return values


@dataclass(frozen=True, kw_only=True)
class Panel:
    """The periods from `start` to before `end`. Values are never negative, and NaN where they are not known.

    A job whose own models need more than the series, such as ships' calls, gives them a subclass.
    """

    period: Period
    names: Sequence[str]
    start: int
    end: int
    # Read on demand, since a large site's history is too much to hold as one array.
    source: Source
    calendar: Calendar = field(default_factory=lambda: Calendar("UTC"))
    # Those of the history's own periods, which is what `fit` may learn from.
    covariates: Covariates = field(default_factory=Covariates)

    @property
    def values(self) -> Floats:
        """Periods by series."""
        return self.read(self.start, self.end)

    @property
    def times(self) -> pd.DatetimeIndex:
        return self.period.starts(np.arange(self.start, self.end))

    def read(self, start: int, end: int, series: Ints | slice = ALL_SERIES) -> Floats:
        """With NaN beyond the panel's own periods, whatever its source holds."""
        values = self.source.read(start, end, series)
        values[max(self.end - start, 0) :] = np.nan
        values[: max(self.start - start, 0)] = np.nan
        return values

    def before(self, end: int) -> Self:
        """What was known at that origin."""
        return replace(self, end=max(self.start, min(end, self.end)))

    def restated(self) -> Self:
        """As it would have been without the effects that are stated for events."""
        overrides = self.covariates.overrides
        return replace(self, source=RestatedSource(self.source, overrides, len(self.names))) if overrides else self

    def of_series(self, series: Ints) -> Self:
        """A snapshot, which holds its own values."""
        source = ArraySource(self.start, self.read(self.start, self.end, series))
        names = [self.names[at] for at in series.tolist()]
        return replace(self, names=names, source=source, covariates=self.covariates.of_nodes(series))

    def digest(self) -> bytes:
        """Equal for equal series, so it can key a cache."""
        return blake2b(repr((self.start, list(self.names))).encode() + self.values.tobytes()).digest()
