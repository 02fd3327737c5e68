"""The measured windows and the calls, as the panel that forecasters are given."""

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.job import Context
from ...core.periods import DAY, WINDOW
from ...forecasting.models.workload.panel import CALL_ROW, Records, TerminalPanel, between
from ...forecasting.numerics.arrays import Floats
from ...forecasting.panel import WINDOWS, ArraySource
from ...papers.handling_complexity.series import SERIES
from ...records.columns import counted
from .window_cache import WindowCache
from .windows import key_of

# Three of each weekday, and a day to tell how far the ships then at berth had got.
_LOOK_BACK = 22 * DAY
# Longer than a ship is waited for.
_CALLS_AROUND = 3 * DAY
_MOVE_COUNTS = ("discharge_moves", "load_moves", "shift_moves")
_CALL_COLUMNS = ("call", "planned_arrival", "arrival", "departure", "cranes", *_MOVE_COUNTS)


def read_panel(context: Context, cache: WindowCache) -> tuple[TerminalPanel, dict[int, str]]:
    """With the calls' names by key. Windows are numbered back from the newest, so a clock change leaves no gap."""
    since, until = max(int(cache.windows["time"][0]), cache.until - _LOOK_BACK), cache.until
    windows = cache.at(np.arange(since, until, WINDOW))
    calls = context.facts["calls"].read(since - _CALLS_AROUND, until + _CALLS_AROUND, _CALL_COLUMNS)
    calls = counted(calls)
    end = int(context.calendar.wall([until])[0]) // WINDOW
    panel = TerminalPanel(
        period=WINDOWS,
        names=SERIES,
        start=end - len(windows),
        end=end,
        source=ArraySource(end - len(windows), windows["measures"].reshape(-1, len(SERIES))),
        calendar=context.calendar,
        windows=windows,
        work=between(cache.work, since, until),
        calls=_call_rows(calls),
        shifts=context.settings.shifts,
    )
    return panel.before(end), {key_of(name): name for name in calls["call"].to_pylist()}


def _call_rows(table: pa.Table) -> Records:
    def column(name: str, unknown: float) -> Floats:
        return pc.fill_null(table[name].cast(pa.float64()), unknown).to_numpy()

    calls = np.zeros(len(table), CALL_ROW)
    calls["call"] = list(map(key_of, table["call"].to_pylist()))
    calls["planned"] = column("planned_arrival", np.inf)
    calls["arrival"], calls["departure"] = column("arrival", np.inf), column("departure", np.inf)
    calls["moves"] = sum(column(name, 0) for name in _MOVE_COUNTS)
    calls["cranes"] = column("cranes", 0)
    return calls[np.argsort(calls["call"])]
