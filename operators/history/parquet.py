"""Volumes and their days as Parquet, which takes a fifth of the room of an Arrow stream. Nothing is rounded."""

from collections.abc import Collection
from contextlib import suppress
from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..core.arrow import WHOLE, unpack, unpack_whole
from .spelling import with_column

_MAGIC = b"PAR1"
# These rise with `sent` in each partition, so they are stored in that order, where their steps take almost no room.
_RISING = ("offset", "place", "appended")
# Any other column has a dictionary, but for volumes that are all whole.
_ENCODINGS = dict.fromkeys(("time", "day", "sent", *_RISING), "DELTA_BINARY_PACKED")
_ENCODINGS |= dict.fromkeys(("node", "id"), "DELTA_BYTE_ARRAY")
# With more than some 16,000 distinct amounts, a dictionary costs more than it saves.
_DICTIONARY_BYTES = 2**17
# The lowest at which zstd looks back far enough to find the hour before's names.
_LEVEL = 3


def to_parquet(rows: pa.Table) -> bytes:
    if "offset" in rows.column_names:
        rows = _with_rising(rows, _as_appended(rows))
    encodings = {name: encoding for name, encoding in _ENCODINGS.items() if name in rows.column_names}
    # The cast refuses to lose anything but the sign of a zero, which a history's digest would show.
    if not np.signbit(rows["volume"].drop_null().to_numpy()).any():
        with suppress(pa.ArrowInvalid):
            rows = _with_volumes_as(rows, pa.int32())
            encodings["volume"] = "BYTE_STREAM_SPLIT"
    pq.write_table(
        rows,
        sink := BytesIO(),
        compression="zstd",
        compression_level=_LEVEL,
        use_dictionary=[name for name in rows.column_names if name not in encodings],  # pyright: ignore[reportArgumentType]
        column_encoding=encodings,
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
        max_rows_per_page=len(rows) + 1,
        write_statistics=False,
        store_schema=False,
    )
    return sink.getvalue()


def stored_rows(data: bytes, columns: Collection[str] | None = None) -> pa.Table:
    """From Parquet or an Arrow stream, with those of `columns` that it has, and perhaps more."""
    if data.startswith(WHOLE):
        return unpack_whole(data)
    if not data.startswith(_MAGIC):
        names = pa.ipc.open_stream(data).schema.names if columns else ()
        return unpack(data, [place for place, name in enumerate(names) if name in (columns or ())] or None)
    file = pq.ParquetFile(pa.BufferReader(data))
    # Those are put back in their order by other columns.
    is_all = not columns or any(name in columns for name in _RISING)
    names = [name for name in file.schema_arrow.names if is_all or name in (columns or ())]
    rows = _with_volumes_as(file.read(names, use_threads=False), pa.float64())
    if "offset" not in names:
        return rows
    places = np.empty(len(rows), np.intp)
    places[_as_appended(rows)] = np.arange(len(rows))
    return _with_rising(rows, places)


def _with_volumes_as(rows: pa.Table, kind: pa.DataType) -> pa.Table:
    return with_column(rows, "volume", rows["volume"].cast(kind)) if "volume" in rows.column_names else rows


def _as_appended(rows: pa.Table) -> np.ndarray:
    """A stable order, from columns that are stored as they are."""
    return np.lexsort((rows["sent"].to_numpy(), rows["partition"].to_numpy()))


def _with_rising(rows: pa.Table, order: np.ndarray) -> pa.Table:
    for name in _RISING:
        rows = with_column(rows, name, rows[name].take(order))
    return rows
