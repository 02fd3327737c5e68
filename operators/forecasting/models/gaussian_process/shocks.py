"""Intervention analysis. It finds what the usual ups and downs cannot explain: a strike, a service lost."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...numerics.arrays import Floats

# All were set by hand. The threshold is in standard deviations. With the discount, a shock just beyond it is
# hardly discounted, and one of twice that size by four fifths.
_THRESHOLD = 4
_DISCOUNT = 1.5
# Where a step may start. It needs three months on each side, since a shorter change is taken as a pulse.
_STEPS = slice(3, -2)
_MOST_SHOCKS = 12


@dataclass(frozen=True, eq=False)
class Shocks:
    # The inverse covariance of the observations, now that it allows for the shocks.
    precision: Floats
    passing: Floats
    lasting: Floats
    # Between each observation's lasting shocks and those of any month ahead.
    lasting_covariance: Floats


def find_shocks(precision: Floats, observed: Floats) -> Shocks:
    """A greedy search for additive outliers (pulses) and level shifts (steps), which are taken as random effects.

    With precision P, the shape s has information I = s'Ps and the test statistic z = s'Py / sqrt(I). The shape with
    the largest |z| gets the variance d (z^2 / t^2 - 1) / I, for the threshold t and the discount d. P then takes it
    in by the Sherman-Morrison formula, and the search repeats until no |z| passes t.
    """
    shapes, is_step = _shapes(len(observed))
    information, scores = _information(precision), precision @ observed @ shapes
    variances = np.zeros(len(is_step))
    for _ in range(_MOST_SHOCKS):
        information = np.maximum(information, 1e-12)
        excess = scores**2 / information / _THRESHOLD**2
        worst = int(excess.argmax())
        if excess[worst] <= 1:
            break
        variance = _DISCOUNT * (excess[worst] - 1) / information[worst]
        variances[worst] += variance
        response, gain = precision @ shapes[:, worst], 1 / (1 / variance + information[worst])
        overlaps = response @ shapes
        precision = precision - np.outer(gain * response, response)
        information, scores = information - gain * overlaps**2, scores - gain * scores[worst] * overlaps
    found = variances.nonzero()[0]
    shapes, is_step, variances, sizes = shapes[:, found], is_step[found], variances[found], (variances * scores)[found]
    return Shocks(precision, shapes @ (sizes * ~is_step), shapes @ (sizes * is_step), shapes @ (variances * is_step))


def _information(precision: Floats) -> Floats:
    """s'Ps of each of `_shapes`, as sums over squares on the diagonal of P, which take no product of matrices."""
    single = precision.diagonal()
    double = single[:-1] + single[1:] + 2 * precision.diagonal(1)
    to_the_end = (2 * np.vecdot(precision, _from_the_diagonal(len(single))) - single)[::-1].cumsum()[::-1]
    return np.concatenate([single, double, to_the_end[_STEPS]])


@lru_cache(maxsize=8)
def _from_the_diagonal(count: int) -> Floats:
    return np.tri(count).T.copy()


@lru_cache(maxsize=8)
def _shapes(count: int) -> tuple[Floats, np.ndarray]:
    """A column each: the pulses of one month and of two, and the steps."""
    single, steps = np.eye(count), np.tri(count)[:, _STEPS]
    shapes = np.hstack([single, single[:, :-1] + single[:, 1:], steps])
    return shapes, np.arange(shapes.shape[1]) >= shapes.shape[1] - steps.shape[1]
