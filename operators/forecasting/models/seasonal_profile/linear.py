"""The linear correction, with weights for each band of leads: fixed in `blend`, and fitted in `boosted`."""

import numpy as np

from ...numerics.arrays import Columns, Floats, Ints
from ...numerics.ridge import ridge
from .features import HourlyFeatures
from .spans import HOURLY, Spans

# The last hour of each band.
BANDS = np.array([1, 2, 4, 8, 24, 48])

# The ridge penalty, in days' worth of rows, by band. Further ahead, fewer days differ in ways that matter.
_PENALTIES = (1, 2, 5, 10, 20, 20)
_LEAST_PENALTY = 50
# A regressor that all nodes share has one value an hour, however many rows it has, so its penalty is larger.
_SHARED_PENALTY = 6
_HALF_LIFE_DAYS = 21
# Huber's loss is quadratic up to this many usual errors.
_HUBER = 1.2
# A row's weight is halved where its regressors' squares sum to this.
_HALF_LEVERAGE = 10
# A day's misfit is of errors cut here, and its weight falls with this power of the misfit beyond the median.
_LARGEST_MISFIT, _MISFIT_POWER = 10, 3
# The rounds of reweighting, and the weight of a row within Huber's limit, against `_LEAST_PENALTY`.
_ITERATIONS, _INLIER_WEIGHT = 5, 1.4

Weights = dict[str, list[float]]

# Set by hand. benchmarks/volumes/weights.py fits them instead, and finds the fitted ones no better.
PRIOR: Weights = {
    "autoregression": [0.3, 0.3, 0.3, 0.3, 0, 0],
    "cross_regression": [0.2, 0.15, 0.1, 0.05, 0, 0],
    "node_bias_2h": [0.05, 0.05, 0.03, 0, 0, 0],
    "node_bias_24h": [0.1, 0.12, 0.15, 0.1, 0.1, 0.05],
    "network_bias_1h": [0.15, 0.1, 0.05, 0, 0, 0],
    "network_bias_2h": [0.25, 0.25, 0.2, 0.15, 0.05, 0],
    "peer_bias_1h": [0.1, 0.05, 0.03, 0, 0, 0],
    "analogue": [0.25, 0.25, 0.25, 0.25, 0.15, 0],
    "smoothed_error": [0.3] * 6,
    "shape_similar_days": [0.15] * 6,
    "shape_same_weekday": [0.05, 0.05, 0.1, 0.1, 0.1, 0.1],
    "shape_similar_nodes": [0.04] * 6,
    "shape_adjacent_hours": [0.1] * 6,
    "seven_day_median": [0.03] * 6,
    "median_error": [0.15] * 6,
    "error_yesterday": [0.04, 0.04, 0.05, 0.06, 0.08, 0.05],
    "long_range": [0.12, 0.15, 0.2, 0.25, 0.35, 0.4],
}
# Below an hour, a single period says less and the last days say more. Rounded from a fit to Hangzhou's first 20 days.
_SHORT_PERIOD_PRIOR: Weights = PRIOR | {
    "autoregression": [0.25, 0.45, 0.9, 0.3, 0, 0],
    "cross_regression": [0.25, 0.25, 0.2, 0.05, 0, 0],
    "node_bias_previous_1h": [0.15, 0.1, 0.08, 0, 0, 0],
    "node_bias_2h": [0.15, 0.1, 0.07, 0.03, 0, 0],
    "node_bias_24h": [0.3, 0.35, 0.4, 0.35, 0.2, 0.1],
    "network_bias_1h": [0.1, 0.08, 0.05, 0, 0, 0],
    "network_bias_2h": [0.05, 0.03, 0, 0, 0, 0],
    "peer_bias_1h": [0.05, 0.03, 0, 0, 0, 0],
    "analogue": [0.25, 0.3, 0.4, 0.3, 0.15, 0],
    "smoothed_error": [0.5, 0.6, 0.85, 0.85, 0.85, 0.7],
    "shape_similar_days": [0] * 6,
    "shape_same_weekday": [0.05, 0.1, 0.15, 0.15, 0.15, 0.15],
    "seven_day_median": [0.1] * 6,
}


def prior_weights(spans: Spans) -> Weights:
    return PRIOR if spans == HOURLY else _SHORT_PERIOD_PRIOR


def band_of(leads: Ints, spans: Spans) -> Ints:
    return np.searchsorted(spans.leads(BANDS), leads)


def correction(weights: Weights, features: HourlyFeatures) -> Floats:
    bands, total = band_of(features.leads, features.fit.spans), np.zeros_like(features.base)
    for name, by_band in weights.items():
        total += np.array([*by_band, 0], np.float32)[bands, None] * features.regressors[name]
    return total


def fit_weights(
    regressors: Columns,
    errors: Floats,
    sizes: Floats,
    leads: Ints,
    days: Ints,
    prior: Weights = PRIOR,
    spans: Spans = HOURLY,
) -> Weights:
    """Huber regression with a ridge penalty towards the prior, by iteratively reweighted least squares.

    Rows weigh by `sizes`, and less if they are old, have high leverage, or are of a day that was badly forecast.
    """
    weights = np.array([prior.get(name, [0] * len(BANDS)) for name in regressors], float)
    terms, bands = np.stack(list(regressors.values())), band_of(leads, spans)
    _, day = np.unique(days, return_inverse=True)
    # The errors of one day run together, so the evidence is counted in days.
    is_shared = [name.startswith(("network", "day_type", "long_range")) for name in regressors]
    relative_penalty = np.where(is_shared, _SHARED_PENALTY, 1) / (day.max() + 1)
    sizes = sizes * 0.5 ** ((days.max() - days) / _HALF_LIFE_DAYS)
    sizes = sizes / (1 + np.square(terms).sum(axis=0) / _HALF_LEVERAGE)
    misfit = np.bincount(day, np.minimum(np.abs(errors), _LARGEST_MISFIT)) / np.bincount(day)
    sizes = sizes * np.minimum(1, np.quantile(misfit, 0.5) / (misfit + 1e-6))[day] ** _MISFIT_POWER
    for band in np.unique(bands):
        rows = bands == band
        x, y, size = terms.compress(rows, axis=1).astype(float), errors[rows], sizes[rows] / sizes[rows].mean()
        scaled, fitted = x * np.sqrt(size := _INLIER_WEIGHT * size), weights[:, band]
        whole_gram, target = scaled @ scaled.T, y * np.sqrt(size)
        for _ in range(_ITERATIONS):
            kept = 1 / np.maximum(np.abs(y - fitted @ x) / _HUBER, 1)
            # Most rows keep their whole weight, so only what the others lose is worked out again.
            lost = scaled.compress(is_cut := kept < 1, axis=1) * np.sqrt(1 - kept[is_cut])
            gram = whole_gram - lost @ lost.T
            penalty = relative_penalty * _PENALTIES[band] * np.diag(gram) + _LEAST_PENALTY
            fitted = ridge(gram, scaled @ (kept * target), penalty, weights[:, band])
        weights[:, band] = fitted
    return dict(zip(regressors, weights.round(5).tolist(), strict=True))
