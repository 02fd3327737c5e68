"""Each covariate's factor for each period and node, from the vintages that suit each lead."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...core.periods import DAY
from ..numerics.arrays import Floats, Ints, spread_evenly
from ..numerics.slicing import gathered, node_slices
from ..vintages import ALWAYS_KNOWN, Vintages
from ..volume_panel import weekday
from .basis import SplineBasis
from .regression import MOST_EFFECT, NO_COVARIATE, Observations, fitted_weights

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

    def values_of(vintages: Vintages) -> Floats:
        return vintages.values(first_day * per_day, (first_day + days) * per_day, DAY // per_day).reshape(
            days, per_day, -1
        )

    newest = {name: values_of(vintages) for name, vintages in series.items()}
    effects, taught = _fitted(actual, usual, newest, unit, first_day), newest
    latest, is_dated = dict(effects), {name: (each.known_from > ALWAYS_KNOWN).any() for name, each in series.items()}
    for first, end in zip(_BANDS, (*_BANDS[1:], days), strict=True):
        if past + first >= days:
            break
        given = {}
        for name, vintages in series.items():
            if (notice := vintages.notice((today + first) * DAY, (today + end) * DAY)) is not None:
                given[name] = newest[name]
                if (
                    not (is_earlier := vintages.known_from <= vintages.time - notice + _NOTICE_SLACK).all()
                    and is_dated[name]
                ):
                    earlier = values_of(vintages.where(is_earlier))[:past]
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
        name: CovariateEffect(first_day * per_day, curves[0].reshape(shape), curves[1].reshape(shape), sensitivity)
        for name, (curves, sensitivity) in effects.items()
    }


def _days_known(values: Floats) -> int:
    return int((~np.isnan(values)).any(axis=(1, 2)).sum())


def _fitted(
    actual: Floats, usual: Floats, values: Mapping[str, Floats], unit: Floats, first_day: int
) -> dict[str, tuple[Floats, Floats]]:
    """By name: the curve and the usual effect stacked, and each node's sensitivity."""
    past, nodes = len(actual), actual.shape[2]
    bases = {name: SplineBasis(each, past) for name, each in values.items() if _days_known(each[:past]) >= _LEAST_DAYS}
    bases = {name: basis for name, basis in bases.items() if basis.varies}
    some = spread_evenly(nodes, _NODES)
    if not bases or _days_known(actual) < _LEAST_DAYS:
        return {}
    sample = Observations(actual[..., some], usual[..., some], unit[some])
    terms = {name: basis.gaps(some) for name, basis in bases.items()}
    owners = np.repeat(np.arange(len(terms)), [len(each) for each in terms.values()])
    # The weekdays are fitted again beside them, since `usual` has taken in whatever fell on each by chance.
    weekdays = 3.0 * (np.arange(past) % 7 == np.arange(7)[:, None])[..., None, None] - 3 / 7
    x = np.stack(np.broadcast_arrays(*(term for each in terms.values() for term in each), *weekdays), axis=-1)
    weights, by_weekday = np.split(fitted_weights(sample, x, np.append(owners, [NO_COVARIATE] * 7)), [-7])
    usual = usual * np.exp(np.tensordot(by_weekday, weekdays, 1))
    sample, x = sample._replace(usual=usual[..., some]), x[..., :-7]
    curves, by_time = {}, _time_sensitivity(sample, x @ weights, first_day, len(next(iter(values.values()))))
    for at, (name, basis) in enumerate(bases.items()):
        if (own := weights[owners == at]).any():
            curves[name] = (by_time * basis.curves(own)).astype(np.float32)

    def sensitivity(part: slice) -> Floats:
        effect = sum(np.broadcast_to(curve[0, :past], actual.shape)[..., part] for curve in curves.values())
        errors, precision = Observations(actual[..., part], usual[..., part], unit[part]).errors(np.asarray(effect))
        # A day's errors run together.
        precision = precision / np.sqrt(actual.shape[1])
        moments, gram = ((precision * effect * each).sum(axis=(0, 1)) for each in (errors, effect))
        return np.clip(1 + moments / (gram + _SENSITIVITY_DEVIATION**-2), -1, 4)

    found = gathered(sensitivity, node_slices(actual)) if curves and nodes > 1 else np.ones(nodes)
    return {name: (curve, found.astype(np.float32)) for name, curve in curves.items()}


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
