"""Weighs members by the errors of their hindcasts, and takes the intervals from the same errors. All in logarithms."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Floats, Ints
from .panel import YEAR

# All that are tunable here were set by hand. A member with a quarter more error gets about a quarter of the weight.
_ERROR_POWER = 6
# The hindcasts overlap, so few of them say little. What was assumed beforehand counts as this many.
_PRIOR_HINDCASTS = 8
# A hindcast that is this many months old counts 1/e as much as a new one.
_MEMORY_MONTHS = 96
# The errors at a lead that is this far off count 1/e as much as the lead's own.
_LEAD_BANDWIDTH = 1.5
# Errors are winsorised at this many times their median, so that one strike or mistyped figure does not decide.
_LARGEST_ERROR = 6
# A forecast's error is taken to lie within these multiples of the reference's.
_ERROR_RATIOS = (0.8, 10)
# The square root of 2 / pi.
_MEAN_ABSOLUTE_NORMAL = 0.798
# These keep ratios finite for a flow that is forecast perfectly.
_LEAST_ERROR, _LEAST_VARIANCE = 1e-6, 1e-12


class HindcastActuals(NamedTuple):
    """What happened after each earlier origin, as origins by leads, with NaN where it is not known."""

    logs: Floats
    # Months from each origin to the present one.
    ages: Ints

    def errors(self, hindcasts: Floats) -> tuple[Floats, Floats]:
        """Absolute errors, and how much each counts."""
        return self._weighted(hindcasts - self.logs)

    def year_errors(self, hindcasts: Floats) -> tuple[Floats, Floats]:
        said, actual = (np.exp(logs[:, :YEAR]).sum(axis=1, keepdims=True) for logs in (hindcasts, self.logs))
        return self._weighted(np.log(said / actual))

    def relative_error(self, hindcasts: Floats, reference: Floats) -> float:
        """The ratio of two models' errors, from the origins at which both answered; 1 if there are none."""
        (errors, counts), (others, other_counts) = self.errors(hindcasts), self.errors(reference)
        both = np.minimum(counts, other_counts)
        return float(((errors * both).sum() + _LEAST_ERROR) / ((others * both).sum() + _LEAST_ERROR))

    def _weighted(self, errors: Floats) -> tuple[Floats, Floats]:
        is_known = np.isfinite(errors)
        sizes = np.where(is_known, np.abs(errors), 0)
        largest = _LARGEST_ERROR * np.median(sizes[is_known]) if is_known.any() else 0
        return np.minimum(sizes, largest), is_known * np.exp(-self.ages[:, None] / _MEMORY_MONTHS)


def member_weights(priors: Floats, hindcasts: Floats, reference: Floats, actuals: HindcastActuals) -> Floats:
    """Inverse-error weights, shrunk towards the priors: w = prior * r ^ (-p n / (n + k)), scaled to add up to 1.

    r is a member's error relative to the reference's, and n counts its `hindcasts` (members by origins by leads).
    """
    ratios = np.array([actuals.relative_error(each, reference) for each in hindcasts])
    counts = np.array([actuals.errors(each)[1][:, :YEAR].mean(axis=1).sum() for each in hindcasts])
    weights = priors * ratios ** (-_ERROR_POWER * counts / (counts + _PRIOR_HINDCASTS))
    return weights / weights.sum()


def combine(weights: Floats, forecasts: Floats) -> Floats:
    """The weighted mean of those members that answered."""
    shares = np.isfinite(forecasts) * weights[:, None, None]
    total = shares.sum(axis=0)
    return (np.nan_to_num(forecasts) * shares).sum(axis=0) / np.where(total > 0, total, np.nan)


def expected_errors(
    hindcasts: Floats, reference: Floats, covariance: Floats, actuals: HindcastActuals
) -> tuple[Floats, float]:
    """The mean absolute error to expect at each lead, and of the year's total.

    The prior is the normal error of the `reference` model, from its `covariance`, times the hindcasts' relative
    error. The hindcasts' own errors, kernel-smoothed over leads, are shrunk towards it: (n e + k prior) / (n + k).
    """
    scale = _MEAN_ABSOLUTE_NORMAL * np.clip(actuals.relative_error(hindcasts, reference), *_ERROR_RATIOS)
    prior = scale * np.sqrt(np.maximum(covariance.diagonal(), _LEAST_VARIANCE))
    errors, counts = actuals.errors(hindcasts)
    leads = np.arange(len(prior))
    kernel = np.exp(-np.abs(leads[:, None] - leads) / _LEAD_BANDWIDTH)
    kernel /= kernel.sum(axis=1, keepdims=True)
    found, count = kernel @ ((errors * counts).sum(axis=0) / prior), kernel @ counts.sum(axis=0)
    months = prior * (found + _PRIOR_HINDCASTS) / (count + _PRIOR_HINDCASTS)

    year_prior = scale * np.sqrt(max(covariance[:YEAR, :YEAR].mean(), _LEAST_VARIANCE))
    errors, counts = actuals.year_errors(hindcasts)
    year = ((errors * counts).sum() + _PRIOR_HINDCASTS * year_prior) / (counts.sum() + _PRIOR_HINDCASTS)
    return months, float(year)
