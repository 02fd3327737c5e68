"""How the berth job describes itself."""

from ...core.descriptor import JobDescriptor
from .remarks import remarks, unused_fields

DESCRIPTORS = (
    JobDescriptor(
        name="berth",
        package=str(__package__),
        job="job:BerthJob",
        kinds=("calls", "moves"),
        period="arrival",
        topics=("berth-times",),
        settings="settings:BerthSettings",
        title="Time at berth",
        noun="call",
        unit="hours at berth",
        headline_metric="mae",
        no_forecast_reason="every call has ended, so add the coming ones with a `planned_arrival` and no `departure`, "
        "or score past ones with `quaycast backtest`",
        remarks=remarks,
        assumptions=unused_fields,
        metric_families=("calls",),
    ),
)
