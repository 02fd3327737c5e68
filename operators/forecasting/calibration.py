"""Turns past errors into quantiles."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from .distribution import Forecast
from .numerics.arrays import Floats, Ints, filled, known_mean, share
from .panel import Panel

LEVELS = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])
# Student's t with four degrees of freedom, whose mean absolute value is 1, as a scaled error's is taken to be.
_PRIOR = stdtrit(4, LEVELS)
_PRIOR_ROWS = 30
# A scale rests on this many of the shortest season.
_SCALE_SEASONS = 7
# Of a series with no season to compare, the error is taken to be this share of its level.
_ASSUMED_ERROR = 0.3
# The least scale is the level over this.
_LEAST_SCALE_DIVISOR = 100
# The level over the first is added to a forecast, so that zero has a scale. The second is the level with that added.
_OFFSET_DIVISOR, _OFFSET_LEVEL = 10, 1.1


def shrunk_quantiles(errors: Floats, levels: Floats, prior: Floats, prior_rows: float) -> Floats:
    """Empirical quantiles, shrunk towards a prior's that count as `prior_rows` errors: (n q + k p) / (n + k)."""
    if not len(errors):
        return prior
    own = len(errors) / (len(errors) + prior_rows)
    # For many levels, one sort is far quicker than `np.quantile`.
    return own * np.interp(levels * (len(errors) - 1), np.arange(len(errors)), np.sort(errors)) + (1 - own) * prior


def error_scale(history: Panel) -> Callable[[Floats], Floats]:
    """How large errors are taken to be around a point forecast of each series.

    It is MASE's scale (Hyndman and Koehler, 2006), the mean absolute seasonal difference, and it follows the
    square root of the forecast over the series' level, as a count's deviation does.
    """
    season = history.period.seasons[0]
    recent = history.read(history.end - _SCALE_SEASONS * season, history.end)
    level = known_mean(recent, 0)
    usual = np.maximum(
        filled(known_mean(np.abs(recent[season:] - recent[:-season])), _ASSUMED_ERROR * level),
        level / _LEAST_SCALE_DIVISOR,
    )
    return lambda points: usual * np.sqrt(share(points + level / _OFFSET_DIVISOR, _OFFSET_LEVEL * level, 1))


def calibrated(points: Floats, scale: Floats, errors: Floats, error_leads: Ints) -> Forecast:
    """Split conformal prediction on scaled errors, pooled over series and within bands of leads that double.

    `errors` are hindcasts' (pairs by series). A band with few of them leans on the band before it.
    """
    bands, error_bands = (np.frexp(leads)[1] for leads in (np.arange(1, len(points) + 1), error_leads))
    table = [shrunk_quantiles(errors[np.isfinite(errors)], LEVELS, _PRIOR, _PRIOR_ROWS)]
    for band in range(1, bands.max() + 1):
        found = errors[error_bands == band]
        table.append(shrunk_quantiles(found[np.isfinite(found)], LEVELS, table[-1], _PRIOR_ROWS))
    offsets = np.array(table)[bands]
    # The model's own point forecast stays the median.
    offsets -= offsets[:, [LEVELS.tolist().index(0.5)]]
    return Forecast(points, {level: points + scale * offsets[:, [at]] for at, level in enumerate(LEVELS.tolist())})
