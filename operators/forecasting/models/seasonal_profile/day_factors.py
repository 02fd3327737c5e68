"""What the long-range model and the covariates tell the profile at one midnight."""

from collections.abc import Hashable

import numpy as np
from propcache.api import cached_property

from ...covariate_effects.effects import CovariateEffect, covariate_effects
from ...memo import digest, shared
from ...numerics.arrays import Flags, Floats, Ints, filled, known_mean, share
from ...numerics.slicing import gathered
from ...volume_panel import VolumePanel
from ..long_range.fit import BATCH, KEPT_DAYS, LongRangeFit, fit_long_range
from ..long_range.forecaster import event_sums
from ..long_range.rhythms import LEAST_DAYS
from .cleaning import UNIT_DAYS, clean, day_totals, units_of

# A day's total is used where its known periods usually bring this much of it, and a stated one unless they bring this.
_LEAST_COVERAGE, WHOLE_DAY = 0.7, 0.9
# A factor below this leaves too little volume to say what is usual.
SHUT = 0.2
# How far a hindcast's long-range model reaches, which is as far as the calibration can check it.
_HINDCAST_DAYS_AHEAD = 11
_BYTES_A_VALUE = 4


def weekly_factors(history: VolumePanel, day: int) -> "DayFactors":
    """For a hindcast. The days of a week share one fit, from before its first, since a fit is slow."""
    first = day - day % 7
    if first not in history.weekly_fits:
        fresh = DayFactors(history, first, 7 + _HINDCAST_DAYS_AHEAD, with_errors=False)
        history.weekly_fits[first] = shared(lambda: fresh.key, lambda: fresh) if fresh.is_mature else None
    return history.weekly_fits[first] or DayFactors(history, day, _HINDCAST_DAYS_AHEAD, with_errors=False)


class DayFactors:
    """The long-range model is fitted only once it is needed, which a young site's hindcasts never do."""

    def __init__(self, history: VolumePanel, day: int, days_ahead: int, with_errors: bool = True) -> None:
        self._history, self.day, self._days_ahead, self._with_errors = history, day, days_ahead, with_errors
        self._covariates, self._per_day = history.covariates, history.period.per_day
        self._start = min(history.start // self._per_day, day - 1)
        self._first = history.earliest_day(self._start)
        near = range(day - KEPT_DAYS, day + days_ahead + 7)
        self._is_needed = self.is_mature or any(each in self._covariates.holidays for each in near)

    @cached_property
    def is_mature(self) -> bool:
        """Whether the history is long enough for the long-range model to know what the profile does not."""
        first, history = self.day - LEAST_DAYS, self._history
        if self._first > first:
            return False
        if not np.isnan(history.day_totals(self._first, first + 1)).all():
            return True
        return bool(history.before((first + 1) * self._per_day).reported_days().size)

    @cached_property
    def key(self) -> Hashable:
        """Equal only where all that it rests on is. A mature one rests on days, so hours that expire change nothing."""
        is_by_days = self.is_mature and not self._covariates.series
        held = digest(self._days, self._unit) if is_by_days else self._history.digest_before(self.day)
        return self.day, self._days_ahead, self._history.nodes, self._per_day, held, self._covariates.digest

    @property
    def nbytes(self) -> int:
        """Of the history that it keeps alive, which outweighs its fit."""
        return _BYTES_A_VALUE * self._history.nodes * (self._history.end - self._history.start + self.day - self._first)

    @cached_property
    def long_range(self) -> LongRangeFit:
        covariates = self._covariates.by_day()
        return fit_long_range(self._days, self.day, self._days_ahead, covariates, self._unit, self._with_errors)

    def ordinary(self, days: Ints) -> Floats:
        return self._ordinary[days - self.day]

    def season(self, days: Ints) -> Floats | float:
        return self._on(self.long_range.season, days) if self._is_needed else 1.0

    def holiday(self, days: Ints) -> Floats | float:
        return self._on(self.long_range.holiday, days) if self._is_needed else 1.0

    def earlier_event_sums(self, before: int, is_unseen: Flags) -> Floats:
        """`Events.sums` from days' totals, for events that began before that slot or whose hours are not known."""
        events = self._covariates.events
        if not (is_old := (events.start < before) | (is_unseen & (events.end <= self.day * self._per_day))).any():
            return np.zeros((2, len(events)))
        return is_old * event_sums(self.long_range, self._days, self.day, self._covariates.by_day())

    @cached_property
    def covariate_effects(self) -> dict[str, CovariateEffect]:
        """Fitted to all the periods held, against each one's mean at that time of the week."""
        history, covariates, per_day = self._history, self._covariates, self._per_day
        if not covariates.series:
            return {}
        first = min(int(history.reported_days().min(initial=self.day)), self.day - 1)
        days = np.arange(self.day + (first - self.day) // 7 * 7, self.day)
        slots = np.arange(days[0] * per_day, self.day * per_day)
        values = history.read(slots[0], slots[-1] + 1) / covariates.routing(slots, slots[-1] + 1, history.nodes)
        values[covariates.events.are_on(slots, history.nodes)] = np.nan
        values = values.reshape(len(days), per_day, -1)
        values[np.isin(days, list(covariates.holidays))] = np.nan
        factors = np.broadcast_to(self.season(days) * self.holiday(days), (len(days), history.nodes))[:, None]
        week = known_mean(share(values, factors, np.nan).reshape(-1, 7, per_day, history.nodes))
        usual = np.tile(week, (len(days) // 7, 1, 1)) * factors
        return covariate_effects(values, usual, int(days[0]), self._days_ahead, covariates.series, self._unit)

    @cached_property
    def _ordinary(self) -> Floats:
        return self.long_range.ordinary

    @cached_property
    def _unit(self) -> Floats:
        history, first = self._history, self.day - UNIT_DAYS
        periods = history.read(first * self._per_day, self.day * self._per_day).reshape(UNIT_DAYS, self._per_day, -1)
        return units_of(periods, history.day_totals(first, self.day))[0]

    def _on(self, factors: Floats, days: Ints) -> Floats:
        return factors[np.clip(days - self.day + KEPT_DAYS, 0, len(factors) - 1)]

    @cached_property
    def _days(self) -> Floats:
        history, count = self._history, self.day - self._start

        def of_nodes(nodes: slice) -> Floats:
            periods = history.read(self._start * self._per_day, self.day * self._per_day, nodes)
            periods = periods.reshape(count, self._per_day, -1)
            clean(periods, self._unit[nodes])
            totals, coverage = day_totals(periods)
            days = history.day_totals(self._first, self.day, nodes)
            # A whole day is its plain sum, as it will be once its hours have expired.
            summed = filled(periods.sum(axis=1), np.where(coverage >= _LEAST_COVERAGE, totals, np.nan))
            days[-count:] = np.where(coverage >= WHOLE_DAY, summed, filled(days[-count:], summed))
            return days

        return gathered(of_nodes, [slice(at, min(at + BATCH, history.nodes)) for at in range(0, history.nodes, BATCH)])
