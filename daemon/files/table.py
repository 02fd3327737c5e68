"""A table on its way from a file to records."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ...operators.records.decode import Provenance, Rejection
from ..errors import UserError

# Cells of text, "" where empty, until a field has been parsed.
Column = np.ndarray

FLAGS: dict[str, bool] = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "x"), True)
FLAGS |= dict.fromkeys(("false", "no", "n", "f", "0", "0.0"), False)

_SAMPLE = 500
_QUOTED_LENGTH = 60


def each(column: Column, convert: Callable[[Any], Any], dtype: type = object) -> np.ndarray:
    """Converts every cell, at the cost of converting each distinct one."""
    codes, values = pd.factorize(column)
    return np.fromiter(map(convert, values), dtype, len(values))[codes]


def groups_of(columns: list[Column], count: int) -> np.ndarray:
    """The same number, counting from 0, for rows that are alike in all these columns."""
    groups = np.zeros(count, np.int64)
    for place, cells in enumerate(columns):
        codes, values = pd.factorize(cells)
        groups = pd.factorize(groups * len(values) + codes)[0] if place else codes
    return groups


def distinct(column: Column) -> list[str]:
    return [value for value in np.asarray(pd.unique(column)).tolist() if value != ""]


def sample(column: Column) -> list[str]:
    """Enough distinct cells, from all over the column, to tell what it holds."""
    values = distinct(column)
    return values[:: len(values) // _SAMPLE + 1]


def as_text(argument: str) -> str:
    """The command line can hold bytes that are not text, or not in the locale's encoding."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def quoted(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_LENGTH else f"{text[:_QUOTED_LENGTH]}...")


def listed(names: Iterable[object], most: int = 6) -> str:
    names = [str(name)[:_QUOTED_LENGTH] for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


@dataclass
class Table:
    name: str
    lines: np.ndarray
    columns: dict[str, Column]
    # Of a text file.
    separator: str | None = None
    # Those that typed columns of times name.
    zones: list[str] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    # The headings that give no field.
    unused: list[str] = field(default_factory=list)
    summary: str = ""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def filled(self, text: str = "") -> Column:
        # np.full would copy the text for every cell.
        return np.array([text], object).repeat(len(self))

    def get(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else self.filled()

    def keep(self, rows: np.ndarray) -> None:
        """Takes a mask or positions."""
        if rows.dtype == bool and rows.all():
            return
        self.lines = self.lines[rows]
        self.columns = {name: column[rows] for name, column in self.columns.items()}

    def refuse(self, mask: np.ndarray, reason: Callable[[int], str]) -> None:
        """Leaves rows out, each with the reason for its position."""
        if mask.any():
            for row in np.flatnonzero(mask).tolist():
                cells = {name: column[row] for name, column in self.columns.items() if column[row] not in ("", None)}
                self.reject(int(self.lines[row]), msgspec.json.encode(cells), reason(row))
            self.keep(~mask)

    def reject(self, line: int, content: bytes, reason: str) -> None:
        self.rejections.append(Rejection(Provenance(0, self.name, 0, line), content, reason))

    def parse(self, name: str, convert: Callable[[str], Any], expected: str) -> None:
        """Replaces a column with its converted cells, and refuses the rows that give None."""
        codes, cells = pd.factorize(self.columns[name])
        parsed = np.fromiter(map(convert, cells), object, len(cells))
        is_bad = pd.isna(parsed)
        self.columns[name] = np.where(is_bad, cells, parsed)[codes]
        self.refuse(is_bad[codes], lambda row: f"`{name}`: {quoted(str(cells[codes[row]]))} is not {expected}")

    def note(self, text: str) -> None:
        self.notes.append(f"{self.name}: {text}")

    def error(self, text: str, cell: str | None = None) -> UserError:
        """With a `cell`, names the first line that holds it."""
        holding = [self.lines[column == cell] for column in self.columns.values()] if cell else []
        lines = [int(found[0]) for found in holding if len(found)]
        return UserError(f"{self.name}{f', line {min(lines)}' if lines else ''}: {text}")
