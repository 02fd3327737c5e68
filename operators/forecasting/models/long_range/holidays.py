"""What each public holiday, and each day around it, does at each node."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...numerics.arrays import Flags, Floats, Ints, share
from .repeats import Residuals, by_pairs

# How far a holiday is taken to resemble the quietest weekday, until one has been seen.
_REST = 0.6
# By distance in days: the prior deviation of one holiday's effect from that of holidays in general.
_DEVIATIONS = np.array([0.25, 0.08, 0.05, 0.04, 0.03, 0.02, 0.01, 0.01], np.float32)
REACH = len(_DEVIATIONS) - 1
# An analogue's weight if it fell on another weekday, for the holiday itself and around it; and on another kind of day.
_OTHER_WEEKDAY, _OTHER_WEEKDAY_AROUND, _OTHER_KIND = 0.7, 0.2, 0.01
# The weight of a year against the one after it.
_DISCOUNT = 0.85
# The same holiday differs from year to year by this multiple of the usual noise, and by this much more.
_NOISE_FACTOR, _OWN_NOISE = 1.3, 0.02
# Holidays in general count as a guess of this many days, and the days around them as this many.
_PRIOR_DAYS, _PRIOR_DAYS_AROUND = 0.4, 8
# Holidays whose effects have this variance or more are taken not to agree.
_DISAGREEMENT = 0.04
# The days around holidays are winsorised at this, where all holidays are pooled.
_LIMIT_AROUND = 0.25
# That of one day next to a holiday.
_AROUND_SHRINKAGE = _DEVIATIONS[1] ** 4


class HolidayCalendar(NamedTuple):
    """For each day, the nearest holiday's name as a number, and the days since it. Out of reach, the name is -1."""

    names: Ints
    offsets: Ints

    @classmethod
    def of(cls, days: Ints, holidays: Mapping[int, str]) -> "HolidayCalendar":
        if not holidays:
            return cls(np.full(len(days), -1), np.full(len(days), REACH + 1))
        dates = np.array(sorted(holidays))
        nearest = np.searchsorted((dates[1:] + dates[:-1]) / 2, days)
        names, offsets = pd.factorize(np.array([holidays[day] for day in dates.tolist()]))[0], days - dates[nearest]
        return cls(np.where(np.abs(offsets) <= REACH, names[nearest], -1), offsets)

    @property
    def is_holiday(self) -> Flags:
        return self.offsets == 0


def holiday_factors(
    days: Ints, calendar: HolidayCalendar, residuals: Residuals, week: Floats, is_rest: Flags
) -> tuple[Floats, Floats]:
    """Each day's factor and its standard deviation, by hierarchical shrinkage, with the day itself left out.

    The same day of the same holiday in other years is shrunk towards the node's habit on all holidays, and that
    towards its quietest weekday. `week` has the weekday factor of each day, and `is_rest` marks weekends.
    """
    factors, deviations = np.ones(week.shape, np.float32), np.zeros(week.shape, np.float32)
    near = np.flatnonzero(calendar.names >= 0)
    seen = near[near < len(residuals.values)]
    if not len(near):
        return factors, deviations
    values, weights = residuals.values[seen], residuals.weights[seen]

    # Each day, and each past day at the same offset from a holiday.
    pairs = np.nonzero(calendar.offsets[near, None] == calendar.offsets[seen])
    targets, sources = near[pairs[0]], seen[pairs[1]]

    def same(keys: np.ndarray) -> Flags:
        return keys[targets] == keys[sources]

    def moments(kernel: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
        analogues = by_pairs(pairs[0], pairs[1], kernel, len(near), len(seen))
        count = analogues(weights)
        mean = share(analogues(weights * values), count)
        return count, mean, np.maximum(share(analogues(weights * values**2), count) - mean**2, 0)

    distance = np.abs(calendar.offsets[near, None])
    other_weekday = np.where(calendar.is_holiday[targets], _OTHER_WEEKDAY, _OTHER_WEEKDAY_AROUND)
    kernel = np.where(same(days % 7), 1, np.where(same(is_rest), other_weekday, _OTHER_KIND))
    kernel = kernel * _DISCOUNT ** np.maximum(np.abs(targets - sources) / 365 - 1, 0)

    is_around = calendar.offsets[seen, None] != 0
    count, mean, spread = moments(kernel, np.where(is_around, np.clip(values, -_LIMIT_AROUND, _LIMIT_AROUND), values))
    guess = (distance == 0) * (share(week[-7:].min(axis=0), week[near], 1.0).clip(max=1) - 1).astype(np.float32) * _REST
    agreement = np.where(count > 1.2, np.clip(spread / _DISAGREEMENT, 0.02, 1), 1)
    prior_days = np.where(distance == 0, _PRIOR_DAYS * agreement, _PRIOR_DAYS_AROUND)
    habit = guess + count / (count + prior_days) * (mean - guess)

    count, mean, _ = moments(kernel * same(calendar.names), values)
    noise = (_NOISE_FACTOR * residuals.noise) ** 2 + _OWN_NOISE**2
    expected = is_around * weights * _DEVIATIONS[np.abs(calendar.offsets[seen, None])] ** 2
    excess = is_around * weights * (np.minimum(values**2, _LIMIT_AROUND**2) - residuals.noise**2)
    # The prior of the days around holidays is scaled by what they have shown at the node, by the method of moments.
    scale = ((expected * excess).sum(axis=0) + _AROUND_SHRINKAGE) / (
        np.square(expected).sum(axis=0) + _AROUND_SHRINKAGE
    )
    prior = _DEVIATIONS[distance] ** 2 * np.where(distance == 0, np.maximum(agreement, 0.1), np.clip(scale, 0.1, 4))
    # A heavy-tailed prior, so that a large effect such as a sale on the day after is not shrunk away.
    signal = prior + np.maximum((mean - habit) ** 2 - 4 * noise, 0) * ((distance <= 1) | (count > 1.2)) / 2
    keep = count * signal / (count * signal + noise)
    factors[near] = np.maximum(1 + habit + keep * (mean - habit), 0)
    deviations[near] = np.sqrt((1 - keep) * prior)
    return factors, deviations
