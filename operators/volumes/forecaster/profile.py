"""What each node is expected to get in any hour, as fitted at one midnight from the eight weeks before it."""

import numpy as np

from .arrays import Flags, Floats, Ints, filled, quantile
from .cleaning import day_totals, drop_freaks, since_opening, unit_of
from .days import day_trust, weekday_likeness
from .levels import fit_levels, trend_of
from .past import Occasion, Past, weekday
from .shapes import fit_shapes

LOOK_BACK_DAYS = 56
_CLOSURE_WORDS = ("closure", "closed", "shutdown")
# How far a public holiday is taken to resemble the quietest weekday, until one has been seen.
_HOLIDAY_REST = 0.6


class Profile:
    def __init__(self, past: Past, day: int) -> None:
        self.day, self.agenda, self.nodes = day, past.agenda, past.nodes
        stated = past.day_totals(day - LOOK_BACK_DAYS, day)
        raw = past.slots((day - LOOK_BACK_DAYS) * 24, day * 24).reshape(LOOK_BACK_DAYS, 24, -1)
        is_known = ~np.isnan(raw).all(axis=(1, 2)) | ~np.isnan(stated).all(axis=1)
        skipped = int(is_known.argmax()) if is_known.any() else LOOK_BACK_DAYS - 1
        raw, stated, days = raw[skipped:], stated[skipped:], np.arange(day - LOOK_BACK_DAYS + skipped, day)
        slots = np.arange(days[0] * 24, day * 24)
        self.unit = unit_of(raw)
        drop_freaks(raw, self.unit)
        raw = since_opening(raw, self.unit)
        # The most that any node has had in an hour, or in a day stated as a total.
        self.highest = float(max(np.fmax.reduce(raw, None, initial=0), np.fmax.reduce(stated, None, initial=0)))
        self.days_seen = (~np.isnan(raw)).sum(axis=(0, 1), dtype=np.float32) / 24

        # Holidays and events are left out, and older hours are restated as if today's routes had applied.
        hours, ordinary_stated = raw, stated
        if self.agenda.reroutings:
            routed = self._routing(slots).reshape(hours.shape)
            hours, ordinary_stated = hours / routed, stated / routed.mean(axis=1)
        is_special = self.is_occasion(slots).reshape(hours.shape) | np.isin(days, self.agenda.holidays)[:, None, None]
        if is_special.any():
            is_special &= (~np.isnan(hours) & ~is_special).any(axis=(0, 1)) | np.isnan(hours).all(axis=(0, 1))
            hours = np.where(is_special, np.nan, hours)
            ordinary_stated = np.where(is_special.any(axis=1), np.nan, ordinary_stated)

        totals, cover = day_totals(hours)
        weekdays = weekday(days)
        likeness = weekday_likeness(hours, trend_of(totals), weekdays)
        self.trust = trust = day_trust(hours, totals, weekdays, likeness)
        # For each weekday, how many days of its kind the shapes rest on.
        self.days_alike = likeness[:, weekdays] @ (trust * (cover > 0).any(axis=1))
        shapes = fit_shapes(hours, totals, weekdays, likeness, trust, self.unit)
        self.noise = shapes.noise
        is_stated = ~np.isnan(ordinary_stated) & (cover < 0.9)
        totals, cover = np.where(is_stated, ordinary_stated, totals), np.where(is_stated, 1, cover)
        breaks = np.zeros(totals.shape, bool)
        for start, _, touched in self.agenda.reroutings:
            breaks[days == (start + 6) // 24] |= touched
        level, rhythm, self.wobble = fit_levels(totals, cover, trust, weekdays, likeness, breaks)
        self.is_unseen = np.isnan(level)
        self.level = np.maximum(filled(level, filled(quantile(level, 0.25), 24 * self.unit)), 0.01 * self.unit)
        self.usual_level = float(np.median(self.level))
        size = (self.level * np.maximum(rhythm, 1e-3))[:, None].astype(np.float32)
        self.week = (shapes.blend * size).astype(np.float32)
        # The network's shape at each node's level, for a node whose own past turns out to say nothing.
        network = self.week[..., ~self.is_unseen].sum(axis=2, keepdims=True) + 1e-6
        self.common_week = (7 * network / network.sum() * self.level).astype(np.float32)
        self.others = {name: (shape * size).astype(np.float32) for name, shape in shapes.others.items()}
        self.peak = self.week.max(axis=(0, 1))
        self.busy_day, self.rest_day = _busy_and_rest_day(self.week, likeness)
        self.holiday_rest = self._holiday_rest(raw, days)
        self.lifts = self._lifts(raw.reshape(len(slots), -1), slots)

    def expected(self, slots: Ints, week: Floats | None = None) -> Floats:
        """Slots by nodes, with holidays, routes and events. `week` stands in for the blend."""
        values = self.ordinary(slots, week)
        return values * self.planned(slots) if self.agenda.reroutings or self.agenda.occasions else values

    def ordinary(self, slots: Ints, week: Floats | None = None) -> Floats:
        week = self.week if week is None else week
        values = week[weekday(slots // 24), slots % 24]
        if self.agenda.holidays and (is_holiday := np.isin(slots // 24, self.agenda.holidays)).any():
            values[is_holiday] += self.holiday_rest * (week[self.rest_day, slots[is_holiday] % 24] - values[is_holiday])
        return values

    def towards_other_day(self, slots: Ints) -> Floats:
        """From each slot's expectation to that of the other kind of day: a day of rest, or a working one."""
        other = np.where(weekday(slots // 24) == self.rest_day, self.busy_day, self.rest_day)
        return (self.week[other, slots % 24] - self.ordinary(slots)) * self.planned(slots)

    def planned(self, slots: Ints) -> Floats:
        """The factor by which route plans and events move each hour."""
        factors = self._routing(slots)
        for occasion in self.agenda.occasions:
            if (rows := _during(occasion, slots)).any():
                factors[rows] *= np.where(occasion.nodes, self.lifts[occasion.name], 1)
        return factors

    def is_occasion(self, slots: Ints) -> Flags:
        flags = np.zeros((len(slots), self.nodes), bool)
        for occasion in self.agenda.occasions:
            flags[_during(occasion, slots)] |= occasion.nodes
        return flags

    def scale(self, expected: Floats, slots: Ints, mean: Floats) -> Floats:
        """The usual size of an error around `expected`."""
        return self.noise.form(expected, mean) * self.noise.sizes[slots % 24]

    def _routing(self, slots: Ints) -> Floats:
        factors, midnight = np.ones((len(slots), self.nodes), np.float32), self.day * 24
        for start, change, _ in self.agenda.reroutings:
            if start <= midnight:
                factors[slots < start] /= change
            else:
                factors[slots >= start] *= change
        return factors

    def _holiday_rest(self, raw: Floats, days: Ints) -> float:
        seen = [_HOLIDAY_REST]
        for at in np.flatnonzero(np.isin(days, self.agenda.holidays)):
            usual = self.week[weekday(days[at])]
            towards = (self.week[self.rest_day] - usual) * ~np.isnan(raw[at])
            if np.abs(towards).sum() > 0.1 * usual.sum():
                weight = towards / (usual + self.week[self.rest_day] + self.unit)
                seen.append(float(np.clip((weight * filled(raw[at] - usual)).sum() / (weight * towards).sum(), 0, 1.2)))
        return float(np.mean(seen))

    def _lifts(self, hours: Floats, slots: Ints) -> dict[str, Floats]:
        """What events of each name have done to each node, leaning on what they did to all."""
        lifts = {}
        for name in {occasion.name for occasion in self.agenda.occasions}:
            actual, usual = np.zeros((2, self.nodes), np.float32)
            for occasion in self.agenda.occasions:
                if occasion.name == name and (rows := _during(occasion, slots)).any():
                    is_seen = ~np.isnan(hours[rows]) & occasion.nodes & ~self.is_unseen
                    actual += np.where(is_seen, hours[rows], 0).sum(axis=0)
                    usual += (is_seen * self.ordinary(slots[rows]) * self._routing(slots[rows])).sum(axis=0)
            prior = 0.0 if any(word in name.lower() for word in _CLOSURE_WORDS) else 1.0
            pull = 0.02 * self.level.mean()
            common = (actual.sum() + prior * pull) / (usual.sum() + pull)
            pull = 0.25 * self.level + 20 * self.unit
            lifts[name] = np.maximum((actual + common * pull) / (usual + pull), 1e-4).astype(np.float32)
        return lifts


def _during(occasion: Occasion, slots: Ints) -> Flags:
    return (slots >= occasion.start) & (slots < occasion.end)


def _busy_and_rest_day(week: Floats, likeness: Floats) -> tuple[int, int]:
    """The most typical weekday, and the quietest of those unlike it."""
    busy = int(likeness.sum(axis=1).argmax())
    return busy, int((week.sum(axis=(1, 2)) * (1 + likeness[busy])).argmin())
