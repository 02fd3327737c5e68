"""A terminal's series, with the work and the calls behind them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ....core.periods import DAY, HOUR, WINDOW, Seconds
from ....records.types import Shifts
from ...numerics.arrays import Floats, Ints
from ...panel import Panel

# A structured array.
Records = NDArray[np.void]

WINDOWS_A_DAY = DAY // WINDOW
# A row for each window, quay crane and call, with the times of its first and last move. Names are held as numbers.
WORK_ROW = np.dtype([(name, np.int64) for name in ("time", "crane", "call", "boxes", "first", "last")])
# Times are infinite where they are unknown, and `cranes` is 0.
CALL_ROW = np.dtype([("call", np.int64), *((n, float) for n in ("planned", "arrival", "departure", "moves", "cranes"))])


class Timetable(NamedTuple):
    """For a panel's windows and those of the horizon after them."""

    slot_of_week: Ints
    # The windows since a shift began.
    into_shift: Ints
    # By origin and lead, the window that is forecast. Origin `i` is the end of window `i`.
    targets: Ints


@dataclass(frozen=True, kw_only=True)
class TerminalPanel(Panel):
    """A series whose name begins with `quay.` is the quay's, and any other is the yard's."""

    # One for each period: its `time`, the quay's and the yard's `cranes` and `tasks`, and its `landside` moves.
    windows: Records
    work: Records
    # In order of `call`.
    calls: Records
    shifts: Shifts

    def before(self, end: int) -> Self:
        """Plans stay, since they are known ahead. Later arrivals and departures do not."""
        panel, calls = super().before(end), self.calls.copy()
        count = panel.end - panel.start
        origin = self.origins[count - 1] if count else 0
        for name in ("arrival", "departure"):
            calls[name][calls[name] > origin] = np.inf
        return replace(panel, windows=self.windows[:count], work=between(self.work, 0, origin), calls=calls)

    @property
    def origins(self) -> Seconds:
        return self.windows["time"] + WINDOW

    @property
    def most_cranes(self) -> Floats:
        """At work in one window, at the quay and in the yard."""
        return self.windows["cranes"].max(axis=0).astype(float)

    def timetable(self, horizon: int) -> Timetable:
        count = len(self.windows)
        # 1970 began on a Thursday.
        wall = self.calendar.wall(self.windows["time"][0] + np.arange(count + horizon) * WINDOW) + 3 * DAY
        changes = np.array([shift.start_hour * HOUR for shift in self.shifts] or [0])
        into_shift = ((wall[:, None] - changes) % DAY).min(axis=1) // WINDOW
        return Timetable(wall % (7 * DAY) // WINDOW, into_shift, np.arange(count)[:, None] + np.arange(1, horizon + 1))


def between(rows: Records, since: int, until: int) -> Records:
    start, end = np.searchsorted(rows["time"], [since, until])
    return rows[start:end]
