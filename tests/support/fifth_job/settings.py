from msgspec import Struct


class IntakeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    horizon: int = 4
