"""Lengths of time as users write them: a count of periods, or an amount with a unit, such as `28d`."""

import re

from .periods import DAY, HOUR, MINUTE, WEEK

UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "min": MINUTE}
PATTERN = f"^([1-9][0-9]{{0,8}})({'|'.join(UNITS)})?$"
_NOUNS = {WEEK: "week", DAY: "day", HOUR: "hour", MINUTE: "minute"}


def parse_duration(given: int | str) -> tuple[int, int | None]:
    """The amount, and the seconds in its unit if it has one."""
    if not (found := re.fullmatch(PATTERN, str(given))):
        raise ValueError(f"{given} is not a number from 1 up, alone or with a unit: 90min, 6h, 28d or 13w")
    return int(found[1]), UNITS.get(found[2])


def duration_text(seconds: int, largest: int = WEEK) -> str:
    """In the largest unit that divides it, such as `30 hours`."""
    unit = next(unit for unit in _NOUNS if unit <= largest and seconds % unit == 0)
    return f"{seconds // unit:,} {_NOUNS[unit]}{'s' * (seconds != unit)}"
