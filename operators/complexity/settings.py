"""Settings of the complexity job."""

from typing import Annotated

from msgspec import Meta, Struct


class ComplexitySettings(Struct, frozen=True, forbid_unknown_fields=True):
    horizon: Annotated[int, Meta(ge=1, le=18, description="How many windows ahead to forecast.")] = 6
