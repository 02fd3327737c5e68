"""Changes of level that the profile has yet to take in. Arrays are the last 24 hours, by origins, by nodes."""

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, filled, share
from .profile import Profile

_SETTLING_DAYS, _YOUNG_DAYS = 3, 10
# A level's prior deviation, as a share: after news or at a young node, at an unseen one, and at one that has opened.
_AFTER_NEWS, _UNSEEN, _OPENED = 0.15, 3, 100
# A node opens with hours of this many times its peak.
_SURGE = 6
# The z-score from which a change of level begins to count.
_SIGNIFICANT = 2.5
# A young node is on trial below this share of the usual level, and its peak is at most its level over this.
_TRIAL_SHARE, _TRIAL_PEAK_DIVISOR = 0.05, 8
# A surge's margin in units, and the last hours in which an older node must still show one.
_SURGE_UNITS, _SURGE_HOURS = 10, 3
# The half-life of the evidence after news, in hours.
_NEWS_HALF_LIFE = 8
# With no level yet, it is the hours that this many units take at the busiest rate, within limits.
_HALF_LIFE_UNITS, _LEAST_HALF_LIFE, _MOST_HALF_LIFE = 150, 1, 12
# The weight that an hour keeps however old it is.
_LEAST_WEIGHT = 0.02
# An hour is winsorised at a multiple of its expectation plus usual errors, or at a multiple of the site's others.
_HOUR_CAP, _HOUR_CAP_ERRORS, _SITE_CAP = 3, 4, 10
# In hourly means: the overdispersion that is added to the unit, and the least shrinkage.
_OVERDISPERSION, _LEAST_SHRINKAGE = 0.004, 0.02
# A factor stays positive, and its square finite in single precision.
_LEAST_FACTOR, _MOST_FACTOR = 1e-4, 1e16
# The further z-score over which a change comes to count in full.
_SIGNIFICANCE_RAMP = 2
# It begins to count when it leaves less than this share of the errors, and counts in full this much lower.
_MOST_UNEXPLAINED, _UNEXPLAINED_RAMP = 0.7, 0.35
# The test needs hours that usually bring this share of a day.
_LEAST_COVERAGE = 0.25


def openings(profile: Profile, actual: Floats) -> Flags:
    """The hours since a node left its past far behind, as when trial runs give way to service."""
    is_young = profile.days_seen < _YOUNG_DAYS
    is_on_trial = is_young & (profile.level < _TRIAL_SHARE * profile.usual_level)
    peak = np.where(is_on_trial, np.minimum(profile.peak, profile.level / _TRIAL_PEAK_DIVISOR), profile.peak)
    bar = _SURGE * peak + _SURGE_UNITS * profile.unit
    is_surge = (actual > bar) & ~profile.is_unseen
    if not is_surge.any():
        return is_surge
    has_opened = (is_surge[1:] & is_surge[:-1]).any(axis=0) & (
        is_young | is_surge[-_SURGE_HOURS * profile.spans.hour :].any(axis=0)
    )
    # One such hour may be a wild reading, unless the node has had next to nothing so far.
    has_opened |= is_surge[-1] & is_on_trial
    return np.maximum.accumulate(is_surge & has_opened, axis=0)


