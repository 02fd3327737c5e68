"""How the throughput job describes itself."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.descriptor import JobDescriptor


def _year_totals(view: Mapping[str, Any]) -> Iterator[str]:
    for flow, year in view.get("years", {}).items():
        total = f"{year['forecast']:,.0f} TEU ({year['low']:,.0f} to {year['high']:,.0f})"
        yield f"{flow}, {year['from']} to {year['to']}: {total}, by {year['model']}. {year['fallback'] or ''}".strip()


DESCRIPTORS = (
    JobDescriptor(
        name="throughput",
        package=str(__package__),
        job="job:ThroughputJob",
        kinds=("throughput", "indicators"),
        period="month",
        topics=("throughput-forecasts",),
        settings="settings:ThroughputSettings",
        title="Monthly throughput",
        noun="flow",
        unit="TEU a month",
        headline_metric="mape",
        remarks=_year_totals,
        metric_families=("flows",),
    ),
)
