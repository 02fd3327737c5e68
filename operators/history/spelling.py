"""How a stored row's times were spelt, so that it can be placed again in any zone with nothing lost.

Most rows need only their `local` bits. A table has the other columns here only if one of its rows needs them.
"""

import msgspec
import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import Calendar, Seconds
from ..records.columns import UPDATE, stored_schema, time_columns, update_schema
from ..records.kinds import Kind

# True for a row that is kept only for another zone: here it has no place, or loses to another spelling of its time.
ASIDE = "aside"
# Of a call that was merged from updates: those that still count, as they were sent, in MessagePack.
UPDATES = "updates"
# A bit of `local`: some zone has placed this reading by when it was sent, so that is a part of its spelling.
_REPEATED = 0x80


def given_column(column: str) -> str:
    """Holds the time as it was sent, where the placed one does not tell: a skipped reading, or one cut to its day."""
    return f"{column}_given"


def is_local(kind: Kind, rows: pa.Table, column: str) -> np.ndarray:
    return (rows["local"].to_numpy() >> time_columns(kind).index(column) & 1).astype(bool)


def is_period(rows: pa.Table, period: str) -> np.ndarray:
    if "period" not in rows.column_names:
        return np.zeros(len(rows), bool)
    return pc.equal(rows["period"], period).to_numpy()


def is_aside(rows: pa.Table) -> np.ndarray:
    return pc.fill_null(rows[ASIDE], False).to_numpy() if ASIDE in rows.column_names else np.zeros(len(rows), bool)


def in_force(rows: pa.Table) -> np.ndarray:
    return ~(rows["deleted"].to_numpy() | is_aside(rows))


def spelling_of(kind: Kind, rows: pa.Table) -> dict[str, pa.Array]:
    """What tells apart rows of one identity that another zone could give different identities."""
    keys = {}
    for column in set(time_columns(kind)) & set(kind.identity):
        is_reading = is_local(kind, rows, column)
        if is_reading.any() and not is_reading.all():
            keys["local"] = pa.array(is_reading)
        if (is_repeated := rows["local"].to_numpy() >= _REPEATED).any():
            keys["appended"] = pa.array(rows["appended"].to_numpy(), mask=~is_repeated)
        if given_column(column) in rows.column_names:
            keys["given"] = rows[given_column(column)].combine_chunks()
    return keys


def as_sent(kind: Kind, rows: pa.Table, calendar: Calendar) -> pa.Table:
    """Undoes `Admission.place_local_times`, and the merging of updates."""
    if UPDATES in rows.column_names:
        packed = rows[UPDATES].drop_null().to_pylist()
        updates = pa.Table.from_pylist(
            [one for call in packed for one in msgspec.msgpack.decode(call)], update_schema(kind)
        )
        others = as_sent(kind, rows.filter(rows[UPDATES].is_null()).drop_columns(UPDATES), calendar)
        return pa.concat_tables([updates, others], promote_options="default")
    local = rows["local"].to_numpy()
    for column in time_columns(kind):
        if (is_reading := is_local(kind, rows, column)).any():
            times = times_of(rows, column)
            readings = calendar.wall(times)
            is_repeated = is_reading & (calendar.from_wall(readings) != calendar.from_wall(readings, "second"))
            local = np.where(is_repeated, local | _REPEATED, local)
            rows = with_times(rows, column, np.where(is_reading, readings, times))
        if given_column(column) in rows.column_names:
            rows = with_column(rows, column, pc.coalesce(rows[given_column(column)], rows[column]))
    names = [*stored_schema(kind).names, *(name for name in UPDATE.names if name in rows.column_names)]
    return with_column(rows, "local", pa.array(local, pa.uint8())).select(names)


def without_blanks(kind: Kind, rows: pa.Table) -> pa.Table:
    """Leaves out the columns here that no row needs."""
    optional = rows.column_names[len(stored_schema(kind)) :]
    return rows.drop_columns(
        [name for name in optional if not (is_aside(rows).any() if name == ASIDE else pc.count(rows[name]).as_py())]
    )


def times_of(rows: pa.Table, column: str) -> Seconds:
    return pc.fill_null(rows[column], 0).to_numpy()


def with_times(rows: pa.Table, column: str, times: Seconds) -> pa.Table:
    return with_column(rows, column, pa.array(times, mask=pc.is_null(rows[column]).to_numpy()))


def with_column(rows: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    if name in rows.column_names:
        return rows.set_column(rows.schema.get_field_index(name), name, values)
    return rows.append_column(name, values)
