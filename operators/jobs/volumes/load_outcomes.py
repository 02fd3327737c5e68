"""What became of load: whether a warning came true, which overloads came, and how hindcasts would have fared.

Load is unusual here by the node's own recent weeks, so that no model decides whether it was right.
"""

from collections.abc import Iterator

import numpy as np

from ...core.capacities import read_capacities
from ...core.job import Context
from ...core.periods import HOUR, Seconds
from ...core.warnings import (
    LOAD_CAPACITY,
    LOAD_PEAK,
    LOAD_UNUSUAL,
    Incident,
    Outcome,
    WarningResult,
    scored_kind,
    span_of,
)
from ...forecasting.backtesting import Folds
from ...forecasting.base import Forecaster
from ...forecasting.numerics.arrays import Flags, Floats, Ints, filled, quantile, spread_evenly
from ...forecasting.numerics.slicing import slices
from ...forecasting.volume_panel import VolumePanel

# Periods of high load with no longer a lull between them are one overload.
LULL_SECONDS = 2 * HOUR
# Unusual load is this many times the usual, and this many of its errors above it.
UNUSUAL_RATIO, UNUSUAL_ERRORS = 1.25, 2.5
# The usual is the median of the same weekday once this many are known, and of all these days before that.
_WEEKS_BACK, _LEAST_WEEKS, _DAYS_BACK = (7, 14, 21, 28), 2, (1, 2, 3, 4, 5, 6)
# A normal distribution's standard deviation over its median absolute deviation.
_MAD_TO_DEVIATION = 1.4826
# These bound the cost of hindcasts: the days and nodes that they cover, and how many origins a day has.
_HINDCAST_DAYS, _HINDCAST_NODES, _ORIGINS_A_DAY = 14, 64, 4
# A site's first days say nothing of how it is forecast later.
_SETTLING_DAYS = 3


