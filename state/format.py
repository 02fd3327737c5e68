"""The stored format: a site's fields, each with a checksum, under a seal that names the version and counts them."""

import zlib
from collections.abc import Iterator, Mapping

FORMAT = 4
# A site upgrades an earlier format's fields when it opens them, and its next commit seals them anew.
_READABLE = ("1", "2", "3", "4")
SEAL = "#"


class StateError(Exception):
    """Stored state that must not be used, with the reason in plain words."""


def checked(name: str, value: bytes) -> bytes:
    return _checksum(name, value) + value


def verified(name: str, stored: bytes) -> bytes:
    value = stored[4:]
    if stored[:4] != _checksum(name, value):
        raise StateError(f"its field {name!r} is damaged")
    return value


def seal(field_count: int) -> bytes:
    return b"%d %d" % (FORMAT, field_count)


def sealed(fields: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    yield from ((name, checked(name, value)) for name, value in fields.items())
    yield SEAL, seal(len(fields))


def check_format(version: str, subject: str) -> None:
    if version not in _READABLE:
        raise StateError(f"{subject} has format {version}, and this release reads formats 1 to {FORMAT}")


def check_seal(stored_seal: bytes | None, field_count: int) -> None:
    """`field_count` includes the seal."""
    if not field_count:
        raise StateError("its state is missing from Redis")
    version, _, count = (stored_seal or b"").decode(errors="replace").partition(" ")
    if not version:
        raise StateError("its state names no format")
    check_format(version, "its state")
    if count != str(field_count - 1):
        raise StateError(f"its state is damaged: it has {field_count - 1} fields, and should have {count}")


def unsealed(stored: dict[str, bytes]) -> dict[str, bytes]:
    """The fields, if they are whole and of a format that this release reads. Empties `stored`, to save memory."""
    check_seal(stored.get(SEAL), len(stored))
    return {name: verified(name, stored.pop(name)) for name in list(stored) if name != SEAL}


def _checksum(name: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(name.encode())).to_bytes(4)
