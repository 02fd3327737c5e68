"""Why a forecast is what it is: its parts, which add up to the mean as it is published."""

from collections.abc import Mapping

import numpy as np

from ...forecasting.numerics.arrays import TINY, Flags, Floats

# What a model that has no parts of its own adds to the default model's.
OTHER_MODEL = "other_model"


def rounded(values: Floats, is_counts: Flags) -> Floats:
    return np.where(is_counts, values.round(2), values.round(6))


def settled(parts: Mapping[str, Floats], mean: Floats, is_counts: Flags) -> dict[str, Floats]:
    """Rounded as the mean is. The largest part of each takes up what rounding leaves over."""
    values = rounded(np.array(list(parts.values()), float), is_counts)
    is_largest = np.arange(len(values))[:, None, None] == np.abs(values).argmax(axis=0)
    # Adding 0 turns -0 into 0.
    return dict(zip(parts, rounded(values + is_largest * (mean - values.sum(axis=0)), is_counts) + 0.0, strict=True))


def without_overrides(parts: Mapping[str, Floats], median: Floats, mean: Floats) -> Floats:
    """The median as it would be without events and route plans, and NaN where they do not move it."""
    moved = parts["event"] + parts["route_change"]
    skew = np.where(mean > TINY, median / np.maximum(mean, TINY), 1)
    return np.where(moved != 0, np.maximum(mean - moved, 0) * np.where(median > 0, skew, 1), np.nan)
