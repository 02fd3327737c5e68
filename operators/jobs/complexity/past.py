"""The recent past, window by window and without gaps: all that a forecaster may look at."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import DAY, HOUR, WINDOW, Calendar, Seconds
from ...records.types import Shifts
from .measures import Floats
from .moves import Codes
from .windows import WINDOW_ROW, Rows, between, key_of

SLOTS = DAY // WINDOW
_MOVE_COUNTS = ("discharge_moves", "load_moves", "shift_moves")
CALL_COLUMNS = ("call", "service", "planned_arrival", "arrival", "departure", "cranes", *_MOVE_COUNTS)
# Times are infinite where they are unknown, and `cranes` is 0.
CALL_ROW = np.dtype(
    [
        ("call", np.int64),
        ("service", np.int64),
        *((name, np.float64) for name in ("planned", "arrival", "departure", "moves", "cranes")),
    ]
)


@dataclass(frozen=True)
class Past:
    """Origin `i` is the end of window `i`, so its lead 1 is window `i + 1`."""

    windows: Rows
    work: Rows
    calls: Rows
    # For these windows and the `horizon` after them: the place in the local week, and the windows since a shift began.
    slot_of_week: Codes
    into_shift: Codes
    horizon: int

    @classmethod
    def of(
        cls, busy: Rows, work: Rows, calls: Rows, span: range, calendar: Calendar, shifts: Shifts, horizon: int
    ) -> "Past":
        """`span` holds the windows' starts. What happened after the last of them is left out."""
        windows = np.zeros(len(span), WINDOW_ROW)
        busy = between(busy, span.start, span.stop)
        windows[(busy["time"] - span.start) // WINDOW] = busy
        windows["time"] = span
        # 1970 began on a Thursday.
        wall = calendar.wall(np.arange(span.start, span.stop + horizon * WINDOW, WINDOW)) + 3 * DAY
        changes = np.array([shift.start_hour * HOUR for shift in shifts] or [0])
        into_shift = ((wall[:, None] - changes) % DAY).min(axis=1) // WINDOW
        calls = _as_of(calls, span.stop)
        return cls(
            windows, between(work, span.start, span.stop), calls, wall % (7 * DAY) // WINDOW, into_shift, horizon
        )

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def measures(self) -> Floats:
        """By window, network and measure."""
        return self.windows["measures"]

    @property
    def series(self) -> Floats:
        """By window, in the order of `SERIES`."""
        return self.measures.reshape(len(self), -1)

    @property
    def origins(self) -> Seconds:
        return self.windows["time"] + WINDOW

    @property
    def fleet(self) -> Floats:
        """The most cranes that each network has had at work."""
        return self.windows["cranes"].max(axis=0).astype(float)

    @property
    def targets(self) -> Codes:
        """By origin and lead, the window that is forecast."""
        return np.arange(len(self))[:, None] + np.arange(1, self.horizon + 1)

    def outcomes(self, values: Floats) -> Floats:
        """`values` by origin and lead, and NaN where that is yet to come."""
        return np.concatenate([values, np.full((self.horizon, *values.shape[1:]), np.nan)])[self.targets]


def call_rows(table: pa.Table) -> Rows:
    def column(name: str, unknown: float) -> Floats:
        return pc.fill_null(table[name].cast(pa.float64()), unknown).to_numpy()

    calls = np.zeros(len(table), CALL_ROW)
    for column_name in ("call", "service"):
        calls[column_name] = list(map(key_of, table[column_name].to_pylist()))
    calls["planned"] = column("planned_arrival", np.inf)
    calls["arrival"], calls["departure"] = column("arrival", np.inf), column("departure", np.inf)
    calls["moves"] = sum(column(name, 0) for name in _MOVE_COUNTS)
    calls["cranes"] = column("cranes", 0)
    return calls[np.argsort(calls["call"])]


def _as_of(calls: Rows, instant: int) -> Rows:
    calls = calls.copy()
    for name in ("arrival", "departure"):
        calls[name][calls[name] > instant] = np.inf
    return calls
