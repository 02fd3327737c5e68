"""A port's flows and indicators as arrays by month."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import Calendar
from .calendar import Months, Values

YEAR = 12
# How far a forecast looks back. Twelve years did no better on real ports before 2015, and take longer.
WINDOW = 8 * YEAR
_UNPUBLISHED_MONTHS = 2


@dataclass(frozen=True, eq=False)
class Series:
    """One flow's TEU in each month from `first` on, with NaN where none is known."""

    first: int
    teu: Values

    @property
    def origin(self) -> int:
        return self.first + len(self.teu)

    @property
    def months(self) -> Months:
        return np.arange(self.first, self.origin)

    @property
    def fingerprint(self) -> tuple[int, bytes]:
        return self.first, self.teu.tobytes()

    def at(self, months: Months) -> Values:
        places = months - self.first
        return np.append(self.teu, np.nan)[np.where((places >= 0) & (places < len(self.teu)), places, -1)]

    def before(self, origin: int, window: int = WINDOW) -> "Series":
        """The window that ends at `origin`, from its first month with cargo, if it has one."""
        teu = self.at(np.arange(origin - window, origin))
        start = int(np.argmax(teu > 0))
        return Series(origin - window + start, teu[start:])

    def logs(self) -> Values:
        """A month without cargo is a closure or a placeholder. It says nothing of demand, so it is NaN too."""
        return np.log(np.where(self.teu > 0, self.teu, np.nan))


@dataclass(frozen=True, eq=False)
class Indicator:
    """Values in the order in which they came out, with the first origin at which each was the newest known."""

    known_from: Months
    values: Values

    def as_of(self, origins: Months) -> Values:
        return np.append(self.values, np.nan)[np.searchsorted(self.known_from, origins, "right") - 1]


@dataclass(frozen=True, eq=False)
class Port:
    flows: dict[str, Series]
    indicators: dict[str, Indicator]
    country: str | None = None


def read_flows(records: pa.Table) -> dict[str, Series]:
    months, teu = records["month"].to_numpy().astype(np.int64), records["teu"].to_numpy()
    flows = {}
    for name, rows in _rows_by_name(records["flow"]).items():
        first = int(months[rows].min())
        values = np.full(months[rows].max() + 1 - first, np.nan)
        values[months[rows] - first] = teu[rows]
        flows[name] = Series(first, values)
    return flows


def read_indicators(records: pa.Table, calendar: Calendar) -> dict[str, Indicator]:
    months, values = records["month"].to_numpy().astype(np.int64), records["value"].to_numpy()
    published = calendar.month_of(pc.fill_null(records["published"], 0).to_numpy() - 1) + 1
    is_dated = pc.is_valid(records["published"]).to_numpy()
    known_from = np.where(is_dated, np.maximum(published, months + 1), months + _UNPUBLISHED_MONTHS)
    indicators = {}
    for name, rows in _rows_by_name(records["name"]).items():
        rows = rows[np.lexsort((months[rows], known_from[rows]))]
        # A late figure for an old month does not displace a newer month's.
        rows = rows[months[rows] == np.maximum.accumulate(months[rows])]
        indicators[name] = Indicator(known_from[rows], values[rows])
    return indicators


def bridged(values: Values) -> Values:
    """With straight lines across the gaps, and the nearest value beyond the ends."""
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known])


def _rows_by_name(names: pa.ChunkedArray) -> dict[str, Months]:
    distinct, codes, counts = np.unique(names.to_numpy(), return_inverse=True, return_counts=True)
    return dict(zip(distinct.tolist(), np.split(np.argsort(codes, kind="stable"), counts.cumsum()), strict=False))
