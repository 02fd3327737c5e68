"""Changes of level that the profile has yet to take in."""

import numpy as np

from .arrays import Floats, Ints, filled, share
from .profile import Profile

_SETTLING_DAYS = 3


def level_shifts(profile: Profile, actual: Floats, expected: Floats, slots: Ints) -> Floats:
    """The factor for each node, from the hours before an origin.

    Where there is reason to expect a new level, the first hours set it. Elsewhere it takes a day of evidence.
    """
    actual, expected, slots = actual[-24:], expected[-24:], slots[-24:]
    mean = profile.level / 24
    is_seen = ~np.isnan(actual)
    actual, expected = filled(actual), expected * is_seen
    scale = profile.scale(expected, slots, mean)
    shifts = _lasting(profile, actual, expected, scale)

    since, doubt = np.full(profile.nodes, slots[0]), np.zeros(profile.nodes, np.float32)
    doubt[profile.days_seen < _SETTLING_DAYS] = 0.15
    news = [(start, slots[-1] + 1, touched) for start, _, touched in profile.agenda.reroutings]
    for start, end, nodes in news + [occasion[1:] for occasion in profile.agenda.occasions]:
        if slots[0] <= start <= slots[-1] < end:
            since[nodes], doubt[nodes] = np.maximum(since[nodes], start), 0.15
    doubt[profile.is_unseen] = 3
    is_surge = actual > 6 * np.maximum(profile.peak, expected) + 10 * profile.unit
    has_opened = is_surge[-2:].all(axis=0) | (
        is_surge[-1] & (profile.level < 100 * profile.unit) & (profile.days_seen < 7)
    )
    since, doubt = np.where(has_opened, slots[is_surge.argmax(axis=0)], since), np.where(has_opened, 100, doubt)
    if len(nodes := np.flatnonzero(doubt)):
        weight = (slots[:, None] >= since[nodes]) * 0.5 ** ((slots[-1] - slots[:, None]) / 8)
        seen, usual = actual[:, nodes], expected[:, nodes]
        # With an established level, one wild hour counts for no more than a tripling.
        is_set = doubt[nodes] < 1
        seen = np.where(is_set, np.minimum(seen, np.maximum(3, shifts[nodes]) * usual + 4 * scale[:, nodes]), seen)
        pull = (profile.unit + 0.004 * mean[nodes]) / doubt[nodes] ** 2 + 0.02 * mean[nodes] * (doubt[nodes] < 100)
        shifts[nodes] = ((weight * seen).sum(axis=0) + pull) / ((weight * usual).sum(axis=0) + pull)
    return np.clip(shifts, 1e-4, 1e12).astype(np.float32)


def _lasting(profile: Profile, actual: Floats, expected: Floats, scale: Floats) -> Floats:
    """The last day's ratio, where it is far outside the node's wobble and explains most of the day's error."""
    is_kept = np.arange(len(actual))[:, None] != (actual - expected).argmax(axis=0)
    actual, expected = actual * is_kept, expected * is_kept
    usual = expected.sum(axis=0)
    ratio = (actual.sum(axis=0) + profile.unit) / (usual + profile.unit)
    spread = np.hypot(profile.wobble, share(np.linalg.norm(scale, axis=0), usual + profile.unit))
    surprise = np.abs(ratio - 1) / np.sqrt(np.maximum(ratio, 1)) / spread
    left = share(np.abs(actual - ratio * expected).sum(axis=0), np.abs(actual - expected).sum(axis=0), 1.0)
    belief = np.clip((surprise - 2.5) / 2, 0, 1) * np.clip((0.7 - left) / 0.35, 0, 1) * (usual > 0.25 * profile.level)
    return 1 + belief * (ratio - 1)
