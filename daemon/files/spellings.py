"""The ways in which one cell can spell a date, a month or a time of day."""

import re
import unicodedata
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from ...operators.core.periods import DAY, HOUR, MINUTE
from .vocabulary import MONTHS

ORDERS = ("dmy", "mdy", "ymd")

_FLAGS = re.ASCII | re.IGNORECASE
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_GAP = r"[-/., 年月년월]{1,3}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DATE = re.compile(rf"{_WEEKDAY}{_PART}({_GAP}){_PART}{_GAP}{_PART}[.日일]?(?:[ T,_]+(.+))?", _FLAGS)
_COMPACT = re.compile(r"(19\d\d(?=\d{4}$)|20[0-3]\d)([01]\d)([0-3]\d)(?:[ T_]?(\d\d(?:\d\d){0,2}Z?|\d\d?:.+))?", _FLAGS)
_MONTH = re.compile(r"(\d{1,4}|[a-z]{3,9}?)(?:[-/., 年년']{1,2}|M)(\d{1,4}|[a-z]{3,9})[月월]?|(\d{4})(\d\d)", _FLAGS)
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?", _FLAGS)
_CLOCK = re.compile(
    r"(?:h|hr|hour)?[ _]?(\d\d?)(?:[:.h]?(\d\d)(?:[:.]?(\d\d)(?:[.,]\d+)?)?|\.0)?"
    r" ?(?:([ap])\.?m\.?|h|hrs|uhr|[时時点시])? ?(?:(z|utc|gmt)|(?:utc|gmt)?([+-]\d\d)(?::?(\d\d))?)?",
    _FLAGS,
)
_RANGE_END = re.compile(r" ?(?:[-~\u2013]|to )(?: ?\d\d?(?:[:.]?\d\d)?(?![:\d])[a-z. ]*|[a-z ]+)$", _FLAGS)
_SERIAL_ZERO = datetime(1899, 12, 30)


class Spelling(NamedTuple):
    """A date's three parts as written, and what follows them."""

    parts: tuple[str, str, str]
    is_dotted: bool = False
    clock: str | None = None


def split(cell: str) -> Spelling | None:
    cell = _plain(cell)
    if match := _DATE.fullmatch(cell):
        return Spelling((match[1], match[3], match[4]), match[2] == ".", match[5])
    if match := _COMPACT.fullmatch(cell):
        return Spelling((match[1], match[2], match[3]), False, match[4])
    return None


@lru_cache(2**16)
def to_date(parts: tuple[str, str, str], is_dotted: bool, order: str) -> date | None:
    """The order matters only as far as the parts leave it open."""
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        order = "ymd"
    elif first.isalpha():
        order = "mdy"
    elif (second.isalpha() or is_dotted) and (len(third) == 4 or order == "mdy"):
        order = "dmy"
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    try:
        return date(_year(year), month_number(month), int(day))
    except ValueError:
        return None


def to_month(cell: str) -> str | None:
    """From a cell that has no day, such as Jan-09, 2024/1 or 202401."""
    if not (match := _MONTH.fullmatch(_plain(cell))):
        return None
    first, second = filter(None, match.groups())
    is_year_first = second.isalpha() or (first.isdigit() and len(first) == 4)
    if not is_year_first and not first.isalpha() and len(second) != 4:
        return None
    year, month = (first, second) if is_year_first else (second, first)
    try:
        return date(_year(year), month_number(month), 1).isoformat()[:7]
    except ValueError:
        return None


def from_serial(cell: str) -> datetime | None:
    """Spreadsheets count days, and show the count where a cell has lost its format."""
    if not _SERIAL.fullmatch(cell):
        return None
    seconds = float(cell.replace(",", ".")) * DAY
    # Few decimals leave an hour a little short, which would put it in the hour before.
    step = MINUTE if len(cell) < len("45000.00000") else 1
    return _SERIAL_ZERO + timedelta(seconds=round(seconds / step) * step)


@lru_cache(2**17)
def to_clock(cell: str) -> tuple[int, str] | None:
    """Seconds since midnight, up to 24:00, and the UTC offset or ""."""
    if not (match := _CLOCK.fullmatch(_plain(cell))):
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.group(1, 2, 3))
    if match[4]:
        is_afternoon = match[4].lower() == "p"
        if hours > (23 if is_afternoon else 12):
            return None
        hours = hours % 12 + 12 * is_afternoon
    total = hours * HOUR + minutes * MINUTE + seconds
    if total > DAY or max(minutes, seconds) > 59:
        return None
    return total, "+00:00" if match[5] else f"{match[6]}:{match[7] or '00'}" if match[6] else ""


def start_of_range(cell: str) -> str:
    """08:00 from 08:00-09:00. With seconds, the second part is an offset."""
    start = _RANGE_END.sub("", cell[:80])
    return cell if start.count(":") > 1 else start


def month_number(name: str) -> int:
    if name.isdigit():
        return int(name)
    return next((number for number, month in enumerate(MONTHS, 1) if month.startswith(name.lower())), 0)


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        year += 1900 if year >= 70 else 2000
        return year if year <= _latest_year() else 0
    return year if 1900 <= year < 2200 else 0


@cache
def _latest_year() -> int:
    # Plans reach a little into the future. Two digits beyond that are a day of the month.
    return date.today().year + 2


def _plain(cell: str) -> str:
    return " ".join((cell if cell.isascii() else unicodedata.normalize("NFKC", cell)).split())
