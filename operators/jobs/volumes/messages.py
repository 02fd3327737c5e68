"""A site's forecast as `node-forecasts` results."""

from collections.abc import Iterator
from functools import partial
from itertools import repeat
from typing import Any, Literal

import numpy as np
import orjson
from msgspec import Raw, json

from ...core.results import key_part, result_key
from ...forecasting.location_scale import amounts
from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.slicing import slices
from ...forecasting.panel import DAYS, VOLUME_PERIODS
from .results import NodeForecast, Total
from .site_forecast import SiteForecast
from .totals import Totals, totals_of

_OWN_HISTORY_DAYS = 3
# Thirteen weeks of hours. Longer lists would pass Kafka's usual limit on a message, so only totals reach further.
_MOST_LISTED = 2185
# As text, one node's period takes about as much memory as this many cells of an array.
_CELLS_PER_PERIOD = 20


def node_forecasts(site: SiteForecast, source: Literal["volumes", "equipment"]) -> Iterator[NodeForecast]:
    """Made a few hundred at a time, as they are asked for. Their lists are JSON already."""
    context, period = site.context, next(name for name, each in VOLUME_PERIODS.items() if each == site.period)
    # A consumer who has stated no period takes the lists for hours, so days go only into the totals.
    has_lists = site.period != DAYS or context.settings.volumes.period is not None
    listed = slice(_MOST_LISTED if has_lists else 0)
    texts = context.calendar.texts(site.times)
    times: Any = Raw(json.encode(texts[listed]))
    totals = [totals_of(site, by) for by in ("shift", "day", "week")]
    before, after = result_key(context.site, source), result_key(texts[0])
    for nodes in slices(len(site.names), _CELLS_PER_PERIOD * len(texts)):
        forecast, low, high, mean, threshold, probability = (
            _by_node(getattr(site, name)[listed, nodes])
            for name in ("median", "low", "high", "mean", "threshold", "probability")
        )
        quantiles = {
            str(level): _by_node(amounts(site.distribution.take(listed, nodes).quantile(level), site.is_counts[nodes]))
            for level in sorted(context.settings.volumes.quantiles)
        }
        is_explained = context.settings.volumes.explain and has_lists
        parts = {name: _by_node(values) for name, values in site.parts(listed, nodes).items()} if is_explained else {}
        shifts, days, weeks = (_totals(each, nodes, texts) for each in totals)
        is_own = ((site.traits.days_seen[nodes] >= _OWN_HISTORY_DAYS) & ~site.is_planned[nodes]).tolist()
        for at, node in enumerate(site.names[nodes].tolist()):
            yield NodeForecast(
                site=context.site,
                key=f"{before}/{key_part(node)}/{after}",
                node=node,
                source=source,
                origin=texts[0],
                model=site.model,
                basis=("own history" if is_own[at] else "similar nodes") if has_lists else "daily totals",
                period=period,  # pyright: ignore[reportArgumentType]
                times=times,
                forecast=forecast[at],
                low=low[at],
                high=high[at],
                mean=mean[at],
                threshold=threshold[at],
                probability=probability[at],
                quantiles=quantiles and {level: values[at] for level, values in quantiles.items()},
                parts=parts and {name: values[at] for name, values in parts.items()},
                shifts=shifts[at],
                days=days[at],
                weeks=weeks[at],
            )


def _by_node(values: Floats) -> list[Any]:
    """With null for NaN. orjson reads an array as it is, which is three times as fast as by way of a list."""
    rows = np.ascontiguousarray(values.T, float)
    return [Raw(orjson.dumps(row, None, orjson.OPT_SERIALIZE_NUMPY)) for row in rows]


def _totals(totals: list[Totals], nodes: slice, texts: list[str]) -> list[Any]:
    found = []
    for name, run, hours, mean, low, high, people in totals:
        headcounts = repeat(None) if people is None else people[nodes].astype(np.int64).tolist()
        figures = (values[nodes].tolist() for values in (mean, low, high))
        found.append(map(partial(Total, name, texts[run.start], hours), *figures, headcounts))
    return list(zip(*found, strict=True)) or [()] * (nodes.stop - nodes.start)
