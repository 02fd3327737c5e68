"""A stay's distribution, held as its percentiles: made from past errors, and truncated as time passes."""

import numpy as np

from ...calibration import shrunk_quantiles
from ...numerics.arrays import Floats

CHANCES = np.arange(1, 100) / 100
MEDIAN, LOW, HIGH = 49, 9, 89

# With a deviation of 1, and a mean of 1.
_LOGISTIC = np.log(CHANCES / (1 - CHANCES)) * np.sqrt(3) / np.pi
_EXPONENTIAL = -np.log1p(-CHANCES)
# The prior makes the errors up to this many. Set by hand.
_ENOUGH_ERRORS = 40


def error_percentiles(errors: Floats, assumed_deviation: float) -> Floats:
    """Split conformal prediction: the errors' percentiles less their median, shrunk towards a logistic prior."""
    count, prior = len(errors), assumed_deviation * _LOGISTIC
    if count < 2:
        return prior
    # By Weibull's positions, a new error falls below each percentile as often as it says.
    levels = (CHANCES * (count + 1) - 1) / (count - 1)
    return shrunk_quantiles(errors - np.median(errors), levels, prior, max(_ENOUGH_ERRORS - count, 0))


def given_elapsed(stays: Floats, elapsed: float) -> Floats:
    """The percentiles of the distribution truncated below at `elapsed` hours, with an exponential tail."""
    if elapsed <= stays[0]:
        return stays
    passed = 1 - chance_over(stays, elapsed)
    rest = np.interp(passed + (1 - passed) * CHANCES, CHANCES, stays)
    # Beyond what has been seen, a ship that is more overdue is expected to take longer still.
    return np.maximum(rest, elapsed + _EXPONENTIAL * max(0, elapsed - stays[MEDIAN]) / 2)


def chance_over(stays: Floats, hours: float) -> float:
    return 1 - float(np.interp(hours, stays, CHANCES, left=0, right=1))
