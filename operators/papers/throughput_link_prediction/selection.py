"""Feature selection by maximum relevance and minimum redundancy (mRMR: Peng, Long and Ding, 2005)."""

import numpy as np
from scipy.special import rel_entr

from ...forecasting.numerics.arrays import Floats

# Mutual information is measured between quintiles. Set by hand.
_BINS = 5


def select(features: Floats, labels: np.ndarray, count: int) -> list[int]:
    """Columns, best first: each has the most mutual information with the label, less its mean with those before it."""
    edges = np.quantile(features, np.arange(1, _BINS) / _BINS, axis=0)
    columns = (features > edges[:, None]).sum(axis=0).T
    relevance = np.array([_mutual_information(column, labels) for column in columns])
    redundancy, chosen = np.zeros(len(columns)), []
    while len(chosen) < count:
        merit = relevance - redundancy / max(1, len(chosen))
        merit[chosen] = -np.inf
        chosen.append(int(merit.round(12).argmax()))
        redundancy += [_mutual_information(column, columns[chosen[-1]]) for column in columns]
    return chosen


def _mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    # scikit-learn's checks of its input would cost more than the whole forecast.
    joint = np.bincount(first * _BINS + second, minlength=_BINS**2).reshape(_BINS, _BINS) / len(first)
    return float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum())
