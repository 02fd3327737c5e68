"""How the complexity job describes itself."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.descriptor import JobDescriptor


def _unknown_networks(view: Mapping[str, Any]) -> Iterator[str]:
    for network in ("quay", "yard"):
        if view and network not in view["networks"]:
            yield f"The {network} is unknown and has no forecast, because the moves name no {network}_crane."


DESCRIPTORS = (
    JobDescriptor(
        name="complexity",
        package=str(__package__),
        job="job:ComplexityJob",
        kinds=("moves", "calls"),
        period="window",
        topics=("complexity",),
        settings="settings:ComplexitySettings",
        title="Handling complexity",
        noun="measure",
        unit="each 20 minutes",
        point_forecast="expected value",
        no_forecast_reason="the moves name no quay_crane and no yard_crane",
        assumptions=_unknown_networks,
        metric_families=("networks",),
    ),
)
