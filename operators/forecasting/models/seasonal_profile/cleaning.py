"""What is taken out of history before a profile is fitted. Arrays are days by hours by nodes."""

import numpy as np

from ...numerics.arrays import Flags, Floats, filled, known_mean, quantile, share
from ...numerics.slicing import by_nodes, node_slices
from ...volume_panel import own_units

UNIT_DAYS = 14
# An outlier is this many times its node's usual peak, and this many times both neighbouring hours.
_OUTLIER = 4
# So is a node's only volume, among this many zeros.
_LONE_ZEROS = 12
# A trial run ends when every later day is this many times every earlier one.
_OPENING = 8
# Less of a day than this says nothing of its total.
_LEAST_COVERAGE = 0.02
# The usual peak is this quantile of the days' peaks, or else a multiple of the median of the last days.
_PEAK_QUANTILE, _PEAK_TO_MEDIAN, _MEDIAN_DAYS = 0.7, 5, 2
# Margins in units, so that small counts make neither an outlier nor an opening.
_OUTLIER_UNITS, _OPENING_UNITS = 10, 5
# A node with this many days is established, and its opening must have lasted this many.
_ESTABLISHED_DAYS, _OPEN_DAYS = 10, 3
# The weights of the node's shape and the network's in a day's coverage.
_OWN_WEIGHT, _NETWORK_WEIGHT = 0.9, 0.1


def units_of(hours: Floats, stated: Floats) -> tuple[Floats, Flags]:
    """Each node's unit, and where it is assumed to be the site's largest because the node has shown none."""
    units = by_nodes(own_units, hours[-UNIT_DAYS:].reshape(-1, hours.shape[2]))
    units[np.isnan(units) & (own_units(stated) == 1)] = 1
    return filled(units, filled(quantile(units, 1), 1)), np.isnan(units)


def clean(hours: Floats, unit: Floats) -> None:
    """Blanks, in place, outliers and the days before each node opened."""
    for nodes in node_slices(hours):
        _remove_outliers(hours[..., nodes], unit[nodes])
        _remove_trial_runs(hours[..., nodes], unit[nodes])


def _remove_outliers(hours: Floats, unit: Floats) -> None:
    """Blanks isolated spikes. The usual peak is the 70th percentile of the days' highest hours."""
    flat = filled(hours.reshape(-1, hours.shape[2]))
    last = flat[-_MEDIAN_DAYS * hours.shape[1] :]
    peaks = flat.reshape(hours.shape).max(axis=1)
    # The highest day is left out, or a wild reading among a node's first would set its own limit.
    peaks = np.where((peaks > 0) & (peaks < peaks.max(axis=0)), peaks, np.nan)
    usual = filled(
        quantile(peaks, _PEAK_QUANTILE),
        _PEAK_TO_MEDIAN * quantile(np.where(last > 0, last, np.nan)),
    )
    is_lone = (flat > 0).sum(axis=0, dtype=np.int32) == 1
    is_lone[is_lone] = (hours[..., is_lone] == 0).sum(axis=(0, 1)) >= _LONE_ZEROS
    is_high = flat > np.where(is_lone, unit, _OUTLIER * usual + _OUTLIER_UNITS * unit)
    rows, nodes = np.divmod(np.flatnonzero(is_high), max(flat.shape[1], 1))
    before = np.where(rows > 0, flat[rows - 1, nodes], 0)
    after = np.where(rows < len(flat) - 1, flat[(rows + 1) % len(flat), nodes], 0)
    is_outlier = flat[rows, nodes] > _OUTLIER * np.maximum(before, after)
    hours[*np.divmod(rows[is_outlier], hours.shape[1]), nodes[is_outlier]] = np.nan


def _remove_trial_runs(hours: Floats, unit: Floats) -> None:
    """Blanks the days of zeros or trial runs before a node really opened."""
    sums = np.where(np.isnan(hours).all(axis=1), np.nan, filled(hours).sum(axis=1))
    is_seen = ~np.isnan(sums)
    before, days_before = np.fmax.accumulate(sums)[:-1], is_seen.cumsum(axis=0)[:-1]
    since, days_since = np.fmin.accumulate(sums[::-1])[::-1][1:], is_seen[::-1].cumsum(axis=0)[::-1][1:]
    # At an established node, a day or two at such a level may be a sale.
    is_credible = (days_before < _ESTABLISHED_DAYS) | (days_since >= _OPEN_DAYS) | (before == 0)
    is_trial = (since > _OPENING * before + _OPENING_UNITS * unit) & is_credible
    if is_trial.any():
        np.copyto(hours[:-1], np.nan, where=np.maximum.accumulate(is_trial[::-1])[::-1, None])


def day_totals(hours: Floats) -> tuple[Floats, Floats]:
    """Each day's total by the ratio estimator: its known hours' sum over its coverage, which is also returned.

    The coverage is the share of a day that those hours usually bring, at the node and, for a tenth, in the network.
    """
    means = by_nodes(known_mean, hours)
    is_whole = ~np.isnan(means).any(axis=0)
    network = means[:, is_whole].sum(axis=1) + 1e-6
    network = (network / network.sum())[:, None]
    own = share(filled(means), filled(means).sum(axis=0), network)
    shape = np.where(is_whole, _OWN_WEIGHT * own + _NETWORK_WEIGHT * network, network).astype(np.float32)
    return by_nodes(_scaled_totals, hours, shape)


def _scaled_totals(hours: Floats, shape: Floats) -> tuple[Floats, Floats]:
    coverage = np.einsum("dhn,hn->dn", ~np.isnan(hours), shape)
    coverage *= coverage > _LEAST_COVERAGE
    return share(filled(hours).sum(axis=1), coverage, np.nan), coverage
