"""Times and months as records spell them."""

import re
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.arrow import pc

_EPOCH = datetime(1970, 1, 1)
# A time outside these years is taken to be a mistake.
_FIRST_YEAR, _END_YEAR = 1900, 2200
_FIRST, _LAST = (int((datetime(year, 1, 1) - _EPOCH).total_seconds()) for year in (_FIRST_YEAR, _END_YEAR))
# As epoch seconds, anything smaller is before March 1973: more likely a date such as 20240131.
_SMALLEST_EPOCH = 10**8
# From 1973 to the last year, the counts of these units do not overlap, so a number's size tells its unit.
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# The finer two count only from 2001. Below that lie .NET's ticks, and the year 9999 in the next coarser unit.
_SMALLEST = {"s": _SMALLEST_EPOCH, "ms": _SMALLEST_EPOCH, "us": 10**9, "ns": 10**9}
_DATE_LENGTH = len("2024-10-02")
_EPOCH_TEXT = re.compile(r"\d{9,19}(\.\d+)?", re.ASCII)
_MONTH_TEXT = re.compile(r"(\d{4})-(\d\d?)(-.*)?", re.ASCII)
# What databases, spreadsheets and programs write for a time that is not known: their first and last days.
_UNLIKELY_YEAR = r"(?:000[01]|1753|1899|190[014]|2099|2100|2999|9999)"
_PLACEHOLDER = re.compile(
    rf"{_UNLIKELY_YEAR}(?:[-/.]\d\d?[-/.]\d|[01]\d[0-3]\d$)|\w{{1,3}}[-/. ]\w{{1,3}}[-/. ]{_UNLIKELY_YEAR}(?:[ T]|$)"
    r"|(?:1970[-/]0?1[-/]0?1|1969-12-31|0?1[-/.]0?1[-/.]1970)(?:[ T]|$)|(?:0|-1|0?0:00(?::00)?)$",
    re.ASCII,
)


class ParsedTime(NamedTuple):
    seconds: int
    # Without an offset, `seconds` is a clock reading that only the site can place.
    is_local: bool = False
    is_date: bool = False


def parse_time(value: str | float) -> ParsedTime:
    if isinstance(value, str) and not _EPOCH_TEXT.fullmatch(value := value.strip()):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise ValueError(f"{value!r} is not a time such as 2024-10-02T08:00:00+08:00") from None
        if moment.tzinfo is None:
            parsed = ParsedTime(int((moment - _EPOCH).total_seconds()), True, len(value) <= _DATE_LENGTH)
        else:
            parsed = ParsedTime(int(moment.timestamp()))
    else:
        parsed = ParsedTime(int(epoch_seconds(value)))
    if not _FIRST <= parsed.seconds < _LAST:
        raise ValueError(f"{value!r} is not between the years {_FIRST_YEAR} and {_END_YEAR}")
    return parsed


def is_placeholder(value: str | float | None) -> bool:
    return _PLACEHOLDER.match(value) is not None if isinstance(value, str) else value in (0, -1)


def epoch_seconds(value: str | float) -> float:
    return float(value) / _per_second(value)


def _per_second(value: str | float) -> int:
    for unit, count in PER_SECOND.items():
        if _SMALLEST[unit] <= float(value) / count < _LAST:
            return count
    raise ValueError(f"{value!r} is not a time in epoch seconds, milliseconds, microseconds or nanoseconds")


def parse_alike_times(values: list[str | float | None]) -> np.ndarray | None:
    """A row of `ParsedTime`'s fields for each value, if Arrow can read them all at once, as it can one producer's."""
    try:
        column = pa.array(values, pa.string() if isinstance(values[0], str) else pa.float64())
        if column.null_count:
            return None
        is_epoch = not isinstance(values[0], str) or _EPOCH_TEXT.fullmatch(values[0])
        return _alike_epochs(column) if is_epoch else _alike_texts(column)
    except (ValueError, TypeError):
        return None


def _alike_epochs(column: pa.Array) -> np.ndarray | None:
    if column.type == pa.string() and pc.match_substring_regex(column, f"^{_EPOCH_TEXT.pattern}$").false_count:
        return None
    counts = column.cast(pa.float64()).to_numpy()
    if (per_second := _per_second(counts.min())) != _per_second(counts.max()):
        return None
    return np.column_stack([(counts / per_second).astype(np.int64), np.zeros((len(counts), 2), bool)])


def _alike_texts(texts: pa.Array) -> np.ndarray | None:
    is_local = parse_time(texts[0].as_py()).is_local
    seconds = texts.cast(pa.timestamp("ns", None if is_local else "UTC")).cast(pa.int64()).to_numpy() // 10**9
    if seconds.min() < 0 or seconds.max() >= _LAST:
        return None
    is_date = pc.binary_length(texts).to_numpy() <= _DATE_LENGTH
    return np.column_stack([seconds, np.full(len(texts), is_local), is_date])


def parse_month(value: str) -> int:
    """Months since January 1970."""
    match = _MONTH_TEXT.fullmatch(value.strip())
    if not match or not (_FIRST_YEAR <= int(match[1]) < _END_YEAR and 1 <= int(match[2]) <= 12):
        raise ValueError(f"{value!r} is not a month such as 2024-10")
    return (int(match[1]) - _EPOCH.year) * 12 + int(match[2]) - 1
