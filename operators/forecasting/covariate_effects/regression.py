"""The regression on all covariates' terms, and which of them help."""

from functools import partial
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from ..numerics.arrays import TINY, Flags, Floats, Ints, filled, quantile, share, weighted
from ..numerics.ridge import ridge
from ..numerics.smoothing import sums_around
from .basis import HALF_LIFE

# The ridge penalties to choose from, in days' worth of rows, and the folds of days that choose.
_PENALTIES, _FOLDS = (0.05, 0.3, 1.5, 8), 6
# A covariate stays if its cross-validated gain is this many standard errors, over days.
_SIGNIFICANT = 1.3
_ITERATIONS = 4
NO_COVARIATE = -1
# Huber's loss is quadratic up to this many median errors.
_HUBER = 2
# No covariate moves a volume by more than this, in logs.
MOST_EFFECT = 2.5


class Observations(NamedTuple):
    actual: Floats
    usual: Floats
    unit: Floats

    def errors(self, effect: Floats) -> tuple[Floats, Floats]:
        """The working residuals of a log link around that effect, and their precision under Huber's loss."""
        is_known = ~np.isnan(self.actual + self.usual)
        factors, actual, usual = np.exp(np.clip(effect, -MOST_EFFECT, MOST_EFFECT)), self.actual, self.usual
        level = share(*(sums_around(np.where(is_known, each, 0), HALF_LIFE) for each in (actual, usual * factors)))
        expected = np.where(is_known, usual, 0) * level * factors
        mean = expected.sum(axis=(0, 1)) / np.maximum(is_known.sum(axis=(0, 1)), 1) + self.unit
        errors = np.clip(filled(actual - expected) / (expected + self.unit), -1, 3) * (expected > 0)
        size = np.abs(errors) * np.sqrt(expected / mean)
        typical = filled(quantile(np.where(expected > mean / 10, size, np.nan).reshape(-1, len(mean))), 1.0) + 0.003
        return errors, expected / mean / (1.5 * typical) ** 2 / np.maximum(size / (_HUBER * typical), 1)


class Regressors(NamedTuple):
    """The terms that all nodes share, as days by periods by terms, and then their own, with an axis of nodes."""

    shared: Floats
    own: Floats

    def times(self, weights: Floats) -> Floats:
        count = self.shared.shape[2]
        return (self.shared @ weights[:count])[..., None] + weights[count:] @ self.own

    def products(self, target: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """For each day, X'WX and X'Wy. Where a term is shared, the nodes are summed first."""
        shared, own = self
        across, weighted_own = shared.swapaxes(1, 2), own * precision[:, :, None]
        mixed = across @ np.einsum("dpkn->dpk", weighted_own)
        of_own = (weighted_own @ own.swapaxes(2, 3)).sum(axis=1)
        grams = np.block(
            [[across @ (shared * precision.sum(axis=2)[..., None]), mixed], [mixed.swapaxes(1, 2), of_own]]
        )
        moments = across @ (precision * target).sum(axis=2)[..., None], (weighted_own @ target[..., None]).sum(axis=1)
        return grams, np.concatenate(moments, axis=1)


def fitted_weights(sample: Observations, x: Regressors, owners: Ints) -> Floats:
    """Ridge regression by Gauss-Newton steps. Cross-validation by days picks the penalty and drops covariates."""
    weights, is_kept, penalty = np.zeros(len(owners)), np.ones(len(owners), bool), _PENALTIES[2]
    for step in range(_ITERATIONS):
        effect = x.times(weights)
        errors, precision = sample.errors(effect)
        days = _DayMoments(x, errors + effect, precision)
        if step == _ITERATIONS - 2:
            penalty = min(_PENALTIES, key=partial(days.total_loss, is_kept))
            is_kept = days.helpful(owners, penalty)
        weights = days.solved(is_kept, penalty)
    return weights


class _DayMoments:
    """Each day's part in the normal equations, scaled so that a penalty counts days."""

    def __init__(self, x: Regressors, target: Floats, precision: Floats) -> None:
        days = len(target)
        self._grams, self._moments = x.products(target, precision / max(precision.sum() / days, TINY))
        self._folds = np.arange(days) // 2 % _FOLDS

    def solved(self, is_kept: Flags, penalty: float) -> Floats:
        return self._ridge(self._grams.sum(axis=0), self._moments.sum(axis=0), is_kept, penalty)[:, 0]

    def total_loss(self, is_kept: Flags, penalty: float) -> float:
        return float(self._losses(is_kept, penalty).sum())

    def helpful(self, owners: Ints, penalty: float) -> Flags:
        """Backward elimination of the covariates that own the terms."""
        is_kept = np.ones(len(owners), bool)
        while len(candidates := np.unique(owners[is_kept & (owners != NO_COVARIATE)])):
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
