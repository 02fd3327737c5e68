"""A packed column gives back what it was given."""

import msgspec
import numpy as np
import pytest
from quaycast.daemon.web.columns import PackedColumn


def again(values):
    stored = msgspec.msgpack.encode(PackedColumn.of(values))
    return msgspec.msgpack.decode(stored, type=PackedColumn).values(len(values))


@pytest.mark.parametrize("digits", [0, 2, 3, 6, 17])
@pytest.mark.parametrize("size", [1e-4, 1, 255, 1e5, 1e12, 4e15, 1e290])
def test_figures_of_any_size_come_back_exactly(digits, size):
    random = np.random.default_rng(digits)
    values = random.normal(0, size, 200).round(digits)
    values[random.random(200) < 0.2] = np.nan
    # The first values must not settle the scale of the rest.
    values[:100] = values[:100].round()
    np.testing.assert_array_equal(again(values), values, strict=True)


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [1_767_225_600, -5, 2**40],
        [0.0, 254.0, 255.0],
        [np.nan],
        [1.5, np.inf, -np.inf],
        np.float32([0.1, 2]),
        np.array(["early", None, "1", "early"], object),
    ],
)
def test_a_column_keeps_its_type(values):
    np.testing.assert_array_equal(again(np.asarray(values)), np.asarray(values), strict=True)
