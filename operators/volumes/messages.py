"""An outlook as `node-forecasts` results."""

from typing import Literal

import numpy as np

from ..results import result_key
from .forecaster.arrays import Floats
from .outlook import Outlook
from .results import NodeForecast, Total

_OWN_HISTORY_DAYS = 3


def node_forecasts(outlook: Outlook, source: Literal["volumes", "equipment"], has_hours: bool) -> list[NodeForecast]:
    context, basis = outlook.context, outlook.basis
    texts = context.calendar.texts(outlook.times)
    hours = slice(None if has_hours else 0)
    times = texts[hours]
    forecast, low, high, mean, threshold, probability = (
        _by_node(getattr(outlook, name)[hours])
        for name in ("forecast", "low", "high", "mean", "threshold", "probability")
    )
    quantiles = {
        str(level): _by_node(basis.spread.quantile(outlook.distribution, level)[hours])
        for level in sorted(context.settings.volumes.quantiles)
    }
    shifts, days = _totals(outlook, "shift" if has_hours else None, texts), _totals(outlook, "day", texts)
    is_own = basis.today.profile.days_seen[outlook.columns] >= _OWN_HISTORY_DAYS
    return [
        NodeForecast(
            site=context.site,
            key=result_key(context.site, source, node, texts[0]),
            node=node,
            source=source,
            origin=texts[0],
            model=basis.model,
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
        for at, node in enumerate(outlook.names.tolist())
    ]


def _by_node(values: Floats) -> list[list]:
    is_unknown = np.isnan(values)
    return (np.where(is_unknown, np.array(None), values) if is_unknown.any() else values).T.tolist()


def _totals(outlook: Outlook, by: str | None, texts: list[str]) -> list[list[Total]]:
    found = []
    for name, lead, hours, mean, low, high, people in outlook.totals(by) if by else ():
        headcounts = [None] * len(mean) if people is None else people.astype(np.int64).tolist()
        rows = zip(mean.tolist(), low.tolist(), high.tolist(), headcounts, strict=True)
        found.append([Total(name, texts[lead - 1], hours, *row) for row in rows])
    return found
