"""What is taken out of history before a profile is fitted. Arrays are days by hours by nodes."""

import numpy as np

from ...numerics.arrays import Floats, filled, quantile, share
from ...numerics.slicing import by_nodes, node_slices


def unit_of(hours: Floats) -> float:
    """The smallest amount that matters: 1 for counts."""
    recent = filled(hours[-14:])
    return (
        1.0 if (recent == np.round(recent)).all() else float(np.clip(np.minimum(recent, 1e3).mean() / 100, 1e-6, 0.99))
    )


def clean(hours: Floats, unit: float) -> None:
    """Blanks, in place, wild readings and the days before each node opened."""
    for nodes in node_slices(hours):
        _drop_freaks(hours[..., nodes], unit)
        _drop_trials(hours[..., nodes], unit)


def _drop_freaks(hours: Floats, unit: float) -> None:
    """Blanks, in place, a reading far above both its neighbours and the node's peak on most days."""
    flat = filled(hours.reshape(-1, hours.shape[2]))
    peaks = flat.reshape(hours.shape).max(axis=1)
    # The highest day is left out, or a wild reading among a node's first would set its own limit.
    peaks = np.where((peaks > 0) & (peaks < peaks.max(axis=0)), peaks, np.nan)
    limit = 4 * filled(quantile(peaks, 0.7), 5 * quantile(np.where(flat[-48:] > 0, flat[-48:], np.nan))) + 10 * unit
    rows, nodes = np.nonzero(flat > limit)
    before = np.where(rows > 0, flat[rows - 1, nodes], 0)
    after = np.where(rows < len(flat) - 1, flat[(rows + 1) % len(flat), nodes], 0)
    is_freak = flat[rows, nodes] > 4 * np.maximum(before, after)
    hours[rows[is_freak] // 24, rows[is_freak] % 24, nodes[is_freak]] = np.nan


def _drop_trials(hours: Floats, unit: float) -> None:
    """Drops the days of zeros or trial runs before a node really opened."""
    sums = np.where(np.isnan(hours).all(axis=1), np.nan, filled(hours).sum(axis=1))
    is_seen = ~np.isnan(sums)
    before, days_before = np.fmax.accumulate(sums)[:-1], is_seen.cumsum(axis=0)[:-1]
    since, days_since = np.fmin.accumulate(sums[::-1])[::-1][1:], is_seen[::-1].cumsum(axis=0)[::-1][1:]
    # At an established node, a day or two at such a level may be a sale.
    is_trial = (since > 8 * before + 5 * unit) & ((days_before < 10) | (days_since >= 3) | (before == 0))
    if is_trial.any():
        np.copyto(hours[:-1], np.nan, where=np.maximum.accumulate(is_trial[::-1])[::-1, None])


def day_totals(hours: Floats) -> tuple[Floats, Floats]:
    """Each day's total, scaled up for its unknown hours, and the share of it that was seen."""
    means = by_nodes(_hourly_means, hours)
    is_whole = ~np.isnan(means).any(axis=0)
    network = means[:, is_whole].sum(axis=1) + 1e-6
    network = (network / network.sum())[:, None]
    own = share(filled(means), filled(means).sum(axis=0), network)
    shape = np.where(is_whole, 0.9 * own + 0.1 * network, network).astype(np.float32)
    return by_nodes(_scaled_totals, hours, shape)


def _hourly_means(hours: Floats) -> Floats:
    return share(filled(hours).sum(axis=0), (~np.isnan(hours)).sum(axis=0, dtype=np.float32), np.nan)


def _scaled_totals(hours: Floats, shape: Floats) -> tuple[Floats, Floats]:
    values, cover = filled(hours), np.einsum("dhn,hn->dn", ~np.isnan(hours), shape)
    return np.where(cover > 0.02, values.sum(axis=1) / np.maximum(cover, 0.02), np.nan), cover * (cover > 0.02)
