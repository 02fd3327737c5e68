"""A producer's record on its way to becoming ours, and how values and versions are found in it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from ...operators.records.types import MAX_NAME_LENGTH

# What a path gives where there is nothing, as opposed to a null.
ABSENT: Any = object()

_NUMBER = re.compile(r"(\d+)(?:\.(\d*?)0*)?", re.ASCII)
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d", re.ASCII)


class SourceVersion(NamedTuple):
    # Versions are compared only on one scale: they are all instants, or they were found at the same paths.
    scale: str
    text: str


@dataclass(slots=True)
class SourceEvent:
    record: Any
    # Our fields as a ready mapping found them. None clears one.
    fields: dict[str, Any] = field(default_factory=dict)
    version: SourceVersion | None = None
    is_deleted: bool = False
    # The record before this change, where the source tells it.
    before: Any = None


def at(content: Any, path: str) -> Any:
    if isinstance(content, dict) and path in content:
        return content[path]
    for step in path.split("."):
        if isinstance(content, dict) and step in content:
            content = content[step]
        elif isinstance(content, list) and step.isdecimal() and int(step) < len(content):
            content = content[int(step)]
        else:
            return None if content is None else ABSENT
    return content


def is_given(value: Any) -> bool:
    return value is not ABSENT and value is not None and value != ""


def first_at(content: Any, *paths: str) -> Any:
    for path in paths:
        if is_given(value := at(content, path)):
            return value
    return None


def version_of(paths: Sequence[str], parts: Sequence[Any]) -> SourceVersion:
    """Times sort as instants and numbers by size. Other text sorts by length first, so that v10 follows v9."""
    for path, part in zip(paths, parts, strict=True):
        if not is_given(part):
            raise ValueError(f"it has no version at `{path}`")
    moments = list(map(_moment, parts))
    scale = "time" if len(parts) == 1 and moments[0] and moments[0].tzinfo else " ".join(paths)
    return SourceVersion(scale, "\0".join(map(_sortable, parts, moments)))


def _moment(part: Any) -> datetime | None:
    if isinstance(part, str) and _DATE_AND_TIME.match(part):
        with suppress(ValueError):
            return datetime.fromisoformat(part)
    return part if isinstance(part, datetime) else None


def _sortable(part: Any, moment: datetime | None) -> str:
    if moment:
        return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat(timespec="microseconds")
    is_number = isinstance(part, int | float | Decimal) and not isinstance(part, bool)
    text = (str(part) if isinstance(part, int) else format(Decimal(str(part)), "f")) if is_number else part
    if not isinstance(text, str) or len(text) > MAX_NAME_LENGTH or (is_number and not _NUMBER.fullmatch(text)):
        raise ValueError("its version is not a time, a short text, or a number from 0 up")
    whole, fraction = match.groups("") if (match := _NUMBER.fullmatch(text)) else (text, "")
    return f"{len(whole):03}{whole}{fraction}"
