"""A site's fields in a worker, which leaves the bulk of its volumes in Redis and reads them when they are needed."""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, MutableMapping
from typing import NamedTuple

# Jobs hold these in tables of their own, and read them again only for a late record.
_BULK = ("history/facts/volumes/", "history/days/")
# A smaller field is not worth a round trip.
LEAST_SHELVED_BYTES = 2**14
# The fields that were written last are the likeliest to be written next.
KEPT_AT_HAND = 4


class ShelfError(BaseException):
    """A field cannot be had, so the site must be loaded again. It is no `Exception`, as no job may contain it."""


class _Shelved(NamedTuple):
    size: int
    checksum: int


class ShelvedFields(MutableMapping[str, bytes]):
    """`fetch` gives a field from each place where it may be stored. Only the very value that was shelved counts."""

    def __init__(self, fetch: Callable[[str], Iterable[bytes | None]]) -> None:
        self._fetch = fetch
        self._fields: dict[str, bytes | _Shelved] = {}
        # The bulk that is still in memory, in the order of writing.
        self._at_hand: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> bytes:
        if not isinstance(held := self._fields[name], _Shelved):
            return held
        for value in self._fetch(name):
            if value is not None and _mark(value) == held:
                return value
        raise ShelfError(f"the stored field {name!r} has changed since it was loaded")

    def __setitem__(self, name: str, value: bytes) -> None:
        self._fields[name] = value
        self._at_hand.pop(name, None)
        if len(value) >= LEAST_SHELVED_BYTES and name.startswith(_BULK):
            self._at_hand[name] = value

    def __delitem__(self, name: str) -> None:
        del self._fields[name]
        self._at_hand.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def copy(self) -> "ShelvedFields":
        other = ShelvedFields(self._fetch)
        other._fields = dict(self._fields)
        return other

    def size(self, name: str) -> int:
        held = self._fields.get(name, b"")
        return held.size if isinstance(held, _Shelved) else len(held)

    def shelve(self, unsaved: Collection[str] = ()) -> None:
        """Lets go of the bulk, all of which `fetch` must now be able to give, but for the `unsaved`."""
        for name in list(self._at_hand)[: max(len(self._at_hand) - KEPT_AT_HAND, 0)]:
            if name not in unsaved:
                self._fields[name] = _mark(self._at_hand.pop(name))


def _mark(value: bytes) -> _Shelved:
    return _Shelved(len(value), zlib.crc32(value))
