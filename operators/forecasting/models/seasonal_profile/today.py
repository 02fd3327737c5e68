"""One local day's profile, and what the four weeks before it say of how errors behave."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...numerics.arrays import Floats, Ints, filled, quantile, share, spread_evenly
from ...numerics.slicing import by_nodes, gathered, node_slices, slices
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
        self.median = by_nodes(quantile, past.slots(self.midnight - 7 * 24, self.midnight).reshape(7, 24, -1))
        by_days = slices(_DAYS, 24 * past.nodes)
        # Days by hours by nodes, in units of the usual error.
        self.errors = errors = gathered(partial(self._errors_on, past), by_days, axis=0)
        self.peer_errors = self.errors.take(self.peers, axis=-1)
        # For each hour of the day, days by days: how alike the peers' errors were.
        self.overlaps = self.peer_errors.transpose(1, 0, 2) @ self.peer_errors.transpose(1, 2, 0)
        self.ranges = by_nodes(_ranges, errors[-14:])
        trust = np.sqrt(np.pad(profile.trust, (_DAYS, 0))[-_DAYS:, None, None])
        self.carry = _carry(*by_nodes(lambda some: _lag_products(some * trust), errors))
        self.drift = by_nodes(lambda some: _drift(some * trust), errors)
        common = gathered(lambda days: (errors[days] * trust[days]).mean(axis=2), by_days, axis=0).reshape(-1, 1)

        def trusted(nodes: Ints | slice) -> Floats:
            """Slots by nodes."""
            return np.ascontiguousarray(errors[..., nodes] * trust).reshape(_DAYS * 24, -1)

        self.ties = _ties(trusted, common, self.peers, node_slices(errors))
        self.links = _links(trusted, self.peers, node_slices(errors))

    def release_signal_sources(self) -> None:
        """Frees most of its memory. The profile's expectations still serve, but no more signals can be made."""
        del self.errors, self.ties, self.links, self.profile.others

    def _errors_on(self, past: Past, days: slice) -> Floats:
        profile, slots = self.profile, self.midnight + np.arange((days.start - _DAYS) * 24, (days.stop - _DAYS) * 24)
        hours, expected = past.slots(slots[0], slots[-1] + 1), profile.expected(slots)
        expected *= _other_levels(hours, expected, profile)
        errors = filled(np.clip((hours - expected) / profile.scale(expected, slots, self.mean), -4, 4))
        errors[profile.is_occasion(slots)] = 0
        return errors.reshape(-1, 24, past.nodes)


def _other_levels(hours: Floats, expected: Floats, profile: Profile) -> Floats:
    """The factor by which each hour's day lay beyond the usual wobble: a level that has passed is no error."""
    actual, usual = (
        np.where(np.isnan(hours), 0, values).reshape(-1, 24, profile.nodes).sum(axis=1) + profile.unit
        for values in (hours, expected)
    )
    ratio, reach = actual / usual, 1 + 2 * np.sqrt(profile.wobble**2 + profile.unit / usual)
    return np.repeat(ratio / np.clip(ratio, 1 / reach, reach), 24, axis=0)


def _ranges(errors: Floats) -> Floats:
    ordered = np.sort(errors, axis=0)
    return np.stack([ordered[2], (ordered[6] + ordered[7]) / 2, ordered[11]])


def _lag_products(errors: Floats) -> tuple[Floats, Floats]:
    before = np.roll(errors.reshape(-1, errors.shape[2]), 1, axis=0).reshape(errors.shape)
    return (errors * before).sum(axis=0), np.square(before).sum(axis=0)


def _carry(moved: Floats, spread: Floats) -> Floats:
    """For each hour and node, how much of the last hour's error has tended to carry over, or to be made up."""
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


def _links(errors_of: Callable[[Ints | slice], Floats], peers: Ints, parts: list[slice]) -> Floats:
    """Peers by nodes: a ridge regression of each node's error on the errors of all an hour earlier."""
    earlier = np.asfortranarray(errors_of(peers)[:-1])
    gram = earlier.T @ earlier
    solver = np.linalg.solve(
        gram + (2 * gram.diagonal().mean() + 100) * np.eye(len(peers), dtype=np.float32), earlier.T
    )
    return gathered(lambda nodes: solver @ errors_of(nodes)[1:], parts)


def _ties(errors_of: Callable[[Ints | slice], Floats], common: Floats, peers: Ints, parts: list[slice]) -> Floats:
    """Peers by nodes: how closely their errors have moved together, beyond what all have in `common`."""

    def own(nodes: Ints | slice) -> Floats:
        errors = errors_of(nodes) - common
        errors = errors[1:] + errors[:-1]
        return errors / (np.linalg.norm(errors, axis=0) + 1e-3)

    theirs = np.ascontiguousarray(own(peers).T)

    def tied(nodes: slice) -> Floats:
        ties = np.maximum(theirs @ own(nodes), 0) ** 3
        ties[peers[:, None] == np.arange(nodes.start, nodes.stop)] = 0
        return 5 * share(ties, ties.sum(axis=0))

    return gathered(tied, parts)
