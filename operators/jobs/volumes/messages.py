"""A site's forecast as `node-forecasts` results."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from ...core.results import result_key
from ...forecasting.models.seasonal_profile.distribution import amounts
from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.slicing import slices
from .results import NodeForecast, Total
from .site_forecast import SiteForecast, Totals

_OWN_HISTORY_DAYS = 3
# As Python objects, one node's hour takes about as much memory as this many cells of an array.
_CELLS_PER_HOUR = 50


def node_forecasts(
    site: SiteForecast, source: Literal["volumes", "equipment"], has_hours: bool
) -> Iterator[NodeForecast]:
    """Made a few hundred at a time, as they are asked for."""
    context, hours = site.context, slice(None if has_hours else 0)
    texts = context.calendar.texts(site.times)
    times, totals = texts[hours], (site.totals("shift") if has_hours else [], site.totals("day"))
    for nodes in slices(len(site.names), _CELLS_PER_HOUR * len(texts)):
        forecast, low, high, mean, threshold, probability = (
            _by_node(getattr(site, name)[hours, nodes])
            for name in ("median", "low", "high", "mean", "threshold", "probability")
        )
        quantiles = {
            str(level): _by_node(amounts(site.distribution.take(hours, nodes).quantile(level), site.is_counts[nodes]))
            for level in sorted(context.settings.volumes.quantiles)
        }
        shifts, days = (_totals(each, nodes, texts) for each in totals)
        is_own = site.profile.days_seen[site.columns[nodes]] >= _OWN_HISTORY_DAYS
        for at, node in enumerate(site.names[nodes].tolist()):
            yield NodeForecast(
                site=context.site,
                key=result_key(context.site, source, node, texts[0]),
                node=node,
                source=source,
                origin=texts[0],
                model=site.model,
                basis=("own history" if is_own[at] else "similar nodes") if has_hours else "daily totals",
                times=times,
                forecast=forecast[at],
                low=low[at],
                high=high[at],
                mean=mean[at],
                threshold=threshold[at],
                probability=probability[at],
                quantiles={level: values[at] for level, values in quantiles.items()},
                shifts=[totals[at] for totals in shifts],
                days=[totals[at] for totals in days],
            )


def _by_node(values: Floats) -> list[list]:
    is_unknown = np.isnan(values)
    return (np.where(is_unknown, np.array(None), values) if is_unknown.any() else values).T.tolist()


def _totals(totals: list[Totals], nodes: slice, texts: list[str]) -> list[list[Total]]:
    found = []
    for name, lead, hours, mean, low, high, people in totals:
        headcounts = [None] * len(mean[nodes]) if people is None else people[nodes].astype(np.int64).tolist()
        rows = zip(mean[nodes].tolist(), low[nodes].tolist(), high[nodes].tolist(), headcounts, strict=True)
        found.append([Total(name, texts[lead - 1], hours, *row) for row in rows])
    return found
