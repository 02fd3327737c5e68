"""Groups of nodes. Their means are the sums of the nodes', and their spread comes from their own summed history."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property
from scipy.sparse import csr_array, vstack

from ...core.job import Context
from ...forecasting.distribution import Forecast
from ...forecasting.numerics.arrays import Flags, Floats, filled, known_mean, share
from ...forecasting.numerics.slicing import slices
from ...forecasting.panel import ALL_SERIES, ArraySource, Source
from ...forecasting.predictor import Predictor
from ...forecasting.reconciliation import Recentred, SumOfParts, median_of_sum
from ...forecasting.volume_forecast import VolumeForecast
from ...forecasting.volume_panel import VolumePanel
from .baselines import SimpleBaselines
from .covariates import read_covariates, read_plans
from .idle_periods import IdlePeriods
from .memberships import memberships
from .overloads import high_loads
from .parts import settled
from .rosters.covering import Staffing
from .rosters.roster import Roster
from .site_forecast import DayInputs, Serving, SiteForecast

# A group's past is made up from the nodes that reported where they usually bring at least this share of it.
_LEAST_KNOWN = 0.5
# Added to each node's size, so that one that has had only zeros still counts as reporting.
_FLOOR = 1e-6


class _Sums(NamedTuple):
    """Periods by groups."""

    # With the usual share of the nodes that did not report.
    estimate: Floats
    is_whole: Flags


class Groups:
    """A site's groups and their history before the last midnight."""

    def __init__(self, context: Context, nodes: DayInputs, named: dict[str, list[int]], leads: int) -> None:
        history, per_day = nodes.history, nodes.history.period.per_day
        self._context, self._midnight = context, history.end // per_day * per_day
        pairs = np.array([(node, group) for group, own in enumerate(named.values()) for node in own]).T
        self._named, self._nodes, self._groups = named, history.nodes, len(named)
        self._members = csr_array((np.ones(pairs.shape[1]), (pairs[0], pairs[1])), (self._nodes, self._groups))
        self._past = self._sums(history, history.start, self._midnight, per_day).estimate.astype(np.float32)
        days = history.totals.first, max(history.start // per_day, history.totals.first)
        totals = ArraySource(days[0], self._sums(history.totals, *days, 1).estimate.astype(np.float32))
        # A node that sends only days' totals is in its group's forecast, and would be lacking from its actuals.
        has_totals = ~np.isnan(history.totals.read(days[1], self._midnight // per_day, ALL_SERIES)).all(axis=0)
        self._has_actuals = np.equal((has_totals & np.isnan(nodes.high_load)) @ self._members, 0)
        source = ArraySource(history.start, self._past)
        own = replace(history, names=list(named), source=source, totals=totals, is_shut=None, revision=object())
        own = replace(own, covariates=read_covariates(context, read_plans([], own), own)[0])
        idle = IdlePeriods.only_shut(np.equal(~nodes.idle.is_shut @ self._members, 0))
        self.inputs = DayInputs(own, SimpleBaselines(own, leads), high_loads(own), idle)

    @classmethod
    def of(cls, context: Context, nodes: DayInputs, leads: int) -> "Groups | None":
        """Those that have a node with history."""
        named = memberships(context, nodes.history.names)
        return cls(context, nodes, named, leads) if named else None

    def members(self, names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        return ((group, [names[node] for node in own]) for group, own in self._named.items())

    def history(self, nodes: VolumePanel) -> VolumePanel:
        today = self._sums(nodes, self._midnight, nodes.end, nodes.period.per_day).estimate
        source = ArraySource(nodes.start, np.concatenate([self._past, today], dtype=np.float32))
        return replace(self.inputs.history, end=nodes.end, source=source)

    def actuals(self, nodes: VolumePanel, start: int) -> Floats:
        """From that period on, and NaN unless every node that was due has reported."""
        sums, is_shut = self._sums(nodes, start, nodes.end, nodes.period.per_day), self.inputs.idle.is_shut
        is_shut = is_shut[np.arange(start, nodes.end) % len(is_shut)] & (sums.estimate == 0)
        return np.where(sums.is_whole & ~is_shut & self._has_actuals, sums.estimate, np.nan)

    def forecast(self, nodes: SiteForecast, predictor: Predictor) -> "GroupForecast | None":
        summing = self._members[nodes.columns[~nodes.is_planned]]
        if nodes.is_planned.any():
            named = memberships(self._context, nodes.names.tolist())
            own = [named.get(group, ()) for group in self.inputs.history.names]
            planned = csr_array(np.array([np.isin(np.flatnonzero(nodes.is_planned), each) for each in own], float).T)
            summing = csr_array(vstack([summing, planned]))
        if not (is_active := summing.sum(axis=0) > 0).any():
            return None
        inputs = self.inputs._replace(history=self.history(nodes.history))
        return GroupForecast(nodes, inputs, predictor, is_active, summing[:, np.flatnonzero(is_active)])

    def _sums(self, nodes: Source, start: int, end: int, per_day: int) -> _Sums:
        """A ratio estimate. A node is due from its first record until it would retire."""
        patience = self._context.settings.volumes.retire_days * per_day
        summed, known, due, missing = np.zeros((4, end - start, self._groups))
        rows = np.arange(-patience, end - start)[:, None]
        for part in slices(self._nodes, len(rows)):
            values, summing = nodes.read(start - patience, end, part).astype(float), self._members[part]
            is_known, size = ~np.isnan(values), known_mean(values, 0)
            is_due = (rows - np.maximum.accumulate(np.where(is_known, rows, -3 * patience)) <= patience)[patience:]
            values, is_known = values[patience:], is_known[patience:]
            summed += filled(values) @ summing
            known += is_known * (size + _FLOOR) @ summing
            due += is_due * (size + _FLOOR) @ summing
            missing += (is_due & ~is_known) @ summing
        # A group of counts stays one of counts.
        scaled = summed * share(due, known)
        estimate = np.where(missing == 0, summed, np.where(summed % 1 == 0, scaled.round(), scaled))
        return _Sums(np.where((known > 0) & (known >= _LEAST_KNOWN * due), estimate, np.nan), missing == 0)


class GroupForecast(SiteForecast):
    def __init__(
        self, nodes: SiteForecast, inputs: DayInputs, predictor: Predictor, is_active: Flags, summing: csr_array
    ) -> None:
        self._nodes, self._summing = nodes, summing
        super().__init__(nodes.context, inputs, Serving(predictor, predictor, False), is_active, nodes.origin)
        self.model = nodes.model

    def parts(self, rows: slice = slice(None), nodes: slice = slice(None)) -> dict[str, Floats]:
        sums = {name: values @ self._summing[:, nodes] for name, values in self._nodes.parts(rows).items()}
        return settled(sums, self.mean[rows, nodes], self.is_counts[nodes])

    def headcount(self, rows: slice, work: float) -> Floats:
        return self._nodes.headcount(rows, work) @ self._summing

    @cached_property
    def roster(self) -> Roster | None:
        """People work at a node, so a group's are the sums of its nodes'."""
        if (roster := self._nodes.roster) is None:
            return None
        regular, temporary, is_optimal = roster.staffing
        staffing = Staffing(
            regular @ self._summing, temporary @ self._summing, np.equal(~is_optimal @ self._summing, 0)
        )
        return roster._replace(staffing=staffing, uncovered=roster.uncovered @ self._summing)

    def _predict(self, serving: Serving) -> tuple[Forecast, VolumeForecast, Flags | None]:
        _, own, _ = super()._predict(serving)
        means, medians = self._nodes.mean @ self._summing, self._nodes.median @ self._summing
        return SumOfParts(own, means, median_of_sum(Recentred(own, means), medians)), own, None

    def _add_pretrained(self) -> None:
        """It is in the nodes' sums already."""
