"""Turns a producer's own messages into quaycast's records, which are then checked like any others."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ...operators.records.decode import MAX_MESSAGE_BYTES, Decoded, Provenance, Rejection, decode_messages
from ...operators.records.kinds import KINDS
from ..kafka.envelope import Received, sent_at
from ..settings import Input, Settings
from .registry import SchemaRegistry


class InputDecoder:
    def __init__(self, source: Input, default_site: str | None, registry: SchemaRegistry | None) -> None:
        self.kind = KINDS[source.kind]
        self._source, self._default_site = source, default_site
        self._registry = registry if source.format == "registry" else None
        self._is_plain = source == Input(topic=source.topic, kind=source.kind)
        self._names = [field.encode_name for field in msgspec.structs.fields(self.kind.record)]

    def decode(self, partition: int, records: Sequence[Received], clock: int | None) -> Decoded:
        topic, rejections = self._source.topic, []
        if self._is_plain:
            plain = ((sent_at(record), record.offset(), record.value()) for record in records)
            return decode_messages(self.kind, topic, partition, plain, self._default_site, clock)
        messages = []
        for record in records:
            try:
                messages.append((sent_at(record), record.offset(), self._translated(record)))
            except (ValueError, TypeError, RecursionError, OverflowError) as error:
                origin = Provenance(sent_at(record), topic, partition, record.offset())
                rejections.append(Rejection(origin, record.value() or b"", f"the message cannot be read: {error}"))
        decoded = decode_messages(self.kind, topic, partition, messages, self._default_site, clock)
        theirs = {record.offset(): record.value() or b"" for record in records} if decoded.rejections else {}
        rejections += [rejection._replace(content=theirs[rejection.origin.offset]) for rejection in decoded.rejections]
        return Decoded(decoded.sites, rejections)

    def _translated(self, message: Received) -> bytes | None:
        if not (value := message.value()) or len(value) > MAX_MESSAGE_BYTES:
            return value
        content = self._registry.read(value) if self._registry else msgspec.json.decode(value)
        records = _at(content, self._source.records) if self._source.records else content
        if records is None:
            raise ValueError(f"it has nothing at `{self._source.records}`")
        site = {"site": self._site_in(message.key())} if self._source.site_from_key else {}
        records = records if isinstance(records, list) else [records]
        return msgspec.json.encode([self._record(record, content) | site for record in records])

    def _record(self, theirs: Any, message: Any) -> dict[str, Any]:
        """A path that a record lacks is looked up in its message, where shared values often stand."""
        record = dict(self._source.constants)
        for name in self._names:
            path = self._source.fields.get(name, None if name in record else name)
            value = path and _at(theirs, path)
            if value is None and name in self._source.fields:
                value = _at(message, self._source.fields[name])
            if value is not None:
                record[name] = self._source.codes.get(name, {}).get(str(value), value)
        return record

    def _site_in(self, key: bytes | None) -> Any:
        if not key:
            raise ValueError("it has no key, and the key is its site")
        site = self._registry.read(key) if self._registry and key[0] == 0 else key.decode()
        return self._source.codes.get("site", {}).get(str(site), site)


def _at(content: Any, path: str) -> Any:
    if isinstance(content, dict) and path in content:
        return content[path]
    for step in path.split("."):
        if isinstance(content, list) and step.isdecimal() and int(step) < len(content):
            content = content[int(step)]
        else:
            content = content.get(step) if isinstance(content, dict) else None
    return content


def input_decoders(settings: Settings) -> dict[str, InputDecoder]:
    registry = SchemaRegistry(settings) if settings.schema_registry else None
    return {topic: InputDecoder(source, settings.site, registry) for topic, source in settings.input_topics().items()}