def level_factors(profile: Profile, actual: Floats, expected: Floats, slots: Ints, opened: Flags) -> Floats:
    """The factor for each node.

    Where there is reason to expect a new level, it is a gamma-Poisson posterior mean (sum(w y) + k) / (sum(w m) + k)
    of actuals y and expectations m, with k about 1 / deviation^2. Elsewhere it takes a day of evidence.
    """
    mean, is_seen = profile.level / profile.per_day, ~np.isnan(actual)
    actual, expected = filled(actual), expected * is_seen
    scale = profile.scale(expected, slots, mean)
    factors = _lasting(profile, actual, expected, scale)
    since, prior = _priors(profile, slots[0][:, None], opened)
    if len(nodes := np.flatnonzero(prior.any(axis=0))):
        seen, usual, scale, prior, unit = (each[..., nodes] for each in (actual, expected, scale, prior, profile.unit))
        # A borrowed shape is off for hours on end, so where counts allow, the level follows the latest of them.
        hour = profile.spans.hour
        half_life = np.where(
            prior < _UNSEEN,
            _NEWS_HALF_LIFE * hour,
            np.clip(
                _HALF_LIFE_UNITS * unit / (seen.max(axis=0) + 1e-6), _LEAST_HALF_LIFE * hour, _MOST_HALF_LIFE * hour
            ),
        )
        # Quiet hours at the end do not wipe out what the busy ones showed.
        weight = (slots[..., None] >= since[:, nodes]) * (
            0.5 ** ((slots[-1] - slots)[..., None] / half_life) + _LEAST_WEIGHT
        )
        # One wild hour counts for little more than expected or, with no level yet, than the site's other hours.
        own_cap = np.maximum(_HOUR_CAP, factors[:, nodes]) * usual + _HOUR_CAP_ERRORS * scale
        runner_up = np.partition(actual.swapaxes(0, 1).reshape(len(factors), -1), -2)[:, -2, None]
        site_cap = np.where(runner_up > 0, _SITE_CAP * np.maximum(runner_up, profile.peak.max()), np.inf)
        seen = np.minimum(seen, np.where(prior < _UNSEEN, own_cap, site_cap))
        shrinkage = share(unit + _OVERDISPERSION * mean[nodes], prior**2) + _LEAST_SHRINKAGE * mean[nodes]
        ratio = ((weight * seen).sum(axis=0) + shrinkage) / ((weight * usual).sum(axis=0) + shrinkage)
        factors[:, nodes] = np.where(prior > 0, ratio, factors[:, nodes])
    return np.clip(factors, _LEAST_FACTOR, _MOST_FACTOR).astype(np.float32)


def _priors(profile: Profile, first: Ints, opened: Flags) -> tuple[Ints, Floats]:
    """The slot since which each level is uncertain, and its prior deviation. `first` starts each origin's day."""
    since, last = first, first + len(opened) - 1
    prior = np.where(profile.days_seen < _SETTLING_DAYS, _AFTER_NEWS, 0)
    if profile.covariates.reroutings or profile.covariates.events:
        events = profile.covariates.events
        news = events.combined(np.maximum, events.start, first.min() - 1, last.ravel(), profile.nodes)
        for start, nodes, _, touched, _ in profile.covariates.reroutings:
            if (is_recent := (first <= start) & (start <= last)).any():
                cells = np.ix_(is_recent.ravel(), nodes[touched])
                news[cells] = np.maximum(news[cells], start)
        since, prior = np.maximum(news, first), np.where(news >= first, _AFTER_NEWS, prior)
    prior = np.where(profile.is_unseen, _UNSEEN, prior)
    return np.where(opened[-1], first + opened.argmax(axis=0), since), np.where(opened[-1], _OPENED, prior)


def _lasting(profile: Profile, actual: Floats, expected: Floats, scale: Floats) -> Floats:
    """A change-point test on the last day's ratio, which counts as far as its z-score is high and it fits the hours."""
    is_kept = np.arange(len(actual))[:, None, None] != (actual - expected).argmax(axis=0)
    actual, expected = actual * is_kept, expected * is_kept
    usual = expected.sum(axis=0)
    ratio = (actual.sum(axis=0) + profile.unit) / (usual + profile.unit)
    deviation = np.hypot(profile.variation, share(np.linalg.norm(scale, axis=0), usual + profile.unit))
    z_score = np.abs(ratio - 1) / np.sqrt(np.maximum(ratio, 1)) / deviation
    left = share(np.abs(actual - ratio * expected).sum(axis=0), np.abs(actual - expected).sum(axis=0), 1.0)
    significance = np.clip((z_score - _SIGNIFICANT) / _SIGNIFICANCE_RAMP, 0, 1)
    credibility = significance * np.clip((_MOST_UNEXPLAINED - left) / _UNEXPLAINED_RAMP, 0, 1)
    return 1 + credibility * (usual > _LEAST_COVERAGE * profile.level) * (ratio - 1)
