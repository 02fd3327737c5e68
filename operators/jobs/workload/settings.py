"""Settings of the workload job."""

from typing import Annotated

from msgspec import Meta, Struct

Machines = Annotated[int, Meta(ge=1, le=10**6)] | None


class WorkloadSettings(Struct, frozen=True, forbid_unknown_fields=True):
    horizon: Annotated[int, Meta(ge=1, le=336, description="The shifts that begin within this many hours.")] = 48
    gangs: Annotated[Machines, Meta(description="The quay cranes that can be worked at once.")] = None
    vehicles: Annotated[Machines, Meta(description="The vehicles that can be at work at once.")] = None
    yard_cranes: Annotated[Machines, Meta(description="The yard cranes that can be at work at once.")] = None
    warn_probability: Annotated[
        float, Meta(gt=0, lt=1, description="The chance that a shift needs more than is stated, at which to warn.")
    ] = 0.6
