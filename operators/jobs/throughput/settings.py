"""Settings of the throughput job."""

from typing import Annotated

from msgspec import Meta, Struct


class ThroughputSettings(Struct, frozen=True, forbid_unknown_fields=True):
    horizon: Annotated[int, Meta(ge=1, le=24, description="How many months ahead to forecast.")] = 12
