"""Messages in the Confluent wire format, read with their writer's schema from Confluent's registry client."""

import ssl
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

import msgspec
from cachetools import LRUCache, TTLCache
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, dual_schema_id_deserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.serde import SchemaId
from confluent_kafka.serialization import MessageField, SerializationContext, SerializationError

from ..errors import RegistryAwayError, UserError
from ..kafka.envelope import Headers
from ..settings import Settings, read_secret
from ..tls import tls_context
from .avro import AvroReader
from .protobuf import ProtobufReader, is_built_in

_TIMEOUT_SECONDS = 10
# A schema that cannot be had or used is asked for again after this, in case it has been registered since.
_FAILURE_SECONDS = 60
# Of schemas, and of failures. Set by hand.
_MOST_REMEMBERED = 1000
# The registry's own codes for an unknown subject, version and schema. Any other 404 means a wrong URL.
_NOT_FOUND = (40401, 40402, 40403)

Reader = AvroReader | ProtobufReader | Callable[[bytes], Any]


class SchemaRegistry:
    def __init__(self, settings: Settings) -> None:
        self._url = (settings.schema_registry or "").rstrip("/")
        if "@" in self._url:
            raise UserError("Put the schema registry's password in `schema_registry_auth_file`, not in its URL.")
        # Names a file that cannot be loaded.
        tls_context(settings.schema_registry_ca_file)
        system = ssl.get_default_verify_paths()
        authorities = settings.schema_registry_ca_file or system.cafile or system.capath
        # Intake does the retrying.
        options = {"url": self._url, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        options |= {"ssl.ca.location": str(authorities)} if authorities else {}
        if auth := read_secret(settings.schema_registry_auth_file):
            if ":" not in auth:
                raise UserError("`schema_registry_auth_file` must hold USER:PASSWORD.")
            options["basic.auth.user.info"] = auth
        # A client caches a schema in whichever form it first got, and Protobuf's are needed compiled.
        self._client, self._compiling_client = SchemaRegistryClient(options), SchemaRegistryClient(options)
        self._readers = LRUCache[int | UUID, Reader](_MOST_REMEMBERED)
        self._failures = TTLCache[int | UUID, str](_MOST_REMEMBERED, _FAILURE_SECONDS)
        # Partitions are decoded on several threads.
        self._lock = threading.Lock()

    def check(self) -> None:
        with self._asking(None):
            self._client.get_schema_types()

    def has_schema(self, key: bytes, headers: Headers | None) -> bool:
        return key[0] in (0, 1) or "__key_schema_id" in dict(headers or ())

    def read(self, data: bytes, headers: Headers | None, is_key: bool = False, keeps_zeros: bool = True) -> Any:
        """Raises ValueError, with the reason, for a message that cannot be read."""
        context = SerializationContext("", MessageField.KEY if is_key else MessageField.VALUE, headers)
        found = SchemaId("AVRO")
        try:
            payload = dual_schema_id_deserializer(data, context, found)
        except (SerializationError, struct.error, ValueError):
            raise ValueError("the message does not start with a schema's id") from None
        name = found.guid or found.id or 0
        reader = self._reader(name)
        try:
            if isinstance(reader, ProtobufReader):
                payload = dual_schema_id_deserializer(data, context, found := SchemaId("PROTOBUF"))
                return reader(payload.read(), found.message_indexes or [0], keeps_zeros)
            return reader(payload.read())
        except Exception as error:  # The libraries raise whatever the bytes lead them to.
            raise ValueError(f"the message does not fit schema {name} ({type(error).__name__})") from None

    def _reader(self, name: int | UUID) -> Reader:
        with self._lock:
            reader, failure = self._readers.get(name), self._failures.get(name)
        if reader:
            return reader
        if failure:
            raise ValueError(failure)
        try:
            reader = self._new_reader(name)
        except ValueError as error:
            with self._lock:
                self._failures[name] = str(error)
            raise
        with self._lock:
            self._readers[name] = reader
        return reader

    def _new_reader(self, name: int | UUID) -> Reader:
        schema = self._schema(self._client, name, None)
        kind = schema.schema_type or "AVRO"
        if kind == "JSON":
            return msgspec.json.decode
        if kind not in ("AVRO", "PROTOBUF"):
            raise ValueError(f"schema {name} is {kind}; only Avro, Protobuf and JSON Schema are read")
        client, form = (self._client, None) if kind == "AVRO" else (self._compiling_client, "serialized")
        schema = self._schema(client, name, form)
        texts = dict(self._referenced(client, schema, form, set())) | {"": schema.schema_str or ""}
        try:
            return AvroReader(list(texts.values())) if kind == "AVRO" else ProtobufReader(texts)
        except Exception as error:  # As above.
            raise ValueError(f"schema {name} cannot be used: {error}") from None

    def _schema(self, client: SchemaRegistryClient, name: int | UUID, form: str | None) -> Schema:
        with self._asking(f"schema {name}"):
            if isinstance(name, int):
                return _whole(client, client.get_schema(name, fmt=form))
            return _whole(client, client.get_schema_by_guid(str(name), form))

    def _referenced(
        self, client: SchemaRegistryClient, schema: Schema, form: str | None, seen: set[str]
    ) -> Iterator[tuple[str, str]]:
        """By name, each once, and after those that it refers to."""
        for reference in schema.references or ():
            name, subject, version = reference.name or "", reference.subject or "", reference.version or "latest"
            if name not in seen and not is_built_in(name):
                seen.add(name)
                with self._asking(f"version {version} of the subject {subject!r}"):
                    inner = _whole(client, client.get_version(subject, version, deleted=True, fmt=form).schema)
                yield from self._referenced(client, inner, form, seen)
                yield name, inner.schema_str or ""

    @contextmanager
    def _asking(self, what: str | None) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, AttributeError):
            raise RegistryAwayError(f"{self._url} does not answer as a schema registry") from None
        except Exception as error:  # The client passes on the errors of its HTTP library.
            if what and isinstance(error, SchemaRegistryError) and error.error_code in _NOT_FOUND:
                raise ValueError(f"the schema registry has no {what}") from None
            raise RegistryAwayError(f"the schema registry at {self._url} cannot be used: {error!s:.200}") from None


def _whole(client: SchemaRegistryClient, schema: Schema | None) -> Schema:
    if schema is None or schema.schema_str is None:
        # The client would keep this answer.
        client.clear_caches()
        raise KeyError("schema")
    return schema
