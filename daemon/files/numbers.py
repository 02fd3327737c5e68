"""Numbers with either decimal mark and any thousands separator. One table uses one mark."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import partial

from .table import Column, Table, distinct, quoted, sample
from .vocabulary import means_nothing


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of two are India's lakhs and crores.
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{3}})+|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:{grouped}|\d+)(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][+-]?\d+)?", re.ASCII)


_PATTERNS = {"point": _pattern(r"\.", ","), "comma": _pattern(",", r"\.")}
_PLAIN = {"point": str.maketrans("", "", ", '\u2019"), "comma": str.maketrans(",", ".", ". '\u2019")}
# A stray 12,5 among thousands of 1,234s is a slip, and does not settle them.
_UNCLEAR_PER_CLEAR = 20


def to_number(cell: str, mark: str) -> float | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if not _PATTERNS[mark].fullmatch(cell):
        return None
    number = float(cell.translate(_PLAIN[mark]))
    return number if math.isfinite(number) else None


def holds_numbers(column: Column) -> bool:
    cells = [cell for cell in sample(column) if not means_nothing(cell)]
    numbers = sum(any(to_number(cell, mark) is not None for mark in _PATTERNS) for cell in cells)
    return bool(cells) and 2 * numbers >= len(cells)


def parse_numbers(table: Table, fields: Sequence[str], stated: str | None) -> None:
    mark = stated or _mark_of(table, fields)
    for field in fields:
        table.parse(field, partial(_parse, mark=mark), "a number" + (" with a decimal comma" * (mark == "comma")))


def _parse(cell: str, mark: str) -> float | str | None:
    return "" if means_nothing(cell) else to_number(cell, mark)


def _mark_of(table: Table, fields: Sequence[str]) -> str:
    clear = {"point": 0, "comma": 0}
    unclear = []
    for cell in (cell for field in fields for cell in distinct(table.columns[field]) if not cell.isdigit()):
        by_point, by_comma = to_number(cell, "point"), to_number(cell, "comma")
        if (by_point is None) != (by_comma is None):
            clear["point" if by_comma is None else "comma"] += 1
        elif by_point != by_comma:
            unclear.append(cell)
    mark = "comma" if clear["comma"] > clear["point"] else "point"
    if not unclear or (not min(clear.values()) and clear[mark] * _UNCLEAR_PER_CLEAR >= len(unclear)):
        return mark
    cell = unclear[0]
    by_point, by_comma = (f"{to_number(cell, mark):g}" for mark in _PATTERNS)
    if table.separator == "," and mark == "point":
        # Where the comma is the decimal mark, spreadsheets separate with semicolons.
        table.note(f"{quoted(cell)} is read as {by_point}; if it is {by_comma}, add --decimal comma.")
        return mark
    raise table.error(f"{quoted(cell)} may be {by_point} or {by_comma}; add --decimal point or --decimal comma.", cell)
