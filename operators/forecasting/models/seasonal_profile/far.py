"""Joins the near leads to the long-range model's days, which the profile spreads over their periods."""

from typing import NamedTuple

import numpy as np

from ...location_scale import ErrorTable, LocationScaleForecast
from ...numerics.arrays import Columns, Floats, Ints, filled, hypot, share
from ...volume_forecast import NodeTraits
from ..long_range.breaks import jump_limit
from ..long_range.forecaster import WIDTH, after_break, day_arrays, with_break
from ..long_range.repeats import posterior_slope
from .profile import Profile

# The profile's prior weight against the long-range model on the third day, and what it keeps with each day after.
_PROFILE_WEIGHT, _WEIGHT_DECAY, _WEIGHT_DEVIATION = 0.45, 0.87, 0.2
# A node has only the profile's weight while it has so few days, and then less by 1 / e with each as many.
_YOUNG_DAYS = 7
# A change of level that the last hours show is taken for a break at nodes with this many days.
_ESTABLISHED_DAYS = 10
# A break that still holds in the latest hours is as likely to end in the next day as in this share of a later one.
_FIRST_DAY = 0.55


class NearLeads(NamedTuple):
    """Arrays of leads by nodes."""

    centre: Floats
    width: Floats
    cell: Ints
    # For each node: the change of level that the last hours show, and whether it follows a plan or an event.
    level_factor: Floats
    is_announced: np.ndarray


class FarDays(NamedTuple):
    """What both models said at a midnight of the days from the third on. Arrays are days by nodes."""

    day: int
    short: Floats
    long: Floats
    planned: Floats
    unit: Floats

    @classmethod
    def of(cls, profile: Profile, count: int) -> "FarDays":
        days = np.arange(profile.day + 2, profile.day + count)
        return cls(profile.day, *_day_totals(profile, days), profile.planned_days(days), profile.unit)


def profile_weight(hindcasts: list[FarDays], actual: Floats, first_day: int) -> float:
    """The profile's weight on the third day, by the regression of the long-range model's errors on their gap.

    `actual` has the totals of the days from `first_day`, which followed the midnights of those `hindcasts`.
    """
    rows = []
    for day, *said, unit in hindcasts:
        days = np.arange(day + 2, first_day + len(actual))
        short, long, planned = (each[: len(days)] for each in said)
        errors = actual[days - first_day] / planned - long
        decay, is_used = _WEIGHT_DECAY ** (days[:, None] - day - 2.0), ~np.isnan(errors)
        size = np.sqrt(filled(long) + unit)
        rows.append(
            [filled(each).reshape(-1, 1) for each in (decay * (short - long) / size, errors / size, is_used * 1.0)]
        )
    if not rows:
        return _PROFILE_WEIGHT
    x, y, weights = (np.concatenate(each) for each in zip(*rows, strict=True))
    # The days are the independent evidence, however many nodes and origins there are.
    weights = weights * len(actual) / max(weights.sum(), len(actual))
    return float(posterior_slope(x, y, weights, _PROFILE_WEIGHT, _WEIGHT_DEVIATION)[0])


