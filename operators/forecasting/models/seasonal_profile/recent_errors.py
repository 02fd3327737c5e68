"""What the hours before each origin say against the profile. Arrays are hours by origins by nodes."""

import numpy as np

from ...numerics.arrays import Columns, Floats, Ints, filled, share, weighted
from ...numerics.ridge import ridge
from .day_fit import LARGEST_ERROR, DayFit
from .level_changes import level_factors, openings
from .spans import Spans

# The hours that a bias rests on, as in `_kernels`.
_SPANS = ("1h", "previous_1h", "2h", "6h", "24h")
# The ridge penalties of a node's or its peers' bias, and of the network's.
_NODE_PENALTY, _NETWORK_PENALTY = 12, 50
# The prior of a volatility: this sum of absolute errors, over this many hours.
_VOLATILITY_PRIOR, _VOLATILITY_PRIOR_HOURS = 1.6, 2
# No error counts for more than this many usual ones, in the type of day or in bearing out another.
_WILD = 20
# The type of day is judged at nodes with this share of the longest history.
_ESTABLISHED_SHARE = 0.3
# Its ridge penalty is this times one more than the root of their number.
_DAY_TYPE_PENALTY = 6
# Its limits. Only on a public holiday may it be negative.
_LEAST_DAY_TYPE, _MOST_DAY_TYPE = -2, 1.2
# Its credibility is a ramp in the share of errors explained, if it leaves at most this times what a level would.
_EXPLAINED_SLOPE, _EXPLAINED_OFFSET, _LEVEL_TOLERANCE = 4, 0.4, 1.05
# Firm thresholding: it is zero up to the threshold, and then rises with this slope to its full value.
_THRESHOLD_SLOPE, _DAY_TYPE_THRESHOLD = 2, 0.2
# For analogues: the hours' half-life, and the ridge penalty as a multiple of the mean diagonal plus a constant.
_ANALOGUE_HALF_LIFE, _ANALOGUE_RELATIVE_PENALTY, _ANALOGUE_PENALTY = 4, 1.5, 30
# With this many peers, their median error can bear out a node's.
_LEAST_PEERS = 5
# An error is winsorised at this many times what bears it out, plus a margin.
_SUPPORT_FACTOR, _SUPPORT_MARGIN = 2, 4


def recent_errors(fit: DayFit, slots: Ints, actual: Floats, expected: Floats, towards: Floats) -> Columns:
    """From the recent slots before each origin, a row for each. `towards` leads to the other kind of day.

    A bias is the ridge estimate b of actual = (1 + b) * expected, by weighted least squares on standardised errors.
    """
    profile, peers, is_today = fit.profile, fit.peers, (slots >= fit.midnight)[..., None]
    day, kernels = profile.per_day, _kernels(fit.spans)
    day_type = _day_type(fit, slots[-day:], *(values[-day:, :, peers] for values in (actual, expected, towards)))
    if day_type.any():
        expected = np.maximum(expected + day_type * is_today * towards, 0)
    opened = openings(profile, actual[-day:])
    if opened.any():
        common = profile.expected(slots.ravel(), profile.common_week).reshape(expected.shape)
        expected = np.where(opened[-1], common, expected)
    level_factor = level_factors(profile, actual[-day:], expected[-day:], slots[-day:], opened)
    expected = expected * level_factor
    scale = profile.scale(expected, slots, fit.mean * level_factor)
    is_seen = ~np.isnan(actual)
    is_seen[:-day] &= ~opened[-1]
    is_seen[-day:] &= opened == opened[-1]
    raw = np.where(is_seen, (actual - expected) / scale, 0)
    errors, signal_to_noise = _winsorised(raw, peers), expected / scale * is_seen
    moments, weights = weighted(kernels, errors * signal_to_noise), weighted(kernels, np.square(signal_to_noise))
    network = moments.sum(axis=-1, keepdims=True) / (weights.sum(axis=-1, keepdims=True) + _NETWORK_PENALTY)
    at_peers = (moments[:3:2, :, peers] @ fit.peer_weights) / (
        weights[:3:2, :, peers] @ fit.peer_weights + _NODE_PENALTY
    )
    volatility, count = weighted(kernels[3], np.abs(errors)), weighted(kernels[3], np.minimum(signal_to_noise, 1))
    return {
        # Volume over expectation, less 1: at the node, over the network, and at the nodes that move with it.
        **{f"node_bias_{name}": row for name, row in zip(_SPANS, moments / (weights + _NODE_PENALTY), strict=True)},
        **{f"network_bias_{name}": row for name, row in zip(_SPANS, network, strict=True)},
        "peer_bias_1h": at_peers[0],
        "peer_bias_2h": at_peers[1],
        "last_error": errors[-1],
        "raw_error": raw[-1],
        "cross_regression": np.clip(errors[-1][:, peers], -LARGEST_ERROR, LARGEST_ERROR) @ fit.cross_coefficients,
        "volatility": (volatility + _VOLATILITY_PRIOR) / (count + _VOLATILITY_PRIOR_HOURS),
        "network_volatility": (volatility.sum(axis=-1, keepdims=True) + _VOLATILITY_PRIOR)
        / (count.sum(axis=-1, keepdims=True) + _VOLATILITY_PRIOR_HOURS),
        "level": level_factor,
        "has_opened": opened[-1],
        "day_type": day_type,
        "analogues": _analogues(fit, slots[-1] + 1 - fit.midnight, errors[-day:, :, peers]),
    }


