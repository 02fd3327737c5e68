"""The year: its slow seasons, and the single days that come back."""

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, filled, quantile, share
from ...numerics.smoothing import carried, window_means
from .repeats import Analogues, Residuals, by_pairs, posterior_slope, repeated_factors

YEAR = 365
# A node has a year once it is this old.
LEAST_DAYS = 350
# The weight of a year against the one after it.
_DISCOUNT = 0.85
# Seasons are judged by their changes over this many days. A year's growth is taken from at least as many.
_SPAN = 28
# How far the slow season and single days are believed before they have been seen to repeat.
_SEASON_PRIOR, _DAYS_PRIOR = 0.7, 0.3
_SEASON_DEVIATION = 0.35
# The weight of the same weekday a week to either side of last year's.
_ADJACENT_WEEKS = 0.3


def yearly_days(days: Ints, residuals: Residuals) -> Floats:
    """Factors from the same date in other years, and then from the nearest day that has the same weekday."""
    past = len(residuals.values)
    by_date = repeated_factors(_other_years(days, past), residuals, _DAYS_PRIOR / 2)
    by_weekday = _other_years(days, past, by_weekday=True)
    return by_date * repeated_factors(by_weekday, residuals.after(by_date), _DAYS_PRIOR)


def yearly_season(days: Ints, level: Floats, is_known: Flags) -> tuple[Floats, Floats]:
    """Classical decomposition of the log level: its gap from the moving mean of a year, averaged over years.

    The network's season and each node's departure from it are shrunk by how well other years foretold each year.
    Returns the log season of each day, and the same with nothing learnt from the day's own year, for hindcasts.
    """
    past, nodes = level.shape
    logs, first = np.log(level), is_known.argmax(axis=0)
    is_alive = (np.arange(past)[:, None] >= first) & (past - first >= LEAST_DAYS)
    gaps, closure = np.zeros((past, nodes)), np.zeros(nodes)
    for start in np.unique(first[is_alive[-1]]).tolist():
        chosen = first == start
        gaps[start:, chosen], closure[chosen] = _detrended(logs[start:, chosen])
    weights = is_alive * (window_means(is_known.astype(float), -3, 4) > 0).astype(float)
    analogues = _other_years(days, past)
    heard = weights.max(axis=1, keepdims=True)
    network = filled(quantile(np.where(weights > 0, gaps, np.nan).T))[:, None]
    trust = _SEASON_PRIOR * np.median(closure[is_alive[-1]]) if is_alive.any() else 0
    whole, checked = _believed(analogues, network, heard, trust)
    if nodes > 1:
        own = _believed(analogues, gaps - network, weights, _SEASON_PRIOR / 2 * closure)
        whole, checked = whole + own[0], checked + own[1]
    return whole, checked


def _detrended(logs: Floats) -> tuple[Floats, Floats]:
    """Also how nearly the series comes back to where it began, from 0 to 1. A step does not, and is no season."""
    count, lag = len(logs), min(YEAR, len(logs) - _SPAN // 2)
    growth = (logs[lag:] - logs[:-lag]) / lag
    early, late = (np.median(part, axis=0) for part in (growth[: YEAR // 2], growth[-YEAR // 2 :]))
    half, rows = min(YEAR // 2, (count - 1) // 2), np.arange(count)
    inner = np.clip(rows, half, count - 1 - half)
    trend = window_means(logs, -half, half + 1)[inner] + (rows - inner)[:, None] * np.where(
        (rows < half)[:, None], early, late
    )
    size = (logs - trend).var(axis=0)
    return logs - trend, share(size, size + np.square(late * YEAR / 2))


def _believed(analogues: Analogues, gaps: Floats, weights: Floats, prior: Floats | float) -> tuple[Floats, Floats]:
    past = len(gaps)
    others = share(analogues(weights * gaps), analogues(weights), np.nan)
    said, came = (values[_SPAN:past] - values[: past - _SPAN] for values in (others, gaps))
    slope = posterior_slope(filled(said), came, weights[_SPAN:] * weights[:-_SPAN] / _SPAN, prior, _SEASON_DEVIATION)
    whole = others.copy()
    whole[:past] = filled(others[:past], np.where(weights > 0, gaps, np.nan))

    return slope * filled(carried(whole)), slope * filled(carried(others[:past]))


def _other_years(days: Ints, past: int, by_weekday: bool = False) -> Analogues:
    dates = days.astype("datetime64[D]")
    months, reach = dates.astype("datetime64[M]"), len(days) // YEAR + 1
    years = np.setdiff1d(np.arange(-reach, reach + 1), [0])[:, None]
    sources = ((months + 12 * years).astype("datetime64[D]") + (dates - months)).astype(np.int64)
    weights = np.broadcast_to(_DISCOUNT ** (np.abs(years) - 1.0), sources.shape)
    if by_weekday:
        sources = sources + (days - sources + 3) % 7 - 3
        sources = np.concatenate([sources, sources - 7, sources + 7])
        weights = np.concatenate([weights, _ADJACENT_WEEKS * weights, _ADJACENT_WEEKS * weights])
    targets = np.broadcast_to(np.arange(len(days)), sources.shape)
    return by_pairs(targets, sources - days[0], weights, len(days), past)
