"""A file's bytes, decompressed, and the limits on what is read."""

import bz2
import gzip
import io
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
MAX_LINE = 4 * 2**20
# Real tables pack to between a 3rd and a 50th. A small file that unpacks to far more would take all memory.
MAX_PACKING, _ALWAYS_UNPACKED = 150, 16 * 2**20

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
    check_size(str(path), size=(packed := path.stat().st_size))
    with path.open("rb") as file:
        try:
            stream: Any = file
            if suffix == ".zip":
                archive = zipfile.ZipFile(file)
                member = _only_member(path, archive)
                stream, inner = archive.open(member), PurePath(member.filename)
            elif suffix in _DECOMPRESSORS:
                stream, inner = _DECOMPRESSORS[suffix](file), PurePath(path.stem)
            content = _read(stream, MAX_BYTES if stream is file else _most_unpacked(packed))
        except DAMAGED as error:
            raise UserError(f"{path} cannot be unpacked as a {suffix} file: {error}.") from None
    check_unpacked(str(path), len(content) if stream is file else packed, len(content))
    return content, inner.suffix.lower()


def check_unpacked(name: str, packed: int, size: int) -> None:
    check_size(name, size=size)
    if size > _most_unpacked(packed):
        raise UserError(
            f"{name} unpacks to more than {MAX_PACKING} times its size, which is the limit. "
            "If it really is a table, save it as plain CSV."
        )


def _read(stream: Any, most: int) -> bytes:
    """Stops soon after `most` bytes. Asking for that many at once would reserve them, however small the file."""
    content = io.BytesIO()
    while content.tell() <= most and (chunk := stream.read(2**20)):
        content.write(chunk)
    return content.getvalue()


def _most_unpacked(packed: int) -> int:
    return min(MAX_BYTES, max(_ALWAYS_UNPACKED, MAX_PACKING * packed))


def check_size(name: str, size: int = 0, rows: int = 0, columns: int = 0, line: int = 0) -> None:
    for amount, limit, unit in (
        (size, MAX_BYTES, "bytes when unpacked"),
        (line, MAX_LINE, "characters on one line"),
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
