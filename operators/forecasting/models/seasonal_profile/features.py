"""The features, defined once for training and serving."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Columns, Floats, Ints, filled, weighted
from .bounds import Bounds, bounds_of
from .day_fit import LARGEST_ERROR, DayFit
from .recent_errors import recent_errors
from .spans import over_hours

# The autoregression decays no further beyond this lead.
_DECAY_LEADS = 12
# The seven-day median's gap from the profile is winsorised at this many usual errors.
_LARGEST_MEDIAN_GAP = 5
# The volume, in units, at which the medians' regressors count by half.
_MEDIAN_HALF_UNITS = 3


class HourlyFeatures(NamedTuple):
    """Arrays of (origin, lead) pairs by nodes. Each regressor is a correction to `base`, in units of `scale`."""

    fit: DayFit
    recent: Floats
    origins: Ints
    leads: Ints
    base: Floats
    scale: Floats
    regressors: dict[str, Floats]
    # What tells a tree how far to trust the regressors. Each broadcasts to the shape of `base`.
    conditions: dict[str, Floats]
    # The part of `base` that is due to a change of level since the profile was fitted.
    level_factor: Floats
    bounds: Bounds

    @property
    def targets(self) -> Ints:
        return self.origins + self.leads - 1

    @property
    def nbytes(self) -> int:
        return self.fit.nbytes + sum(each.nbytes for each in (*self.regressors.values(), *self.conditions.values()))

    def corrected(self, correction: Floats) -> Floats:
        return self.bounds.apply(self.base + self.scale * correction)


def _of_short_periods(fit: DayFit, origins: Ints, leads: Ints) -> Columns:
    """How this time of day has lately run, which trees can set against how the hour before the origin had."""
    day, last_week = fit.spans.per_day, over_hours(fit.errors[-7])
    target, before = (origins + leads - 1) % day, (origins - 1 - fit.spans.hour // 2) % day
    found = {"periods_ahead": leads[:, None]}
    for name, errors in (("last_week", last_week), ("lately", fit.smoothed_error)):
        network = errors[:, fit.peers].mean(axis=1, keepdims=True)
        found |= {f"error_{name}": errors[target], f"error_{name}_before": errors[before]}
        found |= {f"network_error_{name}": network[target], f"network_error_{name}_before": network[before]}
    return found


class OriginStates:
    """What the periods before each of some origins say, from which the features of any of their leads are made."""

    def __init__(self, fit: DayFit, recent: Floats, origins: Ints) -> None:
        """`recent` is what `DayFit.recent` reads. Each origin sees only those before it."""
        profile, day, span = fit.profile, fit.spans.per_day, fit.spans.recent
        self.fit, self.recent, self.origins, self.first = fit, recent, np.unique(origins), fit.midnight - span
        slots = np.arange(self.first, fit.midnight + day)
        self.lately, self.was_event = profile.expected(slots), profile.is_event(slots)
        self.towards = profile.towards_other_day(slots)
        windows = np.arange(-span, 0)[:, None] + self.origins - self.first
        # What is learnt during an event says nothing of the hours after it, nor the reverse.
        actual = np.where(self.was_event[windows] == self.was_event[windows[-1]], recent[windows], np.nan)
        self.errors = recent_errors(fit, windows + self.first, actual, self.lately[windows], self.towards[windows])
        self.analogues = weighted(self.errors.pop("analogues"), fit.errors)
        self.bounds = bounds_of(profile, actual[-day:], self.lately[windows[-day:]])


def features_of(states: OriginStates, origins: Ints, leads: Ints) -> HourlyFeatures:
    fit, recent, lately, first = states.fit, states.recent, states.lately, states.first
    profile, targets, day, span = fit.profile, origins + leads - 1, fit.spans.per_day, fit.spans.recent
    which = np.searchsorted(states.origins, origins)
    state = {name: rows[which] if len(rows) > 1 else rows for name, rows in states.errors.items()}
    carries = profile.is_event(targets) == states.was_event[origins - 1 - first]

    hour, is_today = targets % day, (targets < fit.midnight + day)[:, None]
    expected, level_factor = profile.expected(targets), np.where(carries, state["level"], 1)
    announced = profile.planned(targets) * profile.calendar(targets)
    day_type = state["day_type"] * is_today * states.towards[span + hour]
    base = np.maximum(expected + day_type, 0)
    if state["has_opened"].any():
        base = np.where(state["has_opened"], profile.expected(targets, profile.common_week), base)
    base *= level_factor
    scale = profile.scale(base, targets, fit.mean * level_factor)
    signal_to_noise = base / scale
    carried_signal, error = signal_to_noise * carries, state["last_error"] * carries
    lags = np.minimum(leads[:, None], _DECAY_LEADS).astype(np.float32)
    decayed = np.maximum(fit.autocorrelation.mean(axis=0), 0) ** lags
    regressors = {name: state[name] * carried_signal for name in state if "_bias_" in name}
    regressors |= {
        "last_error": error,
        "autoregression": error * np.where(leads[:, None] == 1, fit.autocorrelation[hour], decayed),
        "cross_regression": state["cross_regression"] * carries,
        "day_type": day_type / scale,
    }

    # Other estimates from the node's past, which say nothing once it has left that behind.
    is_same = ~state["has_opened"]
    to_standard = level_factor / scale * is_same
    regressors |= {name: gaps[targets - fit.midnight] * to_standard for name, gaps in fit.shape_gaps.items()}
    day_before = origins - day + (leads - 1) % day - first
    was = lately[day_before] * level_factor
    yesterday = (recent[day_before] - was) / profile.scale(was, targets, fit.mean)
    median_gap = filled((fit.median[hour] - expected) * to_standard)
    regressors |= {
        "seven_day_median": np.clip(median_gap, -_LARGEST_MEDIAN_GAP, _LARGEST_MEDIAN_GAP) * (announced == 1),
        "error_yesterday": filled(np.clip(yesterday, -LARGEST_ERROR, LARGEST_ERROR)) * is_same,
        "smoothed_error": fit.smoothed_error[hour] * is_same,
        "median_error": fit.error_quantiles[1][hour] * is_same,
        "analogue": states.analogues[which, hour] * (is_today & is_same),
    }
    regressors["long_range"] = (
        profile.long_range_gap(targets // day) * signal_to_noise * is_same * (state["level"] == 1)
    )
    # Medians of small counts lie far below their means, which the calibration accounts for.
    for name in ("seven_day_median", "median_error"):
        regressors[name] = regressors[name] * (base / (base + _MEDIAN_HALF_UNITS * profile.unit))
    conditions = {
        "hour": hour[:, None],
        "volume": base / profile.unit,
        "signal_to_noise": signal_to_noise,
        "relative_volume": base / (fit.mean * level_factor),
        "slope": (expected - profile.expected(targets - 1)) * to_standard,
        "days_seen": profile.days_seen * is_same,
        "low_error": fit.error_quantiles[0][hour],
        "high_error": fit.error_quantiles[2][hour],
        **{name: state[name] for name in ("raw_error", "volatility", "network_volatility")},
    }
    if fit.spans.hour > 1:
        conditions |= _of_short_periods(fit, origins, leads)
    bounds = states.bounds.at(which, (leads - 1) * (24 / day), announced, carries)
    return HourlyFeatures(fit, recent, origins, leads, base, scale, regressors, conditions, level_factor, bounds)
