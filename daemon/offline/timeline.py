"""When each recorded fact would have become known, so that a replay never sees the future."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ...operators.core.arrow import pc
from ...operators.core.periods import ALL_TIME, DAY, HOUR, Calendar, Seconds
from ...operators.history.admission import Admission
from ...operators.history.closing import DAY_TOTALS
from ...operators.records.decode import Rejection
from ...operators.records.kinds import KINDS, Kind
from .recording import Tables

# A file of calls does not say when each was planned.
PLAN_NOTICE = 3 * DAY


class Timeline:
    def __init__(self, site: str, tables: Tables, calendar: Calendar, future_seconds: int, step: int = HOUR) -> None:
        """A volume is known at the end of the `step` that holds it."""
        self.rejections: list[Rejection] = []
        self.rows: Tables = {}
        self.known: dict[str, Seconds] = {}
        # By kind, an instant after which no period is whole, where the records stop within one.
        self.whole_until: dict[str, int] = {}
        self._taken = dict.fromkeys(tables, 0)
        for kind, table in tables.items():
            admission = Admission(site, KINDS[kind], table, calendar)
            admission.place_local_times()
            admission.refuse_impossible_times(future_seconds)
            self.rejections += admission.rejections
            if rows := admission.rows:
                rows = _with(rows.select(table.column_names), local=np.zeros(len(rows), np.uint8))
                rows, known = (
                    _call_stages(rows) if kind == "calls" else (rows, _known(KINDS[kind], rows, calendar, step))
                )
                if (known[1:] < known[:-1]).any():
                    order = np.argsort(known, kind="stable")
                    rows, known = rows.take(order), known[order]
                self.rows[kind], self.known[kind] = rows, known
        self.last = {kind: int(times.max()) for kind in ("volumes", "moves") if len(times := self.times(kind))}
        if "volumes" in self.rows:
            days = self.rows["volumes"].filter((pc.field("period") == "day") & ~pc.field("deleted"))
            self.last |= {DAY_TOTALS: pc.max(days["time"]).as_py()} if len(days) else {}

    def take(self, until: int) -> Iterator[tuple[str, pa.Table]]:
        """What has become known by `until`, and was not taken before."""
        # Volumes go last, so that what their retention leaves behind expires with them and is not rejected.
        for kind, known in sorted(self.known.items(), key=lambda item: item[0] == "volumes"):
            start, end = self._taken[kind], int(np.searchsorted(known, until, "right"))
            if end > start:
                self._taken[kind] = end
                yield kind, self.rows[kind].slice(start, end - start)

    def times(self, kind: str, column: str = "time") -> Seconds:
        """The distinct values of a time column, in order, leaving out withdrawals and daily totals."""
        if kind not in self.rows:
            return np.empty(0, np.int64)
        rows = self.rows[kind].filter(~pc.field("deleted"))
        if kind == "volumes":
            rows = rows.filter(pc.field("period") == "hour")
        return np.unique(rows[column].drop_null().to_numpy()).astype(np.int64)


def _known(kind: Kind, rows: pa.Table, calendar: Calendar, step: int) -> Seconds:
    if kind.name == "volumes":
        times = rows["time"].to_numpy()
        day_ends = calendar.from_wall(calendar.wall(times) // DAY * DAY + DAY)
        return np.where(pc.equal(rows["period"], "day"), day_ends, calendar.floor(times, step) + step)
    otherwise = np.full(len(rows), ALL_TIME.first)
    if kind.known_after_months is not None:
        otherwise = calendar.month_start(rows["month"].to_numpy() + kind.known_after_months)
    known = pc.coalesce(*(rows[name] for name in kind.known_at), pa.chunked_array([otherwise])).to_numpy()
    # A move at an origin belongs to the period that starts there.
    return known + 1 if kind.name == "moves" else known


def _call_stages(calls: pa.Table) -> tuple[pa.Table, Seconds]:
    """A completed call was first a plan, then a ship at berth, and only then a stay of known length."""
    notice = pc.subtract(calls["planned_arrival"], PLAN_NOTICE)
    is_undated = pc.is_null(pc.coalesce(notice, calls["arrival"], calls["departure"]))
    planned = pc.if_else(is_undated, ALL_TIME.first, pc.min_element_wise(notice, calls["arrival"], skip_nulls=False))
    unknown = pa.nulls(len(calls), pa.int64())
    stages = [
        (_with(calls, arrival=unknown, departure=unknown), pc.coalesce(planned, notice)),
        (_with(calls, departure=unknown), calls["arrival"]),
        # A second after the arrival at the earliest, or the forecast at arrival would know the departure.
        (calls, pc.if_else(pc.is_valid(calls["departure"]), _after_arrival(calls), unknown)),
    ]
    rows = pa.concat_tables(
        _with(stage, place=np.full(len(calls), place, np.int32)) for place, (stage, _) in enumerate(stages)
    )
    known = pa.chunked_array([chunk for _, times in stages for chunk in times.chunks], pa.int64())
    return rows.filter(pc.is_valid(known)), known.drop_null().to_numpy()


def _after_arrival(calls: pa.Table) -> pa.ChunkedArray:
    return pc.max_element_wise(calls["departure"], pc.add(calls["arrival"], 1))


def _with(rows: pa.Table, **columns: np.ndarray | pa.Array) -> pa.Table:
    for name, values in columns.items():
        rows = rows.set_column(rows.schema.get_field_index(name), name, [values])
    return rows
