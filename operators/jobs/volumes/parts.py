"""Why a forecast is what it is: its parts, which add up to the mean as it is published."""

from collections.abc import Mapping

import numpy as np

from ...forecasting.numerics.arrays import TINY, Flags, Floats

# What a model that has no parts of its own adds to the default model's.
OTHER_MODEL = "other_model"


def rounded(values: Floats, is_counts: Flags) -> Floats:
    scale = np.where(is_counts, 1e2, 1e6).astype(np.result_type(values, np.float32))
    return np.rint(values * scale) / scale


def settled(parts: Mapping[str, Floats], mean: Floats, is_counts: Flags) -> dict[str, Floats]:
    """Rounded as the mean is. The largest part of each takes up what rounding leaves over."""
    # Most parts are zero throughout. The first is kept, to take up what is left where all are.
    acting = [name for at, (name, values) in enumerate(parts.items()) if not at or values.any()]
    values = rounded(np.array([parts[name] for name in acting], float), is_counts)
    largest = np.abs(values).argmax(axis=0)[None]
    whole = rounded(np.take_along_axis(values, largest, 0) + (mean - values.sum(axis=0)), is_counts)
    np.put_along_axis(values, largest, whole, 0)
    # Adding 0 turns -0 into 0.
    found = dict(zip(acting, values + 0.0, strict=True))
    return {name: found[name] if name in found else np.zeros(mean.shape) for name in parts}


def without_overrides(parts: Mapping[str, Floats], median: Floats, mean: Floats) -> Floats:
    """The median as it would be without events and route plans, and NaN where they do not move it."""
    moved = parts["event"] + parts["route_change"]
    skew = np.where(mean > TINY, median / np.maximum(mean, TINY), 1)
    return np.where(moved != 0, np.maximum(mean - moved, 0) * np.where(median > 0, skew, 1), np.nan)
