"""Each covariate's factor for each period and node, from the vintages that suit each lead."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.periods import DAY
from ..numerics.arrays import Floats, Ints, spread_evenly
from ..numerics.slicing import gathered, node_slices
from ..vintages import ALWAYS_KNOWN, Vintages
from ..volume_panel import weekday
from .basis import SplineBasis
from .regression import MOST_EFFECT, NO_COVARIATE, Observations, Regressors, fitted_weights

# The shape of an effect is fitted on at most this many nodes, and needs this many days.
_NODES, _LEAST_DAYS = 16, 10
# The prior deviation of a node's sensitivity to all the covariates, around 1.
_SENSITIVITY_DEVIATION = 0.5
# That of a time of the week, the hours over which it changes, and how many hours' errors count as one.
_TIME_DEVIATION, _SMOOTH_HOURS, _TOGETHER = 0.4, 3, 2
# The first day of each band of leads for which an effect is learnt from vintages of the same notice.
_BANDS = (0, 1, 2, 4, 8)
# A vintage this many seconds later still counts as of the same notice.
_NOTICE_SLACK = 1800


class CovariateEffect(NamedTuple):
    """From the slot `first` on, as periods by nodes or by 1, in logs."""

    first: int
    # Against the usual values of the covariate, and the effect of those against its neutral value.
    curve: Floats
    usual: Floats
    sensitivity: Floats

    def factors(self, slots: Ints, of_usual: bool = False) -> Floats:
        curve, rows = self.usual if of_usual else self.curve, slots - self.first
        logs = curve[np.clip(rows, 0, len(curve) - 1)] * ((rows >= 0) & (rows < len(curve)))[:, None]
        return np.exp(np.clip(logs * self.sensitivity, -MOST_EFFECT, MOST_EFFECT), dtype=np.float32)


def covariate_effects(
    actual: Floats, usual: Floats, first_day: int, days_ahead: int, series: Mapping[str, Vintages], unit: Floats
) -> dict[str, CovariateEffect]:
    """Of those that help. `usual` is in proportion to what each past period would bring without them.

    The past is explained by the newest vintages. A coming day's effect is learnt from vintages that were given as
    far ahead as its own, where there are such, so a forecast that is often wrong gets less weight.
    """
    past, per_day, _ = actual.shape
    today = first_day + past
    reach = max((int(each.time.max(initial=0)) // DAY + 1 for each in series.values()), default=today)
    days = past + int(np.clip(reach - today, 1, days_ahead))

    def values_of(vintages: Vintages, notice: float | None = None) -> Floats:
        values = vintages.values(first_day * per_day, (first_day + days) * per_day, DAY // per_day, notice)
        return values.reshape(days, per_day, -1)

    newest = {name: values_of(vintages) for name, vintages in series.items()}
    effects, taught = _fitted(actual, usual, newest, unit, first_day), newest
    latest, is_dated = (
        dict(effects),
        {name: (each.known_from[-1:] > ALWAYS_KNOWN).any() for name, each in series.items()},
    )
    for first, end in zip(_BANDS, (*_BANDS[1:], days), strict=True):
        if past + first >= days:
            break
        given = {}
        for name, vintages in series.items():
            if (notice := vintages.notice((today + first) * DAY, (today + end) * DAY)) is not None:
                given[name] = newest[name]
                if is_dated[name]:
                    earlier = values_of(vintages, notice - _NOTICE_SLACK)[:past]
                    if _days_known(earlier) >= min(_days_known(newest[name][:past]), 2 * _LEAST_DAYS):
                        given[name] = np.concatenate([earlier, newest[name][past:]])
        if not given:
            continue
        if given.keys() != taught.keys() or not all(np.array_equal(given[n], taught[n], equal_nan=True) for n in given):
            latest, taught = _fitted(actual, usual, given, unit, first_day), given
        rows = slice(past + first, past + end)
        for name in sorted(effects.keys() | latest.keys()):
            if name not in effects:
                effects[name] = (np.zeros_like(latest[name][0]), latest[name][1])
            curves = effects[name][0].copy()
            curves[:, rows] = latest[name][0][:, rows] if name in latest else 0
            effects[name] = curves, effects[name][1]
    shape = days * per_day, -1
    return {
        name: CovariateEffect(first_day * per_day, curves[0].reshape(shape), curves[1].reshape(shape), sensitivity())
        for name, (curves, sensitivity) in effects.items()
    }


def _days_known(values: Floats) -> int:
    return int((~np.isnan(values)).any(axis=(1, 2)).sum())


def _fitted(
    actual: Floats, usual: Floats, values: Mapping[str, Floats], unit: Floats, first_day: int
) -> dict[str, tuple[Floats, Callable[[], Floats]]]:
    """By name: the curve and the usual effect stacked, and what works out each node's sensitivity, if it is needed."""
    past, per_day, nodes = actual.shape
    some = spread_evenly(nodes, _NODES)
    bases = {
        name: SplineBasis(each, past, some) for name, each in values.items() if _days_known(each[:past]) >= _LEAST_DAYS
    }
    bases = {
        name: basis for name, basis in sorted(bases.items(), key=lambda item: not item[1].is_shared) if basis.varies
    }
    if not bases or _days_known(actual) < _LEAST_DAYS:
        return {}
    sample = Observations(actual[..., some], usual[..., some], unit[some])
    # The weekdays are fitted again beside them, since `usual` has taken in whatever fell on each by chance.
    weekdays = 3.0 * (np.arange(past)[:, None] % 7 == np.arange(7)) - 3 / 7
    owners = np.repeat([NO_COVARIATE, *range(len(bases))], [7, *(basis.gaps.shape[2] for basis in bases.values())])
    shared = (basis.gaps[..., 0] for basis in bases.values() if basis.is_shared)
    own = (basis.gaps for basis in bases.values() if not basis.is_shared)
    x = Regressors(
        np.concatenate([np.repeat(weekdays[:, None], per_day, axis=1), *shared], axis=2),
        np.concatenate([np.empty((past, per_day, 0, len(some))), *own], axis=2),
    )
    weights = fitted_weights(sample, x, owners)
    by_weekday = np.exp(weekdays @ weights[:7])[:, None, None]
    sample, effect = sample._replace(usual=sample.usual * by_weekday), x.times(weights * (owners != NO_COVARIATE))
    curves, by_time = {}, _time_sensitivity(sample, effect, first_day, len(next(iter(values.values()))))
    for at, (name, basis) in enumerate(bases.items()):
        if (its := weights[owners == at]).any():
            curves[name] = (by_time * basis.curves(its)).astype(np.float32)

    def sensitivity(part: slice) -> Floats:
        effect = sum(np.broadcast_to(curve[0, :past], actual.shape)[..., part] for curve in curves.values())
        errors, precision = Observations(
            actual[..., part], usual[..., part] * by_weekday.astype(usual.dtype), unit[part]
        ).errors(np.asarray(effect))
        # A day's errors run together.
        precision = precision / np.sqrt(actual.shape[1])
        moments, gram = ((precision * effect * each).sum(axis=(0, 1)) for each in (errors, effect))
        return np.clip(1 + moments / (gram + _SENSITIVITY_DEVIATION**-2), -1, 4)

    @cache
    def of_all() -> Floats:
        return (gathered(sensitivity, node_slices(actual)) if nodes > 1 else np.ones(nodes)).astype(np.float32)

    return {name: (curves[name], of_all) for name in values if name in curves}


