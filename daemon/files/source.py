"""How to read files, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...operators.records.decode import Rejection
from ...operators.records.kinds import KINDS, Kind
from ..errors import UserError
from .vocabulary import fields_of

Rows = list[tuple[int, dict[str, Any]]]

_CHOICES = {
    "kind": tuple(KINDS),
    "dates": ("dmy", "mdy", "ymd"),
    "decimal": ("point", "comma"),
    "duplicates": ("last", "first", "sum", "skip"),
}


@dataclass(frozen=True)
class Source:
    """One table's records in their own field names and spellings, each with its line. A line may give several."""

    name: str
    kind: Kind
    rows: Rows
    # Rows that could not be put in those spellings.
    rejections: list[Rejection] = field(default_factory=list)
    # For its owner: what the table was taken for, and whatever was assumed or passed over.
    summary: str = ""
    notes: list[str] = field(default_factory=list)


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

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise UserError(f"--{option} {value} is not one of {', '.join(choices)}.")
        for name, theirs in self.columns.items():
            if not any(name in fields_of(kind) for kind in KINDS):
                raise UserError(
                    f"--column {name}={theirs}: there is no field {name!r}. "
                    "Our name goes first, as in node=Depot, time=Date+Hour or volume=Pieces."
                )
