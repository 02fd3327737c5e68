"""What each node is expected to get in any hour, as fitted at one midnight from the eight weeks before it."""

from functools import cache, cached_property

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, filled, quantile
from ...numerics.slicing import by_nodes, slices
from ...volume_panel import VolumePanel, weekday
from .cleaning import clean, day_totals, units_of
from .days import day_typicality, weekday_similarity
from .levels import fit_levels, trend_of
from .shapes import blend_shapes, estimate_shapes

LOOK_BACK_DAYS = 56
# How far a public holiday is taken to resemble the quietest weekday, until one has been seen.
_HOLIDAY_REST = 0.6
# A stated total stands for a day whose known hours cover less of it than this.
_WHOLE_DAY = 0.9
# A route change counts as a break on the next day if it starts within this many hours of midnight.
_LATE_HOURS = 6
# The quantile of the network's levels that an unseen node starts at.
_UNSEEN_QUANTILE = 0.25
# The floors of a level, in units, and of a weekday factor.
_LEAST_LEVEL, _LEAST_FACTOR = 0.01, 1e-3
# A holiday tells if its weekday and the rest day differ by this share, and goes at most this far towards the latter.
_LEAST_CONTRAST, _MOST_REST = 0.1, 1.2


class Profile:
    """A multiplicative seasonal model: level * weekday factor * the hour's share of the day * what is planned."""

    def __init__(self, history: VolumePanel, day: int) -> None:
        self.day, self.covariates, self.nodes = day, history.covariates, history.nodes
        stated = history.day_totals(day - LOOK_BACK_DAYS, day)
        hours = history.read((day - LOOK_BACK_DAYS) * 24, day * 24).reshape(LOOK_BACK_DAYS, 24, -1)
        is_known = ~np.isnan(hours).all(axis=(1, 2)) | ~np.isnan(stated).all(axis=1)
        skipped = int(is_known.argmax()) if is_known.any() else LOOK_BACK_DAYS - 1
        hours, stated, days = hours[skipped:], stated[skipped:], np.arange(day - LOOK_BACK_DAYS + skipped, day)
        slots = np.arange(days[0] * 24, day * 24)
        self.unit, self.is_unit_assumed = units_of(hours, stated)
        clean(hours, self.unit)
        # The most that any node has had in an hour, or in a day stated as a total.
        self.highest = float(max(np.fmax.reduce(hours, None, initial=0), np.fmax.reduce(stated, None, initial=0)))
        self.days_seen = by_nodes(lambda some: (~np.isnan(some)).sum(axis=(0, 1), dtype=np.float32), hours) / 24
        is_holiday = np.isin(days, self.covariates.holidays)
        holiday_hours = hours[is_holiday]
        self._make_ordinary(hours, stated, slots.reshape(-1, 24), is_holiday)

        totals, coverage = day_totals(hours)
        weekdays = weekday(days)
        similarity = weekday_similarity(hours, trend_of(totals), weekdays)
        self.typicality = typicality = day_typicality(hours, totals, weekdays, similarity)
        # For each weekday, how many days of its kind the shapes rest on.
        self.days_alike = similarity[:, weekdays] @ (typicality * (coverage > 0).any(axis=1))
        estimates = estimate_shapes(hours, totals, weekdays, similarity, typicality, self.unit)
        # At a large site, these take hundreds of megabytes, and so do the estimates.
        del hours
        self.noise = estimates.noise
        is_stated = ~np.isnan(stated) & (coverage < _WHOLE_DAY)
        totals, coverage = np.where(is_stated, stated, totals), np.where(is_stated, 1, coverage)
        breaks = np.zeros(totals.shape, bool)
        for start, nodes, _, touched, _ in self.covariates.reroutings:
            breaks[np.ix_(days == (start + _LATE_HOURS) // 24, nodes[touched])] = True
        level, weekday_factors, self.variation = fit_levels(totals, coverage, typicality, weekdays, similarity, breaks)
        self.is_unseen = np.isnan(level)
        self.level = np.maximum(
            filled(level, filled(quantile(level, _UNSEEN_QUANTILE), 24 * self.unit)), _LEAST_LEVEL * self.unit
        )
        self.usual_level = float(np.median(self.level))
        size = (self.level * np.maximum(weekday_factors, _LEAST_FACTOR))[:, None].astype(np.float32)
        shapes = blend_shapes(estimates, size)
        del estimates
        self.week, self.others = shapes.blend, shapes.others
        self.peak = self.week.max(axis=(0, 1))
        self.busy_day, self.rest_day = _busy_and_rest_day(self.week, similarity)
        self.holiday_rest = self._holiday_rest(holiday_hours, days[is_holiday])
        self._lifts = self._fit_lifts(history, slots)

    @cached_property
    def common_week(self) -> Floats:
        """The network's shape at each node's level, for a node whose own past turns out to say nothing."""
        network = self.week[..., ~self.is_unseen].sum(axis=2, keepdims=True) + 1e-6
        return (7 * network / network.sum() * self.level).astype(np.float32)

    def expected(self, slots: Ints, week: Floats | None = None) -> Floats:
        """Slots by nodes, with holidays, routes and events. `week` stands in for the blend."""
        values = self.ordinary(slots, week)
        return values * self.planned(slots) if self.covariates.reroutings or self.covariates.events else values

    def ordinary(self, slots: Ints, week: Floats | None = None) -> Floats:
        week = self.week if week is None else week
        values = week[weekday(slots // 24), slots % 24]
        if self.covariates.holidays and (is_holiday := np.isin(slots // 24, self.covariates.holidays)).any():
            values[is_holiday] += self.holiday_rest * (week[self.rest_day, slots[is_holiday] % 24] - values[is_holiday])
        return values

    def towards_other_day(self, slots: Ints) -> Floats:
        """From each slot's expectation to that of the other kind of day: a day of rest, or a working one."""
        other = np.where(weekday(slots // 24) == self.rest_day, self.busy_day, self.rest_day)
        return (self.week[other, slots % 24] - self.ordinary(slots)) * self.planned(slots)

    def planned(self, slots: Ints) -> Floats:
        """The factor by which route plans and events move each hour."""
        factors = self._routing(slots)
        if events := self.covariates.events:
            factors *= events.combined(np.multiply, self._lifts, 1, slots, self.nodes)
        return factors

    def is_event(self, slots: Ints) -> Flags:
        return self.covariates.events.are_on(slots, self.nodes)

    def scale(self, expected: Floats, slots: Ints, mean: Floats) -> Floats:
        """The usual size of an error around `expected`."""
        return self.noise.form(expected, mean) * self.noise.sizes[slots % 24]

    def _make_ordinary(self, hours: Floats, stated: Floats, slots: Ints, is_holiday: Flags) -> None:
        """In place: leaves out holidays and events, and restates older hours as if today's routes had applied."""
        parts = slices(len(hours), hours[0].size)
        for days in parts if self.covariates.reroutings else ():
            routed = self._routing(slots[days].ravel()).reshape(hours[days].shape)
            hours[days] /= routed
            stated[days] /= routed.mean(axis=1)
        if not (self.covariates.events or is_holiday.any()):
            return
        is_special, (has_any, has_ordinary) = np.empty(hours.shape, bool), np.zeros((2, self.nodes), bool)
        for days in parts:
            is_seen = ~np.isnan(hours[days])
            is_on = self.is_event(slots[days].ravel()).reshape(is_seen.shape)
            is_special[days] = is_on | is_holiday[days, None, None]
            has_any |= is_seen.any(axis=(0, 1))
            has_ordinary |= (is_seen & ~is_special[days]).any(axis=(0, 1))
        is_special &= has_ordinary | ~has_any
        np.copyto(hours, np.nan, where=is_special)
        stated[is_special.any(axis=1)] = np.nan

    def _routing(self, slots: Ints) -> Floats:
        factors, midnight = np.ones((len(slots), self.nodes), np.float32), self.day * 24
        for start, nodes, change, *_ in self.covariates.reroutings:
            is_past = start <= midnight
            if len(rows := np.flatnonzero(slots < start if is_past else slots >= start)):
                row = np.ones(self.nodes, np.float32)
                row[nodes] = change
                factors[rows] = factors[rows] / row if is_past else factors[rows] * row
        return factors

    def _holiday_rest(self, raw: Floats, holidays: Ints) -> float:
        """The mean of the prior and of each past holiday's regression on the way from its weekday to the rest day."""
        seen = [_HOLIDAY_REST]
        for at, day in enumerate(holidays):
            usual = self.week[weekday(day)]
            towards = (self.week[self.rest_day] - usual) * ~np.isnan(raw[at])
            if np.abs(towards).sum() > _LEAST_CONTRAST * usual.sum():
                weight = towards / (usual + self.week[self.rest_day] + self.unit)
                seen.append(
                    float(np.clip((weight * filled(raw[at] - usual)).sum() / (weight * towards).sum(), 0, _MOST_REST))
                )
        return float(np.mean(seen))

    def _fit_lifts(self, history: VolumePanel, slots: Ints) -> Floats:
        events = self.covariates.events
        if not events:
            return np.empty(0, np.float32)

        # The fit has blanked the events' hours, so they are read and cleaned again, if there are any.
        @cache
        def cleaned() -> Floats:
            hours = history.read(slots[0], slots[-1] + 1)
            clean(hours.reshape(-1, 24, self.nodes), self.unit)
            return hours

        def seen(some: Ints) -> tuple[Floats, Floats]:
            hours = cleaned()[some - slots[0]]
            is_seen = ~np.isnan(hours) & ~self.is_unseen
            return np.where(is_seen, hours, 0), is_seen * self.ordinary(some) * self._routing(some)

        return events.lifts(seen, slots, self.level, self.unit)


def _busy_and_rest_day(week: Floats, similarity: Floats) -> tuple[int, int]:
    """The most typical weekday, and the quietest of those unlike it."""
    busy = int(similarity.sum(axis=1).argmax())
    return busy, int((week.sum(axis=(1, 2)) * (1 + similarity[busy])).argmin())
