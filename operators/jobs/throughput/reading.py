"""Reads a port's records into arrays by month."""

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import Calendar
from ...forecasting.models.monthly.panel import Flow, Releases
from ...forecasting.numerics.arrays import Ints

# An indicator that gives no time of publication is taken to come out during the month after its own.
_UNDATED_DELAY_MONTHS = 2


def read_flows(records: pa.Table) -> dict[str, Flow]:
    months, teu = records["month"].to_numpy().astype(np.int64), records["teu"].to_numpy()
    flows = {}
    for name, rows in _rows_by_name(records["flow"]).items():
        first = int(months[rows].min())
        values = np.full(months[rows].max() + 1 - first, np.nan)
        values[months[rows] - first] = teu[rows]
        flows[name] = Flow(first, values)
    return flows


def read_indicators(records: pa.Table, calendar: Calendar) -> dict[str, Releases]:
    months, values = records["month"].to_numpy().astype(np.int64), records["value"].to_numpy()
    published = calendar.month_of(pc.fill_null(records["published"], 0).to_numpy() - 1) + 1
    is_dated = pc.is_valid(records["published"]).to_numpy()
    known_from = np.where(is_dated, np.maximum(published, months + 1), months + _UNDATED_DELAY_MONTHS)
    indicators = {}
    for name, rows in _rows_by_name(records["name"]).items():
        rows = rows[np.lexsort((months[rows], known_from[rows]))]
        # A late figure for an old month does not displace a newer month's.
        rows = rows[months[rows] == np.maximum.accumulate(months[rows])]
        indicators[name] = Releases(known_from[rows], values[rows])
    return indicators


def _rows_by_name(names: pa.ChunkedArray) -> dict[str, Ints]:
    distinct, codes, counts = np.unique(names.to_numpy(), return_inverse=True, return_counts=True)
    return dict(zip(distinct.tolist(), np.split(np.argsort(codes, kind="stable"), counts.cumsum()), strict=False))
