"""Checks of what the user typed: times, places and horizons."""

from typing import Any

import msgspec

from ...operators.core.descriptor import JobDescriptor
from ...operators.core.periods import Calendar
from ...operators.core.settings import SiteSettings
from ...operators.records.kinds import ALL_SITES
from ...operators.records.times import parse_time
from ...operators.records.types import check_place
from ..errors import UserError
from .spans import Duration


def instant_of(text: str, calendar: Calendar) -> int:
    """A time that the user typed; a month means its first moment."""
    try:
        stamp = parse_time(f"{text}-01" if len(text) == len("2024-10") else text)
    except ValueError:
        raise UserError(f"{text!r} is not a time such as 2024-10, 2024-10-02 or 2024-10-02T08:00.") from None
    return int(calendar.from_wall([stamp.seconds])[0]) if stamp.is_local else stamp.seconds


def check_time(text: str | None) -> None:
    if text is not None:
        instant_of(text, Calendar("UTC"))


def check_options(stated: dict[str, Any], site: str | None) -> None:
    if (absent := stated.get("absent", "zero")) not in ("zero", "missing"):
        raise UserError(f"--absent {absent} is not zero or missing.")
    if site == ALL_SITES:
        raise UserError(f"--site {site} is kept for indicators that apply to all sites; choose another name.")
    try:
        check_place(stated.get("timezone"), stated.get("country"))
    except ValueError as error:
        raise UserError(f"{error}.") from None


def check_horizon(descriptor: JobDescriptor, horizon: Duration, section: dict[str, Any]) -> None:
    try:
        msgspec.convert({descriptor.settings_section: section}, SiteSettings)
    except msgspec.ValidationError as error:
        if descriptor.has_totals:
            raise UserError(f"--horizon {horizon} is too far: {str(error).partition(' - at')[0]}.") from None
        limit = (
            str(error)
            .partition(" - at")[0]
            .replace("Expected `int` <=", "at most")
            .replace("Expected `int` >=", "at least")
        )
        raise UserError(
            f"--horizon {horizon} does not suit the {descriptor.name} job, which takes {limit} {descriptor.period}s."
        ) from None
