"""How the volumes and equipment jobs describe themselves."""

from dataclasses import replace

from ...core.descriptor import JobDescriptor

_VOLUMES = JobDescriptor(
    name="volumes",
    package=str(__package__),
    job="job:VolumesJob",
    kinds=("volumes", "routes", "capacities", "events", "covariates", "groups"),
    period="hour",
    topics=("node-forecasts", "route-impacts", "rosters"),
    settings="settings:VolumeSettings",
    title="Node volumes",
    noun="node",
    unit="volume an hour",
    has_totals=True,
    metric_families=("nodes",),
)
_EQUIPMENT = replace(
    _VOLUMES,
    name="equipment",
    job="equipment:EquipmentJob",
    kinds=("moves", "calls", "capacities", "events"),
    topics=("node-forecasts",),
    title="Equipment load",
    noun="machine",
    unit="moves an hour",
    # A move log's first question is its complexity.
    runs_unasked=False,
)
DESCRIPTORS = (_VOLUMES, _EQUIPMENT)
