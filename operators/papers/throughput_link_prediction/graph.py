"""The natural visibility graph (Lacasa and others, 2008)."""

import numpy as np

from ...forecasting.numerics.arrays import Floats

# Points on one straight line hide each other, whatever rounding does to their slopes.
_TOLERANCE = 1e-12


def visibility_graph(values: Floats) -> Floats:
    """The adjacency matrix: two months are linked if all between them lie below the line that joins them."""
    time = np.arange(len(values))
    apart = time - time[:, None]
    slopes = np.where(apart > 0, (values - values[:, None]) / np.maximum(apart, 1), -np.inf)
    steepest = np.maximum.accumulate(slopes, axis=1)
    sees = np.zeros(slopes.shape, bool)
    sees[:, 1:] = slopes[:, 1:] > steepest[:, :-1] + _TOLERANCE * np.abs(values).max()
    return (sees | sees.T).astype(float)
