"""Weights for the hints, by band of leads: set in advance for the online model, and fitted for the batch one."""

import numpy as np

from ...numerics.arrays import Floats, Ints
from .signals import REACH, Signals

# The last lead of each band.
BANDS = np.array([1, 2, 4, 8, 24, REACH])

# How much evidence it takes to leave the prior, by band. Further ahead, fewer days differ in ways that matter.
_CAUTION = (1, 2, 5, 10, 20, 20)

Weights = dict[str, list[float]]

PRIOR: Weights = {
    "carried": [0.3, 0.3, 0.3, 0.3, 0, 0],
    "upstream": [0.2, 0.15, 0.1, 0.05, 0, 0],
    "own_hours": [0.05, 0.05, 0.03, 0, 0, 0],
    "own_day": [0.1, 0.12, 0.15, 0.1, 0.1, 0.05],
    "all_hour": [0.15, 0.1, 0.05, 0, 0, 0],
    "all_hours": [0.25, 0.25, 0.2, 0.15, 0.05, 0],
    "peers_hour": [0.1, 0.05, 0.03, 0, 0, 0],
    "analogue": [0.25, 0.25, 0.25, 0.25, 0.15, 0],
    "drift": [0.3] * 6,
    "like_days": [0.15] * 6,
    "same_weekday": [0.05, 0.05, 0.1, 0.1, 0.1, 0.1],
    "like_nodes": [0.04] * 6,
    "next_hours": [0.1] * 6,
    "median": [0.03] * 6,
    "skew": [0.15] * 6,
    "yesterday": [0.04, 0.04, 0.05, 0.06, 0.08, 0.05],
}


def _band_of(leads: Ints) -> Ints:
    return np.searchsorted(BANDS, leads)


def corrections(weights: Weights, signals: Signals) -> Floats:
    bands, total = _band_of(signals.leads), np.zeros_like(signals.base)
    for name, by_band in weights.items():
        if name in signals.hints:
            total += np.array([*by_band, 0], np.float32)[bands, None] * signals.hints[name]
    return total


def fit_weights(hints: dict[str, Floats], errors: Floats, sizes: Floats, leads: Ints, days: Ints) -> Weights:
    """Robust regression on rows, drawn towards the weights set in advance."""
    prior = np.array([PRIOR.get(name, [0] * len(BANDS)) for name in hints], float)
    terms, bands = np.stack(list(hints.values())), _band_of(leads)
    # Rows of one day share its luck, so it is the number of days that earns trust; most of all for network-wide hints.
    doubt = np.array([6 if name.startswith(("all", "swing")) else 1 for name in hints]) / len(np.unique(days))
    sizes = sizes * 0.5 ** ((days.max() - days) / 21)
    # Hours far from the ordinary would otherwise set the weights for all.
    sizes = sizes / (1 + np.square(terms).sum(axis=0) / 10)
    _, day = np.unique(days, return_inverse=True)
    misfit = np.bincount(day, np.minimum(np.abs(errors), 10)) / np.bincount(day)
    sizes = sizes * np.minimum(1, np.quantile(misfit, 0.5) / (misfit + 1e-6))[day] ** 3
    for band in np.unique(bands):
        rows = bands == band
        x, y, size = terms.compress(rows, axis=1).astype(float), errors[rows], sizes[rows] / sizes[rows].mean()
        fitted = prior[:, band]
        for _ in range(5):
            pull = 1.4 * size / np.maximum(np.abs(y - fitted @ x) / 1.2, 1)
            # A product of an array with itself takes half the work.
            gram = (scaled := x * np.sqrt(pull)) @ scaled.T
            ridge = doubt * _CAUTION[band] * np.diag(gram) + 50
            fitted = np.linalg.solve(gram + np.diag(ridge), x @ (pull * y) + ridge * prior[:, band])
        prior[:, band] = fitted
    return dict(zip(hints, prior.round(5).tolist(), strict=True))
