"""Settings of the berth job."""

from msgspec import Struct


class BerthSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
