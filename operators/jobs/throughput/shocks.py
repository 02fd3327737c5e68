"""Finds what the usual ups and downs cannot explain: a strike, a mistyped figure, a service won or lost."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .calendar import Values

# In standard deviations. A shock just beyond this is hardly discounted, and one of twice the size by four fifths.
_THRESHOLD = 4
_DISCOUNT = 1.5
# A change that has held for longer than this at the end of the history is taken to last.
_PASSING_MONTHS = 2
_MOST_SHOCKS = 12


@dataclass(frozen=True, eq=False)
class Shocks:
    # The inverse covariance of the observations, now that it allows for the shocks.
    precision: Values
    passing: Values
    lasting: Values
    # Between each observation's lasting shocks and those of any month ahead.
    lasting_covariance: Values


def find_shocks(precision: Values, observed: Values) -> Shocks:
    """Gives the least likely pulse or step a variance of its own, and repeats until none stands out."""
    shapes, is_step = _shapes(len(observed))
    responses = precision @ shapes
    variances = np.zeros(len(is_step))
    for _ in range(_MOST_SHOCKS):
        information = np.maximum(np.einsum("ij,ij->j", shapes, responses), 1e-12)
        surprise = (observed @ responses) ** 2 / information / _THRESHOLD**2
        worst = int(surprise.argmax())
        if surprise[worst] <= 1:
            break
        variance = _DISCOUNT * (surprise[worst] - 1) / information[worst]
        variances[worst] += variance
        response = responses[:, worst]
        gain = response / (1 / variance + information[worst])
        precision = precision - np.outer(gain, response)
        responses = responses - np.outer(gain, response @ shapes)
    sizes = variances * (observed @ responses)
    return Shocks(precision, shapes @ (sizes * ~is_step), shapes @ (sizes * is_step), shapes @ (variances * is_step))


@lru_cache(maxsize=8)
def _shapes(count: int) -> tuple[Values, np.ndarray]:
    since = np.arange(count)[:, None] - np.arange(count)
    pulses = [((since >= 0) & (since < width))[:, : count + 1 - width] for width in range(1, _PASSING_MONTHS + 1)]
    steps = (since >= 0)[:, _PASSING_MONTHS + 1 : max(0, count - _PASSING_MONTHS)]
    shapes = np.hstack([*pulses, steps]).astype(float)
    return shapes, np.arange(shapes.shape[1]) >= shapes.shape[1] - steps.shape[1]
