"""One local day's profile, and what the four weeks before it say of how errors behave."""

import numpy as np

from .arrays import Floats, Ints, filled, quantile, share, spread_evenly
from .past import Past
from .profile import Profile

_DAYS = 28
# What is learnt across nodes is learnt from at most this many.
_PEERS = 200


class Today:
    def __init__(self, past: Past, day: int) -> None:
        self.profile = profile = Profile(past, day)
        self.midnight = day * 24
        self.mean = profile.level / 24
        self.peers = spread_evenly(past.nodes, _PEERS)
        slots = np.arange(self.midnight - _DAYS * 24, self.midnight)
        hours, expected = past.slots(slots[0], self.midnight), profile.expected(slots)
        self.median = quantile(hours.reshape(_DAYS, 24, -1)[-7:])
        expected *= _other_levels(hours, expected, profile)
        errors = filled(np.clip((hours - expected) / profile.scale(expected, slots, self.mean), -4, 4))
        errors[profile.is_occasion(slots)] = 0
        # Days by hours by nodes, in units of the usual error.
        self.errors = errors.reshape(_DAYS, 24, -1)
        self.peer_errors = self.errors.take(self.peers, axis=-1)
        # For each hour of the day, days by days: how alike the peers' errors were.
        self.overlaps = self.peer_errors.transpose(1, 0, 2) @ self.peer_errors.transpose(1, 2, 0)
        ordered = np.sort(self.errors[-14:], axis=0)
        self.ranges = np.stack([ordered[2], (ordered[6] + ordered[7]) / 2, ordered[11]])
        trusted = self.errors * np.sqrt(np.pad(profile.trust, (_DAYS, 0))[-_DAYS:, None, None])
        self.carry, self.drift = _carry(trusted), _drift(trusted)
        trusted = trusted.reshape(errors.shape)
        self.ties, self.links = _ties(trusted, self.peers), _links(trusted, self.peers)


def _other_levels(hours: Floats, expected: Floats, profile: Profile) -> Floats:
    """The factor by which each hour's day lay beyond the usual wobble: a level that has passed is no error."""
    actual, usual = (
        np.where(np.isnan(hours), 0, values).reshape(_DAYS, 24, -1).sum(axis=1) + profile.unit
        for values in (hours, expected)
    )
    ratio, reach = actual / usual, 1 + 2 * np.sqrt(profile.wobble**2 + profile.unit / usual)
    return np.repeat(ratio / np.clip(ratio, 1 / reach, reach), 24, axis=0)


def _carry(errors: Floats) -> Floats:
    """For each hour and node, how much of the last hour's error has tended to carry over, or to be made up."""
    before = np.roll(errors.reshape(-1, errors.shape[2]), 1, axis=0).reshape(errors.shape)
    moved, spread = (errors * before).sum(axis=0), np.square(before).sum(axis=0)
    node = (moved.sum(axis=0) + 50 * share(moved.sum(), spread.sum())) / (spread.sum(axis=0) + 50)
    return (moved + 12 * node) / (spread + 12)


def _drift(errors: Floats) -> Floats:
    """Each hour's recent errors, as far as such errors have lasted from day to day at that node."""
    running = np.zeros_like(errors[0])
    moved, spread = np.zeros((2, errors.shape[2]), np.float32)
    for day in errors:
        moved, spread = 0.9 * moved + (running * day).sum(axis=0), 0.9 * spread + np.square(running).sum(axis=0)
        running += 0.4 * (day - running)
    return running * np.clip(moved / (spread + 10), 0, 1.2)


def _links(errors: Floats, peers: Ints) -> Floats:
    """Peers by nodes: a ridge regression of each node's error on the errors of all an hour earlier."""
    earlier = errors[:-1, peers]
    gram = earlier.T @ earlier
    return (
        np.linalg.solve(gram + (2 * gram.diagonal().mean() + 100) * np.eye(len(peers), dtype=np.float32), earlier.T)
        @ errors[1:]
    )


def _ties(errors: Floats, peers: Ints) -> Floats:
    """Peers by nodes: how closely their errors have moved together, beyond what all have in common."""
    own = errors - errors.mean(axis=1, keepdims=True)
    own = own[1:] + own[:-1]
    own /= np.linalg.norm(own, axis=0) + 1e-3
    ties = np.maximum(own[:, peers].T @ own, 0) ** 3
    ties[np.arange(len(peers)), peers] = 0
    return 5 * share(ties, ties.sum(axis=0))
