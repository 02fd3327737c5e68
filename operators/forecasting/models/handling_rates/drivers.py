"""An estimate of the stay, split into hours by what caused them."""

import numpy as np

from ...numerics.arrays import Floats
from .quay import LINEAR_COLUMNS
from .rates import GROUPS, RateEstimates
from .regression import PARTICULAR_DRIVERS, to_hours, to_log

_OF_GROUP = {"season": "site", "day": "site", "carrier": "service", "vessel_type": "vessel"}
# The driver of each of the online model's terms: the size's columns together, the other columns, and the groups.
_TERMS = (
    *("site", *PARTICULAR_DRIVERS, *["weekday"] * 7, *["other_ships"] * LINEAR_COLUMNS),
    *(_OF_GROUP.get(group.name, group.name) for group in GROUPS),
)
_LEARNT = tuple(dict.fromkeys(_TERMS))
DRIVERS = ("norms", *_LEARNT, "model")


def online_drivers(nominal: Floats, estimated: RateEstimates) -> Floats:
    """A row a call, of all `DRIVERS` but the last, by the logarithmic mean Divisia index.

    The model's terms add up in log stay. Each takes its share of the hours between the norms and the estimate.
    """
    base = to_log(nominal)
    size = estimated.regression - base - estimated.terms.sum(axis=1)
    terms = np.column_stack([size, estimated.terms, estimated.effects])
    total = terms.sum(axis=1)
    is_flat = np.abs(total) < 1e-6
    scale = np.where(is_flat, np.exp(base), (to_hours(base + total) - nominal) / np.where(is_flat, 1, total))
    learnt = [terms[:, np.equal(_TERMS, name)].sum(axis=1) * scale for name in _LEARNT]
    return np.column_stack([nominal, *learnt])
