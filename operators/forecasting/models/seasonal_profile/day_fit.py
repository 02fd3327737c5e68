"""One local day's profile, and what the four weeks before it say of how errors behave."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...numerics.arrays import Floats, Ints, filled, quantile, share, spread_evenly
from ...numerics.ridge import ridge
from ...numerics.slicing import by_nodes, gathered, node_slices, slices
from ...volume_panel import VolumePanel, seasonal_values
from .day_factors import DayFactors
from .profile import Profile
from .spans import over_hours

_DAYS = 28
# What is learnt across nodes is learnt from at most this many.
_PEERS = 200
# Standardised errors are winsorised here.
LARGEST_ERROR = 4
# In squared errors: how far a node's autocorrelation leans on the network's, and an hour's on its node's.
_NODE_PRIOR, _HOUR_PRIOR = 50, 12
# The weight of the latest day in a smoothed error, and the daily discount in the regression on it.
_SMOOTHING, _DISCOUNT = 0.4, 0.9
# The days in the seasonal median.
_MEDIAN_DAYS = 7
# The days in the errors' quantiles, and the ranks among them of the low, the two middle and the high one.
_QUANTILE_DAYS, _LOW_RANK, _LOWER_MIDDLE, _UPPER_MIDDLE, _HIGH_RANK = 14, 2, 6, 7, 11
# A day's total more than this many deviations off was at another level.
_LEVEL_DEVIATIONS = 2
# The ridge penalty of the slope on the smoothed error, and its limit.
_SLOPE_PENALTY, _MOST_SLOPE = 10, 1.2
# The VAR's ridge penalty: a multiple of the Gram matrix's mean diagonal, plus a constant.
_VAR_RELATIVE_PENALTY, _VAR_PENALTY = 2, 100
# Peers' weights: what keeps a norm above zero, and their sum for each node.
_NORM_FLOOR, _PEER_WEIGHT_SUM = 1e-3, 5


class DayFit:
    def __init__(self, history: VolumePanel, day: int, factors: DayFactors) -> None:
        self.profile = profile = Profile(history, day, factors)
        self.spans, per_day = profile.spans, profile.per_day
        self.midnight = day * per_day
        # For each other estimate of the shape, its gap from the blend in every slot that a near lead can reach.
        slots = self.midnight + np.arange(per_day + self.spans.near)
        expected, others = profile.expected(slots), profile.take_others()
        self.shape_gaps = {name: profile.expected(slots, others.pop(name)) - expected for name in list(others)}
        self.mean = profile.level / per_day
        self.peers = spread_evenly(history.nodes, _PEERS)
        self.median = by_nodes(quantile, seasonal_values(history, self.midnight, per_day, _MEDIAN_DAYS, per_day))
        by_days = slices(_DAYS, per_day * history.nodes)
        # Days by hours by nodes, in units of the usual error.
        self.errors = errors = gathered(partial(self._errors_on, history), by_days, axis=0)
        self.peer_errors = self.errors.take(self.peers, axis=-1)
        # For each hour of the day, days by days: how alike the peers' errors were.
        self.overlaps = self.peer_errors.transpose(1, 0, 2) @ self.peer_errors.transpose(1, 2, 0)
        self.error_quantiles = by_nodes(_error_quantiles, errors[-_QUANTILE_DAYS:])
        typicality = np.sqrt(np.pad(profile.typicality, (_DAYS, 0))[-_DAYS:, None, None])
        self.autocorrelation = _autocorrelation(*by_nodes(lambda some: _lag_products(some * typicality), errors))
        self.smoothed_error = by_nodes(lambda some: _smoothed_error(over_hours(some * typicality)), errors)
        common = gathered(lambda days: (errors[days] * typicality[days]).mean(axis=2), by_days, axis=0).reshape(-1, 1)

        def weighted_errors(nodes: Ints | slice) -> Floats:
            """Slots by nodes."""
            return np.ascontiguousarray(errors[..., nodes] * typicality).reshape(_DAYS * per_day, -1)

        self.peer_weights = _peer_weights(weighted_errors, common, self.peers, node_slices(errors))
        self.cross_coefficients = _cross_coefficients(weighted_errors, self.peers, node_slices(errors))

    @property
    def nbytes(self) -> int:
        held = (*vars(self).values(), *vars(self.profile).values(), *self.shape_gaps.values(), self.profile.days)
        return sum(getattr(each, "nbytes", 0) for each in held)

    def recent(self, history: VolumePanel) -> Floats:
        """The periods that any origin of the day may look back over."""
        return history.read(self.midnight - self.spans.recent, self.midnight + self.spans.per_day)

    def release_feature_sources(self) -> None:
        """Frees most of its memory. The profile's expectations still serve, but no more features can be made."""
        del self.errors, self.peer_weights, self.cross_coefficients, self.shape_gaps

    def _errors_on(self, history: VolumePanel, days: slice) -> Floats:
        profile, per_day = self.profile, self.profile.per_day
        slots = self.midnight + np.arange((days.start - _DAYS) * per_day, (days.stop - _DAYS) * per_day)
        hours, expected = history.read(slots[0], slots[-1] + 1), profile.expected(slots)
        expected *= _other_levels(hours, expected, profile)
        errors = filled(
            np.clip((hours - expected) / profile.scale(expected, slots, self.mean), -LARGEST_ERROR, LARGEST_ERROR)
        )
        errors[profile.is_event(slots)] = 0
        return errors.reshape(-1, per_day, history.nodes)


