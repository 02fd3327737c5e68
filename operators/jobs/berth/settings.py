"""Settings of the berth job."""

from typing import Annotated

from msgspec import Meta, Struct


class BerthSettings(Struct, frozen=True, forbid_unknown_fields=True):
    overrun_minutes: Annotated[
        int, Meta(ge=0, le=10_000, description="How long after its planned departure a ship counts as overrunning.")
    ] = 60
    overrun_probability: Annotated[
        float, Meta(gt=0, le=1, description="The chance of an overrun at which a warning is raised.")
    ] = 0.7
    conflict_minutes: Annotated[
        int, Meta(ge=0, le=10_000, description="How long a ship waits for its berth before that counts as a conflict.")
    ] = 60
    conflict_probability: Annotated[
        float, Meta(gt=0, le=1, description="The chance of a conflict at which a warning is raised.")
    ] = 0.7
    stoppage_minutes: Annotated[
        int, Meta(ge=10, le=1440, description="How long a crane stands still before that counts as a stoppage.")
    ] = 30
    use_planned_departure: Annotated[
        bool,
        Meta(description="Whether models learn from the planned departure. Not if it is rewritten after berthing."),
    ] = True
    pca_share: Annotated[
        float, Meta(gt=0, le=1, description="For `elm`: the share of the variance that the components keep.")
    ] = 0.85
    elm_hidden_nodes: Annotated[int, Meta(ge=1, le=200, description="For `elm`: the size of the hidden layer.")] = 11
    swarm_particles: Annotated[int, Meta(ge=2, le=1000, description="For `elm`: the size of the swarm.")] = 100
    swarm_rounds: Annotated[int, Meta(ge=1, le=10_000, description="For `elm`: the rounds that the swarm flies.")] = 500
