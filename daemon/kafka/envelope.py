"""Messages on the internal topic. The key is the site; headers say what the value is."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import pyarrow as pa

from ...operators.core.arrow import pack, unpack
from ...operators.records.columns import stored_schema, update_schema
from ...operators.records.decode import Provenance, Rejection
from ...operators.records.kinds import KINDS
from ...operators.records.upgrade import has_earlier_schema, upgraded

COMMAND = "command"
# Half of Kafka's default limit, so that a topic made by hand takes it too.
_MAX_BATCH_BYTES = 2**19
_MAX_BATCH_ROWS = 50_000

Headers = list[tuple[str, bytes]]


class Received(Protocol):
    """A message of any topic, as confluent-kafka gives it. Its length is its value's."""

    def topic(self) -> str: ...
    def partition(self) -> int: ...
    def offset(self) -> int: ...
    def timestamp(self) -> tuple[int, int]: ...
    def key(self) -> bytes | None: ...
    def value(self) -> bytes | None: ...
    def headers(self) -> Headers | None: ...
    def __len__(self) -> int: ...


def sent_at(record: Received) -> int:
    """In milliseconds, or 0 for a message without a time."""
    return max(0, record.timestamp()[1])


class Label(NamedTuple):
    # A kind of record, whose batch is an Arrow stream; or `COMMAND`, in JSON.
    kind: str
    # Whether more was waiting on the input partition that the batch came from.
    is_backlog: bool = False

    def headers(self) -> Headers:
        return [("kind", self.kind.encode()), *([("backlog", b"1")] if self.is_backlog else [])]


def label_of(record: Received) -> Label:
    named = dict(record.headers() or ())
    return Label((named.get("kind") or b"").decode(errors="replace"), "backlog" in named)


def site_of(record: Received) -> str:
    return (record.key() or b"").decode(errors="replace")


def rows_of(record: Received) -> pa.Table | None:
    """None for what intake cannot have written."""
    try:
        rows, kind = unpack(record.value() or b""), label_of(record).kind
    except (pa.ArrowException, OSError):
        return None
    if kind not in KINDS or not len(rows):
        return None
    is_ours = rows.schema in (stored_schema(KINDS[kind]), update_schema(KINDS[kind]))
    return upgraded(KINDS[kind], rows) if is_ours or has_earlier_schema(KINDS[kind], rows) else None


def foreign(record: Received) -> Rejection:
    origin = Provenance(sent_at(record), record.topic(), record.partition(), record.offset())
    return Rejection(
        origin, record.value() or b"", "this topic is internal to quaycast; send records to an input topic"
    )


def bounded_batches(rows: pa.Table) -> Iterator[tuple[pa.Table, bytes]]:
    """The rows in parts, each with its bytes. Only a single row can exceed the bound."""
    packed = pack(rows) if len(rows) <= _MAX_BATCH_ROWS else None
    if packed is not None and (len(packed) <= _MAX_BATCH_BYTES or len(rows) == 1):
        yield rows, packed
    else:
        yield from bounded_batches(rows.slice(0, len(rows) // 2))
        yield from bounded_batches(rows.slice(len(rows) // 2))