def _kernels(spans: Spans) -> Floats:
    """The last period, the hour before it, half-lives of two and six hours, and a whole day."""
    ages = np.arange(spans.recent)[::-1]
    fading = (0.5 ** (ages / spans.half_life(hours)) for hours in (2, 6))
    return np.array([ages == 0, (ages >= 1) & (ages <= spans.hour), *fading, ages < spans.per_day], np.float32)


def _day_type(fit: DayFit, slots: Ints, actual: Floats, expected: Floats, towards: Floats) -> Floats:
    """How far today has run like the other kind of day at the peers, which catches a holiday that no calendar names.

    It is the ridge regression of today's errors on `towards`.
    """

    def total(values: Floats) -> Floats:
        return values.sum(axis=(0, 2))[:, None]

    profile, peers, noise = fit.profile, fit.peers, fit.profile.noise.of_nodes(fit.peers)
    scale = noise.form(expected + np.maximum(towards, 0), fit.mean[peers]) * noise.sizes[slots % profile.per_day]
    least_days = _ESTABLISHED_SHARE * profile.days_seen.max()
    is_established = (profile.days_seen[peers] >= least_days) & ~profile.is_unseen[peers]
    # One hour says too little.
    is_telling = (slots >= fit.midnight) & (slots[-1] >= fit.midnight + fit.spans.hour)
    is_seen = ~np.isnan(actual) & is_established & is_telling[..., None]
    towards, errors = towards / scale * is_seen, np.clip(filled(actual - expected) / scale, -_WILD, _WILD) * is_seen
    penalty = (
        _DAY_TYPE_PENALTY * np.sqrt(is_seen.any(axis=0).sum(axis=-1, keepdims=True, dtype=np.float32))
        + _DAY_TYPE_PENALTY
    )
    day_type = total(towards * errors) / (total(np.square(towards)) + penalty * fit.spans.hour)
    if profile.day in profile.covariates.holidays:
        return np.clip(day_type, _LEAST_DAY_TYPE, _MOST_DAY_TYPE)
    # It must explain a good part of the day's errors, and no less than a plain change of level does.
    level = expected / scale * is_seen
    left = total(np.square(errors - day_type * towards))
    by_level = total(np.square(errors - level * total(level * errors) / (total(np.square(level)) + penalty)))
    explained = 1 - share(left, total(np.square(errors)), 1.0)
    is_better = left <= _LEVEL_TOLERANCE * by_level
    credibility = np.clip(_EXPLAINED_SLOPE * explained - _EXPLAINED_OFFSET, 0, 1) * is_better
    thresholded = np.minimum(_THRESHOLD_SLOPE * (day_type - _DAY_TYPE_THRESHOLD), day_type)
    return credibility * np.clip(thresholded, 0, _MOST_DAY_TYPE)


def _analogues(fit: DayFit, hours_so_far: Ints, errors: Floats) -> Floats:
    """The analogue method: a ridge regression of the peers' errors today on those of each past day's same hours."""
    ages = hours_so_far[:, None] - 1 - np.arange(len(errors))
    weights = ((ages >= 0) * 0.5 ** (np.abs(ages) / fit.spans.half_life(_ANALOGUE_HALF_LIFE))).astype(np.float32)
    by_clock = errors[len(errors) - 1 - np.maximum(ages, 0), np.arange(len(ages))[:, None]] * weights[..., None]
    days = fit.peer_errors.reshape(len(fit.errors), -1)
    grams = weighted(weights, fit.overlaps)
    penalty = _ANALOGUE_RELATIVE_PENALTY * grams.trace(axis1=1, axis2=2) / len(days) + _ANALOGUE_PENALTY
    matches = by_clock.reshape(len(ages), -1) @ days.T
    return ridge(grams.astype(float), matches[..., None], penalty[:, None])[..., 0].astype(np.float32)


def _winsorised(errors: Floats, peers: Ints) -> Floats:
    """Cuts back an error that neither the hour before nor the rest of the network bears out."""
    before = np.concatenate([errors[:1] * 0, errors[:-1]])
    common = np.sort(errors.take(peers, axis=-1))[..., len(peers) // 2, None] * (len(peers) >= _LEAST_PEERS)
    least, most = np.minimum(before, np.minimum(common, 0)), np.maximum(before, np.maximum(common, 0))
    return np.clip(
        errors,
        _SUPPORT_FACTOR * np.maximum(least, -_WILD) - _SUPPORT_MARGIN,
        _SUPPORT_FACTOR * np.minimum(most, _WILD) + _SUPPORT_MARGIN,
    )
