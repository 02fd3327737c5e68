"""Arrow tables as bytes, which is how history is stored and how batches travel."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

# Arrow generates its compute functions at import, where a type checker cannot see them.
pc: Any = pyarrow.compute

_WRITE = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)


def pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_WRITE) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue().to_pybytes()


def unpack(data: bytes, positions: Sequence[int] | None = None) -> pa.Table:
    """With `positions`, only those columns are decompressed."""
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=positions and list(positions))
    return pa.ipc.open_stream(data, options=options).read_all()


def split(table: pa.Table, keys: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
    """The rows of each distinct integer key, in their order."""
    if len(keys) and (keys == keys[0]).all():
        yield int(keys[0]), table
        return
    order = np.argsort(keys, kind="stable")
    distinct, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    ordered = table.take(order)
    for key, start, count in zip(distinct.tolist(), starts.tolist(), counts.tolist(), strict=True):
        yield key, ordered.slice(start, count)
