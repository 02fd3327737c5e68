"""All that a site keeps, as named bytes. Whatever else is in memory is a cache of this."""

from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from .shelf import ShelvedFields

T = TypeVar("T")

# A field's new bytes, or None where it was removed.
Writes = dict[str, bytes | None]


class Store:
    """Fields under a prefix. `within` gives a part of the site its own, backed by the same fields."""

    def __init__(self, fields: MutableMapping[str, bytes] | None = None) -> None:
        self.fields = fields if fields is not None else {}
        self._changed: set[str] = set()
        self._undo: list[Writes] = []
        self._prefix = ""

    def within(self, name: str) -> "Store":
        part = Store(self.fields)
        part._changed, part._undo, part._prefix = self._changed, self._undo, f"{self._prefix}{name}/"
        return part

    def snapshot(self) -> "Store":
        """These fields as they are now, whatever is written later."""
        return Store({name: self.fields[self._prefix + name] for name in self.names()})

    def names(self) -> list[str]:
        return [name[len(self._prefix) :] for name in self.fields if name.startswith(self._prefix)]

    def get(self, name: str) -> bytes | None:
        return self.fields.get(self._prefix + name)

    def size(self, name: str) -> int:
        if isinstance(self.fields, ShelvedFields):
            return self.fields.size(self._prefix + name)
        return len(self.get(name) or b"")

    def put(self, name: str, value: bytes | None) -> None:
        name = self._prefix + name
        before = self.fields.get(name)
        if before != value:
            for undo in self._undo:
                undo.setdefault(name, before)
            self._set(name, value)

    def read(self, name: str, shape: type[T], default: T) -> T:
        data = self.get(name)
        return default if data is None else msgspec.msgpack.decode(data, type=shape)

    def write(self, name: str, value: object) -> None:
        self.put(name, msgspec.msgpack.encode(value))

    def clear(self) -> None:
        for name in self.names():
            self.put(name, None)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        undo: Writes = {}
        self._undo.append(undo)
        try:
            yield
        except BaseException:
            for name, value in undo.items():
                self._set(name, value)
            raise
        finally:
            self._undo.pop()

    def take_writes(self) -> Writes:
        """What has changed in the whole site since the last call, whose writes must have been committed."""
        if isinstance(self.fields, ShelvedFields):
            self.fields.shelve(unsaved=self._changed)
        writes = {name: self.fields.get(name) for name in self._changed}
        self._changed.clear()
        return writes

    def _set(self, name: str, value: bytes | None) -> None:
        if value is not None:
            self.fields[name] = value
        elif name in self.fields:
            del self.fields[name]
        self._changed.add(name)
