"""Settings of the volumes job."""

from typing import Annotated

from msgspec import Meta, Struct


class VolumeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    horizon: Annotated[int, Meta(ge=1, le=744, description="How many hours ahead to forecast.")] = 48
