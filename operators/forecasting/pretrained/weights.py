"""The pretrained model's share of a combination, by band of leads."""

import numpy as np

from ..numerics.arrays import TINY, Floats, Ints

_SHARES = np.linspace(0, 1, 21)
# A tenth more error over eight origins of one series makes a share five times less likely. Set by hand.
_SHARPNESS = 2


def combination_weights(
    own: Floats, pretrained: Floats, actuals: Floats, leads: Ints, horizon: int, prior: float
) -> Floats:
    """For each lead, the mean of the Gibbs posterior (Bissiri and others, 2016) over shares from 0 to 1.

    A share w has the density (1 - w) ^ (1 / prior - 2) exp(-c n L), so without evidence the mean is about `prior`.
    L is its combination's absolute error over the best share's. n is the origins times the square root of the series,
    whose errors run together. Bands of leads grow fourfold, and each one's L is averaged with that of all leads.
    The hindcasts and `actuals` are pairs by series.
    """
    is_known = np.isfinite(own + pretrained + actuals)
    own_errors, gaps = (np.where(is_known, values, 0) for values in (own - actuals, pretrained - own))
    errors = np.array([np.abs(own_errors + share * gaps).sum(axis=1) for share in _SHARES])
    origins = np.bincount(leads, is_known.any(axis=1)).max(initial=0)
    evidence = _SHARPNESS * origins * np.sqrt(is_known.any(axis=0).sum())
    bands, wanted = _band(leads), _band(np.arange(1, horizon + 1))
    overall, weights = _excess(errors), np.empty(horizon)
    density = (1 - _SHARES + TINY) ** (1 / prior - 2)
    for band in np.unique(wanted):
        loss = (overall + _excess(errors[:, bands == band])) / 2
        weights[wanted == band] = np.average(_SHARES, weights=density * np.exp(-evidence * (loss - loss.min())))
    return weights


def _band(leads: Ints) -> Ints:
    """Leads 1 to 3, 4 to 15, 16 to 63 and so on."""
    return (np.frexp(leads)[1] - 1) // 2


def _excess(errors: Floats) -> Floats:
    totals = errors.sum(axis=1) + TINY
    return totals / totals.min() - 1
