"""What a rule looks at, and what it says."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from propcache.api import cached_property

from ..core.arrow import pc
from ..core.periods import DAY, HOUR, Calendar, Seconds, month_text
from ..history.spelling import is_local, is_period, times_of
from ..records.kinds import KINDS

# Rules compare months' distances with those of times, so a month counts as this long.
MONTH = 30 * DAY
# By kind: the columns that name a series, and the one that holds its figure.
FIGURES = {
    "volumes": (("node", "period"), "volume"),
    "throughput": (("flow",), "teu"),
    "covariates": (("name", "node"), "value"),
    "indicators": (("name",), "value"),
}
# More seconds than lie between any two times that records may have.
_KEY_STRIDE = 2**36
_NAMES_SHOWN = 5


class Cut(NamedTuple):
    """Where the records stop: no period that ends after `instant` is whole. The shortest such has these `seconds`."""

    instant: int
    seconds: int


class Finding(NamedTuple):
    """`certain` is put right, `ambiguous` stops a command, and `possible` is only said."""

    certainty: Literal["certain", "ambiguous", "possible"]
    text: str
    # Positions in the kind's table. Where nothing else puts it right, these rows are left out if `is_left_out`.
    rows: np.ndarray
    # What putting it right does, as in "--fix RULE leaves them out".
    remedy: str = ""
    is_left_out: bool = False
    corrected: pa.Table | None = None
    cut: Cut | None = None


@dataclass(frozen=True)
class Series:
    """A kind's figures in order of series and then of time, each time once. Days' totals are on the local clock."""

    rows: np.ndarray
    codes: np.ndarray
    times: Seconds
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray) -> "Series":
        return Series(self.rows[which], self.codes[which], self.times[which], self.values[which])

    @cached_property
    def follows(self) -> np.ndarray:
        """Whether each row but the first is of the same series as the one before it."""
        return self.codes[1:] == self.codes[:-1]

    def count(self, steps: np.ndarray) -> np.ndarray:
        """By series, the sum over its steps from one row to the next."""
        return np.bincount(self.codes[1:], steps * self.follows, self.codes.max(initial=0) + 1)

    def at(self, codes: np.ndarray, times: Seconds) -> np.ndarray:
        """NaN where there is no such row."""
        keys, wanted = self.codes * _KEY_STRIDE + self.times, codes * _KEY_STRIDE + times
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[places] == wanted, self.values[places], np.nan)


@dataclass
class SiteRecords:
    """One site's tables by kind: as they were decoded, or with `is_stored` as its history holds them."""

    tables: dict[str, pa.Table]
    calendar: Calendar
    # The length of the periods that volumes are summed to.
    volume_seconds: int = HOUR
    absent_is_zero: bool = False
    is_stored: bool = False
    # By kind, the names that its history has besides those in `tables`.
    known_names: Mapping[str, Collection[str]] = field(default_factory=dict)
    _series: dict[str, tuple[pa.Table, Series]] = field(default_factory=dict)

    def live(self, kind: str) -> np.ndarray:
        return ~self.tables[kind]["deleted"].to_numpy()

    def instants(self, kind: str, column: str) -> Seconds:
        """0 where there is none."""
        rows = self.tables[kind]
        times = times_of(rows, column).astype(np.int64)
        if column == "month":
            return times * MONTH
        if not self.is_stored and (is_reading := is_local(KINDS[kind], rows, column)).any():
            times[is_reading] = self.calendar.from_wall(times[is_reading])
        return times

    def present(self, kind: str) -> int:
        """When its newest record was sent or read, on the scale of its times."""
        now = pc.max(self.tables[kind]["appended"]).as_py()
        return int(self.calendar.month_of([now])[0]) * MONTH if time_column(kind) == "month" else now

    def series(self, kind: str) -> Series:
        if kind not in self._series or self._series[kind][0] is not self.tables[kind]:
            self._series[kind] = self.tables[kind], self._in_order(kind)
        return self._series[kind][1]

    def names(self, kind: str, rows: np.ndarray) -> str:
        """Of the series that these rows are in."""
        return some(map(repr, pc.unique(self.tables[kind][FIGURES[kind][0][0]].take(rows)).to_pylist()))

    def text(self, kind: str, instant: int) -> str:
        if time_column(kind) == "month":
            return month_text(instant // MONTH)
        return self.calendar.text(instant)[: len("2025-03-22 08:00")].replace("T", " ")

    def _in_order(self, kind: str) -> Series:
        table, (keys, figure) = self.tables[kind], FIGURES[kind]
        codes, times = np.zeros(len(table), np.int64), self.instants(kind, time_column(kind))
        for key in keys:
            coded = pc.dictionary_encode(table[key].combine_chunks(), null_encoding="encode")
            codes = pd.factorize(codes * len(coded.dictionary) + coded.indices.to_numpy())[0]
        # Records from the future are refused for that.
        is_used = self.live(kind) & ((times <= self.present(kind)) | (kind == "covariates"))
        if (is_day := is_period(table, "day")).any():
            times[is_day] = self.calendar.wall(times[is_day]) // DAY * DAY
        rows = np.flatnonzero(is_used)
        places = codes[rows] * _KEY_STRIDE + times[rows]
        order = np.argsort(places, kind="stable")
        rows = rows[order][np.diff(places[order], append=np.iinfo(np.int64).min) != 0]
        return Series(rows, codes[rows], times[rows], table[figure].to_numpy()[rows])


def time_column(kind: str) -> str:
    return "month" if kind in ("throughput", "indicators") else "time"


def some(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
