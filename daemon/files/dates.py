"""Columns of times and months in the records' own spelling. One table uses one order of day and month."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache, partial

import numpy as np

from ...operators.core.periods import DAY, HOUR
from ...operators.records.times import is_placeholder, parse_time
from .spellings import ORDERS, Spelling, from_serial, split, start_of_range, to_clock, to_date, to_month
from .table import Column, Table, distinct, each, listed, quoted, sample
from .vocabulary import means_nothing

DATE_LENGTH = len("2024-10-02")
LOCAL_LENGTH = len("2024-10-02T08:00:00")

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:.*)?", re.ASCII)
_CLOCK_START = re.compile(r" \d\d?:\d\d", re.ASCII)
_ANY_DAY = "2000-01-01"
_EPOCH = re.compile(r"\d{9,13}(\.\d+)?", re.ASCII)
_HOUR_RANGE = re.compile(r".*[ T](\d\d?):00 ?- ?(\d\d?):00", re.ASCII)
# Reading the day of the month as a year spreads a file at least this much wider.
_MISREAD_SPREAD = 10


def to_time(cell: str, order: str) -> str | None:
    """ISO 8601, with no more than the cell says: a date stays a date, and a local time local."""
    if _ISO.fullmatch(cell):
        try:
            moment = datetime.fromisoformat(cell)
            return cell if len(cell) == DATE_LENGTH else moment.isoformat(timespec="seconds")
        except ValueError:
            pass
    if spelling := split(cell):
        day = to_date(spelling.parts, spelling.is_dotted, order)
        if day and spelling.clock is None:
            return day.isoformat()
        if day and (clock := to_clock(spelling.clock or "")):
            return (datetime.combine(day, time()) + timedelta(seconds=clock[0])).isoformat() + clock[1]
    if moment := from_serial(cell):
        return moment.isoformat()
    return cell if _EPOCH.fullmatch(cell) else "" if means_nothing(cell) else None


def _to_logged_time(cell: str, order: str) -> str | None:
    """`to_time`, at the cost of a log's distinct days and times of day, which are far fewer than its times."""
    if start := _CLOCK_START.search(cell):
        day, clock = _to_day(cell[: start.start()], order), _to_clock_text(cell[start.start() :])
        if day and clock:
            return day + clock
    return to_time(cell, order)


@lru_cache(2**12)
def _to_day(cell: str, order: str) -> str | None:
    return text[:DATE_LENGTH] if (text := to_time(f"{cell} 00:00", order)) else None


@lru_cache(2**17)
def _to_clock_text(cell: str) -> str | None:
    """None for 24:00, which is on another day."""
    text = to_time(_ANY_DAY + cell, "ymd")
    return text[DATE_LENGTH:] if text and text.startswith(_ANY_DAY) else None


def is_time(cell: str) -> bool:
    return any(to_time(cell, order) for order in ORDERS)


def is_date(text: str) -> bool:
    """Of what `to_time` gives: whether it is a day with no time."""
    return len(text) == DATE_LENGTH and text[4] == "-"


def seconds_of(texts: Iterable[str]) -> list[int]:
    """Of what `to_time` gives, leaving out those that the records' checks will refuse."""
    seconds = []
    for text in texts:
        with suppress(ValueError):
            seconds.append(parse_time(text).seconds)
    return seconds


def holds_times(column: Column) -> bool:
    cells = sample(column)
    return bool(cells) and 2 * sum(map(is_time, cells)) >= len(cells)


def holds_days(column: Column) -> bool:
    """Dates with no time of day, or none but midnight."""
    times = (to_time(cell, order) for cell in sample(column) for order in ORDERS)
    return all(text[DATE_LENGTH:LOCAL_LENGTH] in ("", "T00:00:00") and text[4] == "-" for text in times if text)


def holds_months(column: Column, at_least: int = 3) -> bool:
    """Months, or dates of which no two share a month."""
    cells = distinct(column)[:2000]
    if cells and 2 * sum(to_month(cell) is not None for cell in cells) >= len(cells):
        return True
    for order in ORDERS:
        months = [month for cell in cells if (month := _month(cell, order))]
        if len(months) == len(set(months)) >= max(at_least, 0.8 * len(cells)):
            return True
    return False


def holds_clocks(column: Column) -> bool:
    cells = sample(column)
    return bool(cells) and 2 * sum(to_clock(start_of_range(cell)) is not None for cell in cells) >= len(cells)


def with_hours(table: Table, days: Column, hours: Column, are_periods: bool, are_ends: bool) -> Column:
    """Joins dates with times of day. A cell that cannot be read is passed on, to be refused with its line."""
    cells = distinct(hours)
    # Among 800 and 1430, 30 is half past midnight.
    width = 4 if 2 * sum(cell.isdigit() and len(cell) > 2 for cell in cells) > len(cells) else 0
    clocks = {cell: clock for cell in cells if (clock := to_clock(start_of_range(cell).zfill(width)))}
    seconds = [clock[0] for clock in clocks.values()]
    step = min(*seconds, HOUR) if are_periods and seconds and (are_ends or DAY in seconds) else 0
    if step:
        why = "the heading says so" if are_ends else "they run to 24 and none is 0"
        table.note(f"each hour is read as the end of its period, since {why}.")

    def spell(cell: str) -> str:
        if cell not in clocks:
            return f" {cell or '(no hour)'}"
        start = clocks[cell][0] - step
        return f" {start // HOUR:02}:{start // 60 % 60:02}:{start % 60:02}{clocks[cell][1]}"

    return each(days, _day_alone) + each(hours, spell)


