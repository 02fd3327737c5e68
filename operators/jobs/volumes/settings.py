"""Settings of the volumes job."""

from typing import Annotated

from msgspec import Meta, Struct

from ...records.types import MAX_AMOUNT

Chance = Annotated[float, Meta(gt=0, lt=1)]


class VolumeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    horizon: Annotated[int, Meta(ge=1, le=744, description="How many hours ahead to forecast.")] = 48
    quantiles: Annotated[
        tuple[Annotated[float, Meta(ge=0.01, le=0.99)], ...],
        Meta(max_length=20, description="Quantiles to publish besides the median and the 80% interval."),
    ] = ()
    rate_per_person: Annotated[
        Annotated[float, Meta(ge=1e-6, le=MAX_AMOUNT)] | None,
        Meta(description="What one person handles in an hour. With it, totals carry a headcount."),
    ] = None
    retire_days: Annotated[
        int,
        Meta(ge=1, le=20, description="Days without a record until a node retires; four times that if absent is zero."),
    ] = 7
    warn_probability: Annotated[Chance, Meta(description="The chance of high load at which to warn.")] = 0.4
    max_warnings: Annotated[
        int, Meta(ge=1, le=10**10, description="The most load warnings open at once. Alerts go first.")
    ] = 500
