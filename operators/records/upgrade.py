"""Rows that an earlier format stored or left on the internal topic, in today's columns."""

import logging

import pyarrow as pa

from ..core.arrow import pc
from .columns import stored_schema
from .kinds import Kind

log = logging.getLogger(__name__)

# By kind, the columns that format 3 added.
_ADDED = {"events": ("factor", "volume", "send_to"), "calls": ("position_from", "position_to")}
# Before format 3, an event with one of these in its name closed its nodes.
_CLOSING_WORDS = "closure|closed|shutdown"


def is_outdated(kind: Kind, schema: pa.Schema) -> bool:
    return kind.name in _ADDED and _ADDED[kind.name][0] not in schema.names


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


def closure_note(events: pa.Table) -> str | None:
    """For events that are named like closures, and state neither a factor nor a volume."""
    unstated = events.filter(_sounds_closed(events)).filter(pc.field("factor").is_null() & pc.field("volume").is_null())
    if not (names := pc.unique(unstated["name"]).to_pylist()):
        return None
    subject = f"The event {names[0]!r}" + (f" (and {len(names) - 1:,} more like it)" if len(names) > 1 else "")
    return f"{subject} has no `factor`, and a name closes nothing. Give it factor 0 if it closes its nodes."


def _sounds_closed(events: pa.Table) -> pa.ChunkedArray:
    return pc.and_not(pc.match_substring_regex(events["name"], _CLOSING_WORDS, ignore_case=True), events["deleted"])


def _factors(events: pa.Table) -> pa.ChunkedArray:
    is_closed = _sounds_closed(events)
    for event in events.filter(is_closed).to_pylist():
        log.warning(
            "The event %r at %s (%s, offset %d) gets factor 0, because its name closed it in an earlier release",
            *(event["name"], repr(event["node"]) if event["node"] else "all nodes", event["topic"], event["offset"]),
        )
    return pc.if_else(is_closed, 0.0, pa.scalar(None, pa.float64()))
