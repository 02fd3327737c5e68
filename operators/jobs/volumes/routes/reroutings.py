"""Route plans as the forecaster takes them."""

from collections.abc import Sequence

import numpy as np

from ....core.job import Context
from ....forecasting.covariates import Rerouting
from ....forecasting.numerics.arrays import Flags, Floats, Ints
from ....forecasting.panel import Panel
from .effects import Effect, route_effects
from .plans import Plan, structure

# A node whose volume a plan moves by more than this share counts as touched by it.
_NOTICEABLE = 0.02


def read_reroutings(
    context: Context, plans: Sequence[Plan], history: Panel, first: int, last: int
) -> tuple[tuple[Rerouting, ...], dict[str, Floats], list[Effect]]:
    """The changes from the day `first` to before `last`, each node's place in the network, and every plan's effect."""
    names, period = history.names, history.period
    first, last, midnight = (day * period.per_day for day in (first, last, history.end // period.per_day))
    starts = period.slots(context.calendar, [plan.valid_from + period.seconds // 2 for plan in plans]).tolist()
    dated = list(zip(starts, plans, strict=True))
    old = sum(start < first for start in starts)
    effects = route_effects(dated[max(old - 1, 0) :], history, midnight)
    reroutings = tuple(
        Rerouting(
            start,
            nodes,
            factors,
            _is_among(names, nodes, plan.touched) | (np.abs(factors - 1) > _NOTICEABLE),
            deviations,
        )
        for plan, start, nodes, factors, deviations, *_ in effects
        if (plan.touched or (factors != 1).any()) and first <= start < last
    )
    topology = {}
    if plans:
        latest = plans[max(sum(start < last for start in starts) - 1, 0)]
        topology = structure(latest.before or latest.graph, names) | latest.measures(names)
    return reroutings, topology, effects


def _is_among(names: Sequence[str], nodes: Ints, chosen: Sequence[str]) -> Flags:
    wanted = set(chosen)
    return np.array([names[node] in wanted for node in nodes.tolist()], bool)
