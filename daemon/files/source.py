"""How to read files, and what comes of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ...operators.records.decode import Rejection
from ...operators.records.kinds import KINDS, Kind
from ..errors import UserError
from .table import Table
from .vocabulary import fields_of

Row = tuple[int, dict[str, Any]]

# A plan's routes and a site's shifts stay JSON text until the rows are made.
NESTED = ("routes", "shifts")
_ROWS_AT_ONCE = 4096
_CHOICES = {
    "kind": tuple(KINDS),
    "dates": ("dmy", "mdy", "ymd"),
    "decimal": ("point", "comma"),
    "duplicates": ("last", "first", "sum", "skip"),
    "fiscal_year": ("start", "end"),
}


def nested(cell: str) -> list[Any] | None:
    try:
        return msgspec.json.decode(cell, type=list[dict[str, str | int | float | None]])
    except (msgspec.MsgspecError, RecursionError):
        return None


@dataclass(frozen=True)
class TableRows:
    """A table's lines and their filled cells. Rows are made as they are asked for, since they take far more memory."""

    table: Table

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Row]:
        for first in range(0, len(self.table), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            lines = self.table.lines[some].tolist()
            # Filled a column at a time, which is faster than a row at a time.
            rows: list[dict[str, Any]] = [{} for _ in lines]
            for name, cells in self.table.columns.items():
                own = [cell and nested(cell) for cell in cells[some]] if name in NESTED else cells[some].tolist()
                for row, cell in zip(rows, own, strict=True):
                    if cell != "":
                        row[name] = cell
            yield from zip(lines, rows, strict=True)


@dataclass(frozen=True)
class RecordSource:
    """One table's records in their own field names and spellings, each with its line. A line may give several."""

    name: str
    kind: Kind
    rows: Iterable[Row]
    # Rows that could not be put in those spellings.
    rejections: list[Rejection] = field(default_factory=list)
    # For its owner: what the table was taken for, and whatever was assumed or passed over.
    summary: str = ""
    notes: list[str] = field(default_factory=list)
    # By site, the zone that its times' offsets show, where none was stated.
    zones: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """What settles the questions that a file leaves open."""

    kind: str | None = None
    # Our field to the file's column, to several joined by `+`, or to a wide table's listed with commas.
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    dates: str | None = None
    decimal: str | None = None
    duplicates: str | None = None
    sheet: str | None = None
    # Columns beside volumes that are covariates.
    covariates: Sequence[str] = ()
    # Which of its two calendar years names a fiscal year.
    fiscal_year: str | None = None
    # Rules of meaning whose fault the data has, and those that are not applied.
    fix: Sequence[str] = ()
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise UserError(f"--{option.replace('_', '-')} {value} is not one of {', '.join(choices)}.")
        for name, theirs in self.columns.items():
            if not any(name in fields_of(kind) for kind in KINDS):
                raise UserError(
                    f"--column {name}={theirs}: there is no field {name!r}. "
                    "Our name goes first, as in node=Depot, time=Date+Hour or volume=Pieces."
                )
