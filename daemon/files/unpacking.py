"""A file's bytes, decompressed, and the limits on what is read."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from ..errors import UserError

MAX_BYTES = 512 * 2**20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 60_000_000

# RuntimeError is how zipfile reports a password or an unknown method.
DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}


def unpack(path: Path) -> tuple[bytes, str]:
    """The content, and the suffix that tells its format."""
    inner, suffix = PurePath(path.name), path.suffix.lower()
    with path.open("rb") as file:
        try:
            stream: Any = file
            if suffix == ".zip":
                archive = zipfile.ZipFile(file)
                member = _only_member(path, archive)
                stream, inner = archive.open(member), PurePath(member.filename)
            elif suffix in _DECOMPRESSORS:
                stream, inner = _DECOMPRESSORS[suffix](file), PurePath(path.stem)
            content = stream.read(MAX_BYTES + 1)
        except DAMAGED as error:
            raise UserError(f"{path} cannot be unpacked as a {suffix} file: {error}.") from None
    check_size(str(path), size=len(content))
    return content, inner.suffix.lower()


def check_size(name: str, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for amount, limit, unit in (
        (size, MAX_BYTES, "bytes when unpacked"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if amount > limit:
            raise UserError(f"{name} has more than {limit:,} {unit}, which is the limit; split it into several files.")


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [info for info in archive.infolist() if not info.is_dir() and not info.filename.startswith("__MACOSX/")]
    if len(members) != 1:
        raise UserError(f"{path} holds {len(members)} files; unpack it, and name those that should be read.")
    return members[0]