class LoadOutcomes:
    """`high_load` is each node's threshold where it has no capacity."""

    def __init__(self, context: Context, history: VolumePanel, high_load: Floats) -> None:
        self._context, self._history, self._high_load = context, history, high_load
        self._period, self._lull = history.period, LULL_SECONDS // history.period.seconds

    def came_true(self, warning: WarningResult) -> bool | None:
        """Once its span has passed: whether a period of it reached the threshold, and was unusual if so warned."""
        (start, end), names = span_of(warning), self._history.names
        first, last = self._slot(start), self._slot(end - 1)
        if last >= self._history.end or warning.subject not in names or warning.threshold is None:
            return None
        node = np.array([names.index(warning.subject)])
        actual = self._history.read(first, last + 1, node)
        is_over = actual >= np.float32(warning.threshold)
        if scored_kind(warning) == LOAD_UNUSUAL and is_over.any():
            is_over &= actual > self._unusual_above(first, last + 1, node)
        return None if np.isnan(actual).all() else bool(is_over.any())

    def incidents(self, since: int, horizon: int) -> Iterator[Incident]:
        """The overloads that began in the `horizon` periods from `since` on, as far as those have closed."""
        history, before = self._history, self._lull + 1
        first = self._slot(since)
        start, end = first - before, min(history.end, first + horizon)
        if end <= first:
            return
        times = self._times(start, end + 1).tolist()
        for part in slices(history.nodes, (end - start) * len(_WEEKS_BACK + _DAYS_BACK)):
            nodes = np.arange(history.nodes)[part]
            for kind, is_over in self._over(history.read(start, end, nodes), start, nodes).items():
                for column, row, _ in self._runs(is_over):
                    if row >= before:
                        # A warning that begins one period late still foretold it.
                        yield Incident(kind, history.names[int(nodes[column])], times[row] + 1, times[row + 1])

    def hindcast(self, forecaster: Forecaster, until: int) -> list[Outcome]:
        """A period counts as warned of where a hindcast's median reached the threshold, up to a day ahead."""
        history, per_day = self._history, self._period.per_day
        end, days = min(self._slot(until), history.end), history.reported_days()
        start = max(end - _HINDCAST_DAYS * per_day, int(days[:_SETTLING_DAYS].max(initial=0) + 1) * per_day)
        if end <= start:
            return []
        nodes = self._sampled(end)
        few = history.of_series(nodes).before(end)
        folds = Folds.grid(np.arange(start, end, max(per_day // _ORIGINS_A_DAY, 1)), per_day)
        targets = folds.origins + folds.leads - 1
        is_past = targets < end
        points = forecaster.hindcast({}, few, few.covariates, folds.origins[is_past], folds.leads[is_past])
        expected, actual = np.full((end - start, len(nodes)), np.nan), few.read(start, end)
        np.fmax.at(expected, targets[is_past] - start, points)
        came = self._over(actual, start, nodes)
        found = [
            (first, Outcome(kind, bool(came[kind][first : last + 1, column].any()), kind != LOAD_PEAK))
            for kind, is_warned in self._over(expected, start, nodes).items()
            for column, first, last in self._runs(is_warned)
            if not np.isnan(actual[first : last + 1, column]).all()
        ]
        return [outcome for _, outcome in sorted(found, key=lambda pair: pair[0])]

    def _slot(self, instant: int) -> int:
        return (instant + self._context.calendar.offset(instant)) // self._period.seconds

    def _times(self, start: int, end: int) -> Seconds:
        return self._context.calendar.from_wall(np.arange(start, end) * self._period.seconds)

    def _capacities(self, start: int, end: int, nodes: Ints) -> Floats:
        names = [self._history.names[int(node)] for node in nodes.tolist()]
        return read_capacities(self._context, names, self._times(start, end + 1))

    def _sampled(self, end: int) -> Ints:
        """Nodes with a capacity and those without, each spread evenly."""
        has_none = np.isnan(self._capacities(end - 1, end, np.arange(self._history.nodes))[0])
        groups = (np.flatnonzero(~has_none), np.flatnonzero(has_none))
        return np.sort(np.concatenate([some[spread_evenly(len(some), _HINDCAST_NODES // 2)] for some in groups]))

    def _over(self, values: Floats, start: int, nodes: Ints) -> dict[str, Flags]:
        """By kind, the periods by nodes in which the values are an overload."""
        end = start + len(values)
        capacity = self._capacities(start, end, nodes).astype(np.float32)
        is_high = np.isnan(capacity) & (values >= self._high_load[nodes].astype(np.float32)) & (values > 0)
        is_unusual, high = is_high.copy(), np.flatnonzero(is_high.any(axis=0))
        if len(high):
            is_unusual[:, high] &= values[:, high] > self._unusual_above(start, end, nodes[high])
        return {LOAD_CAPACITY: values >= capacity, LOAD_UNUSUAL: is_unusual, LOAD_PEAK: is_high}

    def _unusual_above(self, start: int, end: int, nodes: Ints) -> Floats:
        """From the median of the same time on earlier days, and their median absolute deviation."""
        lags = np.array(_WEEKS_BACK + _DAYS_BACK) * self._period.per_day
        earlier = np.stack([self._history.read(start - lag, end - lag, nodes).ravel() for lag in lags.tolist()])
        weeks, middle = earlier[: len(_WEEKS_BACK)], quantile(earlier, 0.5)
        usual = np.where((~np.isnan(weeks)).sum(axis=0) >= _LEAST_WEEKS, quantile(weeks, 0.5), middle)
        error = filled(_MAD_TO_DEVIATION * quantile(np.abs(earlier - middle), 0.5))
        return np.maximum(UNUSUAL_RATIO * usual, usual + UNUSUAL_ERRORS * error).reshape(end - start, len(nodes))

    def _runs(self, is_over: Flags) -> Iterator[tuple[int, int, int]]:
        """The column, and the first and last row, of each overload."""
        columns, rows = np.nonzero(is_over.T)
        if len(rows):
            firsts = np.flatnonzero(np.append(True, (np.diff(columns) > 0) | (np.diff(rows) > self._lull + 1)))
            lasts = np.append(firsts[1:], len(rows)) - 1
            yield from zip(columns[firsts].tolist(), rows[firsts].tolist(), rows[lasts].tolist(), strict=True)
