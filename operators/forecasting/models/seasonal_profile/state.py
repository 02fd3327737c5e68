"""What the hours before each origin say against the profile. Arrays are hours by origins by nodes."""

import numpy as np

from ...numerics.arrays import Columns, Floats, Ints, filled, share, weighted
from .shifts import level_shifts, openings
from .today import Today

MEMORY = 36

_AGES = np.arange(MEMORY)[::-1]
_SPANS = ("hour", "hour_before", "hours", "shift", "day")
_KERNELS = np.array([_AGES == 0, _AGES == 1, 0.5 ** (_AGES / 2), 0.5 ** (_AGES / 6), _AGES < 24], np.float32)


def states_at(today: Today, slots: Ints, actual: Floats, expected: Floats, towards: Floats) -> Columns:
    """From the `MEMORY` slots before each origin, a row for each. `towards` leads to the other kind of day."""
    profile, peers, is_today = today.profile, today.peers, (slots >= today.midnight)[..., None]
    swing = _swing(today, slots[-24:], *(values[-24:, :, peers] for values in (actual, expected, towards)))
    if swing.any():
        expected = np.maximum(expected + swing * is_today * towards, 0)
    opened = openings(profile, actual[-24:])
    if opened.any():
        common = profile.expected(slots.ravel(), profile.common_week).reshape(expected.shape)
        expected = np.where(opened[-1], common, expected)
    shift = level_shifts(profile, actual[-24:], expected[-24:], slots[-24:], opened)
    expected = expected * shift
    scale = profile.scale(expected, slots, today.mean * shift)
    is_seen = ~np.isnan(actual)
    is_seen[:-24] &= ~opened[-1]
    is_seen[-24:] &= opened == opened[-1]
    raw = np.where(is_seen, (actual - expected) / scale, 0)
    errors, clarity = _tamed(raw, peers), expected / scale * is_seen
    pulls, weights = weighted(_KERNELS, errors * clarity), weighted(_KERNELS, clarity * clarity)
    everyone = pulls.sum(axis=-1, keepdims=True) / (weights.sum(axis=-1, keepdims=True) + 50)
    tied = (pulls[:3:2, :, peers] @ today.ties) / (weights[:3:2, :, peers] @ today.ties + 12)
    unrest, count = weighted(_KERNELS[3], np.abs(errors)), weighted(_KERNELS[3], np.minimum(clarity, 1))
    return {
        # Volume over expectation, less 1: at the node, over the network, and at the nodes that move with it.
        **{f"own_{name}": row for name, row in zip(_SPANS, pulls / (weights + 12), strict=True)},
        **{f"all_{name}": row for name, row in zip(_SPANS, everyone, strict=True)},
        "peers_hour": tied[0],
        "peers_hours": tied[1],
        "error": errors[-1],
        "raw_error": raw[-1],
        "upstream": np.clip(errors[-1][:, peers], -4, 4) @ today.links,
        "unrest": (unrest + 1.6) / (count + 2),
        "network_unrest": (unrest.sum(axis=-1, keepdims=True) + 1.6) / (count.sum(axis=-1, keepdims=True) + 2),
        "level": shift,
        "has_opened": opened[-1],
        "swing": swing,
        "analogues": _analogues(today, slots[-1] + 1 - today.midnight, errors[-24:, :, peers]),
    }


def _swing(today: Today, slots: Ints, actual: Floats, expected: Floats, towards: Floats) -> Floats:
    """How far today has run like the other kind of day at the peers, which catches a holiday that no calendar names."""

    def total(values: Floats) -> Floats:
        return values.sum(axis=(0, 2))[:, None]

    profile, peers, noise = today.profile, today.peers, today.profile.noise
    scale = noise.form(expected + np.maximum(towards, 0), today.mean[peers]) * noise.sizes[:, peers][slots % 24]
    is_established = (profile.days_seen[peers] >= 0.3 * profile.days_seen.max()) & ~profile.is_unseen[peers]
    # One hour says too little.
    is_telling = (slots >= today.midnight) & (slots[-1] > today.midnight)
    is_seen = ~np.isnan(actual) & is_established & is_telling[..., None]
    towards, errors = towards / scale * is_seen, np.clip(filled(actual - expected) / scale, -20, 20) * is_seen
    ridge = 6 * np.sqrt(is_seen.any(axis=0).sum(axis=-1, keepdims=True, dtype=np.float32)) + 6
    swing = total(towards * errors) / (total(np.square(towards)) + ridge)
    if profile.day in profile.agenda.holidays:
        return np.clip(swing, -2, 1.2)
    # It must explain a good part of the day's errors, and no less than a plain change of level does.
    level = expected / scale * is_seen
    left = total(np.square(errors - swing * towards))
    by_level = total(np.square(errors - level * total(level * errors) / (total(np.square(level)) + ridge)))
    belief = np.clip(4 * (1 - share(left, total(np.square(errors)), 1.0)) - 0.4, 0, 1) * (left <= 1.05 * by_level)
    return belief * np.clip(np.minimum(2 * (swing - 0.2), swing), 0, 1.2)


def _analogues(today: Today, hours_so_far: Ints, errors: Floats) -> Floats:
    """The mix of past days whose departures from the profile best match today's so far, at the peers."""
    ages = hours_so_far[:, None] - 1 - np.arange(24)
    weights = ((ages >= 0) * 0.5 ** (ages / 4)).astype(np.float32)
    by_clock = errors[23 - np.maximum(ages, 0), np.arange(len(ages))[:, None]] * weights[..., None]
    days = today.peer_errors.reshape(len(today.errors), -1)
    grams = weighted(weights, today.overlaps)
    ridge = (1.5 * grams.trace(axis1=1, axis2=2) / len(days) + 30)[:, None, None] * np.eye(len(days))
    matches = by_clock.reshape(len(ages), -1) @ days.T
    return np.linalg.solve(grams + ridge, matches[..., None])[..., 0].astype(np.float32)


def _tamed(errors: Floats, peers: Ints) -> Floats:
    """Cuts back an error that neither the hour before nor the rest of the network bears out."""
    before = np.concatenate([errors[:1] * 0, errors[:-1]])
    common = np.sort(errors.take(peers, axis=-1))[..., len(peers) // 2, None] * (len(peers) >= 5)
    least, most = np.minimum(before, np.minimum(common, 0)), np.maximum(before, np.maximum(common, 0))
    return np.clip(errors, 2 * np.maximum(least, -20) - 4, 2 * np.minimum(most, 20) + 4)
