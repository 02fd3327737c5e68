"""Settings of the complexity job."""

from typing import Annotated

from msgspec import Meta, Struct

# Six hours.
LONGEST_HORIZON = 18


class ComplexitySettings(Struct, frozen=True, forbid_unknown_fields=True):
    horizon: Annotated[int, Meta(ge=1, le=LONGEST_HORIZON, description="How many windows ahead to forecast.")] = 6
    crane_order: Annotated[
        tuple[str, ...], Meta(description="Quay cranes in their order along the quay. Others follow, sorted naturally.")
    ] = ()
    community_tasks: Annotated[
        int, Meta(ge=1, le=10**10, description="Lifts in a window that make a crane a community.")
    ] = 9
    warning_probability: Annotated[
        float, Meta(gt=0, le=1, description="How likely the class `high` must be for a warning.")
    ] = 0.6
