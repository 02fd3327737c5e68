"""Whether a table's volumes are those of hours or of days, where it does not say."""

import numpy as np

from ...operators.core.periods import DAY, HOUR
from .dates import DATE_LENGTH, LOCAL_LENGTH, is_date, seconds_of
from .table import Table, distinct, each

_MIDNIGHT = "T00:00:00"
_FEWEST_DAYS = 3
_FEWEST_STEPS = 10
# Months differ in length, and so do the days on which the clocks change.
_EVEN_WITHIN = 1.2


def settle_periods(table: Table) -> None:
    _tell_days_from_midnights(table)
    _refuse_longer_periods(table)


def _refuse_longer_periods(table: Table) -> None:
    """A shift's total that is read as an hour's, or a week's as a day's, would be many times too large."""
    texts = distinct(table.get("time"))
    gaps = np.diff(np.unique(seconds_of(texts)))
    if len(gaps) < _FEWEST_STEPS or np.median(gaps) > _EVEN_WITHIN * gaps.min():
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
