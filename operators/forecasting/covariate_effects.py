"""What covariates such as the weather do to volumes. Arrays are days by periods of the day by nodes.

A generalised additive model with a log link is fitted to each period's departure from the same time on the days
around it. So a covariate is credited only with what the level would not have followed anyway.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..core.periods import DAY
from .numerics.arrays import TINY, Flags, Floats, Ints, filled, known_mean, quantile, share, spread_evenly, weighted
from .numerics.ridge import ridge
from .numerics.slicing import gathered, node_slices
from .numerics.smoothing import carried, sums_around, window_means
from .vintages import ALWAYS_KNOWN, Vintages

# Of the days around, in days.
_HALF_LIFE = 10
# The shape of an effect is fitted on at most this many nodes, and needs this many days.
_NODES, _LEAST_DAYS = 16, 10
# The quantiles at which an effect may bend, and how far it goes beyond the values seen, as a share of their range.
_KNOTS, _EXTRAPOLATION = (0.2, 0.5, 0.8), 0.3
# A covariate that is 0 this often, like rain or a promotion, has 0 as its neutral value.
_OFTEN_ZERO = 0.2
# It drifts if its mean over the days around has this share of the variance of its gap from that.
_DRIFTING = 0.15
# The value itself is this many times as large as the other terms, and so is shrunk less.
_MAIN_TERM = 3
# The ridge penalties to choose from, in days' worth of rows, and the folds of days that choose.
_PENALTIES, _FOLDS = (0.05, 0.3, 1.5, 8), 6
# A covariate stays if its cross-validated gain is this many standard errors, over days.
_SIGNIFICANT = 1.3
_ITERATIONS = 4
_NO_COVARIATE = -1
# Huber's loss is quadratic up to this many median errors.
_HUBER = 2
# The prior deviation of a node's sensitivity to all the covariates, around 1.
_SENSITIVITY_DEVIATION = 0.5
# That of a time of the week, the hours over which it changes, and how many hours' errors count as one.
_TIME_DEVIATION, _SMOOTH_HOURS, _TOGETHER = 0.4, 3, 2
# The first day of each band of leads for which an effect is learnt from vintages of the same notice.
_BANDS = (0, 1, 2, 4, 8)
# A vintage this many seconds later still counts as of the same notice.
_NOTICE_SLACK = 1800
# No covariate moves a volume by more than this, in logs.
_MOST_EFFECT = 2.5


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
        return np.exp(np.clip(logs * self.sensitivity, -_MOST_EFFECT, _MOST_EFFECT), dtype=np.float32)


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
    bases = {name: _Basis(each, past) for name, each in values.items() if _days_known(each[:past]) >= _LEAST_DAYS}
    bases = {name: basis for name, basis in bases.items() if basis.varies}
    some = spread_evenly(nodes, _NODES)
    if not bases or _days_known(actual) < _LEAST_DAYS:
        return {}
    sample = _Sample(actual[..., some], usual[..., some], unit[some])
    terms = {name: basis.gaps(some) for name, basis in bases.items()}
    owners = np.repeat(np.arange(len(terms)), [len(each) for each in terms.values()])
    # The weekdays are fitted again beside them, since `usual` has taken in whatever fell on each by chance.
    weekdays = 3.0 * (np.arange(past) % 7 == np.arange(7)[:, None])[..., None, None] - 3 / 7
    x = np.stack(np.broadcast_arrays(*(term for each in terms.values() for term in each), *weekdays), axis=-1)
    weights, by_weekday = np.split(_regression(sample, x, np.append(owners, [_NO_COVARIATE] * 7)), [-7])
    usual = usual * np.exp(np.tensordot(by_weekday, weekdays, 1))
    sample, x = sample._replace(usual=usual[..., some]), x[..., :-7]
    curves, by_time = {}, _time_sensitivity(sample, x @ weights, first_day, len(next(iter(values.values()))))
    for at, (name, basis) in enumerate(bases.items()):
        if (own := weights[owners == at]).any():
            curves[name] = (by_time * basis.curves(own)).astype(np.float32)

    def sensitivity(part: slice) -> Floats:
        effect = sum(np.broadcast_to(curve[0, :past], actual.shape)[..., part] for curve in curves.values())
        errors, precision = _Sample(actual[..., part], usual[..., part], unit[part]).errors(np.asarray(effect))
        # A day's errors run together.
        precision = precision / np.sqrt(actual.shape[1])
        moments, gram = ((precision * effect * each).sum(axis=(0, 1)) for each in (errors, effect))
        return np.clip(1 + moments / (gram + _SENSITIVITY_DEVIATION**-2), -1, 4)

    found = gathered(sensitivity, node_slices(actual)) if curves and nodes > 1 else np.ones(nodes)
    return {name: (curve, found.astype(np.float32)) for name, curve in curves.items()}


def _time_sensitivity(sample: "_Sample", effect: Floats, first_day: int, days: int) -> Floats:
    """How much of the effect each time of the week feels, as a commute feels the rain less than an outing does.

    It is a Gaussian-process regression of the residuals on the effect, smooth over the hours of weekdays and weekends.
    """
    past, per_day, _ = effect.shape
    errors, precision = sample.errors(effect)
    hours = min(per_day, 24)
    is_weekend = (first_day + np.arange(days) + 3) % 7 >= 5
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


class _Basis:
    """A linear spline of the value, with terms for the hours or days before it and for its whole day."""

    def __init__(self, values: Floats, past: int) -> None:
        seen = values[:past].reshape(-1, values.shape[2])
        self._is_positive = bool(np.nanmin(seen) >= 0)
        if values.shape[2] > 1:
            # Orders at a large node and at a small one are on scales of their own.
            values = share(values, filled(known_mean(np.abs(seen))), np.nan) if self._is_positive else values
        known = values[:past][~np.isnan(values[:past])]
        self.varies = bool(len(known) and known.std() > TINY * (1 + abs(known.mean())))
        self._values, self._past, self._known = values, past, known

    def gaps(self, nodes: Ints) -> list[Floats]:
        """What is regressed on: each term's scaled gap from the days around, on the past days."""
        return [(term - around)[: self._past] for term, around, _ in self._scaled_terms(nodes)]

    def curves(self, weights: Floats) -> Floats:
        """The effect against the usual values, and stacked on it, that of the usual values against the neutral one.

        A covariate that drifts, like the temperature, leaves its drift to the level, so that the season is not lost
        on days for which it is not known. For any other, usual is its mean.
        """
        found = np.zeros((3, *self._values.shape), np.float32)
        for weight, each in zip(weights, self._scaled_terms(slice(None)), strict=True):
            found += weight * np.stack(each)
        (effect, around, at_zero), is_known = found, ~np.isnan(self._values)
        seen = np.where(is_known, around, np.nan)[: self._past]
        drift = filled(np.square(seen - known_mean(seen))).sum()
        if drift < _DRIFTING * np.square(effect - around)[: self._past].sum():
            around = filled(known_mean(seen)) * is_known
        return np.stack([effect - around, (around - at_zero) * ((self._known == 0).mean() >= _OFTEN_ZERO)])

    def _scaled_terms(self, nodes: Ints | slice) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Each term, its mean over the past days around, and its value at 0. All are 0 where the value is unknown."""
        values = self._values[..., nodes] if self._values.shape[2] > 1 else self._values
        is_known, past = ~np.isnan(values), self._past
        count = sums_around(is_known * (np.arange(len(values)) < past)[:, None, None], _HALF_LIFE)[: past + 1]
        rows = np.minimum(np.arange(len(values)), past)
        for at, (term, at_zero) in enumerate(self._terms(values)):
            term = filled(term) * is_known
            seen = np.concatenate([term[:past], 0 * term[:1]])
            around = filled(carried(share(sums_around(seen, _HALF_LIFE), count, np.nan)))[rows] * is_known
            size = np.sqrt(np.square(term - around)[:past].sum() / max(is_known[:past].sum(), 1)) + TINY
            size /= 1 if at else _MAIN_TERM
            yield term / size, around / size, at_zero * is_known / size

    def _terms(self, values: Floats) -> Iterator[tuple[Floats, float]]:
        known, per_day = self._known, values.shape[1]
        low, high = known.min(), known.max()
        level = np.clip(values, low - _EXTRAPOLATION * (high - low), high + _EXTRAPOLATION * (high - low))
        main = [(level, 0.0)]
        if self._is_positive and high > low and (floor := known.mean() / 20) and ((known > low) & (known < high)).any():
            main.append((np.log(np.clip(values, 0, 4 * high) + floor), float(np.log(floor))))
        yield from main
        for knot in np.unique(np.quantile(known, _KNOTS)).tolist():
            if low < knot < high:
                yield np.maximum(level - knot, 0), max(-knot, 0)
        hour = max(per_day // 24, 1)
        windows = [(-lag, 1 - lag) for lag in (1, 2, 3)]
        if per_day > 1:
            windows = [(-hour, 0), (-4 * hour, -hour), (1, 1 + 2 * hour), (-per_day - 3 * hour, 3 * hour - per_day)]
        term, at_zero = main[-1]
        for first, end in windows:
            means = window_means(term.reshape(-1, values.shape[2]), first, end).reshape(values.shape)
            yield filled(means, term), at_zero
        if per_day > 1:
            daytime = known_mean(term[:, per_day // 4 : 7 * per_day // 8].swapaxes(0, 1))[:, None]
            yield filled(daytime + 0 * term, term), at_zero


class _Sample(NamedTuple):
    actual: Floats
    usual: Floats
    unit: Floats

    def errors(self, effect: Floats) -> tuple[Floats, Floats]:
        """The working residuals of a log link around that effect, and their precision under Huber's loss."""
        is_known = ~np.isnan(self.actual + self.usual)
        factors, actual, usual = np.exp(np.clip(effect, -_MOST_EFFECT, _MOST_EFFECT)), self.actual, self.usual
        level = share(*(sums_around(np.where(is_known, each, 0), _HALF_LIFE) for each in (actual, usual * factors)))
        expected = np.where(is_known, usual, 0) * level * factors
        mean = expected.sum(axis=(0, 1)) / np.maximum(is_known.sum(axis=(0, 1)), 1) + self.unit
        errors = np.clip(filled(actual - expected) / (expected + self.unit), -1, 3) * (expected > 0)
        size = np.abs(errors) * np.sqrt(expected / mean)
        typical = filled(quantile(np.where(expected > mean / 10, size, np.nan).reshape(-1, len(mean))), 1.0) + 0.003
        return errors, expected / mean / (1.5 * typical) ** 2 / np.maximum(size / (_HUBER * typical), 1)


