"""Principal components, and the two tests of whether a table is worth reducing to them."""

from typing import NamedTuple

import numpy as np

from ...forecasting.numerics.arrays import Floats

# Kaiser's least acceptable measure, and a usual level for the test.
_LEAST_KMO, _SIGNIFICANCE = 0.5, 0.01


class Adequacy(NamedTuple):
    """Kaiser-Meyer-Olkin's measure, and Bartlett's test of sphericity."""

    kmo: float
    chi_square: float
    degrees_of_freedom: int
    significance: float

    @property
    def is_met(self) -> bool:
        return self.kmo >= _LEAST_KMO and self.significance < _SIGNIFICANCE


def adequacy(scores: Floats) -> Adequacy:
    """`scores` has a row an observation, and columns with mean 0 and deviation 1."""
    from scipy.stats import chi2  # Slow to import.

    count, width = scores.shape
    # Vehicles allotted per crane, say, make two columns exactly collinear.
    correlations = scores.T @ scores / count + 1e-9 * np.eye(width)
    inverse = np.linalg.inv(correlations)
    partials = inverse / np.sqrt(np.outer(np.diag(inverse), np.diag(inverse)))
    plain, partial = (float(np.square(np.triu(matrix, 1)).sum()) for matrix in (correlations, partials))
    if not plain:
        return Adequacy(0.0, 0.0, 0, 1.0)
    statistic = float(-(count - 1 - (2 * width + 5) / 6) * np.linalg.slogdet(correlations).logabsdet)
    freedom = width * (width - 1) // 2
    return Adequacy(plain / (plain + partial), statistic, freedom, float(chi2.sf(statistic, freedom)))


def principal_components(scores: Floats, share: float) -> tuple[Floats, Floats]:
    """The fewest components that hold `share` of the variance, a column each, and every component's share."""
    from sklearn.decomposition import PCA  # Slow to import.

    analysis = PCA(svd_solver="full").fit(scores)
    shares = analysis.explained_variance_ratio_
    return np.asarray(analysis.components_)[: int(np.searchsorted(shares.cumsum(), share)) + 1].T, shares
