"""ARIMA models whose few parameters are chosen from a grid, by exact maximum likelihood.

A flow and its hindcasts need 25 fits of each model, and statsforecast's optimisers take 10 to 100 times as long.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import cholesky_banded, get_blas_funcs

from ...numerics.arrays import Floats
from .base import LONGEST_SPAN

# For a lower triangular matrix, given by its diagonals. scipy has no other wrapper of these.
_banded_solve, _banded_product = get_blas_funcs(("tbsv", "tbmv"), dtype=float)
# This keeps the likelihood finite for a history that is fitted perfectly.
_LEAST_SQUARES = 1e-20


class ArimaGrid:
    """The models ar(B) y = ma(B) e, each given as its two polynomials. All are of one degree, and start with 1.

    By Ansley's (1979) method: ar(B) y is a moving average, so its covariance has a banded Cholesky factor, and a
    shorter history's is the first part of that. The likelihood is conditional on as many first values as the degree.
    """

    def __init__(self, polynomials: Iterable[tuple[Floats, Floats]]) -> None:
        self._ar, ma = np.array(list(polynomials)).transpose(1, 0, 2)
        self._degree = degree = ma.shape[1] - 1
        self._length = length = LONGEST_SPAN - degree
        is_inside = np.arange(degree + 1)[:, None] + np.arange(length) < length
        bands = [np.correlate(each, each, "full")[degree:, None] * is_inside for each in ma]
        # All the models are blocks on one diagonal, so that one call solves them all.
        self._factor = np.asfortranarray(cholesky_banded(np.hstack(bands), lower=True))
        self._log_determinants = 2 * np.log(self._factor[0]).reshape(len(ma), length).cumsum(axis=1)

    def forecast(self, values: Floats, steps: int) -> Floats:
        """By the likeliest model. There must be more values than the degree."""
        degree, length, count = self._degree, self._length, len(values) - self._degree
        averages = np.zeros((len(self._ar), length))
        averages[:, :count] = self._ar @ values[np.arange(degree, len(values)) - np.arange(degree + 1)[:, None]]
        innovations = _banded_solve(degree, self._factor, averages.ravel(), lower=True).reshape(-1, length)
        innovations[:, count:] = 0
        squares = np.vecdot(innovations, innovations) + _LEAST_SQUARES
        best = int((count * np.log(squares) + self._log_determinants[:, count - 1]).argmin())

        ar, factor = self._ar[best], self._factor[:, best * length : (best + 1) * length]
        expected = _banded_product(degree, factor, innovations[best], lower=True)[count : count + steps]
        filtered = np.concatenate([np.convolve(values, ar)[: len(values)], expected])
        return _banded_solve(degree, np.tile(ar, (len(filtered), 1)).T, filtered, lower=True)[-steps:]
