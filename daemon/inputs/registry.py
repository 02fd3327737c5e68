"""Avro and JSON Schema messages in the Confluent wire format: a zero, a schema's id, and the data."""

import io
import urllib.request
from base64 import b64encode
from collections.abc import Callable
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

import msgspec

from ..errors import UserError
from ..settings import Settings, read_secret
from ..tls import tls_context

_HEADER_BYTES = 5
_TIMEOUT_SECONDS = 10


class RegistryAwayError(Exception):
    """The message may be sound, so intake waits instead of rejecting it."""


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] = []


class SchemaRegistry:
    def __init__(self, settings: Settings) -> None:
        try:
            import fastavro
        except ImportError:
            raise UserError("A schema registry needs the extra `registry`: install quaycast[registry].") from None
        self._avro = fastavro
        self._url = (settings.schema_registry or "").rstrip("/")
        if "@" in self._url:
            raise UserError("Put the schema registry's password in `schema_registry_auth_file`, not in its URL.")
        self._auth = read_secret(settings.schema_registry_auth_file)
        self._tls = tls_context(settings.schema_registry_ca_file)
        self._readers: dict[int, Callable[[bytes], Any]] = {}

    def check(self) -> None:
        self._get("schemas/types")

    def read(self, message: bytes) -> Any:
        """Raises ValueError, with the reason, for a message that can never be read."""
        if len(message) < _HEADER_BYTES or message[0] != 0:
            raise ValueError("the message does not start with a schema's id")
        number = int.from_bytes(message[1:_HEADER_BYTES])
        if number not in self._readers:
            self._readers[number] = self._reader(number)
        try:
            return self._readers[number](message[_HEADER_BYTES:])
        except Exception as error:  # fastavro raises whatever the bytes lead it to.
            raise ValueError(f"the message does not fit schema {number} ({type(error).__name__})") from None

    def _reader(self, number: int) -> Callable[[bytes], Any]:
        schema = self._schema(f"schemas/ids/{number}")
        if schema.schema_type == "JSON":
            return msgspec.json.decode
        if schema.schema_type != "AVRO":
            raise ValueError(f"schema {number} is {schema.schema_type}; only Avro and JSON Schema are read")
        parsed = self._parse(schema, {})
        return lambda data: self._avro.schemaless_reader(io.BytesIO(data), parsed, None)

    def _parse(self, schema: _Schema, named: dict[str, Any]) -> Any:
        for reference in schema.references:
            self._parse(self._schema(f"subjects/{quote(reference.subject, '')}/versions/{reference.version}"), named)
        try:
            return self._avro.parse_schema(msgspec.json.decode(schema.schema), named)
        except Exception as error:
            raise ValueError(f"the message's schema is not valid Avro ({error})") from None

    def _schema(self, path: str) -> _Schema:
        if (answer := self._get(path)) is None:
            raise ValueError(f"the schema registry has no {path}")
        try:
            return msgspec.json.decode(answer, type=_Schema)
        except msgspec.MsgspecError:
            raise RegistryAwayError(f"{self._url} does not answer as a schema registry") from None

    def _get(self, path: str) -> bytes | None:
        request = urllib.request.Request(f"{self._url}/{path}")
        if self._auth:
            request.add_unredirected_header("Authorization", f"Basic {b64encode(self._auth.encode()).decode()}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS, context=self._tls) as response:
                return response.read()
        except (OSError, HTTPException) as error:
            # A registry's own 404 has an error code. Any other means a wrong URL, not an unknown schema.
            if isinstance(error, HTTPError) and error.code == 404 and b"error_code" in error.read():
                return None
            raise RegistryAwayError(f"the schema registry at {self._url} cannot be used: {error}") from None
