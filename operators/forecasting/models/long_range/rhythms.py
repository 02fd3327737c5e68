"""Rhythms between the week and the year: of the month or the quarter, and of any fixed number of days."""

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, quantile, share
from ...numerics.smoothing import MAD_TO_DEVIATION
from .repeats import Residuals, by_key, repeated_factors

# A rhythm needs this many repeats, and a month's this many days.
_REPEATS, LEAST_DAYS = 3, 56
_LONGEST_CYCLE = 120
# Cycles are sought in this many last days, this many to a node, and believed from this z-score.
_SEARCH_DAYS, _CYCLES, _SIGNIFICANT = 730, 2, 4.5
# A rhythm is used where it takes this share from the cross-validated error.
_LEAST_GAIN = 0.01
_FFT_STEP = 64
_HALF_MONTH, _HALF_WORKING_MONTH = 15, 10


def rhythm_factors(days: Ints, residuals: Residuals, is_workday: Flags) -> Floats:
    """For the past and coming `days`. Each node gets the count of the month's days that suits it best, if any."""
    past, nodes = residuals.values.shape
    factors = np.ones((len(days), nodes), np.float32)
    if past >= LEAST_DAYS:
        least = (1 - _LEAST_GAIN) * _loss(residuals)
        for keys in _month_keys(days, is_workday):
            found = repeated_factors(by_key(keys, past), residuals)
            is_better = (loss := _loss(residuals.after(found))) < least
            factors[:, is_better], least = found[:, is_better], np.minimum(loss, least)
    for _ in range(_CYCLES):
        left = residuals.after(factors)
        cycles = _cycles(left)
        for cycle in np.unique(cycles[cycles > 0]).tolist():
            own = left.of_nodes(chosen := np.flatnonzero(cycles == cycle))
            found = repeated_factors(by_key(days % cycle, past), own)
            factors[:, chosen] *= np.where(_loss(own.after(found)) < (1 - _LEAST_GAIN) * _loss(own), found, 1)
        if not cycles.any():
            break
    return factors


def _loss(residuals: Residuals) -> Floats:
    return np.einsum("ij,ij->j", residuals.weights, np.minimum(np.abs(residuals.values), 2))


def _month_keys(days: Ints, is_workday: Flags) -> list[Ints]:
    """By date, by date within the quarter, by working day, and by which of its weekday it is.

    The second half of a month is counted from its end.
    """
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    first, end = ((months + step).astype("datetime64[D]").astype(np.int64) for step in (0, 1))
    since, left = days - first, end - 1 - days
    date = np.where(since < _HALF_MONTH, since, 31 - left)
    # Beyond the days at hand, a weekday counts as it usually does.
    span = np.arange(first[0], end[-1])
    usual = np.bincount(days % 7, is_workday, 7) > np.bincount(days % 7, minlength=7) / 2
    works = usual[span % 7]
    works[days - span[0]] = is_workday
    worked = np.concatenate([[0], np.cumsum(works)])
    before, after = worked[days - span[0]] - worked[first - span[0]], worked[end - span[0]] - worked[days + 1 - span[0]]
    working = np.where(is_workday, np.where(before < _HALF_WORKING_MONTH, before, 42 - after), -1)
    return [date, date + 32 * (months.astype(np.int64) % 3), working, days % 7 + 7 * np.where(left < 7, 4, since // 7)]


def _cycles(residuals: Residuals) -> Ints:
    """Each node's likeliest cycle in days, or 0: a comb filter on the autocorrelations at its multiples."""
    weights = residuals.weights[-_SEARCH_DAYS:]
    values = weights * np.clip(residuals.values[-_SEARCH_DAYS:], -1, 1)
    values -= weights * share(values.sum(axis=0), weights.sum(axis=0))
    count = len(values)
    lengths = np.setdiff1d(np.arange(2, min(count // _REPEATS, _LONGEST_CYCLE) + 1), [7])
    if len(lengths) < _REPEATS:
        return np.zeros(values.shape[1], np.intp)
    # Padded to a round length, since one with a large prime factor is several times slower.
    spectrum = np.fft.rfft(values, -(-count // _FFT_STEP) * 2 * _FFT_STEP, axis=0)
    products = np.fft.irfft(spectrum.real**2 + spectrum.imag**2, axis=0)[:count]
    lags = np.arange(count)
    comb = ((lags % lengths[:, None] == 0) & (lags > 0)).astype(np.float32)
    scores = comb @ share(products, products[0]) * count / np.sqrt(comb @ (count - lags))[:, None]
    # Residuals that run together make all scores larger.
    scores /= np.maximum(MAD_TO_DEVIATION * quantile(np.abs(scores - quantile(scores))), 1)
    return np.where(scores.max(axis=0) > _SIGNIFICANT, lengths[scores.argmax(axis=0)], 0)
