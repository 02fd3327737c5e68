"""The year: its slow seasons, and the single days that come back."""

import numpy as np
from dateutil.easter import easter

from ...numerics.arrays import Flags, Floats, Ints, filled, quantile, share
from ...numerics.smoothing import carried, window_means
from .repeats import Analogues, Residuals, by_key, by_pairs, posterior_slope, repeated_factors

YEAR = 365
# A node has a year once it is this old.
LEAST_DAYS = 350
# The weight of a year against the one after it.
_DISCOUNT = 0.85
# Seasons are judged by their changes over this many days. A year's growth is taken from at least as many.
_SPAN = 28
# How far the slow season and single days are believed before they have been seen to repeat.
_SEASON_PRIOR, _DAYS_PRIOR = 0.9, 0.3
_SEASON_DEVIATION = 0.35
# The season of a weekday, such as busy summer weekends, is taken from this many weeks to either side.
_WEEKS_AROUND = 3
# The days from Easter that move with it, whether or not they are public holidays.
_EASTER_OFFSETS = range(-7, 8)


def yearly_days(days: Ints, residuals: Residuals) -> Floats:
    """Factors from other years, in turn: that weekday around the date, the date, its nearest such weekday, Easter."""
    past, factors = len(residuals.values), 1.0
    for analogues, prior in (
        (_other_years(days, past, _WEEKS_AROUND), _DAYS_PRIOR),
        (_other_years(days, past), _DAYS_PRIOR / 2),
        (_other_years(days, past, 0), _DAYS_PRIOR),
        (by_key(_easter_keys(days), past), _DAYS_PRIOR / 2),
    ):
        found = repeated_factors(analogues, residuals, prior)
        factors, residuals = factors * found, residuals.after(found)
    return np.asarray(factors)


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


def _other_years(days: Ints, past: int, weeks: int | None = None) -> Analogues:
    """The same date; or the nearest day with the same weekday, and those of so many `weeks` around it."""
    dates = days.astype("datetime64[D]")
    months, reach = dates.astype("datetime64[M]"), len(days) // YEAR + 1
    years = np.setdiff1d(np.arange(-reach, reach + 1), [0])[:, None]
    sources = ((months + 12 * years).astype("datetime64[D]") + (dates - months)).astype(np.int64)
    weights = np.broadcast_to(_DISCOUNT ** (np.abs(years) - 1.0), sources.shape)
    if weeks is not None:
        sources, around = sources + (days - sources + 3) % 7 - 3, np.arange(-weeks, weeks + 1)[:, None, None]
        sources, weights = sources + 7 * around, weights * (1 - np.abs(around) / (weeks + 1))
    targets = np.broadcast_to(np.arange(len(days)), sources.shape)
    return by_pairs(targets, sources - days[0], weights, len(days), past)


def _easter_keys(days: Ints) -> Ints:
    years = days.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
    sundays = np.array([easter(year) for year in range(years[0], years[-1] + 1)], "datetime64[D]").astype(np.int64)
    offsets = days - sundays[years - years[0]]
    return np.where(np.isin(offsets, _EASTER_OFFSETS), offsets - _EASTER_OFFSETS[0], -1)
