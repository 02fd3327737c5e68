"""Messages on the internal topic. The key is the site; headers say what the value is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa

from ...operators.arrow import pack

COMMAND = "command"
# Half of Kafka's default limit, so that a topic made by hand takes it too.
_MAX_BATCH_BYTES = 2**19
_MAX_BATCH_ROWS = 50_000

Headers = list[tuple[str, bytes]]


class Received(Protocol):
    """A message of any topic, as aiokafka has parsed it."""

    offset: int
    timestamp: int | None
    timestamp_type: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers


class Label(NamedTuple):
    # A kind of record, whose batch is an Arrow stream; or `COMMAND`, in JSON.
    kind: str
    # Whether more was waiting on the input partition that the batch came from.
    is_backlog: bool = False

    def headers(self) -> Headers:
        return [("kind", self.kind.encode()), *([("backlog", b"1")] if self.is_backlog else [])]


def label_of(headers: Sequence[tuple[str, bytes]]) -> Label:
    named = dict(headers)
    return Label((named.get("kind") or b"").decode(errors="replace"), "backlog" in named)


def bounded_batches(rows: pa.Table) -> Iterator[tuple[pa.Table, bytes]]:
    """The rows in parts, each with its bytes. Only a single row can exceed the bound."""
    packed = pack(rows) if len(rows) <= _MAX_BATCH_ROWS else None
    if packed is not None and (len(packed) <= _MAX_BATCH_BYTES or len(rows) == 1):
        yield rows, packed
    else:
        yield from bounded_batches(rows.slice(0, len(rows) // 2))
        yield from bounded_batches(rows.slice(len(rows) // 2))
