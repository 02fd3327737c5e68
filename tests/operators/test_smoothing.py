"""The smoothers against their plain definitions."""

import numpy as np
import pandas as pd
import pytest
from quaycast.operators.forecasting.numerics.smoothing import carried, discounted_sums, moving_median, window_means
from scipy.signal import lfilter


@pytest.fixture(params=[1, 2, 23, 24, 25, 100])
def values(request):
    """Columns go from whole to wholly unknown."""
    rng = np.random.default_rng(request.param)
    values = rng.normal(size=(request.param, 12))
    return np.where(rng.random(values.shape) < np.linspace(0, 1, 12), np.nan, values)


@pytest.mark.parametrize("half_life", [1, 200])
def test_discounted_sums_follow_their_recursion(values, half_life):
    values = np.nan_to_num(values)
    expected = lfilter([1], [1, -(0.5 ** (1 / half_life))], values, axis=0)
    np.testing.assert_allclose(discounted_sums(values, half_life), expected, atol=1e-12)


def test_gaps_are_filled_from_their_own_series_only(values):
    np.testing.assert_array_equal(carried(values), pd.DataFrame(values).ffill().bfill())


def test_a_moving_median_takes_a_gap_as_the_mean_of_its_neighbours(values):
    table = pd.DataFrame(values)
    whole = ((table.ffill().bfill() + table.bfill().ffill()) / 2).fillna(0)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(whole, ((7, 7), (0, 0)), "symmetric"), 15, axis=0)
    np.testing.assert_allclose(moving_median(values, 15), np.median(windows, axis=-1))


def test_window_means_end_with_the_rows(values):
    expected = pd.DataFrame(values).rolling(7, min_periods=1, center=True).mean()
    np.testing.assert_allclose(window_means(values, -3, 4), expected, atol=1e-12)
