"""The work that nothing announces."""

import numpy as np
import pytest
from quaycast.operators.forecasting.models.ship_work.bootstrap import combined_with_median_day


@pytest.mark.parametrize(("days", "weight"), [(0, 0), (1, 0.5), (7, 0.5), (14, 0), (28, 0)])
def test_a_short_history_leans_on_the_median_of_its_whole_days_and_keeps_its_spread(days, weight):
    # Each hour brings its own number, but this morning's six were busy.
    hours = np.append(np.tile(np.arange(24.0), days), [200] * 6)
    paths = np.repeat([[20.0], [60.0]], 30, axis=1)
    low, high = combined_with_median_day(paths, hours, hour_of_day=6)
    assert (low + high) / 2 == pytest.approx((1 - weight) * 40 + weight * (np.arange(6, 36) % 24))
    assert high == pytest.approx(3 * low)
