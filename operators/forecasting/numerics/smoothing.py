"""Smoothers along the first axis, for values with gaps."""

import numpy as np

from .arrays import Flags, Floats, Ints, filled, share

# From the median absolute deviation to a normal distribution's standard deviation.
MAD_TO_DEVIATION = 1.4826
# Rows whose discounted sums are one product. More would multiply more zeros, and fewer need more steps.
_BLOCK = 24


def discounted_sums(values: np.ndarray, half_life: float) -> Floats:
    """s(t) = v(t) + k s(t - 1), as a product with a triangular matrix for each block of rows. None may be NaN."""
    keep, rows = 0.5 ** (1 / half_life), np.arange(_BLOCK)
    sums = values.reshape(len(values), -1).astype(np.float32 if values.dtype == np.float32 else float)
    kernel = np.tril(keep ** np.abs(rows[:, None] - rows)).astype(sums.dtype)
    for first in range(0, len(sums), _BLOCK):
        block = sums[first : first + _BLOCK]
        if first:
            block[0] += keep * sums[first - 1]
        block[:] = kernel[: len(block), : len(block)] @ block
    return sums.reshape(values.shape)


def sums_around(values: np.ndarray, half_life: float) -> Floats:
    """Discounted sums in both directions, without each row's own value."""
    return discounted_sums(values, half_life) + discounted_sums(values[::-1], half_life)[::-1] - 2 * values


class RunningSums:
    """For the sums of many windows over the same values."""

    def __init__(self, values: Floats | Flags) -> None:
        self._running = np.zeros((len(values) + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, out=self._running[1:])

    def window(self, rows: Ints, first: int, end: int) -> Floats:
        """For each of those rows t, the sum of the rows from t + first to before t + end that exist."""
        return self._running.take(rows + end, 0, mode="clip") - self._running.take(rows + first, 0, mode="clip")


def window_sums(values: Floats | Flags, first: int, end: int) -> Floats:
    return RunningSums(values).window(np.arange(len(values)), first, end)


def window_means(values: Floats, first: int, end: int) -> Floats:
    """Of the known values in those rows, and NaN where there is none."""
    return share(window_sums(filled(values), first, end), window_sums(~np.isnan(values), first, end), np.nan)


def carried(values: Floats) -> Floats:
    """Gaps take the last known value before them, or else the first after."""
    if not np.isnan(values).any():
        return values
    series = _as_series(values)
    gaps, before, _ = _around_gaps(series)
    series.ravel()[gaps] = before
    return _as_rows(series, values.shape)


def moving_median(values: Floats, width: int) -> Floats:
    """Centred, with the ends reflected. A gap counts as the mean of what is known around it."""
    from scipy.ndimage import median_filter  # Slow to import, and a young hourly site has no need of it.

    half, series = width // 2, _as_series(values)
    gaps, before, after = _around_gaps(series)
    series.ravel()[gaps] = filled((before + after) / 2)
    # SciPy's quick algorithm is for one dimension, so the series are laid end to end.
    padded = series.take(np.pad(np.arange(len(values)), half, "symmetric"), axis=1)
    return _as_rows(median_filter(padded.ravel(), width).reshape(padded.shape)[:, half:-half], values.shape)


def _as_series(values: Floats) -> Floats:
    """A copy with a row for each series."""
    return values.reshape(len(values), -1).T.copy()


def _as_rows(series: Floats, shape: tuple[int, ...]) -> Floats:
    return np.ascontiguousarray(series.T).reshape(shape)


def _around_gaps(series: Floats) -> tuple[Ints, Floats, Floats]:
    """The flat places of unknown values, and the known value before and after each. At an end, both are the same."""
    flat, count = series.ravel(), series.shape[1]
    gaps = np.flatnonzero(np.isnan(flat))
    starts = np.flatnonzero((np.diff(gaps, prepend=-2) > 1) | (gaps % count == 0))
    lengths, first = np.diff(starts, append=len(gaps)), gaps[starts]
    before = np.where(first % count > 0, flat[first - 1], np.nan)
    after = np.where((first + lengths) % count > 0, flat.take(first + lengths, mode="clip"), np.nan)
    return gaps, np.repeat(filled(before, after), lengths), np.repeat(filled(after, before), lengths)
