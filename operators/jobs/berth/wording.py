"""What the berth job's warnings share: their phrases, and when one is said anew."""

from datetime import datetime

from ...core.job import Context
from ...core.periods import HOUR, MINUTE
from ...core.warnings import WarningResult
from ...forecasting.models.handling_rates.calls import Calls

# Set by hand: an open warning holds until the chance has fallen to this share of what raises one.
CLEARING_SHARE = 0.6
# A warning that is not renewed lapses this long after the trouble should be over.
VALIDITY = 3 * HOUR


def latest(known: WarningResult | None, fresh: WarningResult, tick: int) -> WarningResult:
    """The warning as it was told, unless one of its figures has moved or it is about to lapse."""

    def figures(warning: WarningResult) -> tuple:
        return warning.start, warning.end, warning.severity, warning.probability, warning.expected_peak, warning.details

    return known if known and figures(known) == figures(fresh) and is_valid(known, tick) else fresh


def is_valid(warning: WarningResult, tick: int) -> bool:
    return datetime.fromisoformat(warning.valid_until).timestamp() > tick + HOUR


def clock(context: Context, instant: float) -> str:
    return datetime.fromtimestamp(instant, context.calendar.zone).strftime("%H:%M on %d %b")


def duration(seconds: float) -> str:
    seconds = abs(seconds)
    return f"{seconds / HOUR:.1f} h" if seconds >= HOUR else f"{seconds / MINUTE:.0f} min"


def named(calls: Calls, row: int) -> str:
    call, vessel = calls["call"][row], calls["vessel"][row]
    return f"{vessel} (call {call})" if vessel else f"call {call}"


def capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:] if sentence.startswith("call ") else sentence
