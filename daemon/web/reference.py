"""Prints docs/metrics.md: `python -m quaycast.daemon.web.reference > docs/metrics.md`."""

from itertools import groupby

from .catalogue import LABELS, METRICS
from .curves import MOST_PERIODS, MOST_SERIES
from .samples import MOST_SHIFTS
from .status_builder import MOST_WARNINGS

_INTRODUCTION = f"""\
# Metrics

Each worker serves Prometheus metrics at `/metrics`, from memory. If `token_file` is set, a scrape needs that bearer
token. Only a site's owner exports the site, so scrape every worker, and use `max without (instance, pod)` to keep a
series in one piece when a site moves. A result shows here about a second after it is published, or up to 30
seconds after while other sites of its worker wait for their forecasts.

This page is generated from `daemon/web/catalogue.py` by `python -m quaycast.daemon.web.reference > docs/metrics.md`.

## Drawing the future

Prometheus takes no sample that is dated in the future, so a forecast is one gauge for each `lead`. Leads count from
the period that holds the scrape, and not from the forecast's origin: `lead="0"` is this period, window or month. When a
feed falls silent the leads therefore run out one by one, and data that ended long ago has no forecast series at all.

`quaycast_node_lead_timestamp_seconds` gives each lead's time, whatever the site's period. So a curve is a few instant
queries at the present, joined by `lead`, and nothing is asked about the future, which some stores cut off:

```promql
max by (lead) (quaycast_node_forecast{{site="north", job_name="volumes", node="hub-2"}})
max by (lead) (quaycast_node_lead_timestamp_seconds{{site="north", job_name="volumes"}})
```

## The cap on series

A scrape holds at most `max_series` series (20,000 unless set). A node's curve with its band takes 144 of them at 48
leads. Where there is too much, series are kept in this order, and `quaycast_series_dropped` counts the rest:

1. The worker's own, then each site's health and its counts of open warnings.
2. Each alert, and each silence.
3. Complexity, accuracy and models.
4. Each node's summary, and each call, shift, notice and flow: the most at risk first.
5. Each node's curve, whole or not at all: the most at risk first.

A node with an open alert is most at risk. Next come those that are warned of, by their chance of a breach, where a
stated capacity counts double. Ties go to the larger node.

Whatever the cap, a site exports at most {MOST_SERIES} nodes or flows for each job, {MOST_PERIODS} leads, \
{MOST_WARNINGS} warnings, {MOST_SHIFTS} shifts
and its next 100 calls. Groups count as nodes. With periods of five minutes the leads reach only eight hours, while the
warnings cover the whole horizon. `quaycast_warnings_open` and `quaycast_calls_open` count all, and the output topics
carry all. Each call is a new series to Prometheus, which ends when the ship leaves. So is `quaycast_warning_info`
whenever a warning's start moves.
"""


def reference_page() -> str:
    lines = [_INTRODUCTION]
    for group, metrics in groupby(METRICS, lambda metric: metric.group):
        lines += [f"## {group}", "", "| Metric | Type | Labels | Meaning |", "|---|---|---|---|"]
        lines += [f"| `{each.name}` | {each.type} | {', '.join(each.labels)} | {each.help} |" for each in metrics]
        lines.append("")
    lines += ["The `process_*` and `python_*` metrics of prometheus-client are exported too.", ""]
    lines += ["## Labels", "", "| Label | Meaning |", "|---|---|"]
    lines += [f"| `{name}` | {meaning} |" for name, meaning in LABELS.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference_page(), end="")
