"""Which period a row is of, where only the table's headings, order or spelling can tell."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from ...operators.core.periods import DAY, HOUR, MINUTE, WEEK
from .dates import DATE_LENGTH, LOCAL_LENGTH, is_date, seconds_of
from .layouts import NoKindError
from .table import Table, distinct, each, groups_of, sample
from .vocabulary import MONTHS, key, names_of_part

_MIDNIGHT = "T00:00:00"
_FEWEST_DAYS = 3
_FEWEST_STEPS, _FEWEST_WEEKS = 10, 3
# Months differ in length, and so do the days on which the clocks change.
_EVEN_WITHIN = 1.2
# Rows that lie on a finer step are single scans.
_FINEST = 5 * MINUTE
# The share of a year's months that follow the one before, where the rows are in order. Set by hand.
_IN_ORDER = 0.9
_FISCAL_HEADING = re.compile(r"^fy|fiscal|financial", re.IGNORECASE)
_FISCAL_LABEL = re.compile(r"(?:FY ?'?)?(\d\d|\d{4})(?: ?[-/\u2013] ?(\d\d|\d{4}))?", re.IGNORECASE)
_QUARTER = re.compile(r"(FY)?\d{2,4}[-/ ]?Q[1-4]|(Q[1-4]|[1-4]Q)[-/ ']?(FY)?\d{2,4}", re.IGNORECASE)


def refuse_quarters(table: Table, names: Collection[str]) -> None:
    """If one of these columns holds quarters, or is named for one."""
    has_years = any(key(name) in names_of_part("year") for name in names)
    for name in names:
        is_named = _QUARTER.fullmatch(name) or (has_years and key(name) in ("quarter", "qtr", "q4"))
        if is_named or ((cells := sample(table.columns[name])) and all(map(_QUARTER.fullmatch, cells))):
            raise NoKindError(f"{table.name} has figures by quarters, and throughput needs a row for each month.")


def take_fiscal_labels(table: Table, heading: str) -> bool:
    """FY2024 and 2023/24 both become 2024. Returns whether the labels name both years."""
    labels = {cell: found for cell in distinct(table.columns[heading]) if (found := _FISCAL_LABEL.fullmatch(cell))}
    years = {cell: found[2] or found[1] for cell, found in labels.items() if not cell.isdigit()}
    years = {cell: year if len(year) == 4 else ("19" if year >= "70" else "20") + year for cell, year in years.items()}
    table.columns[heading] = each(table.columns[heading], lambda cell: years.get(cell, cell))
    return any(found[2] for found in labels.values())


def settle_fiscal_years(table: Table, heading: str, named_by: str | None, has_spans: bool) -> None:
    """Where January follows the December of the same year, the year is a fiscal one."""
    table.refuse(table.columns["month"] == "", lambda _: "`month` is missing")
    years, months = np.divmod(np.array(table.columns["month"], "datetime64[M]").astype(int), 12)
    runs = pd.Series(months).groupby(
        [groups_of([table.get(name) for name in ("site", "flow", "name")], len(table)), years]
    )
    steps = runs.diff()
    # The newest row may come first.
    direction = 1 if (steps == 1).sum() >= (steps == -1).sum() else -1
    is_turned = pd.Series(steps == -11 * direction).groupby(runs.ngroup()).transform("any").to_numpy()
    if not is_turned.any() or (steps.dropna() * direction).isin((0, 1, -11)).mean() < _IN_ORDER:
        if has_spans or (_FISCAL_HEADING.search(heading) and not named_by):
            raise table.error(
                f"{heading!r} holds fiscal years, and the order of the months does not show when those start. "
                "Give calendar years, under the heading Year."
            )
        return
    first = int(np.bincount(runs.transform("first" if direction == 1 else "last")[is_turned]).argmax())
    name, year = MONTHS[first].title(), 1970 + int(years[is_turned][0])
    if named_by is None:
        raise table.error(
            f"each year runs from {name}, so it is a fiscal year. Add --fiscal-year end if {year} starts in {name} "
            f"{year - 1}, or --fiscal-year start if it starts in {name} {year}."
        )
    years = years + (months < first) - (named_by == "end")
    table.columns["month"] = (12 * years + months).astype("datetime64[M]").astype(str).astype(object)
    table.note(f"the years are fiscal, so the one read as {year} starts in {name} {year - (named_by == 'end')}.")


def move_to_starts(table: Table, why: str) -> None:
    """A day's total is dated by its own day, whichever end is meant."""
    texts = [text for text in distinct(table.get("time")) if text[4:5] == "-" and not is_date(text)]
    step = int(np.gcd.reduce(np.diff(np.unique(np.array(seconds_of(texts), int)))))
    if _FINEST <= step <= HOUR:
        starts = {text: (datetime.fromisoformat(text) - timedelta(seconds=step)).isoformat() for text in texts}
        table.columns["time"] = each(table.columns["time"], lambda text: starts.get(text, text))
        table.note(f"each time is read as the end of its period, since {why}; --keep period-ends says otherwise.")


def settle_periods(table: Table) -> None:
    _tell_days_from_midnights(table)
    _refuse_longer_periods(table)


def _refuse_longer_periods(table: Table) -> None:
    """A shift's total that is read as an hour's, or a week's as a day's, would be many times too large."""
    texts = distinct(table.get("time"))
    gaps = np.diff(np.unique(seconds_of(texts)))
    fewest = _FEWEST_WEEKS if len(gaps) and gaps.min() >= WEEK else _FEWEST_STEPS
    if len(gaps) < fewest or np.median(gaps) > _EVEN_WITHIN * gaps.min():
        return
    step, is_daily = int(np.median(gaps)), all(map(is_date, texts))
    if is_daily and step > DAY:
        raise table.error(
            f"the dates are {step // DAY} days apart, and volumes are those of an hour or a day. "
            "Add --kind throughput if they are months' totals, or write FILE:period=day if each is one day's."
        )
    if not is_daily and step >= 2 * HOUR:
        raise table.error(
            f"the times are {step // HOUR} hours apart, and volumes are those of an hour or a day. "
            "Write FILE:period=hour if each is one hour's, or FILE:period=day if each is one day's."
        )


def _tell_days_from_midnights(table: Table) -> None:
    """Databases add a midnight to a day's date, and some exports drop it from an hour's."""
    times = table.get("time")
    texts = distinct(times)
    clocks = {text[DATE_LENGTH:LOCAL_LENGTH] if text[4] == "-" else text for text in texts}
    if clocks == {_MIDNIGHT} and len(texts) >= _FEWEST_DAYS:
        table.columns["time"] = each(times, lambda text: text[:DATE_LENGTH])
        table.note("every time is midnight, so the volumes are read as days' totals; FILE:period=hour says otherwise.")
    elif "" in clocks and len(clocks) > 1 and _MIDNIGHT not in clocks:
        is_bare = each(times, is_date, bool)
        days, volumes = each(times, lambda text: text[:DATE_LENGTH]), each(table.get("volume"), lambda v: v or 0, float)
        bare_days, timed_days = set(days[is_bare]), set(days[~is_bare])
        # They are far too small to be the totals of those days.
        if len(bare_days - timed_days) <= 1 and 2 * volumes[is_bare].sum() < volumes[~is_bare].sum():
            table.columns["time"] = np.where(is_bare, times + _MIDNIGHT, times)
            table.note("a date with no time is read as the hour from midnight, which no other row gives.")