def clear_placeholders(table: Table, times: Sequence[str]) -> None:
    """Where a time begins or ends something, such a date works as it is meant: since ever, or for ever."""
    for field in times:
        cells = table.columns[field]
        if field in ("valid_from", "from", "to") or not (is_odd := each(cells, is_placeholder, bool)).any():
            continue
        if field in ("time", "complete_until"):
            table.refuse(is_odd, lambda row, f=field, c=cells: f"`{f}`: {quoted(c[row])} stands for an unknown time")
        else:
            lines = listed(table.lines[is_odd], 4)
            table.note(f"`{field}` {quoted(cells[is_odd][0])} is read as not known (line {lines}).")
            table.columns[field] = np.where(is_odd, "", cells)


def parse_dates(table: Table, times: Sequence[str], months: Sequence[str], stated: str | None) -> None:
    for field in times:
        if _holds_hour_ranges(distinct(table.columns[field])):
            table.columns[field] = each(table.columns[field], start_of_range)
    spelt = (cell for field in (*times, *months) for cell in distinct(table.columns[field]) if not _ISO.match(cell))
    # The first of each day will do.
    by_day: dict[str, str] = {}
    for cell in spelt:
        by_day.setdefault(cell[: start.start()] if (start := _CLOCK_START.search(cell)) else cell, cell)
    cells = list(by_day.values())
    order = stated or _order_of(table, cells, bool(months))
    if serial := next((cell for cell in cells if from_serial(cell)), None):
        table.note(f"dates are read as a spreadsheet's day numbers, so {serial} is {from_serial(serial)}.")
    for field in times:
        if serial and all(map(str.isdigit, filter(from_serial, distinct(table.columns[field])))):
            table.columns[field] = each(table.columns[field], _day_of_serial)
        table.parse(field, partial(_to_logged_time, order=order), "a date or time such as 2024-10-02 08:00")
    for field in months:
        table.parse(field, partial(_month, order=order), "a month such as 2024-10")


def _month(cell: str, order: str) -> str | None:
    text = to_month(cell) or to_time(cell, order)
    return text and (text[:7] if text[4] == "-" else None)


def _day_of_serial(cell: str) -> str:
    return moment.date().isoformat() if (moment := from_serial(cell)) else cell


def _day_alone(cell: str) -> str:
    spelling = split(cell)
    return ("." if spelling.is_dotted else "/").join(spelling.parts) if spelling else _day_of_serial(cell)


def _holds_hour_ranges(cells: list[str]) -> bool:
    """08:00-09:00 is also a time with an offset, but an offset does not follow the hour."""
    hours = set()
    for cell in cells:
        if cell.endswith(":00") and (match := _HOUR_RANGE.fullmatch(cell)):
            if (int(match[2]) - int(match[1])) % 24 != 1:
                return False
            hours.add(match[1])
    return len(hours) > 1


def _order_of(table: Table, cells: list[str], are_months: bool) -> str:
    examples = {spelling._replace(clock=None): cell for cell in reversed(cells) if (spelling := split(cell))}
    read = {order: [to_date(parts, is_dotted, order) for parts, is_dotted, _ in examples] for order in ORDERS}
    are_dates = [any(days) for days in zip(*read.values(), strict=True)]
    if not any(are_dates):
        return "ymd"
    shown = [cell for cell, fits in zip(examples.values(), are_dates, strict=True) if fits]
    whole = {order: found for order, days in read.items() if len(found := list(filter(None, days))) == len(shown)}
    if not whole:
        raise table.error(
            "the dates do not all have day, month and year in one order. "
            "Add --dates dmy, mdy or ymd, and the rows that do not fit will be listed."
        )
    if _agree(whole):
        return next(iter(whole))
    likely = _likeliest(whole, are_months, split(shown[-1]))
    first = next(iter(likely))
    others = [order for order in (whole if _agree(likely) else likely) if whole[order] != whole[first]]
    place = max(place for place, day in enumerate(whole[first]) if day != whole[others[0]][place])
    cell, meant = shown[place], _spelt(whole[first][place])
    if _agree(likely):
        table.note(f"{quoted(cell)} is read as {meant}; if that is wrong, add --dates {others[0]}.")
        return first
    options = " or ".join(f"--dates {order} for {_spelt(whole[order][place])}" for order in (first, *others))
    raise table.error(f"{quoted(cell)} can be read in more than one way; add {options}.", cell)


def _likeliest(readings: dict[str, list[date]], are_months: bool, example: Spelling | None) -> dict[str, list[date]]:
    """Narrows the orders by what the dates are for. Day against month is left open, except for monthly figures."""
    if are_months:
        counts = {order: len({(day.year, day.month) for day in days}) for order, days in readings.items()}
        readings = {order: days for order, days in readings.items() if counts[order] == max(counts.values())}
        return {order: days for order, days in readings.items() if {day.day for day in days} == {1}} or readings
    others = {order: days for order, days in readings.items() if order != "ymd"}
    if "ymd" not in readings or not others:
        return readings
    spread, narrowest = _spread(readings["ymd"]), min(map(_spread, others.values()))
    if narrowest * _MISREAD_SPREAD < spread:
        return others
    # Navis N4 writes 24-10-02 0533: the year first, and no colon.
    is_navis = example is not None and re.fullmatch(r"\d{4}", example.clock or "")
    return {"ymd": readings["ymd"]} if is_navis or spread * _MISREAD_SPREAD < narrowest else readings


def _agree(readings: dict[str, list[date]]) -> bool:
    return len(set(map(tuple, readings.values()))) == 1


def _spread(days: list[date]) -> int:
    return (max(days) - min(days)).days + 1


def _spelt(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
