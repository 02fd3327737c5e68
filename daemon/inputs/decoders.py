"""Turns a producer's own messages into quaycast's records, which are then checked like any others."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from ...operators.records.decode import (
    MAX_MESSAGE_BYTES,
    Decoded,
    Mapped,
    Provenance,
    Rejection,
    decode_mapped,
    decode_messages,
)
from ...operators.records.kinds import KINDS
from ..errors import UserError
from ..kafka.envelope import Received, sent_at
from ..settings import Settings
from ..web import counters
from .mapper import Mapper, SourceMessage
from .mappings.debezium import payload_of
from .settings import Input

if TYPE_CHECKING:
    from .registry import SchemaRegistry

_UNREADABLE = (ValueError, TypeError, RecursionError, OverflowError)


class InputDecoder:
    """Reads one topic by all of its tables."""

    def __init__(self, sources: list[Input], default_site: str | None, registry: "SchemaRegistry | None") -> None:
        first = sources[0]
        self._topic, self._default_site = first.topic, default_site
        self._mappers = list(map(Mapper, sources))
        self._registry = registry if first.format == "registry" else None
        self._is_plain = sources == [Input(topic=first.topic, kind=first.kind)]
        self._is_debezium = "debezium" in first.mappings
        # Protobuf cannot tell a zero from no value, and in an update that would overwrite a count.
        self._keeps_zeros = not any(source.partial for source in sources)

    def decode(self, partition: int, records: Sequence[Received], clock: int | None) -> dict[str, Decoded]:
        """By kind."""
        topic, site, first = self._topic, self._default_site, self._mappers[0].kind
        if self._is_plain:
            plain = ((sent_at(record), record.offset(), record.value()) for record in records)
            return {first.name: decode_messages(first, topic, partition, plain, site, clock)}
        mapped: dict[str, list[Mapped]] = {mapper.kind.name: [] for mapper in self._mappers}
        rejections: list[Rejection] = []
        passed_over = 0
        for record in records:
            origin, rejected = Provenance(sent_at(record), topic, partition, record.offset()), len(rejections)
            found: list[tuple[str, Mapped]] = []
            try:
                self._map(record, origin, found, rejections)
            except _UNREADABLE as error:
                rejections.append(Rejection(origin, b"", f"the message cannot be read: {error}"))
            for kind, each in found:
                mapped[kind].append(each)
            passed_over += not found and rejected == len(rejections)
        counters.PASSED_OVER.labels(topic).inc(passed_over)
        decoded = {kind: decode_mapped(KINDS[kind], found, site, clock) for kind, found in mapped.items()}
        decoded[first.name].rejections.extend(rejections)
        wanted = records if any(each.rejections for each in decoded.values()) else ()
        theirs = defaultdict(bytes, {record.offset(): record.value() or b"" for record in wanted})
        return {
            kind: Decoded(sites, [each._replace(content=theirs[each.origin.offset]) for each in rejected])
            for kind, (sites, rejected) in decoded.items()
        }

    def _map(
        self, record: Received, origin: Provenance, found: list[tuple[str, Mapped]], rejections: list[Rejection]
    ) -> None:
        """One bad record does not cost the others in its message."""
        message = SourceMessage(self._content(record), partial(self._key, record))
        if message.content is None:
            if all(mapper.tombstones == "reject" for mapper in self._mappers):
                raise ValueError('it is empty; set `tombstones` to "delete" or "ignore" if that is meant')
            deleting = (mapper for mapper in self._mappers if mapper.tombstones == "delete")
            found += ((mapper.kind.name, mapper.withdrawal(message, origin)) for mapper in deleting)
            return
        # With several tables, a record's place counts them too, so that each result has an origin of its own.
        for number, mapper in enumerate(self._mappers):
            for count, theirs in enumerate(mapper.records_in(message)):
                own = origin._replace(place=place) if (place := count * len(self._mappers) + number) else origin
                try:
                    for each in mapper.mapped(theirs, message, own):
                        found.append((mapper.kind.name, each))
                except _UNREADABLE as error:
                    rejections.append(Rejection(own, b"", str(error)))

    def _content(self, record: Received) -> Any:
        if not (value := record.value()):
            return None
        if len(value) > MAX_MESSAGE_BYTES:
            raise ValueError(f"it has {len(value):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")
        if self._registry:
            return self._registry.read(value, record.headers(), keeps_zeros=self._keeps_zeros)
        content = msgspec.json.decode(value)
        return payload_of(content) if self._is_debezium else content

    def _key(self, record: Received, may_be_json: bool) -> Any:
        if not (key := record.key()):
            return None
        if self._registry and self._registry.has_schema(key, record.headers()):
            return self._registry.read(key, record.headers(), is_key=True)
        if may_be_json and key[:1] in b'{"':
            with suppress(ValueError):
                return payload_of(msgspec.json.decode(key))
        return key.decode()


def open_registry(settings: Settings) -> "SchemaRegistry":
    try:
        from .registry import SchemaRegistry
    except ImportError:
        raise UserError("A schema registry needs the extra `registry`: install quaycast[registry].") from None
    return SchemaRegistry(settings)


def input_decoders(settings: Settings) -> dict[str, InputDecoder]:
    registry = open_registry(settings) if settings.schema_registry else None
    return {topic: InputDecoder(sources, settings.site, registry) for topic, sources in settings.input_topics().items()}
