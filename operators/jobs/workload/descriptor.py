"""How the workload job describes itself."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.descriptor import JobDescriptor


def _fleet(view: Mapping[str, Any]) -> Iterator[str]:
    for name in ("gangs", "vehicles", "yard_cranes"):
        needs, noun = [shift[name] for shift in view.get("shifts", ()) if shift[name]], name.replace("_", " ")
        if needs:
            source = "as stated" if needs[0]["stated"] else "the most that the log shows at work at once"
            short = sum(need["probability"] > 0.5 for need in needs)
            yield (
                f"Of {noun}, the site has {needs[0]['available']:g} ({source}); "
                f"{short} of {len(needs)} shifts will likely need more."
            )
        elif view.get("shifts"):
            yield f"The need for {noun} is unknown, because no move names one."


DESCRIPTORS = (
    JobDescriptor(
        name="workload",
        package=str(__package__),
        job="job:WorkloadJob",
        kinds=("moves", "calls", "capacities"),
        period="hour",
        topics=("workload",),
        settings="settings:WorkloadSettings",
        title="Terminal workload",
        noun="measure",
        unit="each shift",
        point_forecast="expected value",
        row_span="shift",
        # A move log's first question is its complexity.
        runs_unasked=False,
        no_forecast_reason="no shift begins within the horizon",
        remarks=_fleet,
        metric_families=("shifts",),
    ),
)
