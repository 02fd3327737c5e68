"""A flow's logarithm as a sum of random components: trend, cycle, season, calendar, noise and shocks.

This is a structural time series model (Harvey, 1989), written as a Gaussian process. Each component's variance has a
prior that is usual for a port, so that the one model serves three months of history, or eight years with gaps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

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


@dataclass(frozen=True, eq=False)
class Decomposition:
    """All in logarithms. `season` and `calendar` run on through the months ahead."""

    # The history with gaps filled, passing shocks taken out, and lasting ones as if they had always been.
    cleaned: Floats
    season: Floats
    calendar: Floats
    # What passing shocks did to each month of the history.
    shocks: Floats
    forecast: Floats
    covariance: Floats


def decompose(flow: Flow, steps: int, country: str | None, priors: Priors = COMPONENTS) -> Decomposition:
    """The posterior of the components and of the months ahead (Rasmussen and Williams, 2006, chapter 2).

    With the covariance K of the known months y, a component's mean is its own covariance times K^-1 (y - mean).
    It needs at least one month with cargo, and at most `LOOK_BACK` months.
    """
    logs, count = flow.logs(flow.months), len(flow.values)
    months, known = np.arange(flow.first, flow.origin + steps), np.flatnonzero(np.isfinite(logs))
    length = np.log(calendar.days(months) * YEAR / 365.25)
    mean = length + _USUAL_GROWTH * np.arange(len(months))
    mean += np.median((logs - mean[:count])[known])
    observed = (logs - mean[:count])[known]

    whole, variances = _fit(kernels(months, country), known, observed, priors, _roughness(logs))
    to_known = whole[:, :, known]
    # The constant stands for the flow's unknown size.
    covariances = np.tensordot(variances, to_known, 1) + 1
    shocks = find_shocks(_inverse(covariances[known]), observed)
    weights = shocks.precision @ observed
    components = variances[:, None] * (to_known @ weights)

    fitted = mean + covariances @ weights + shocks.lasting[-1]
    cleaned, passing = fitted[:count].copy(), np.zeros(count)
    cleaned[known] = logs[known] - shocks.passing - shocks.lasting + shocks.lasting[-1]
    passing[known] = shocks.passing
    ahead = covariances[count:] + shocks.lasting_covariance
    prior = np.tensordot(variances, whole[:, count:, count:], 1) + 1 + shocks.lasting_covariance[-1]
    return Decomposition(
        cleaned=cleaned,
        season=components[_IS_SEASON].sum(axis=0),
        calendar=length + components[_IS_CALENDAR].sum(axis=0),
        shocks=passing,
        forecast=fitted[count:],
        covariance=prior - ahead @ shocks.precision @ ahead.T,
    )


def _fit(whole: Floats, known: np.ndarray, observed: Floats, priors: Priors, roughness: float) -> tuple[Floats, Floats]:
    """The kernels under the estimated volatility, and the maximum a posteriori variance of each component.

    It takes Newton steps in the log-variances, with the average information matrix in place of the Hessian.
    """
    medians, deviations = np.array(list(priors.values())).T
    centre, precision = 2 * np.log(medians) + ~_IS_GROWTH * np.log(roughness), 1 / (2 * deviations) ** 2
    logs, volatility = centre, np.ones(whole.shape[1])
    for stage, rounds in enumerate(_ROUNDS, 1):
        seen = np.ascontiguousarray(whole[:, known][:, :, known])
        for _ in range(rounds):
            gradient, information = _scores(seen, np.exp(logs), observed)
            step = np.linalg.solve(information + np.diag(precision), gradient - precision * (logs - centre))
            logs = (logs + step.clip(-_LARGEST_STEP, _LARGEST_STEP)).clip(centre - _FURTHEST, centre + _FURTHEST)
        if stage < len(_ROUNDS):
            volatility *= _volatility(np.tensordot(np.exp(logs), seen, 1) + 1, observed, known, len(volatility))
            whole[: len(DYNAMIC)] = dynamic_kernels(volatility)
    return whole, np.exp(logs)


def _scores(seen: Floats, variances: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """The log-likelihood's gradient in the log-variances, and the average information (Gilmour and others, 1995)."""
    precision = find_shocks(_inverse(np.tensordot(variances, seen, 1) + 1), observed).precision
    weights = precision @ observed
    means = variances[:, None] * (seen @ weights)
    return (means @ weights - variances * np.tensordot(seen, precision, 2)) / 2, means @ precision @ means.T / 2


def _volatility(covariance: Floats, observed: Floats, known: np.ndarray, count: int) -> Floats:
    """Local volatility: the squared standardised innovations, smoothed by a normal kernel and shrunk towards 1.

    A crisis then counts for less in the season and the trend than the calm years do.
    """
    shocks = find_shocks(_inverse(covariance), observed)
    squares = solve_triangular(_factor(covariance), observed - shocks.passing - shocks.lasting, lower=True) ** 2
    # The first year only introduces the season.
    kernel = np.exp(-(((np.arange(count)[:, None] - known) / _VOLATILITY_BANDWIDTH_MONTHS) ** 2) / 2) * (known >= YEAR)
    return (kernel @ np.minimum(squares, _LARGEST_SQUARE) + _PRIOR_MONTHS) / (kernel.sum(axis=1) + _PRIOR_MONTHS)


def _roughness(logs: Floats) -> float:
    """The median change of the yearly growth from one month to the next, as a multiple of the usual."""
    changes = np.abs(np.diff(logs[YEAR:] - logs[:-YEAR])) / _USUAL_ROUGHNESS
    changes = changes[np.isfinite(changes)]
    return float(np.clip(np.median(changes), *_ROUGHNESS_BOUNDS)) if len(changes) >= _LEAST_CHANGES else 1.0


def _factor(covariance: Floats) -> Floats:
    return cholesky(covariance, lower=True, check_finite=False)


def _inverse(covariance: Floats) -> Floats:
    lower, _ = lapack.dpotri(_factor(covariance), lower=True)  # pyright: ignore[reportAttributeAccessIssue]
    return lower + np.tril(lower, -1).T
