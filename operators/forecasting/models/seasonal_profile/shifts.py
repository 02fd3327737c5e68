"""Changes of level that the profile has yet to take in. Arrays are the last 24 hours, by origins, by nodes."""

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, filled, share
from .profile import Profile

_SETTLING_DAYS, _YOUNG_DAYS = 3, 10
# How far, as a share, a level may be off: after news or at a young node, at an unseen one, and at one that has opened.
_AFTER_NEWS, _UNSEEN, _OPENED = 0.15, 3, 100


def openings(profile: Profile, actual: Floats) -> Flags:
    """The hours since a node left its past far behind, as when trial runs give way to service."""
    is_young = profile.days_seen < _YOUNG_DAYS
    is_on_trial = is_young & (profile.level < 0.05 * profile.usual_level)
    bar = 6 * np.where(is_on_trial, np.minimum(profile.peak, profile.level / 8), profile.peak) + 10 * profile.unit
    is_surge = (actual > bar) & ~profile.is_unseen
    if not is_surge.any():
        return is_surge
    has_opened = (is_surge[1:] & is_surge[:-1]).any(axis=0) & (is_young | is_surge[-3:].any(axis=0))
    # One such hour may be a wild reading, unless the node has had next to nothing so far.
    has_opened |= is_surge[-1] & is_on_trial
    return np.maximum.accumulate(is_surge & has_opened, axis=0)


def level_shifts(profile: Profile, actual: Floats, expected: Floats, slots: Ints, opened: Flags) -> Floats:
    """The factor for each node.

    Where there is reason to expect a new level, the first hours set it. Elsewhere it takes a day of evidence.
    """
    mean, is_seen = profile.level / 24, ~np.isnan(actual)
    actual, expected = filled(actual), expected * is_seen
    scale = profile.scale(expected, slots, mean)
    shifts = _lasting(profile, actual, expected, scale)
    since, doubt = _doubts(profile, slots[0][:, None], opened)
    if len(nodes := np.flatnonzero(doubt.any(axis=0))):
        seen, usual, scale, doubt = (values[..., nodes] for values in (actual, expected, scale, doubt))
        # A borrowed shape is off for hours on end, so where counts allow, the level follows the latest of them.
        half_life = np.where(doubt < _UNSEEN, 8, np.clip(150 * profile.unit / (seen.max(axis=0) + 1e-6), 1, 12))
        # Quiet hours at the end do not wipe out what the busy ones showed.
        weight = (slots[..., None] >= since[:, nodes]) * (0.5 ** ((slots[-1] - slots)[..., None] / half_life) + 0.02)
        # One wild hour counts for at most a tripling or, with no level yet, for ten times any other of the site's.
        tripled = np.maximum(3, shifts[:, nodes]) * usual + 4 * scale
        runner_up = np.partition(actual.swapaxes(0, 1).reshape(len(shifts), -1), -2)[:, -2, None]
        tenfold = np.where(runner_up > 0, 10 * np.maximum(runner_up, profile.peak.max()), np.inf)
        seen = np.minimum(seen, np.where(doubt < _UNSEEN, tripled, tenfold))
        pull = share(profile.unit + 0.004 * mean[nodes], doubt**2) + 0.02 * mean[nodes]
        ratio = ((weight * seen).sum(axis=0) + pull) / ((weight * usual).sum(axis=0) + pull)
        shifts[:, nodes] = np.where(doubt > 0, ratio, shifts[:, nodes])
    return np.clip(shifts, 1e-4, 1e16).astype(np.float32)


def _doubts(profile: Profile, first: Ints, opened: Flags) -> tuple[Ints, Floats]:
    """The slot since which each level is in doubt, and how far. `first` is the first slot before each origin."""
    since, last = first, first + len(opened) - 1
    doubt = np.where(profile.days_seen < _SETTLING_DAYS, _AFTER_NEWS, 0)
    if profile.agenda.reroutings or profile.agenda.occasions:
        occasions = profile.agenda.occasions
        news = occasions.combined(np.maximum, occasions.start, first.min() - 1, last.ravel(), profile.nodes)
        for start, nodes, _, touched in profile.agenda.reroutings:
            if (is_recent := (first <= start) & (start <= last)).any():
                cells = np.ix_(is_recent.ravel(), nodes[touched])
                news[cells] = np.maximum(news[cells], start)
        since, doubt = np.maximum(news, first), np.where(news >= first, _AFTER_NEWS, doubt)
    doubt = np.where(profile.is_unseen, _UNSEEN, doubt)
    return np.where(opened[-1], first + opened.argmax(axis=0), since), np.where(opened[-1], _OPENED, doubt)


def _lasting(profile: Profile, actual: Floats, expected: Floats, scale: Floats) -> Floats:
    """The last day's ratio, where it is far outside the node's wobble and explains most of the day's error."""
    is_kept = np.arange(len(actual))[:, None, None] != (actual - expected).argmax(axis=0)
    actual, expected = actual * is_kept, expected * is_kept
    usual = expected.sum(axis=0)
    ratio = (actual.sum(axis=0) + profile.unit) / (usual + profile.unit)
    spread = np.hypot(profile.wobble, share(np.linalg.norm(scale, axis=0), usual + profile.unit))
    surprise = np.abs(ratio - 1) / np.sqrt(np.maximum(ratio, 1)) / spread
    left = share(np.abs(actual - ratio * expected).sum(axis=0), np.abs(actual - expected).sum(axis=0), 1.0)
    belief = np.clip((surprise - 2.5) / 2, 0, 1) * np.clip((0.7 - left) / 0.35, 0, 1) * (usual > 0.25 * profile.level)
    return 1 + belief * (ratio - 1)
