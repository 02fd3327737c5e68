"""Weighs members by their errors from earlier origins, and takes the intervals from the same errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .calendar import Values
from .results import QUANTILES
from .series import YEAR

# A member with a quarter more error gets about a quarter of the share.
_SHARPNESS = 6
# The hindcasts overlap, so few of them say little. What was assumed beforehand counts as this many.
_PRIOR_HINDCASTS = 8
_MEMORY_MONTHS = 48
_NEIGHBOURING_LEADS = 1.5
# In median errors, so that one strike or one mistyped figure does not decide.
_LARGEST_ERROR = 6
_TAIL_FREEDOM = 5
# Of Student's t with that freedom, and of the normal distribution.
_MEAN_ERROR_OF_T = 0.949
_MEAN_ERROR_OF_NORMAL = 0.798

# Each quantile's distance from the median, in mean absolute errors.
SPREAD = stdtrit(_TAIL_FREEDOM, QUANTILES) / _MEAN_ERROR_OF_T


@dataclass(frozen=True)
class Hindcasts:
    """What then happened after each earlier origin, in logarithms as [origin, lead]: NaN where it is not known."""

    actual: Values
    # Months from each origin to the present one.
    ages: Values

    def errors(self, forecasts: Values) -> tuple[Values, Values]:
        """Absolute errors, and how much each counts."""
        return self._judged(forecasts - self.actual)

    def year_errors(self, forecasts: Values) -> tuple[Values, Values]:
        said, actual = (np.exp(logs[:, :YEAR]).sum(axis=1, keepdims=True) for logs in (forecasts, self.actual))
        return self._judged(np.log(said / actual))

    def against(self, forecasts: Values, reference: Values) -> float:
        """The ratio of two models' errors, from the origins at which both answered; 1 if there are none."""
        (errors, counts), (others, other_counts) = self.errors(forecasts), self.errors(reference)
        both = np.minimum(counts, other_counts)
        return float(((errors * both).sum() + 1e-6) / ((others * both).sum() + 1e-6))

    def _judged(self, errors: Values) -> tuple[Values, Values]:
        is_known = np.isfinite(errors)
        sizes = np.where(is_known, np.abs(errors), 0)
        largest = _LARGEST_ERROR * np.median(sizes[is_known]) if is_known.any() else 0
        return np.minimum(sizes, largest), is_known * np.exp(-self.ages[:, None] / _MEMORY_MONTHS / 2)


def weigh(shares: Values, forecasts: Values, reference: Values, hindcasts: Hindcasts) -> Values:
    """`forecasts` are as [member, origin, lead]. The fewer the hindcasts, the closer the result stays to `shares`."""
    ratios = np.array([hindcasts.against(each, reference) for each in forecasts])
    counts = np.array([hindcasts.errors(each)[1][:, :YEAR].mean(axis=1).sum() for each in forecasts])
    weights = shares * ratios ** (-_SHARPNESS * counts / (counts + _PRIOR_HINDCASTS))
    return weights / weights.sum()


def blend(weights: Values, forecasts: Values) -> Values:
    """The weighted mean of those members that answered."""
    shares = np.isfinite(forecasts) * weights[:, None, None]
    total = shares.sum(axis=0)
    return (np.nan_to_num(forecasts) * shares).sum(axis=0) / np.where(total > 0, total, np.nan)


def expected_errors(
    forecasts: Values, reference: Values, covariance: Values, hindcasts: Hindcasts
) -> tuple[Values, float]:
    """The mean absolute error, in logarithms, to expect at each lead and of the year's total.

    It starts from the `covariance` of the model that made the `reference` hindcasts.
    """
    worse_by = _MEAN_ERROR_OF_NORMAL * np.clip(hindcasts.against(forecasts, reference), 0.8, 10)
    assumed = worse_by * np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    errors, counts = hindcasts.errors(forecasts)
    leads = np.arange(len(assumed))
    nearness = np.exp(-np.abs(leads[:, None] - leads) / _NEIGHBOURING_LEADS)
    nearness /= nearness.sum(axis=1, keepdims=True)
    found, count = nearness @ ((errors * counts).sum(axis=0) / assumed), nearness @ counts.sum(axis=0)
    months = assumed * (found + _PRIOR_HINDCASTS) / (count + _PRIOR_HINDCASTS)

    assumed_year = worse_by * np.sqrt(max(covariance[:YEAR, :YEAR].mean(), 1e-12))
    errors, counts = hindcasts.year_errors(forecasts)
    year = ((errors * counts).sum() + _PRIOR_HINDCASTS * assumed_year) / (counts.sum() + _PRIOR_HINDCASTS)
    return months, float(year)
