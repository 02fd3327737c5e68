"""What holds a forecast to the latest hours where the profile says little, as at cranes that work ship by ship."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, filled, share
from .profile import Profile

# By this factor with each hour, the latest hour counts for less.
_FADE = 0.85
# No forecast passes this many times the site's highest reading, unless a plan or an event lifts it.
_CEILING = 2
# The latest hour is winsorised at this many times the site's second highest hour, plus this many units.
_LATEST_CAP, _LATEST_CAP_UNITS = 2, 10
# Added to both losses, in units, so that a few counts show no gain.
_LOSS_PRIOR = 20
# The naive forecast's weight is a ramp in its gain, slope * gain - offset, up to a limit.
_GAIN_SLOPE, _GAIN_OFFSET, _MOST_PERSISTENCE = 4, 0.2, 0.9
# It is multiplied by a ramp in the share of volume that the profile missed.
_MISSED_SLOPE, _MISSED_OFFSET = 10, 4


class Bounds(NamedTuple):
    """Arrays that broadcast to (origin, lead) pairs by nodes."""

    ceiling: Floats
    latest: Floats
    # How much of the forecast is simply the latest hour.
    persistence: Floats

    def at(self, origins: Ints, hours_on: Floats, planned: Floats, carries: Flags) -> "Bounds":
        """For pairs of one of these origins and a period that many hours after its first."""
        persistence = self.persistence[origins] * _FADE ** hours_on[:, None].astype(np.float32) * carries
        return Bounds(self.ceiling[origins] * np.maximum(planned, 1), self.latest[origins], persistence)

    def apply(self, centre: Floats) -> Floats:
        centre = np.clip(centre, 0, self.ceiling)
        return centre + self.persistence * filled(self.latest - centre)


def bounds_of(profile: Profile, actual: Floats, usual: Floats) -> Bounds:
    """Of each origin's first lead. `actual` and `usual` are the last day's hours, by origins, by nodes."""
    runner_up, highest = np.partition(filled(actual), -2, axis=0)[-2:].max(axis=-1, keepdims=True)
    # A level set by hours that are usually empty would make absurd forecasts of the usually busy ones.
    ceiling = _CEILING * np.maximum(highest, profile.highest)
    actual = np.minimum(actual, _LATEST_CAP * runner_up + _LATEST_CAP_UNITS * profile.unit)
    return Bounds(ceiling, actual[-1], _persistence(actual, usual, profile.unit.max()))


def _persistence(actual: Floats, usual: Floats, unit: float) -> Floats:
    """The naive forecast's weight in a combination with the profile's.

    It is nothing, unless the profile has missed half of the site's volume, and repeating each hour did better.
    """
    steps = np.diff(actual, axis=0)
    is_seen = ~np.isnan(steps)
    actual, usual = filled(actual[1:]) * is_seen, usual[1:] * is_seen
    best = usual * share(actual.sum(axis=0), usual.sum(axis=0))
    by_profile = np.minimum(_loss(actual - usual), _loss(actual - best)).sum(axis=-1, keepdims=True)
    by_repeating = _loss(filled(steps)).sum(axis=-1, keepdims=True)
    missed = share(by_profile, actual.sum(axis=(0, 2))[:, None])
    gain = 1 - (by_repeating + _LOSS_PRIOR * unit) / (by_profile + _LOSS_PRIOR * unit)
    weight = np.clip(_GAIN_SLOPE * gain - _GAIN_OFFSET, 0, _MOST_PERSISTENCE)
    return weight * np.clip(_MISSED_SLOPE * missed - _MISSED_OFFSET, 0, 1)


def _loss(errors: Floats) -> Floats:
    """Without the worst hour, which may be a wild reading."""
    sizes = np.abs(errors)
    return sizes.sum(axis=0) - sizes.max(axis=0)
