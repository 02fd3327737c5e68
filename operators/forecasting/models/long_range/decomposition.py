"""Splits days' totals into a level and the calendar's factors, by backfitting with robust estimates."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, filled, known_mean, share
from ...numerics.smoothing import window_means
from . import year
from .holidays import HolidayCalendar, holiday_factors
from .repeats import Residuals
from .rhythms import rhythm_factors
from .week import SHUT, by_day, first_weekdays, local_level, recent_weekdays, weekday_factors, weekday_noise

# In days, the moving medians: one too slow to follow a rhythm, and one that follows the seasons.
_SLOW, LOCAL = 57, 15
# A weekday is one of rest where the network has less than this share of its busiest day.
_REST_SHARE = 0.8
# The share of a node's mean that is added to a level, so that its log is finite.
_FLOOR = 0.02


class Decomposition(NamedTuple):
    """Factors are for the past and the coming days. A past day's are estimated without it."""

    week: Floats
    # Of the month, of cycles, and of single days of the year.
    rhythms: Floats
    season: Floats
    # The past days' season as other years alone would have given it.
    hindcast_season: Floats
    holiday: Floats
    holiday_deviation: Floats
    # The local level of the past days, with their season still in it.
    level: Floats
    # The relative deviation of a day from that: for each node, and for each day.
    noise: Floats
    day_noise: Floats
    is_intermittent: Flags

    @property
    def variance(self) -> Floats:
        """The relative variance of each day by itself."""
        return self.day_noise**2 + (self.holiday_deviation / (self.holiday + SHUT)) ** 2

    @property
    def past_calendar(self) -> Floats:
        """The past days' factors, but for the season."""
        past = len(self.level)
        return self.week[:past] * self.rhythms[:past] * self.holiday[:past]


def decompose(values: Floats, days: Ints, holidays: Mapping[int, str], unit: Floats) -> Decomposition:
    """`values` are the ordinary past days, and `days` numbers them and those to come."""
    past, calendar = len(values), HolidayCalendar.of(days, holidays)
    is_plain = ~calendar.is_holiday[:past, None]
    plain = np.where(is_plain | np.isnan(np.where(is_plain, values, np.nan)).all(axis=0), values, np.nan)
    weekdays, is_intermittent = first_weekdays(plain)
    week, ones = by_day(weekdays, past, len(days)), np.ones((len(days), values.shape[1]), np.float32)
    network = weekdays @ np.sqrt(filled(known_mean(plain)))
    is_rest = by_day(network < _REST_SHARE * network.max(), past, len(days))

    def errors_of(some: Floats, factors: Floats, level: Floats) -> tuple[Floats, Floats, Floats]:
        """Relative errors, with their deviation for each node and for each weekday."""
        expected = level * week[:past] * factors[:past]
        errors = ((some - expected) / (expected + unit)).astype(np.float32)
        errors[~((week[:past] > SHUT) & (expected > 0))] = np.nan
        return errors, *weekday_noise(np.where(is_plain, errors, np.nan))

    def residuals_of(some: Floats, factors: Floats, level: Floats) -> Residuals:
        errors, noise, by_weekday = errors_of(some, factors, level)
        weights = ~np.isnan(errors) * by_day(np.minimum(noise / by_weekday, 1), past, past)
        return Residuals(filled(errors), weights, noise)

    def level_of(factors: Floats, width: int = LOCAL) -> Floats:
        return local_level(plain, (week * factors)[:past], width, is_intermittent, unit)

    def refitted_week(factors: Floats, level: Floats) -> Floats:
        expected, noise = level * factors[:past], errors_of(plain, factors, level)[2]
        ratios = np.where(factors[:past] > SHUT, share(plain, expected, np.nan), np.nan)
        return weekday_factors(ratios, noise * np.maximum(weekdays, 2 * SHUT), len(days), is_intermittent)

    # Averaged, since a median flips where half of the days are high.
    slow = residuals_of(plain, ones, window_means(level_of(ones, _SLOW), -14, 14))
    rhythms = rhythm_factors(days, slow, ~is_rest & ~calendar.is_holiday)
    level = level_of(rhythms)
    week = refitted_week(rhythms, level)
    holiday, holiday_deviation, season, hindcast_season = ones, ones * 0, ones, ones[:past]
    if (calendar.names >= 0).any():
        for _ in range(2):
            holiday, holiday_deviation = holiday_factors(
                days, calendar, residuals_of(values, rhythms, level), week, is_rest
            )
            level = level_of(rhythms * holiday)
    if past >= year.LEAST_DAYS:
        yearly = year.yearly_days(days, residuals_of(plain, rhythms * holiday, level))
        rhythms = rhythms * np.where(calendar.is_holiday[:, None], 1, yearly)
        week = refitted_week(rhythms * holiday, level)
        level = level_of(rhythms * holiday)
        floor = _FLOOR * filled(known_mean(plain)) + unit
        season, hindcast_season = map(np.exp, year.yearly_season(days, level + floor, ~np.isnan(plain)))
    week = week * recent_weekdays(residuals_of(plain, rhythms * holiday, level), is_rest)
    _, noise, by_weekday = errors_of(plain, rhythms * holiday, level)
    return Decomposition(
        week,
        rhythms,
        season,
        hindcast_season,
        holiday,
        holiday_deviation,
        level,
        noise,
        by_day(by_weekday, past, len(days)),
        is_intermittent,
    )
