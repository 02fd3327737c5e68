"""Avro, read as leniently as Confluent's Java clients read it.

fastavro refuses a default that does not fit its field, and a whole message for one timestamp past the year 9999.
A writer's defaults play no part in reading, so they are left out, and times are converted here.
"""

import io
from datetime import UTC, timedelta
from itertools import count
from typing import Any

import fastavro
import msgspec

from .times import EPOCH

_MICROSECONDS = {"millis": 1000, "micros": 1, "nanos": 0.001}
# By logical type, the microseconds in its unit. The mark tells them from any field's name.
_TIMES = {f"#{local}timestamp-{unit}": size for local in ("", "local-") for unit, size in _MICROSECONDS.items()} | {
    "#date": 86_400 * 10**6
}
# The keys of a schema or a field that hold schemas or fields.
_NESTING = ("type", "fields", "items", "values")


class AvroReader:
    def __init__(self, schemas: list[str]) -> None:
        """The writer's schema comes last, after those that it refers to."""
        self._numbers, named = count(), {}
        for text in schemas:
            # Within a record, fastavro also resolves a union or a bare name that refers to other schemas.
            self._schema = fastavro.parse_schema(self._wrapped("value", self._lenient(_decoded(text))), named)

    def __call__(self, data: bytes) -> Any:
        wrapped: Any = fastavro.schemaless_reader(io.BytesIO(data), self._schema, None)
        return _with_times(wrapped["value"])

    def _wrapped(self, name: str, schema: Any) -> dict[str, Any]:
        """A record of one field has just that field's bytes."""
        return {"type": "record", "name": f"Wrapper_{next(self._numbers)}_", "fields": [{"name": name, "type": schema}]}

    def _lenient(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return list(map(self._lenient, schema))
        if not isinstance(schema, dict):
            return schema
        logical = schema.get("logicalType")
        if f"#{logical}" in _TIMES and schema["type"] in ("int", "long") and "name" not in schema:
            return self._wrapped(f"#{logical}", schema["type"])
        dropped = ("default",) if logical == "decimal" else ("default", "logicalType")
        return {
            key: self._lenient(part) if key in _NESTING else part for key, part in schema.items() if key not in dropped
        }


def _decoded(text: str) -> Any:
    """A primitive type may be registered without its quotes."""
    return text if text.isalpha() else msgspec.json.decode(text)


def _with_times(value: Any) -> Any:
    if type(value) is list:
        return list(map(_with_times, value))
    if type(value) is not dict:
        return value
    if len(value) != 1 or (logical := next(iter(value))) not in _TIMES:
        return {name: _with_times(part) for name, part in value.items()}
    try:
        moment = EPOCH + timedelta(microseconds=value[logical] * _TIMES[logical])
    except OverflowError:
        # It is refused only if it is mapped.
        return value[logical]
    if not value[logical]:
        return None
    return moment.date() if logical == "#date" else moment if "local" in logical else moment.replace(tzinfo=UTC)
