"""Sudden changes of level: those that lasted, those that passed, and one that is still under way."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, filled, quantile, share
from ...numerics.smoothing import window_means

# A break is a jump of this many deviations, and of at least this much in logs.
_JUMP, _LEAST_JUMP = 4, 0.22
# After this many days it is a new level.
SETTLED = 14
# A jump is measured from the median of this many known days, and a node needs this many before it.
_BEFORE, _LEAST_DAYS = 5, 7
# The days whose median is the usual level.
_USUAL_DAYS = 28
# A break goes on while days stay this share of a jump away.
_HOLD = 0.6
# The prior for how long breaks last: the share that last for good, the mean days of the rest, and its weight in breaks.
_LASTING, _MEAN_DAYS, _PRIOR_BREAKS = 0.05, 2.2, 2
# A rise at over half of at least this many nodes at once is more often a sale, so this share as many last for good.
_NETWORK_NODES, _NETWORK_LASTING = 5, 0.5
# Besides those, this many times as many odd days pass overnight.
_SINGLE_DAYS = 1.2
_AGES = np.arange(SETTLED + 1)


class Break(NamedTuple):
    """For each node. Without a break under way, the age is 0."""

    # In days.
    age: Floats
    # The new level over the old one.
    ratio: Floats
    # By age up to `SETTLED`, for breaks upwards and downwards: how many of the past ones reached it.
    survivors: Floats

    def chance(self, days_on: Floats, single_days: float = _SINGLE_DAYS) -> Floats:
        """That it still holds so many days on: S(age + days) / S(age), for the survival function S.

        S is the share of the node's past breaks that lasted so long, with a prior that counts as a few more.
        """
        survivors, has_risen = np.where(self.ratio > 1, *self.survivors), self.ratio > 1
        is_common = len(has_risen) >= _NETWORK_NODES and has_risen.mean() > 0.5
        lasting = _LASTING * np.where(has_risen & is_common, _NETWORK_LASTING, 1)

        def survival(ages: Floats) -> Floats:
            prior = lasting + (1 - lasting) * np.exp(-ages / _MEAN_DAYS) + single_days * np.clip(2 - ages, 0, 1)
            below = np.minimum(ages, SETTLED - 1).astype(np.intp)
            low, high = (np.take_along_axis(survivors, below + step, axis=0) for step in (0, 1))
            return _PRIOR_BREAKS * prior + low + np.minimum(ages - below, 1) * (high - low)

        return survival(self.age + days_on[:, None]) / survival(self.age[None])


def jump_limit(noise: Floats) -> Floats:
    return np.maximum(_JUMP * noise, _LEAST_JUMP)


def ongoing_ages(logs: Floats, limits: Floats) -> Ints:
    """For each node, for how many of its last days it has stayed on one side of the level that it jumped from."""
    ages, known = np.zeros(logs.shape[1], np.intp), np.cumsum(~np.isnan(logs), axis=0)
    for age in range(1, min(SETTLED, len(logs) - _LEAST_DAYS) + 1):
        before = logs[-age - 2 * _BEFORE : -age]
        is_near = (~np.isnan(before))[::-1].cumsum(axis=0)[::-1] <= _BEFORE
        steps = (logs[-age:] - quantile(np.where(is_near, before, np.nan))) / limits[-age:]
        holds = (filled(steps * np.sign(steps[0]), 1.0) > _HOLD).all(axis=0)
        # The end of an earlier break is a return to the usual level, and no new break.
        departure = quantile((logs[-age:] - quantile(logs[-age - _USUAL_DAYS : -age])) / limits[-age:])
        holds &= departure * np.sign(steps[0]) > _HOLD
        ages[(np.abs(steps[0]) > 1) & holds & (known[-age - 1] >= _LEAST_DAYS)] = age
    return ages


def lasting_steps(logs: Floats, level: Floats, limit: Floats, news: Flags) -> Floats:
    """The log step on each day that a new level began, and else 0. `level` is the moving median of `logs`.

    After `news`, such as a change of routes, a step of any size counts, as far as the days since bear it out.
    """
    steps = np.zeros(logs.shape)
    jumps = np.diff(level, axis=0, prepend=level[:1])
    sharp = window_means(jumps, -1, 2) * 3
    days, nodes = np.nonzero((np.abs(sharp) > limit) & (np.abs(jumps) > limit / 3))
    last, ends = np.full(logs.shape[1], -SETTLED), len(logs) - np.isnan(logs[::-1]).argmin(axis=0)
    for day, node in sorted(zip(days.tolist(), nodes.tolist(), strict=True)):
        around = slice(day, day + 3)
        if day - last[node] < SETTLED // 2 or np.abs(jumps[day, node]) < np.abs(jumps[around, node]).max():
            continue
        own = logs[:, node, None]
        near, far = ((quantile(own[day : day + n]) - quantile(own[max(day - n, 0) : day]))[0] for n in (7, _USUAL_DAYS))
        if min(near * np.sign(far), abs(far)) > limit[node] and day + SETTLED <= ends[node]:
            steps[day, node], last[node] = min(near, far, key=abs), day
    for day in np.flatnonzero(news.any(axis=1)).tolist():
        before, after = (logs[max(first, 0) : first + 7, news[day]] for first in (day - 7, day))
        gap, count = filled(quantile(after) - quantile(before)), (~np.isnan(after)).sum(axis=0)
        variance = (limit[news[day]] / _JUMP) ** 2 / np.maximum(count, 1)
        steps[max(day - 2, 0) : day + 3, news[day]] = 0
        steps[day, news[day]] = gap * gap**2 / (gap**2 + variance)
    return steps


def past_survivors(sides: Floats, steps: Floats) -> Floats:
    """`Break.survivors`, half each node's own and half the network's mean. `sides` is 1 or -1 on an odd day."""
    found = []
    for side in (1, -1):
        is_odd: Flags = sides == side
        so_far = np.cumsum(is_odd, axis=0)
        lengths = so_far - np.maximum.accumulate(np.where(is_odd, 0, so_far), axis=0)
        days, nodes = np.nonzero(is_odd)
        counts = np.zeros((len(_AGES) + 1, sides.shape[1]))
        np.add.at(counts, (np.minimum(lengths[days, nodes], len(_AGES)), nodes), 1)
        counts[0] = counts[1]
        found.append(counts[:-1] + (steps * side > 0).sum(axis=0))
    survivors = np.array(found)
    return (survivors + survivors.mean(axis=-1, keepdims=True)) / 2


def new_ratio(adjusted: Floats, old: Floats, ages: Ints, unit: Floats) -> Floats:
    """The median of the break's last days over the old level."""
    rows = np.arange(len(last := adjusted[-7:]))[::-1, None]
    new = quantile(np.where(rows < ages, last, np.nan))
    return np.where(ages > 0, filled(share(new, np.maximum(old, unit / 100)), 1.0), 1)
