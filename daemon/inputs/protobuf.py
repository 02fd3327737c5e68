"""Protobuf, read by its writer's compiled schema. Confluent's own deserializer needs generated classes."""

from base64 import b64decode
from collections.abc import Mapping, Sequence
from datetime import UTC
from decimal import Decimal
from importlib import import_module
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

# This puts the files that registries take for granted into the default pool.
import_module("confluent_kafka.schema_registry.protobuf")


def is_built_in(name: str) -> bool:
    return name.startswith(("google/protobuf/", "google/type/", "confluent/"))


class ProtobufReader:
    def __init__(self, files: dict[str, str]) -> None:
        """By name, each file's descriptor in Base64. The writer's comes last, after those that it imports."""
        self._pool: Any = descriptor_pool.DescriptorPool()
        for name, text in files.items():
            if "{" in text:
                raise ValueError("the registry gives Protobuf only as text, and not with `format=serialized`")
            self._file = FileDescriptorProto.FromString(b64decode(text))
            self._file.name = name or "the writer's"
            self._add(self._file)

    def __call__(self, data: bytes, indexes: Sequence[int], keeps_zeros: bool) -> Any:
        names, types = [self._file.package], self._file.message_type
        for index in indexes:
            names.append(types[index].name)
            types = types[index].nested_type
        described = self._pool.FindMessageTypeByName(".".join(filter(None, names)))
        return _plain(GetMessageClass(described).FromString(data), keeps_zeros)

    def _add(self, file: FileDescriptorProto) -> None:
        for name in filter(is_built_in, file.dependency):
            self._add(FileDescriptorProto.FromString(descriptor_pool.Default().FindFileByName(name).serialized_pb))
        self._pool.Add(file)


def _plain(message: Any, keeps_zeros: bool) -> Any:
    """Fields have their names in the schema, and enums those of their values."""
    described = message.DESCRIPTOR
    if described.full_name == "google.protobuf.Timestamp":
        try:
            return message.ToDatetime(UTC) if message.seconds else None
        except (ValueError, OverflowError):
            # It is refused only if it is mapped.
            return message.seconds
    if described.full_name == "confluent.type.Decimal":
        return Decimal(int.from_bytes(message.value, signed=True)).scaleb(-message.scale)
    if described.file.name == "google/protobuf/wrappers.proto":
        return message.value
    found = {}
    for field in described.fields:
        value = getattr(message, field.name)
        if message.HasField(field.name) if field.has_presence else value or keeps_zeros or field.enum_type:
            found[field.name] = _value(field, value, keeps_zeros)
    return found


def _value(field: Any, value: Any, keeps_zeros: bool) -> Any:
    if isinstance(value, Message):
        return _plain(value, keeps_zeros)
    if isinstance(value, Mapping):
        return {str(key): _value(field.message_type.fields[1], part, keeps_zeros) for key, part in value.items()}
    if isinstance(value, int) and field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, str | bytes | int | float):
        return value
    return [_value(field, part, keeps_zeros) for part in value]
