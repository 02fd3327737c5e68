"""Arrow tables as bytes, which is how history is stored and how batches travel."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

# Arrow generates its compute functions at import, where a type checker cannot see them.
pc: Any = pyarrow.compute

_BY_COLUMN = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
_PLAIN = pa.ipc.IpcWriteOptions(use_threads=False)
# Leads a stream that is compressed whole, before its size.
WHOLE = b"ZST1"
_HEADER = struct.Struct("<4sQ")


def pack(table: pa.Table) -> bytes:
    return _stream(table, _BY_COLUMN).to_pybytes()


def pack_whole(table: pa.Table) -> bytes:
    """A small table of many columns takes a third of the time so, since each start of zstd has its cost."""
    stream = _stream(table, _PLAIN)
    return _HEADER.pack(WHOLE, len(stream)) + pa.compress(stream, "zstd", asbytes=True)


def unpack_whole(data: bytes) -> pa.Table:
    return unpack(pa.decompress(data[_HEADER.size :], _HEADER.unpack_from(data)[1], "zstd"))


def _stream(table: pa.Table, options: pa.ipc.IpcWriteOptions) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue()


def unpack(data: bytes | pa.Buffer, positions: Sequence[int] | None = None) -> pa.Table:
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
