"""Exports: one ZIP file that holds whole sites, in the stored format."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from ..operators.core.partition import Fields
from .format import FORMAT, StateError, check_format, sealed, unsealed

_INDEX = "quaycast.json"
# Leads a map in MessagePack, before the number of its entries.
_MAP = b"\xdf"


class _Index(msgspec.Struct):
    format: int
    # Members are numbered in this order, so that no site's name becomes a path.
    sites: list[str] = []


def write_export(path: Path, sites: Iterable[tuple[str, Fields]]) -> list[str]:
    """An earlier export at the same path is replaced only once this one is whole."""
    unfinished, names = path.with_name(f"{path.name}.part"), []
    try:
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for number, (name, fields) in enumerate(sites):
                with archive.open(f"{number}.msgpack", "w", force_zip64=True) as member:
                    # A field at a time, since a large site would not fit in memory three times.
                    member.write(_MAP + (len(fields) + 1).to_bytes(4))
                    for pair in sealed(fields):
                        member.writelines(map(msgspec.msgpack.encode, pair))
                names.append(name)
            archive.writestr(_INDEX, json.dumps({"format": FORMAT, "sites": names}))
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    return names


def read_export(path: Path) -> Iterator[tuple[str, Fields]]:
    try:
        with zipfile.ZipFile(path) as archive:
            index = msgspec.json.decode(archive.read(_INDEX), type=_Index)
            check_format(str(index.format), "it")
            for number, name in enumerate(index.sites):
                yield name, unsealed(msgspec.msgpack.decode(archive.read(f"{number}.msgpack"), type=Fields))
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, msgspec.MsgspecError):
        raise StateError(f"{path} is not a whole export of quaycast's state") from None
    except StateError as error:
        raise StateError(f"{path} is refused: {error}") from None
