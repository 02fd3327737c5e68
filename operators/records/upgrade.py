"""Rows that an earlier format stored or left on the internal topic, in today's columns."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from .columns import stored_schema
from .kinds import Kind

log = logging.getLogger(__name__)

# By kind, the columns that format 3 added.
_ADDED = {"events": ("factor", "volume", "send_to"), "calls": ("position_from", "position_to", "cranes_from_now")}
# Before format 3, an event with one of these in its name closed its nodes.
_CLOSING_WORDS = ("closure", "closed", "shutdown")


def may_be_outdated(kind: Kind) -> bool:
    return kind.name in _ADDED


def is_outdated(kind: Kind, schema: pa.Schema) -> bool:
    return may_be_outdated(kind) and _ADDED[kind.name][0] not in schema.names


def upgraded(kind: Kind, rows: pa.Table) -> pa.Table:
    """The added columns are null, but an event that its name had closed gets `factor` 0."""
    if not is_outdated(kind, rows.schema):
        return rows
    schema = stored_schema(kind)
    for name in _ADDED[kind.name]:
        values = _factors(rows) if name == "factor" else pa.nulls(len(rows), schema.field(name).type)
        rows = rows.add_column(schema.get_field_index(name), name, values)
    return rows


def has_earlier_schema(kind: Kind, rows: pa.Table) -> bool:
    return rows.schema == pa.schema(f for f in stored_schema(kind) if f.name not in _ADDED.get(kind.name, ()))


def closure_note(events: Iterable[Mapping[str, Any]]) -> str | None:
    """For events that are named like closures, and state neither a factor nor a volume."""
    unstated = (row for row in events if row.get("factor") is None and row.get("volume") is None)
    if not (names := list(dict.fromkeys(row["name"] for row in unstated if _sounds_closed(row)))):
        return None
    subject = f"the event {names[0]!r}" + (f" (and {len(names) - 1:,} more like it)" if len(names) > 1 else "")
    return f"{subject} has no `factor`, and a name closes nothing. Give it factor 0 if it closes its nodes."


def _sounds_closed(event: Mapping[str, Any]) -> bool:
    return not event.get("deleted") and any(word in event.get("name", "").lower() for word in _CLOSING_WORDS)


def _factors(rows: pa.Table) -> pa.Array:
    events = rows.to_pylist()
    for event in filter(_sounds_closed, events):
        log.warning(
            "The event %r at %s (%s, offset %d) gets factor 0, because its name closed it in an earlier release",
            *(event["name"], repr(event["node"]) if event["node"] else "all nodes", event["topic"], event["offset"]),
        )
    return pa.array([0.0 if _sounds_closed(event) else None for event in events], pa.float64())