def whole_forecast(
    profile: Profile,
    near: NearLeads,
    slots: Ints,
    table: ErrorTable,
    traits: NodeTraits,
    weight: float,
    noise_width: float,
) -> LocationScaleForecast:
    """Days' totals beyond the near leads are a weighted mean of the profile's and the long-range model's."""
    fit, per_day, count = profile.days.long_range, profile.per_day, len(near.centre)
    rows = slots // per_day - profile.day
    ahead = np.arange(rows[-1] + 1)
    short, long = _day_totals(profile, profile.day + ahead)
    old = np.where(np.isnan(long), 1, share(filled(long), short, 1.0))
    youth = np.exp(np.minimum(1 - fit.days_seen / _YOUNG_DAYS, 0))
    is_broken, ratio, age = _breaks(profile, near, short[0], long[0])
    weights = np.maximum(weight * _WEIGHT_DECAY ** np.maximum(ahead[:, None] - 2.0, 0), youth) * ~is_broken
    blended = (old + weights * (1 - old)) * np.where(
        is_broken, 1, near.level_factor ** np.maximum(youth, near.is_announced)
    )

    usual, expected = profile.ordinary(slots), profile.expected(slots)
    centre, planned = expected * blended[rows].astype(np.float32), usual * profile.planned_deviation(slots)
    noise = profile.scale(centre, slots, profile.level / per_day)
    arrays = day_arrays(fit, rows, centre, planned, noise * noise_width, profile.unit)
    new = after_break(arrays, ratio, profile.unit) if is_broken.any() else arrays
    earlier = {name: values.copy() for name, values in arrays.items()} if is_broken.any() else arrays
    # The near leads are calibrated on ordinary days. Once a day has begun, its own hours tell how it runs.
    unseen = np.where(rows[:count] == 0, 1 - np.minimum(2 * (slots[0] % per_day) / per_day, 1), 1)[:, None]
    planned[:count] = hypot(
        planned[:count], unseen * profile.week_at(slots[:count]) * fit.holiday_deviation[rows[:count]]
    )
    width = hypot(near.width, WIDTH * planned[:count])
    mean = table.mean_of(near.centre, near.width, near.cell, traits.is_counts)
    for each in (arrays, new):
        each["mean"] = each["mean"].copy()
        for name, values in (("centre", near.centre), ("width", width), ("cell", near.cell), ("mean", mean)):
            each[name][:count] = values
    if is_broken.any():
        days_on = np.arange(1, len(slots) + 1) / per_day
        days_on = _FIRST_DAY * np.sqrt(np.minimum(days_on, 1)) + np.maximum(days_on - 1, 0)
        chance = fit.ongoing._replace(age=age, ratio=ratio).chance(days_on, single_days=0)
        arrays = with_break(earlier, new, chance, is_broken) | {
            name: np.where(is_broken, new[name], arrays[name]) for name in new
        }

    trend = np.where(np.arange(len(slots))[:, None] < count, 1, fit.trend[rows] ** (1 - weights[rows]))
    flat = profile.week.mean(axis=(0, 1))
    level = np.tile(flat, (len(slots), 1))
    level[count:] *= (blended[rows] / trend)[count:]
    factors = {"trend": trend, **profile.factors(slots)}
    factors["season"] = factors["season"] * share(profile.week_at(slots), flat, 1.0)
    for effect in profile.effects.values():
        level /= effect.factors(slots, of_usual=True)
    is_near = np.arange(len(slots))[:, None] < count
    arrays |= {f"factor:{name}": each for name, each in factors.items() if name.startswith("cov") or np.any(each != 1)}
    arrays |= {"level": level, "usual": usual * np.where(is_near, 1, blended[rows].astype(np.float32)), "noise": noise}
    arrays |= {"day": slots[:, None] // per_day, "is_near": is_near} | ({"planned": planned} if planned.any() else {})
    return LocationScaleForecast(
        table,
        _shaped(arrays, centre.shape),
        traits._replace(break_ratio=ratio),
        profile.variation,
        per_day,
    )


def _shaped(arrays: Columns, shape: tuple[int, ...]) -> Columns:
    return {name: each if name in ("day", "is_near") else np.broadcast_to(each, shape) for name, each in arrays.items()}


def _day_totals(profile: Profile, days: Ints) -> tuple[Floats, Floats]:
    """The profile's and the long-range model's, without events and under today's routes."""
    return profile.ordinary_days(days), profile.days.ordinary(days)


def _breaks(profile: Profile, near: NearLeads, short: Floats, long: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """Where the profile has followed a sudden change that may not last; its size; and its age in days."""
    fit = profile.days.long_range
    limit, floor = jump_limit(fit.noise), profile.level / 1000 + profile.unit / 100
    ratio = filled((short * near.level_factor + floor) / (long + floor), 1.0)
    is_sudden = (fit.ongoing.age > 0) | (np.abs(np.log(near.level_factor)) > limit / 2)
    is_broken = (
        is_sudden & (np.abs(np.log(ratio)) > limit / 2) & (fit.days_seen >= _ESTABLISHED_DAYS) & ~near.is_announced
    )
    return is_broken & (long > floor), np.where(is_broken, ratio, 1), np.maximum(fit.ongoing.age, 1)
