"""How long after their planned arrival ships reach the port."""

import numpy as np

from ..core.periods import HOUR
from ..forecasting.models.handling_rates.percentiles import CHANCES
from ..forecasting.numerics.arrays import Floats
from .places import Berths

# Set by hand: a site starts as if so many ships had kept their time, and the rounds are enough to settle.
_PUNCTUAL_CALLS, _ROUNDS = 5, 30
# A ship further than this from its plan had the wrong date.
_FURTHEST_HOURS = 7 * 24


def lateness_percentiles(berths: Berths) -> Floats:
    """In hours, by Turnbull's estimator for interval-censored data.

    Records give the berthing alone. A ship that followed another in reached the port at some time since its place last
    stood empty, and to take its berthing for that time would count its wait twice.
    """
    planned = berths.past["planned_arrival"]
    earliest, latest = (berths.last_empty - planned) / HOUR, (berths.past["arrival"] - planned) / HOUR
    is_known, punctual = np.abs(latest) <= _FURTHEST_HOURS, np.zeros(_PUNCTUAL_CALLS)
    earliest, latest = (np.append(bound[is_known], punctual).round(1) for bound in (earliest, latest))
    hours = np.unique(latest)
    is_possible = ((hours >= earliest[:, None]) & (hours <= latest[:, None])).astype(float)
    shares = np.full(len(hours), 1 / len(hours))
    for _ in range(_ROUNDS):
        shares *= (1 / (is_possible @ shares)) @ is_possible / len(latest)
    return hours[np.searchsorted(shares.cumsum(), CHANCES)]
