"""Smoothers along the first axis, for values with gaps."""

import numpy as np

from .arrays import Floats, filled, share

# From the median absolute deviation to a normal distribution's standard deviation.
MAD_TO_DEVIATION = 1.4826


def discounted_sums(values: Floats, half_life: float) -> Floats:
    """s(t) = v(t) + k s(t - 1), by recursive doubling, which takes log(n) steps instead of n."""
    sums, step, keep = values.astype(float), 1, 0.5 ** (1 / half_life)
    while step < len(sums) and keep > 1e-12:
        sums[step:] += keep * sums[:-step]
        step, keep = 2 * step, keep * keep
    return sums


def sums_around(values: Floats, half_life: float) -> Floats:
    """Discounted sums in both directions, without each row's own value."""
    return discounted_sums(values, half_life) + discounted_sums(values[::-1], half_life)[::-1] - 2 * values


def window_sums(values: Floats, first: int, end: int) -> Floats:
    """For each row t, the sum of the rows from t + first to before t + end that exist."""
    running = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=running[1:])
    rows = np.arange(len(values))
    return running[np.clip(rows + end, 0, len(values))] - running[np.clip(rows + first, 0, len(values))]


def window_means(values: Floats, first: int, end: int) -> Floats:
    """Of the known values in those rows, and NaN where there is none."""
    return share(window_sums(filled(values), first, end), window_sums(~np.isnan(values), first, end), np.nan)


def carried(values: Floats) -> Floats:
    """Gaps take the last known value before them, or else the first after."""
    is_known = ~np.isnan(values)
    if is_known.all():
        return values
    rows = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    places = np.maximum.accumulate(np.where(is_known, rows, is_known.argmax(axis=0)), axis=0)
    return np.take_along_axis(values, places, axis=0)


def moving_median(values: Floats, width: int) -> Floats:
    """Centred, with the ends reflected. A gap counts as the mean of what is known around it."""
    from scipy.ndimage import median_filter  # Slow to import, and a young hourly site has no need of it.

    half = width // 2
    if np.isnan(values).any():
        values = carried(filled(values, (carried(values) + carried(values[::-1])[::-1]) / 2))
    # SciPy's quick algorithm is for one dimension, so the series are laid end to end.
    padded = np.pad(filled(values).reshape(len(values), -1).T, ((0, 0), (half, half)), "symmetric")
    medians = median_filter(padded.ravel(), width).reshape(padded.shape)[:, half:-half]
    return np.ascontiguousarray(medians.T).reshape(values.shape)
