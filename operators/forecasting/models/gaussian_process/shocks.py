"""Intervention analysis. It finds what the usual ups and downs cannot explain: a strike, a service lost."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...numerics.arrays import Floats

# All were set by hand. The threshold is in standard deviations. With the discount, a shock just beyond it is
# hardly discounted, and one of twice that size by four fifths.
_THRESHOLD = 4
_DISCOUNT = 1.5
# A change that has held for longer than this at the end of the history is taken to last.
_PASSING_MONTHS = 2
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
    responses = precision @ shapes
    variances = np.zeros(len(is_step))
    for _ in range(_MOST_SHOCKS):
        information = np.maximum(np.einsum("ij,ij->j", shapes, responses), 1e-12)
        excess = (observed @ responses) ** 2 / information / _THRESHOLD**2
        worst = int(excess.argmax())
        if excess[worst] <= 1:
            break
        variance = _DISCOUNT * (excess[worst] - 1) / information[worst]
        variances[worst] += variance
        response = responses[:, worst]
        gain = response / (1 / variance + information[worst])
        precision = precision - np.outer(gain, response)
        responses = responses - np.outer(gain, response @ shapes)
    sizes = variances * (observed @ responses)
    return Shocks(precision, shapes @ (sizes * ~is_step), shapes @ (sizes * is_step), shapes @ (variances * is_step))


@lru_cache(maxsize=8)
def _shapes(count: int) -> tuple[Floats, np.ndarray]:
    since = np.arange(count)[:, None] - np.arange(count)
    pulses = [((since >= 0) & (since < width))[:, : count + 1 - width] for width in range(1, _PASSING_MONTHS + 1)]
    steps = (since >= 0)[:, _PASSING_MONTHS + 1 : max(0, count - _PASSING_MONTHS)]
    shapes = np.hstack([*pulses, steps]).astype(float)
    return shapes, np.arange(shapes.shape[1]) >= shapes.shape[1] - steps.shape[1]
