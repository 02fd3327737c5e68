"""Settings of the volumes job."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core.durations import PATTERN, duration_text, parse_duration
from ...core.periods import DAY, HOUR, MINUTE, WEEK
from ...records.types import MAX_AMOUNT

Chance = Annotated[float, Meta(gt=0, lt=1)]
PeriodName = Literal["5min", "10min", "15min", "30min", "1h", "1d"]
LONGEST_BELOW_A_DAY, _LONGEST = 13 * WEEK, 53 * WEEK
# Of the shortest period.
_MOST_PERIODS = LONGEST_BELOW_A_DAY // (5 * MINUTE)


class VolumeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    period: Annotated[
        PeriodName | None,
        Meta(description="What to forecast by. Left out, it is an hour, or a day while there are only days' totals."),
    ] = None
    horizon: Annotated[
        Annotated[int, Meta(ge=1, le=_MOST_PERIODS)] | Annotated[str, Meta(pattern=PATTERN)] | None,
        Meta(
            description="How far ahead to forecast, such as `28d`; by default 48 hours, or 28 days with the period "
            "`1d`. A bare number counts periods, or hours if no period is stated."
        ),
    ] = None
    quantiles: Annotated[
        tuple[Annotated[float, Meta(ge=0.01, le=0.99)], ...],
        Meta(max_length=20, description="Quantiles to publish besides the median and the 80% interval."),
    ] = ()
    rate_per_person: Annotated[
        Annotated[float, Meta(ge=1e-6, le=MAX_AMOUNT)] | None,
        Meta(description="What one person handles in an hour. With it, there are headcounts and rosters."),
    ] = None
    explain: Annotated[bool, Meta(description="Whether `node-forecasts` carry the `parts` of their means.")] = False
    retire_days: Annotated[
        int,
        Meta(ge=1, le=20, description="Days without a record until a node retires; four times that if absent is zero."),
    ] = 7
    warn_probability: Annotated[Chance, Meta(description="The chance of high load at which to warn.")] = 0.4
    max_warnings: Annotated[
        int, Meta(ge=1, le=10**10, description="The most load warnings open at once. Alerts go first.")
    ] = 500

    def __post_init__(self) -> None:
        longest = _LONGEST if self.period in (None, "1d") else LONGEST_BELOW_A_DAY
        if self.horizon_seconds > longest:
            raise ValueError(f"the horizon is at most {duration_text(LONGEST_BELOW_A_DAY)}, or 53 by the day")

    @property
    def step_seconds(self) -> int:
        """What a bare number counts."""
        amount, unit = parse_duration(self.period or "1h")
        return amount * (unit or 1)

    @property
    def horizon_seconds(self) -> int:
        if self.horizon is None:
            return 28 * DAY if self.period == "1d" else 48 * HOUR
        amount, unit = parse_duration(self.horizon)
        return amount * (unit or self.step_seconds)
