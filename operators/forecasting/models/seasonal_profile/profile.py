"""What each node is expected to get in any hour, as fitted at one midnight from the eight weeks before it."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from propcache.api import cached_property

from ...numerics.arrays import Flags, Floats, Ints, filled, quantile, share
from ...numerics.slicing import by_nodes, slices
from ...volume_panel import VolumePanel, weekday
from .cleaning import clean, day_totals, units_of
from .day_factors import SHUT, WHOLE_DAY, DayFactors
from .days import day_typicality, weekday_similarity
from .levels import fit_levels, trend_of
from .shapes import blend_shapes, estimate_shapes
from .spans import Spans, whole_hours

LOOK_BACK_DAYS = 56
# A route change counts as a break on the next day if it starts within this many hours of midnight.
_LATE_HOURS = 6
# The quantile of the network's levels that an unseen node starts at.
_UNSEEN_QUANTILE = 0.25
# The floors of a level, in units, and of a weekday factor.
_LEAST_LEVEL, _LEAST_FACTOR = 0.01, 1e-3
# A holiday takes the shape of the rest day as far as its volume goes towards that, if the two differ by this share.
_LEAST_CONTRAST = 0.1
# The long-range model's day is believed up to this share away from the profile's.
_LARGEST_GAP = 0.3


class Profile:
    """A multiplicative seasonal model: level * weekday factor * share of the day * calendar * what is planned."""

    def __init__(self, history: VolumePanel, day: int, factors: DayFactors) -> None:
        self.per_day = per_day = history.period.per_day
        self.spans = Spans(per_day)
        self.day, self.covariates, self.nodes = day, history.covariates, history.nodes
        stated = history.day_totals(day - LOOK_BACK_DAYS, day)
        hours = history.read((day - LOOK_BACK_DAYS) * per_day, day * per_day).reshape(LOOK_BACK_DAYS, per_day, -1)
        is_known = ~np.isnan(hours).all(axis=(1, 2)) | ~np.isnan(stated).all(axis=1)
        skipped = int(is_known.argmax()) if is_known.any() else LOOK_BACK_DAYS - 1
        hours, stated, days = hours[skipped:], stated[skipped:], np.arange(day - LOOK_BACK_DAYS + skipped, day)
        slots = np.arange(days[0] * per_day, day * per_day)
        self.unit, self.is_unit_assumed = units_of(hours, stated)
        clean(hours, self.unit)
        # The most that any node has had in an hour, or in a day known only as a total.
        totals = stated[:, np.isnan(hours).all(axis=(0, 1))]
        self.highest = float(max(np.fmax.reduce(hours, None, initial=0), np.fmax.reduce(totals, None, initial=0)))
        self.days_seen = by_nodes(lambda some: (~np.isnan(some)).sum(axis=(0, 1), dtype=np.float32), hours) / per_day
        self.days = factors
        self.effects, self._holidays = factors.covariate_effects, np.array(list(self.covariates.holidays), np.int64)
        self._make_ordinary(hours, stated, slots.reshape(-1, per_day), np.isin(days, self._holidays))

        totals, coverage = day_totals(hours)
        weekdays = weekday(days)
        by_hour = whole_hours(hours)
        similarity = weekday_similarity(by_hour, trend_of(totals), weekdays)
        self.typicality = typicality = day_typicality(by_hour, totals, weekdays, similarity)
        # For each weekday, how many days of its kind the shapes rest on.
        self.days_alike = similarity[:, weekdays] @ (typicality * (coverage > 0).any(axis=1))
        estimates = estimate_shapes(hours, totals, weekdays, similarity, typicality, self.unit)
        # At a large site, these take hundreds of megabytes, and so do the estimates.
        del hours, by_hour
        self.noise = estimates.noise
        is_stated = ~np.isnan(stated) & (coverage < WHOLE_DAY)
        totals, coverage = np.where(is_stated, stated, totals), np.where(is_stated, 1, coverage)
        breaks = np.zeros(totals.shape, bool)
        for start, nodes, _, touched, _ in self.covariates.reroutings:
            breaks[np.ix_(days == (start + _LATE_HOURS * self.spans.hour) // per_day, nodes[touched])] = True
        level, weekday_factors, self.variation = fit_levels(totals, coverage, typicality, weekdays, similarity, breaks)
        self.is_unseen = np.isnan(level)
        self.level = np.maximum(
            filled(level, filled(quantile(level, _UNSEEN_QUANTILE), per_day * self.unit)), _LEAST_LEVEL * self.unit
        )
        self.usual_level = float(np.median(self.level))
        size = (self.level * np.maximum(weekday_factors, _LEAST_FACTOR))[:, None].astype(np.float32)
        shapes = blend_shapes(estimates, size)
        del estimates
        self.week, self._others = shapes.blend, shapes.others
        self.peak = self.week.max(axis=(0, 1))
        self.busy_day, self.rest_day = _busy_and_rest_day(self.week, similarity)
        self._weekday_totals = self.week.sum(axis=1)
        self._lifts, self._lift_deviations = self._fit_lifts(history, slots)

    def take_others(self) -> dict[str, Floats]:
        """The estimates of the week that were blended. They are most of a profile's memory, so it gives them away."""
        others, self._others = self._others, {}
        return others

    @cached_property
    def common_week(self) -> Floats:
        """The network's shape at each node's level, for a node whose own past turns out to say nothing."""
        network = self.week[..., ~self.is_unseen].sum(axis=2, keepdims=True) + 1e-6
        return (7 * network / network.sum() * self.level).astype(np.float32)

    def expected(self, slots: Ints, week: Floats | None = None) -> Floats:
        """Slots by nodes, with the calendar, routes, events and covariates. `week` stands in for the blend."""
        values, covariates = self.ordinary(slots, week), self.covariates
        return values * self.planned(slots) if covariates.reroutings or covariates.events or self.effects else values

    def week_at(self, slots: Ints, week: Floats | None = None) -> Floats:
        return (self.week if week is None else week)[weekday(slots // self.per_day), slots % self.per_day]

    def ordinary(self, slots: Ints, week: Floats | None = None) -> Floats:
        """With the calendar. A holiday's total is the long-range model's, and its shape leans to the rest day's."""
        values, days = self.week_at(slots, week), slots // self.per_day
        for day in np.intersect1d(days, self._holidays).tolist() if len(self._holidays) else ():
            own, rest = self._weekday_totals[[weekday(day), self.rest_day]]
            if (own - rest).sum() > _LEAST_CONTRAST * own.sum():
                lost = (own * (1 - self.days.holiday(np.array([day])))).sum()
                way, is_on = np.clip(lost / (own - rest).sum(), 0, 1), days == day
                resting = (self.week if week is None else week)[self.rest_day, slots[is_on] % self.per_day]
                values[is_on] = (values[is_on] + way * (resting - values[is_on])) * share(
                    own, own + way * (rest - own), 1.0
                )
        return values * self.calendar(slots)

    def calendar(self, slots: Ints) -> Floats | float:
        return self.days.season(slots // self.per_day) * self.days.holiday(slots // self.per_day)

    def ordinary_days(self, days: Ints) -> Floats:
        """Days' totals with the calendar and the covariates."""
        totals = self._weekday_totals[weekday(days)] * self.days.season(days) * self.days.holiday(days)
        return totals * self._over_days(days, self._by_covariates) if self.effects else totals

    def planned_days(self, days: Ints) -> Floats:
        """The factor by which route plans and events move each day."""
        return self._over_days(days, lambda slots: self.planned(slots) / self._by_covariates(slots))

    def long_range_gap(self, days: Ints) -> Floats | float:
        """The long-range model's total over the profile's, less 1, at a site that is old enough for it."""
        if not self.days.is_mature:
            return 0.0
        distinct, rows = np.unique(days, return_inverse=True)
        fit, own = self.days.long_range, self.ordinary_days(distinct)
        gap = filled((self.days.ordinary(distinct) - own) / (own + self.unit)) * (fit.ongoing.age == 0)
        return np.clip(gap, -_LARGEST_GAP, _LARGEST_GAP)[rows]

    def towards_other_day(self, slots: Ints) -> Floats:
        """From each slot's expectation to that of the other kind of day: a day of rest, or a working one."""
        other = np.where(weekday(slots // self.per_day) == self.rest_day, self.busy_day, self.rest_day)
        other = self.week[other, slots % self.per_day] * self.days.season(slots // self.per_day)
        return (other - self.ordinary(slots)) * self.planned(slots)

    def planned(self, slots: Ints) -> Floats:
        """The factor by which route plans, events and covariates move each hour."""
        return self._routing(slots) * self._by_events(slots) * self._by_covariates(slots)

    def planned_deviation(self, slots: Ints) -> Floats:
        """The standard deviation of that factor."""
        events = self.covariates.events
        by_events = events.combined(np.maximum, self._lift_deviations * events.share, 0, slots, self.nodes)
        return np.hypot(self.covariates.routing_deviation(slots, self.day * self.per_day, self.nodes), by_events)

    def factors(self, slots: Ints) -> dict[str, Floats | float]:
        """By the name of each part. A covariate's is against its neutral value."""
        season = self.days.season(slots // self.per_day)
        holiday = share(self.ordinary(slots), self.week_at(slots) * season, 1.0) if len(self._holidays) else 1.0
        factors = {
            "season": season,
            "holiday": holiday,
            "event": self._by_events(slots),
            "route_change": self._routing(slots),
        }
        for name in self.covariates.series:
            effect = self.effects.get(name)
            factors[f"covariate:{name}"] = (
                effect.factors(slots) * effect.factors(slots, of_usual=True) if effect else 1.0
            )
        return factors

    def is_event(self, slots: Ints) -> Flags:
        return self.covariates.events.are_on(slots, self.nodes)

    def scale(self, expected: Floats, slots: Ints, mean: Floats) -> Floats:
        """The usual size of an error around `expected`."""
        return self.noise.form(expected, mean) * self.noise.sizes[slots % self.per_day]

    def _make_ordinary(self, hours: Floats, stated: Floats, slots: Ints, is_holiday: Flags) -> None:
        """In place: leaves out holidays and events, and takes out the calendar, covariates and older routes."""
        parts = slices(len(hours), hours[0].size)
        for days in parts:
            some, shape = slots[days].ravel(), hours[days].shape
            if np.ndim(calendar := self.calendar(some)) or self.covariates.reroutings or self.effects:
                factors = np.broadcast_to(calendar * self._by_covariates(some), (len(some), self.nodes)).reshape(shape)
                factors = np.where(is_holiday[days, None, None], 1, np.where(factors > SHUT, factors, np.nan))
                factors = factors * self._routing(some).reshape(shape)
                hours[days] /= factors
                stated[days] /= factors.mean(axis=1)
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
        return self.covariates.routing(slots, self.day * self.per_day, self.nodes)

    def _by_events(self, slots: Ints) -> Floats | float:
        events = self.covariates.events
        return events.combined(np.multiply, events.diluted(self._lifts), 1, slots, self.nodes) if events else 1.0

    def _by_covariates(self, slots: Ints) -> Floats | float:
        return math.prod((effect.factors(slots) for effect in self.effects.values()), start=1.0)

    def _over_days(self, days: Ints, factors_of: Callable[[Ints], Floats | float]) -> Floats:
        """Each day's mean factor, weighted by its hours' volumes."""
        slots = (days[:, None] * self.per_day + np.arange(self.per_day)).ravel()
        usual = self.week_at(slots)
        moved, whole = (
            each.reshape(len(days), self.per_day, self.nodes).sum(axis=1) for each in (usual * factors_of(slots), usual)
        )
        return share(moved, whole, 1.0)

    def _fit_lifts(self, history: VolumePanel, slots: Ints) -> tuple[Floats, Floats]:
        events = self.covariates.events
        if not events:
            return np.empty(0, np.float32), np.empty(0, np.float32)

        # The fit has blanked the events' hours, so they are read and cleaned again, if there are any.
        @cache
        def cleaned() -> Floats:
            hours = history.read(slots[0], slots[-1] + 1)
            clean(hours.reshape(-1, self.per_day, self.nodes), self.unit)
            return hours

        def seen(some: Ints) -> tuple[Floats, Floats]:
            hours = cleaned()[some - slots[0]]
            is_seen = ~np.isnan(hours) & ~self.is_unseen
            return np.where(is_seen, hours, 0), is_seen * self.ordinary(some) * self._routing(
                some
            ) * self._by_covariates(some)

        sums = events.sums(seen, slots, self.nodes)
        earlier = self.days.earlier_event_sums(slots[0], sums[1] == 0)
        return events.lifts(np.where(np.any(earlier > 0, axis=0), earlier, sums), self.level, self.unit)


def _busy_and_rest_day(week: Floats, similarity: Floats) -> tuple[int, int]:
    """The most typical weekday, and the quietest of those unlike it."""
    busy = int(similarity.sum(axis=1).argmax())
    return busy, int((week.sum(axis=(1, 2)) * (1 + similarity[busy])).argmin())
