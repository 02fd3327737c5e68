"""Estimates the size of each component, and each month's volatility, from a flow's history."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_lapack_funcs

from ...numerics.arrays import Floats
from ..monthly import calendar
from ..monthly.panel import YEAR, Flow
from .kernels import CALENDAR, COMPONENTS, DYNAMIC, GROWTH, SEASON, Priors, dynamic_kernels, kernels
from .shocks import find_shocks

_IS_GROWTH, _IS_SEASON, _IS_CALENDAR = (np.isin([*COMPONENTS], [*group]) for group in (GROWTH, SEASON, CALENDAR))
# All of the following were set by hand. The prior mean grows by this much a month, which is 2.4% a year.
_USUAL_GROWTH = 0.002
# The roughness that the priors are meant for, the bounds on a flow's multiple of it, and the changes needed to tell.
_USUAL_ROUGHNESS, _ROUGHNESS_BOUNDS, _LEAST_CHANGES = 0.06, (0.05, 50), 9
# Scoring steps between one estimate of the volatility and the next.
_ROUNDS = (2, 1, 1, 2)
# How far a log-variance may move in one step, and from its prior in all.
_LARGEST_STEP, _FURTHEST = 1.5, 10
_VOLATILITY_BANDWIDTH_MONTHS = 3
# The usual volatility counts as this many months, and no squared innovation as more than the second.
_PRIOR_MONTHS, _LARGEST_SQUARE = 1.5, 12

# scipy's wrappers would take longer than these do, on matrices so small.
_cholesky, _triangular_inverse = get_lapack_funcs(("potrf", "trtri"), dtype=float)


class Fit(NamedTuple):
    """In logarithms, for the history's months and those after it."""

    # What each month's length adds.
    length: Floats
    mean: Floats
    # Covariances: of the whole, and of two of its parts.
    whole: Floats
    season: Floats
    calendar: Floats


# The hindcasts that share a fit come one after the other.
@lru_cache(maxsize=4)
def fit(flow: Flow, after: int, country: str | None, priors: Priors) -> Fit:
    """The maximum a posteriori variances, and the volatility, laid over the flow's months and so many `after`.

    It takes Newton steps in the log-variances, with the average information matrix in place of the Hessian.
    """
    months, history = range(flow.first, flow.origin + after), flow.logs(flow.months)
    places, known = np.arange(len(months)), np.flatnonzero(np.isfinite(history))
    length = np.log(calendar.days(flow.first + places) * YEAR / 365.25)
    mean = length + _USUAL_GROWTH * places
    mean += np.median(history[known] - mean[known])
    observed, seen = history[known] - mean[known], kernels(months, known, country)

    medians, deviations = np.array(priors).T
    centre, precision = 2 * np.log(medians) + ~_IS_GROWTH * np.log(_roughness(history)), 1 / (2 * deviations) ** 2
    logs, volatility = centre, np.ones(len(months))
    # The first year only introduces the season.
    nearness = np.exp(-(((places[:, None] - known) / _VOLATILITY_BANDWIDTH_MONTHS) ** 2) / 2) * (known >= YEAR)
    for stage, rounds in enumerate(_ROUNDS, 1):
        for _ in range(rounds):
            gradient, information = _scores(seen, np.exp(logs), observed)
            step = np.linalg.solve(information + np.diag(precision), gradient - precision * (logs - centre))
            logs = (logs + step.clip(-_LARGEST_STEP, _LARGEST_STEP)).clip(centre - _FURTHEST, centre + _FURTHEST)
        if stage < len(_ROUNDS):
            volatility *= _volatility(_covariance(np.exp(logs), seen), observed, nearness)
            dynamic_kernels(volatility[: len(history)], known, out=seen[: len(DYNAMIC)])

    whole, variances = kernels(months, places, country), np.exp(logs)
    dynamic_kernels(volatility, places, out=whole[: len(DYNAMIC)])
    parts = np.tensordot(variances * [_IS_SEASON, _IS_CALENDAR], whole, 1)
    return Fit(length, mean, _covariance(variances, whole), *parts)


def whitening(covariance: Floats) -> Floats:
    """W, the inverse of the lower Cholesky factor. W y are the standardised innovations, and W'W is the precision."""
    factor, failure = _cholesky(covariance.T)
    if failure:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    return _triangular_inverse(factor, overwrite_c=True)[0].T


def _covariance(variances: Floats, each: Floats) -> Floats:
    """The constant stands for the flow's unknown size."""
    return (variances @ each.reshape(len(each), -1) + 1).reshape(each.shape[1:])


def _scores(seen: Floats, variances: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """The log-likelihood's gradient in the log-variances, and the average information (Gilmour and others, 1995)."""
    white = whitening(_covariance(variances, seen))
    precision = find_shocks(white.T @ white, observed).precision
    weights = precision @ observed
    means, traces = variances[:, None] * (seen @ weights), seen.reshape(len(seen), -1) @ precision.ravel()
    return (means @ weights - variances * traces) / 2, means @ precision @ means.T / 2


def _volatility(covariance: Floats, observed: Floats, nearness: Floats) -> Floats:
    """Local volatility: the squared standardised innovations, smoothed by a normal kernel and shrunk towards 1.

    A crisis then counts for less in the season and the trend than the calm years do.
    """
    white = whitening(covariance)
    shocks = find_shocks(white.T @ white, observed)
    squares = (white @ (observed - shocks.passing - shocks.lasting)) ** 2
    return (nearness @ np.minimum(squares, _LARGEST_SQUARE) + _PRIOR_MONTHS) / (nearness.sum(axis=1) + _PRIOR_MONTHS)


def _roughness(logs: Floats) -> float:
    """The median change of the yearly growth from one month to the next, as a multiple of the usual."""
    changes = np.abs(np.diff(logs[YEAR:] - logs[:-YEAR])) / _USUAL_ROUGHNESS
    changes = changes[np.isfinite(changes)]
    return float(np.clip(np.median(changes), *_ROUGHNESS_BOUNDS)) if len(changes) >= _LEAST_CHANGES else 1.0
