"""A flow's logarithm as a sum of random parts: trend, cycle, season, calendar, noise and shocks.

The sum is a Gaussian process. Each part's size starts from what is usual for a port and is drawn towards
what the flow shows, so that the one model serves three months of history, or eight years with gaps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from . import calendar
from .calendar import Values
from .kernels import CALENDAR, GROWTH, MOVING, PARTS, SEASON, Priors, kernels, moving_kernels
from .series import YEAR, Series
from .shocks import find_shocks

_IS_GROWTH, _IS_SEASON, _IS_CALENDAR = (np.isin(list(PARTS), list(group)) for group in (GROWTH, SEASON, CALENDAR))
_USUAL_GROWTH = 0.002
_USUAL_ROUGHNESS = 0.06
# Steps of Fisher scoring between one estimate of the unrest and the next.
_ROUNDS = (2, 1, 1, 2)
_LARGEST_STEP = 1.5
_WIDEST_RANGE = 10
_UNREST_SPREAD_MONTHS = 3
# The usual unrest counts as this many months, and no month's squared surprise as more than the second.
_CALM_MONTHS = 1.5
_LARGEST_SURPRISE = 12


@dataclass(frozen=True, eq=False)
class Decomposition:
    """All in logarithms. `season` and `calendar` run on through the months ahead."""

    # The history with gaps filled, passing shocks taken out, and lasting ones as if they had always been.
    cleaned: Values
    season: Values
    calendar: Values
    # What passing shocks did to each month of the history.
    shocks: Values
    forecast: Values
    covariance: Values

    @property
    def adjusted(self) -> Values:
        return self.cleaned - (self.season + self.calendar)[: len(self.cleaned)]


def decompose(series: Series, steps: int, country: str | None, priors: Priors = PARTS) -> Decomposition:
    """Needs at least one month with cargo, and at most `WINDOW` months."""
    logs, count = series.logs(), len(series.teu)
    months, known = np.arange(series.first, series.origin + steps), np.flatnonzero(np.isfinite(logs))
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
    parts = variances[:, None] * (to_known @ weights)

    fitted = mean + covariances @ weights + shocks.lasting[-1]
    cleaned, passing = fitted[:count].copy(), np.zeros(count)
    cleaned[known] = logs[known] - shocks.passing - shocks.lasting + shocks.lasting[-1]
    passing[known] = shocks.passing
    ahead = covariances[count:] + shocks.lasting_covariance
    prior = np.tensordot(variances, whole[:, count:, count:], 1) + 1 + shocks.lasting_covariance[-1]
    return Decomposition(
        cleaned=cleaned,
        season=parts[_IS_SEASON].sum(axis=0),
        calendar=length + parts[_IS_CALENDAR].sum(axis=0),
        shocks=passing,
        forecast=fitted[count:],
        covariance=prior - ahead @ shocks.precision @ ahead.T,
    )


def _fit(whole: Values, known: np.ndarray, observed: Values, priors: Priors, roughness: float) -> tuple[Values, Values]:
    """The kernels as unrest leaves them, and each part's most probable variance."""
    usual, doubt = np.array(list(priors.values())).T
    centre, pull = 2 * np.log(usual) + ~_IS_GROWTH * np.log(roughness), 1 / (2 * doubt) ** 2
    logs, unrest = centre, np.ones(whole.shape[1])
    for stage, rounds in enumerate(_ROUNDS, 1):
        seen = np.ascontiguousarray(whole[:, known][:, :, known])
        for _ in range(rounds):
            slope, information = _scores(seen, np.exp(logs), observed)
            step = np.linalg.solve(information + np.diag(pull), slope - pull * (logs - centre))
            logs = centre + (logs + step.clip(-_LARGEST_STEP, _LARGEST_STEP) - centre).clip(
                -_WIDEST_RANGE, _WIDEST_RANGE
            )
        if stage < len(_ROUNDS):
            unrest *= _unrest(np.tensordot(np.exp(logs), seen, 1) + 1, observed, known, len(unrest))
            whole[: len(MOVING)] = moving_kernels(unrest)
    return whole, np.exp(logs)


def _scores(seen: Values, variances: Values, observed: Values) -> tuple[Values, Values]:
    """The likelihood's slope in the logarithm of each variance, and their average information."""
    precision = find_shocks(_inverse(np.tensordot(variances, seen, 1) + 1), observed).precision
    weights = precision @ observed
    parts = variances[:, None] * (seen @ weights)
    return (parts @ weights - variances * np.tensordot(seen, precision, 2)) / 2, parts @ precision @ parts.T / 2


def _unrest(covariance: Values, observed: Values, known: np.ndarray, count: int) -> Values:
    """How much more surprising than expected the months around each month were.

    A crisis then counts for less in the season and the trend than the calm years do.
    """
    shocks = find_shocks(_inverse(covariance), observed)
    surprises = solve_triangular(_factor(covariance), observed - shocks.passing - shocks.lasting, lower=True) ** 2
    # The first year only introduces the season.
    nearness = np.exp(-(((np.arange(count)[:, None] - known) / _UNREST_SPREAD_MONTHS) ** 2) / 2) * (known >= YEAR)
    return (nearness @ np.minimum(surprises, _LARGEST_SURPRISE) + _CALM_MONTHS) / (nearness.sum(axis=1) + _CALM_MONTHS)


def _roughness(logs: Values) -> float:
    """How much the yearly growth changes from month to month, against what is usual."""
    changes = np.abs(np.diff(logs[YEAR:] - logs[:-YEAR]))
    changes = changes[np.isfinite(changes)]
    return float(np.clip(np.median(changes) / _USUAL_ROUGHNESS, 0.05, 50)) if len(changes) > 8 else 1.0


def _factor(covariance: Values) -> Values:
    return cholesky(covariance, lower=True, check_finite=False)


def _inverse(covariance: Values) -> Values:
    lower, _ = lapack.dpotri(_factor(covariance), lower=True)  # pyright: ignore[reportAttributeAccessIssue]
    return lower + np.tril(lower, -1).T