def _regression(sample: _Sample, x: Floats, owners: Ints) -> Floats:
    """Ridge regression by Gauss-Newton steps. Cross-validation by days picks the penalty and drops covariates."""
    weights, is_kept, penalty = np.zeros(x.shape[-1]), np.ones(x.shape[-1], bool), _PENALTIES[2]
    for step in range(_ITERATIONS):
        effect = x @ weights
        errors, precision = sample.errors(effect)
        days = _DayMoments(x, errors + effect, precision)
        if step == _ITERATIONS - 2:
            penalty = min(_PENALTIES, key=partial(days.total_loss, is_kept))
            is_kept = days.helpful(owners, penalty)
        weights = days.solved(is_kept, penalty)
    return weights


class _DayMoments:
    """Each day's part in the normal equations, scaled so that a penalty counts days."""

    def __init__(self, x: Floats, target: Floats, precision: Floats) -> None:
        days, moments = len(x), precision * target
        if x.shape[2] == 1:
            precision, moments = precision.sum(axis=2), moments.sum(axis=2)
        x, total = x.reshape(days, -1, x.shape[-1]), max(precision.sum() / days, TINY)
        self._grams = (x * precision.reshape(days, -1, 1)).swapaxes(1, 2) @ x / total
        self._moments = x.swapaxes(1, 2) @ moments.reshape(days, -1, 1) / total
        self._folds = np.arange(days) // 2 % _FOLDS

    def solved(self, is_kept: Flags, penalty: float) -> Floats:
        return self._ridge(self._grams.sum(axis=0), self._moments.sum(axis=0), is_kept, penalty)[:, 0]

    def total_loss(self, is_kept: Flags, penalty: float) -> float:
        return float(self._losses(is_kept, penalty).sum())

    def helpful(self, owners: Ints, penalty: float) -> Flags:
        """Backward elimination of the covariates that own the terms."""
        is_kept = np.ones(len(owners), bool)
        while len(candidates := np.unique(owners[is_kept & (owners != _NO_COVARIATE)])):
            whole, scores = self._losses(is_kept, penalty), {}
            for owner in candidates.tolist():
                gains = self._losses(is_kept & (owners != owner), penalty) - whole
                scores[owner] = gains.sum() / (gains.std() * np.sqrt(len(gains)) + TINY)
            if min(scores.values()) >= _SIGNIFICANT:
                break
            is_kept &= owners != min(scores, key=scores.__getitem__)
        return is_kept

    @cached_property
    def _without_folds(self) -> tuple[Floats, Floats]:
        others = self._folds != np.arange(_FOLDS)[:, None]
        return weighted(others, self._grams), weighted(others, self._moments)

    def _losses(self, is_kept: Flags, penalty: float) -> Floats:
        """Of each day, less a constant, with its fold left out."""
        fitted = self._ridge(*self._without_folds, is_kept, penalty)[self._folds]
        return ((self._grams @ fitted - 2 * self._moments) * fitted).sum(axis=(1, 2))

    @staticmethod
    def _ridge(gram: Floats, moments: Floats, is_kept: Flags, penalty: float) -> Floats:
        return ridge(gram * is_kept * is_kept[:, None], moments * is_kept[:, None], penalty)
