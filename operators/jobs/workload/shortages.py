"""The warning that a shift will need more machines than the site has stated."""

from collections.abc import Iterator

from ...core.job import Context
from ...core.periods import HOUR
from ...core.results import result_key
from ...core.warnings import WarningResult, chance_text, span_of
from ...forecasting.models.ship_work.terminal import MACHINES
from .forecast import ShiftForecast
from .results import Need

# An open warning stands until the chance is this much of what raised it.
_HOLD = 0.75
_CALLS_NAMED = 3


def shortages(context: Context, forecast: ShiftForecast) -> Iterator[WarningResult]:
    """One for each shift and kind of machine. A shift that has begun keeps its warning until it ends."""
    origin, opened, likely = (
        forecast.terminal.origin,
        context.warnings.open(),
        context.settings.workload.warn_probability,
    )
    yield from (warning for warning in opened.values() if span_of(warning)[0] < origin < span_of(warning)[1])
    for span, shift in zip(forecast.spans, forecast.shifts, strict=True):
        for name in MACHINES:
            need: Need | None = getattr(shift, name)
            key = result_key(context.site, "load", "workload", name, shift.name, shift.time)
            if need is None or not need.stated or need.probability < likely * (_HOLD if key in opened else 1):
                continue
            end = context.calendar.text(span.end)
            why = [
                f"a {chance_text(need.probability)} chance that the shift {shift.name!r} needs more "
                f"{name.replace('_', ' ')} than the {need.available:g} that it has: {need.forecast:g} expected, "
                f"from {need.low:g} to {need.high:g}",
                *(f"call {call.call} brings about {call.lifts:,.0f} lifts" for call in shift.calls[:_CALLS_NAMED]),
            ]
            yield WarningResult(
                site=context.site,
                key=key,
                kind="load",
                subject=name,
                severity="alert",
                start=shift.time,
                end=end,
                lead_hours=(span.start - origin) / HOUR,
                threshold=need.available,
                probability=need.probability,
                expected_peak=need.forecast,
                why=why,
                valid_until=end,
                details={"against": "capacity", "shift": shift.name},
            )
