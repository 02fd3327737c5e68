"""Monthly forecasts with the pretrained model's mixed in, by averaging their quantiles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...pretrained.choice import ALONE
from ...pretrained.member import Contribution
from .base import MEDIAN, QUANTILES, FlowForecast
from .panel import YEAR


def combined_flows(flows: Sequence[FlowForecast], label: str, added: Contribution) -> list[FlowForecast]:
    """The year's total keeps the own model's spread, in proportion to its median."""
    combined, weights = list(flows), added.weights[:, None]
    quantiles = np.array([added.forecast.quantile(level) for level in QUANTILES]).T
    for series, theirs in zip(added.series.tolist(), quantiles, strict=True):
        own, share = flows[series], float(added.weights.mean())
        months = (1 - weights) * own.months + weights * theirs
        if not np.isfinite(months).all():
            continue
        before, after = own.months[:YEAR, MEDIAN].sum(), months[:YEAR, MEDIAN].sum()
        shares = {name: weight * (1 - share) for name, weight in own.weights.items()} | {added.name: share}
        combined[series] = replace(
            own,
            months=months,
            year=own.year * after / before if before else own.year + after,
            stand_in=added.label(own.stand_in or label),
            fallback=None if added.name == ALONE else own.fallback,
            weights={name: round(weight, 3) for name, weight in shares.items() if weight},
        )
    return combined
