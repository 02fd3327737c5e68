"""What a change of plan does to each node's volume: flow conservation, tempered by how past changes turned out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....forecasting.numerics.arrays import Floats, Ints, filled, share
from ....forecasting.panel import Panel
from .plans import Plan
from .transfer import Transfer, transfer_of

# The days before a change that give a node's mean, and the least and most after it that give its outcome.
_MEAN_DAYS, _LEAST_OUTCOME_DAYS, _MOST_OUTCOME_DAYS = 14, 1, 7
# Until a site has shown otherwise, a change as a whole, and each route of it, miss their plan by these shares.
_CHANGE_ERROR, _ROUTE_ERROR = 0.18, 0.12
# Those errors count as this many changes seen, and no change is taken to go further past its plan than the second.
_PRIOR_CHANGES, _MOST_SLOPE = 2.0, 1.5
# The least noise in a node's outcome, as a share of its volume.
_LEAST_NOISE = 0.01
# A node that a later plan opens again keeps this share, since no factor could bring it back from 0.
_TRACE = 1e-4
# A node that gains this many times its volume is opening: its few past records say nothing of its shape.
_OPENING = 100
# A change below this share of a node's volume is rounding.
_NEGLIGIBLE = 1e-3


class Effect(NamedTuple):
    plan: Plan
    start: int
    # Those on the routes of this plan or the one before. No other node's volume changes.
    nodes: Ints
    factors: Floats
    # The standard deviation of each factor.
    deviations: Floats
    # Their daily means before the change, or NaN.
    means: Floats
    # Whether any node of the site has such a mean.
    has_history: bool
    # The daily volume that goes to each node that has had none, and its standard deviation as a share of it.
    openings: dict[str, tuple[float, float]]


@dataclass
class _Record:
    """How earlier changes came true, as sums for two shrunken means: of their slopes, and of their squared errors."""

    slopes: float = _PRIOR_CHANGES
    errors: float = _PRIOR_CHANGES
    changes: float = _PRIOR_CHANGES

    def applied(self, transfer: Transfer, means: Floats) -> tuple[Floats, Floats]:
        """The change and its standard deviation. What a node cannot lose, no other gains."""
        wanted = np.clip(self.slopes / self.changes, 0, _MOST_SLOPE) * transfer.change
        change = np.maximum(wanted, -means)
        kept = 1 - min(share((change - wanted).sum(), np.maximum(wanted, 0).sum()), 1)
        return np.where(change > 0, change * kept, change), _deviation(transfer) * np.sqrt(self.errors / self.changes)

    def learn(self, transfer: Transfer, means: Floats, ratios: Floats) -> None:
        """From each node's volume after a change over that before, against the nodes least affected."""
        is_known = ~np.isnan(ratios) & (means > 0) & (transfer.change <= _OPENING * means)
        if not is_known.any():
            return
        planned, expected, deviation = (
            each[is_known] / means[is_known]
            for each in (transfer.change, self.applied(transfer, means)[0], _deviation(transfer))
        )
        is_calm = np.abs(planned) <= min(np.median(np.abs(planned)), _ROUTE_ERROR)
        calm = ratios[is_known][is_calm] / (1 + expected[is_calm])
        common = np.median(calm) if is_calm.any() else 1
        if common <= 0 or not planned.any():
            return
        actual = ratios[is_known] / common - 1
        noise = np.square(_LEAST_NOISE) + (np.median(np.square(calm / common - 1)) * 2 if is_calm.any() else 0)
        variance = np.square(deviation) + noise
        # A change counts as far as it stood out from the noise.
        clarity = np.square(deviation) / variance
        if (weight := float(clarity.max())) > 0:
            slope = (planned * actual / variance).sum() / (np.square(planned) / variance).sum()
            self.slopes += weight * float(np.clip(slope, 0, 2 * _MOST_SLOPE))
            errors = np.maximum(np.square(actual - expected) - noise, 0) / variance
            self.errors += weight * float(clarity @ errors / (clarity @ clarity))
            self.changes += weight


def route_effects(plans: Sequence[tuple[int, Plan]], history: Panel, now: int) -> list[Effect]:
    """For plans with their first periods, in order, from the periods before `now`."""
    effects: list[Effect] = []
    record, day = _Record(), history.period.per_day
    index = pd.Index(history.names if plans else (), dtype=object)
    last_plan = {name: at for at, (_, plan) in enumerate(plans) for name in plan.graph.nodes.tolist()}

    def restated(start: int, end: int, count: int) -> Floats:
        """As if the first `count` plans had always applied."""
        values = history.read(start, end)
        for effect in effects[:count]:
            if effect.start > start:
                values[: effect.start - start, effect.nodes] *= effect.factors
        return values

    @lru_cache(2)
    def means_before(until: int, count: int) -> Floats:
        sums, counts = np.zeros((2, len(index)))
        for first in range(until - _MEAN_DAYS * day, until, day):
            values = restated(first, first + day, count)
            sums, counts = sums + filled(values).sum(axis=0), counts + (~np.isnan(values)).sum(axis=0)
        return day * share(sums, counts, np.nan)

    for at, (start, plan) in enumerate(plans):
        all_means = means_before(min(start, now), at)
        names, columns = plan.change.routes.nodes.tolist(), index.get_indexer(plan.change.routes.nodes)
        known = np.append(all_means, np.nan)[columns]
        means = filled(known)
        transfer = transfer_of(plan, means)
        change, deviation = record.applied(transfer, means)
        present = means_before(min(start, now), sum(effect.start < now for effect in effects))
        is_opened = change > _OPENING * np.where(means > 0, filled(np.append(present, np.nan)[columns]), 0)
        factors = 1 + np.where(is_opened | (np.abs(change) <= _NEGLIGIBLE * means), 0, share(change, means))
        is_reopened = [last_plan.get(name, at) > at for name in names]
        factors = np.maximum(factors, _TRACE * np.array(is_reopened))
        end = min(now, start + _MOST_OUTCOME_DAYS * day, *(later for later, _ in plans[at + 1 : at + 2]))
        if end - start >= _LEAST_OUTCOME_DAYS * day and change.any():
            ratios = _ratios(history.read(start, end), restated(start - 7 * day, end - 7 * day, at))
            record.learn(transfer, means, np.append(ratios, np.nan)[columns])
        # Only what others lose is known to be there for a node that has had nothing.
        freed = min(share(-change[change < 0].sum(), change[change > 0].sum()), 1)
        opened = np.flatnonzero(is_opened & (freed > 0)).tolist()
        kept = np.argsort(columns)[np.count_nonzero(columns < 0) :]
        effects.append(
            Effect(
                plan,
                start,
                columns[kept],
                factors[kept].astype(np.float32),
                share(deviation * ~is_opened, means)[kept].astype(np.float32),
                known[kept],
                not np.isnan(all_means).all(),
                {names[node]: (float(freed * change[node]), float(deviation[node] / change[node])) for node in opened},
            )
        )
    return effects


def _deviation(transfer: Transfer) -> Floats:
    return np.linalg.norm([transfer.deviation, _CHANGE_ERROR * transfer.change, _ROUTE_ERROR * transfer.churn], axis=0)


def _ratios(after: Floats, before: Floats) -> Floats:
    """Of each node's sums, over the periods that both know."""
    is_pair = ~np.isnan(after + before)
    return share(np.where(is_pair, after, 0).sum(axis=0), np.where(is_pair, before, 0).sum(axis=0), np.nan)
