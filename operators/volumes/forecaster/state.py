"""What the hours before one origin say against the profile."""

import numpy as np

from .arrays import Floats, Ints, filled, share, weighted
from .shifts import level_shifts, openings
from .today import Today

MEMORY = 36

_AGES = np.arange(MEMORY)[::-1]
_SPANS = ("hour", "hour_before", "hours", "shift", "day")
_KERNELS = np.array([_AGES == 0, _AGES == 1, 0.5 ** (_AGES / 2), 0.5 ** (_AGES / 6), _AGES < 24], np.float32)


def state_at(today: Today, origin: int, actual: Floats, expected: Floats, towards: Floats) -> dict[str, Floats]:
    """Each array holds the `MEMORY` slots before the origin. `towards` leads to the other kind of day."""
    profile, peers, slots = today.profile, today.peers, np.arange(origin - MEMORY, origin)
    so_far = slice(MEMORY - (origin - today.midnight), None)
    swing = _swing(today, actual[so_far], expected[so_far], towards[so_far], slots[so_far])
    expected = expected.copy()
    if swing:
        expected[so_far] = np.maximum(expected[so_far] + swing * towards[so_far], 0)
    opened = openings(profile, actual)
    if opened.any():
        expected = np.where(opened[-1], profile.expected(slots, profile.common_week), expected)
    shift = level_shifts(profile, actual, expected, slots, opened)
    expected *= shift
    scale = profile.scale(expected, slots, today.mean * shift)
    is_seen = ~np.isnan(actual)
    is_seen[:-24] &= ~opened[-1]
    is_seen[-24:] &= opened == opened[-1]
    raw = np.where(is_seen, (actual - expected) / scale, 0)
    errors, clarity = _tamed(raw, peers), expected / scale * is_seen
    pulls, weights = weighted(_KERNELS, errors * clarity), weighted(_KERNELS, clarity * clarity)
    everyone = pulls.sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + 50)
    tied = (pulls[:3:2, peers] @ today.ties) / (weights[:3:2, peers] @ today.ties + 12)
    unrest, count = _KERNELS[3] @ np.abs(errors), _KERNELS[3] @ np.minimum(clarity, 1)
    return {
        # Volume over expectation, less 1: at the node, over the network, and at the nodes that move with it.
        **{f"own_{name}": row for name, row in zip(_SPANS, pulls / (weights + 12), strict=True)},
        **{f"all_{name}": row for name, row in zip(_SPANS, everyone, strict=True)},
        "peers_hour": tied[0],
        "peers_hours": tied[1],
        "error": errors[-1],
        "raw_error": raw[-1],
        "upstream": np.clip(errors[-1, peers], -4, 4) @ today.links,
        "unrest": (unrest + 1.6) / (count + 2),
        "network_unrest": (unrest.sum(keepdims=True) + 1.6) / (count.sum(keepdims=True) + 2),
        "level": shift,
        "has_opened": opened[-1],
        "swing": np.full(1, swing, np.float32),
        "analogues": _analogues(today, errors[so_far, peers]),
    }


def _swing(today: Today, actual: Floats, expected: Floats, towards: Floats, slots: Ints) -> float:
    """How far today has run like the other kind of day, which catches a holiday that no calendar names."""
    if len(slots) < 2:
        return 0.0
    profile, peers, noise = today.profile, today.peers, today.profile.shapes.noise
    actual, expected, towards = actual[:, peers], expected[:, peers], towards[:, peers]
    scale = noise.form(expected + np.maximum(towards, 0), today.mean[peers]) * noise.sizes[:, peers][slots % 24]
    is_seen = (
        ~np.isnan(actual) & (profile.days_seen[peers] >= 0.3 * profile.days_seen.max()) & ~profile.is_unseen[peers]
    )
    towards, errors = towards / scale * is_seen, np.clip(filled(actual - expected) / scale, -20, 20) * is_seen
    ridge = 6 * np.sqrt(is_seen.any(axis=0).sum()) + 6
    swing = float((towards * errors).sum() / (np.square(towards).sum() + ridge))
    if profile.day in profile.agenda.holidays:
        return float(np.clip(swing, -2, 1.2))
    if swing <= 0.2:
        return 0.0
    # It must explain a good part of the day's errors, and no less than a plain change of level does.
    level = expected / scale * is_seen
    left = np.square(errors - swing * towards).sum()
    by_level = np.square(errors - level * (level * errors).sum() / (np.square(level).sum() + ridge)).sum()
    belief = np.clip(4 * (1 - share(left, np.square(errors).sum(), 1.0)) - 0.4, 0, 1) * (left <= 1.05 * by_level)
    return float(belief * min(2 * (swing - 0.2), swing, 1.2))


def _analogues(today: Today, errors: Floats) -> Floats:
    """The mix of past days whose departures from the profile best match today's so far."""
    decay = (0.5 ** (_AGES[MEMORY - len(errors) :, None] / 8)).astype(np.float32)
    days = (today.peer_errors[:, : len(errors)] * decay).reshape(len(today.errors), -1)
    gram = days @ days.T
    ridge = (1.5 * gram.diagonal().mean() + 30) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, days @ (errors * decay).ravel()).astype(np.float32)


def _tamed(errors: Floats, peers: Ints) -> Floats:
    """Cuts back an error that neither the hour before nor the rest of the network bears out."""
    before = np.concatenate([errors[:1] * 0, errors[:-1]])
    common = np.sort(errors[:, peers], axis=1)[:, len(peers) // 2, None] * (len(peers) >= 5)
    least, most = np.minimum(before, np.minimum(common, 0)), np.maximum(before, np.maximum(common, 0))
    return np.clip(errors, 2 * np.maximum(least, -20) - 4, 2 * np.minimum(most, 20) + 4)