def _time_sensitivity(sample: Observations, effect: Floats, first_day: int, days: int) -> Floats:
    """How much of the effect each time of the week feels, as a commute feels the rain less than an outing does.

    It is a Gaussian-process regression of the residuals on the effect, smooth over the hours of weekdays and weekends.
    """
    past, per_day, _ = effect.shape
    errors, precision = sample.errors(effect)
    hours = min(per_day, 24)
    is_weekend = weekday(first_day + np.arange(days)) >= 5
    cells = is_weekend[:, None] * hours + np.arange(per_day) * hours // per_day
    moments, weights = (
        np.bincount(cells[:past].ravel(), (precision * effect * each).sum(axis=2).ravel(), 2 * hours)
        for each in (errors, effect)
    )
    kind, hour = np.divmod(np.arange(2 * hours), hours)
    near = np.exp(-np.abs(hour[:, None] - hour) / _SMOOTH_HOURS)
    kernel = _TIME_DEVIATION**2 * (near + 1) / 2 * (0.3 + 0.7 * (kind[:, None] == kind))
    # The errors of nodes and of neighbouring periods run together.
    together = np.sqrt(errors.shape[2] * per_day / hours) * _TOGETHER
    found = np.linalg.solve(np.eye(2 * hours) + kernel * weights / together, kernel @ moments / together)
    return np.clip(1 + found, 0, 3)[cells][..., None]