def _other_levels(hours: Floats, expected: Floats, profile: Profile) -> Floats:
    """The factor by which each hour's day lay beyond the usual variation: a level that has passed is no error."""
    actual, usual = (
        np.where(np.isnan(hours), 0, values).reshape(-1, profile.per_day, profile.nodes).sum(axis=1) + profile.unit
        for values in (hours, expected)
    )
    ratio, reach = actual / usual, 1 + _LEVEL_DEVIATIONS * np.sqrt(profile.variation**2 + profile.unit / usual)
    return np.repeat(ratio / np.clip(ratio, 1 / reach, reach), profile.per_day, axis=0)


def _error_quantiles(errors: Floats) -> Floats:
    """The third lowest, the median and the third highest of fourteen days."""
    ordered = np.sort(errors, axis=0)
    return np.stack([ordered[_LOW_RANK], (ordered[_LOWER_MIDDLE] + ordered[_UPPER_MIDDLE]) / 2, ordered[_HIGH_RANK]])


def _lag_products(errors: Floats) -> tuple[Floats, Floats]:
    before = np.roll(errors.reshape(-1, errors.shape[2]), 1, axis=0).reshape(errors.shape)
    return (errors * before).sum(axis=0), np.square(before).sum(axis=0)


def _autocorrelation(products: Floats, squares: Floats) -> Floats:
    """The errors' AR(1) coefficient for each hour and node, by least squares with hierarchical shrinkage."""
    network = share(products.sum(), squares.sum())
    node = (products.sum(axis=0) + _NODE_PRIOR * network) / (squares.sum(axis=0) + _NODE_PRIOR)
    return (products + _HOUR_PRIOR * node) / (squares + _HOUR_PRIOR)


def _smoothed_error(errors: Floats) -> Floats:
    """Each hour's errors, exponentially smoothed over days, times the slope of the next day's error on that."""
    running = np.zeros_like(errors[0])
    products, squares = np.zeros((2, errors.shape[2]), np.float32)
    for day in errors:
        products = _DISCOUNT * products + (running * day).sum(axis=0)
        squares = _DISCOUNT * squares + np.square(running).sum(axis=0)
        running += _SMOOTHING * (day - running)
    return running * np.clip(products / (squares + _SLOPE_PENALTY), 0, _MOST_SLOPE)


def _cross_coefficients(errors_of: Callable[[Ints | slice], Floats], peers: Ints, parts: list[slice]) -> Floats:
    """Peers by nodes: a ridge VAR(1), which regresses each node's error on all the peers' an hour earlier."""
    earlier = np.asfortranarray(errors_of(peers)[:-1])
    gram = earlier.T @ earlier
    solver = ridge(gram, earlier.T, _VAR_RELATIVE_PENALTY * gram.diagonal().mean() + _VAR_PENALTY)
    return gathered(lambda nodes: solver @ errors_of(nodes)[1:], parts)


def _peer_weights(
    errors_of: Callable[[Ints | slice], Floats], common: Floats, peers: Ints, parts: list[slice]
) -> Floats:
    """Peers by nodes: the cubed positive correlation of two-hour errors, beyond what all have in `common`."""

    def own(nodes: Ints | slice) -> Floats:
        errors = errors_of(nodes) - common
        errors = errors[1:] + errors[:-1]
        return errors / (np.linalg.norm(errors, axis=0) + _NORM_FLOOR)

    theirs = np.ascontiguousarray(own(peers).T)

    def of_nodes(nodes: slice) -> Floats:
        peer_weights = np.maximum(theirs @ own(nodes), 0)
        peer_weights *= np.square(peer_weights)
        peer_weights[peers[:, None] == np.arange(nodes.start, nodes.stop)] = 0
        return _PEER_WEIGHT_SUM * share(peer_weights, peer_weights.sum(axis=0))

    return gathered(of_nodes, parts)
