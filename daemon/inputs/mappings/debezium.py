"""Debezium's change events: a row `before` and `after`, the operation, and its place in the database's log."""

from collections.abc import Iterator
from typing import Any

from ..events import SourceEvent, SourceVersion, first_at, version_of

# The log's position in SQL Server, in MySQL and MariaDB, in PostgreSQL and in Oracle, and else the time of the change.
_POSITIONS = (
    ("commit_lsn", "change_lsn", "event_serial_no"),
    ("file", "pos", "row"),
    ("lsn",),
    ("scn",),
    ("ts_ms",),
)
# Stands for a large value that an update left as it was.
_UNAVAILABLE = "__debezium_unavailable_value"


def changes(event: SourceEvent) -> Iterator[SourceEvent]:
    envelope = payload_of(event.record)
    operation = first_at(envelope, "op")
    if operation == "m":
        return
    if operation == "t":
        raise ValueError("its table was truncated, which withdraws nothing; delete the rows instead")
    if operation not in ("c", "r", "u", "d"):
        raise ValueError("it is not a Debezium change, whose `op` is c, r, u or d")
    side = "before" if operation == "d" else "after"
    if not isinstance(row := envelope.get(side), dict):
        raise ValueError(f"the change has no row in `{side}`")
    yield SourceEvent(
        {name: value for name, value in row.items() if value != _UNAVAILABLE},
        version=_position(envelope.get("source")),
        is_deleted=operation == "d",
        before=envelope.get("before") if operation == "u" else None,
    )


def payload_of(content: Any) -> Any:
    """Kafka Connect's JSON converter wraps keys and values with their schemas, unless it is told not to."""
    return content["payload"] if isinstance(content, dict) and content.keys() == {"schema", "payload"} else content


def _position(source: Any) -> SourceVersion | None:
    for names in _POSITIONS:
        if first_at(source, names[0]) is not None:
            # A snapshot has only the first part.
            parts = [first_at(source, name) or 0 for name in names]
            server = first_at(source, "name")
            return version_of([f"{server}/{name}" for name in names], parts)
    return None
