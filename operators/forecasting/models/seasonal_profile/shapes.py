"""How each node's day is spread over its hours, with strength borrowed from like days and like nodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import TINY, Floats, Ints, fading, filled, quantile, share, spread_evenly, weighted
from ...numerics.slicing import gathered, node_slices, remembering, slices

_DONORS = 200
_NODES_FOR_CROWDING = 50
_OTHERS = ("every_day", "like_days", "same_weekday", "recent_days", "like_nodes", "next_hours")
_CROWDINGS = np.array([1, 3, 10, 30, 100, 300, 1000, 1e4], np.float32)


@dataclass(frozen=True)
class Noise:
    """The usual size of an hour's error: as for counts while volume is small, and in proportion once it is large."""

    # The smallest amount that matters: 1 for counts.
    unit: float
    # The volume, in units, at which the two kinds of error are equal.
    crowding: float
    # Hours of the day by nodes.
    sizes: Floats

    def form(self, expected: Floats, mean: Floats) -> Floats:
        volume = expected + (0.02 * mean + 0.05 * self.unit)
        volume *= self.unit + volume / self.crowding
        return np.sqrt(volume, out=volume)


@dataclass(frozen=True)
class Shapes:
    """Expected volumes, as weekdays by hours by nodes."""

    blend: Floats
    # Other opinions, for a batch model to weigh.
    others: dict[str, Floats]


class Estimates(NamedTuple):
    """For four weightings of the days: each node's own shares, and how many ordinary days' evidence each has."""

    shares: tuple[Floats, ...]
    evidence: tuple[Floats, ...]
    noise: Noise
    # Each node's hourly mean.
    mean: Floats


def estimate_shapes(
    hours: Floats, totals: Floats, weekdays: Ints, likeness: Floats, day_trust: Floats, unit: float
) -> Estimates:
    """`hours` is days by hours by nodes, and `totals` the size of each of those days."""
    days, parts = len(hours), node_slices(hours)
    mean = share(filled(totals).sum(axis=0), 24 * (totals > 0).sum(axis=0).astype(np.float32))
    alike = likeness[:, weekdays] * fading(days, 21)
    same_weekday = (weekdays == np.arange(7)[:, None]) * fading(days, 28)
    kernels = [alike, fading(days, 14)[None], same_weekday, likeness[:, weekdays] ** 2 * fading(days, 2.5)]

    def first_fit(nodes: Ints | slice) -> _FirstFit:
        return _FirstFit(hours[..., nodes], totals[:, nodes], mean[nodes], weekdays, alike, day_trust)

    fit_of = remembering(first_fit)
    sample = fit_of(parts[0]) if len(parts) == 1 else first_fit(spread_evenly(len(mean), _NODES_FOR_CROWDING))
    noise = Noise(unit, sample.crowding(unit), mean)
    total, count = gathered(lambda nodes: fit_of(nodes).error_sizes(noise), parts)
    network = (total.sum() + 1) / (count.sum() + 1)
    node = (total.sum(axis=0) + 12 * network) / (count.sum(axis=0) + 12)
    by_hour = (total + 8 * node) / (count + 8)
    noise = replace(noise, sizes=np.maximum(1.25 * by_hour, 0.02).astype(np.float32))
    found = gathered(
        lambda nodes: fit_of(nodes).estimates(kernels, replace(noise, sizes=noise.sizes[:, nodes])),
        parts,
    )
    return Estimates(found[::2], found[1::2], noise, mean)


def blend_shapes(estimates: Estimates, size: Floats) -> Shapes:
    """Shrinks each estimate towards a broader one: a weekday to like days, and these to all days and like nodes.

    `size` is each weekday's total, which the shares are multiplied by.
    """
    (kind, every, week, recent), evidences, noise, mean = estimates
    kind_evidence, every_evidence, week_evidence, recent_evidence = evidences
    parts = node_slices(kind)

    def shrunk(gap_of: Callable[[slice], _Gap]) -> Callable[[slice], Floats]:
        gap = remembering(gap_of)
        excess = gathered(lambda nodes: gap(nodes).excess(noise, noise.sizes[:, nodes], mean[nodes]), parts)
        typical = np.maximum(filled(quantile(excess.T), 1.0), 0.003)[:, None]
        signal = (0.7 * np.maximum(filled(excess, typical), 0) + 0.3 * typical)[:, None]
        return remembering(lambda nodes: gap(nodes).shrunk(signal[..., nodes]))

    borrowed = _borrowed(kind, kind_evidence, 24 * mean / noise.unit)
    pooled = borrowed.mean(axis=0, keepdims=True)
    by_every = shrunk(lambda nodes: _Gap(every[..., nodes], every_evidence[..., nodes], pooled[..., nodes], 0.0))

    @remembering
    def target(nodes: slice) -> Floats:
        shares = borrowed[..., nodes] * (by_every(nodes) + 1e-3) / (pooled[..., nodes] + 1e-3)
        return share(shares, shares.sum(axis=1, keepdims=True))

    by_kind = shrunk(lambda nodes: _Gap(kind[..., nodes], kind_evidence[..., nodes] * 1.5, target(nodes), 0.0))

    def own(shares: Floats, evidence: Floats, otherwise: Floats, nodes: slice) -> Floats:
        return np.where(evidence[..., nodes] > 0, shares[..., nodes], otherwise)

    def weekday_gap(nodes: slice) -> _Gap:
        shares, evidence = own(week, week_evidence, by_kind(nodes), nodes), week_evidence[..., nodes]
        return _Gap(shares, evidence * 0.6, by_kind(nodes), share(evidence, kind_evidence[..., nodes]))

    by_weekday = shrunk(weekday_gap)

    def volumes(nodes: slice) -> tuple[Floats, ...]:
        """The blend, and then `_OTHERS`."""
        blend, broad = by_weekday(nodes), target(nodes)
        shapes = (
            blend,
            own(every, every_evidence, blend, nodes),
            own(kind, kind_evidence, blend, nodes),
            own(week, week_evidence, by_kind(nodes), nodes),
            own(recent, recent_evidence, blend, nodes),
            borrowed[..., nodes],
            broad * (_around(by_kind(nodes)) + 1e-3) / (_around(broad) + 1e-3) - broad + blend,
        )
        return tuple((shape * size[..., nodes]).astype(np.float32) for shape in shapes)

    blend, *others = gathered(volumes, parts)
    return Shapes(blend, dict(zip(_OTHERS, others, strict=True)))


class _FirstFit:
    """A plain fit of some nodes to like days, which finds the noise, odd days and wild hours."""

    def __init__(
        self, hours: Floats, totals: Floats, mean: Floats, weekdays: Ints, alike: Floats, day_trust: Floats
    ) -> None:
        days = len(hours)
        self._is_seen = is_seen = ~np.isnan(hours) & ~np.isnan(totals)[:, None]
        values, totals = np.where(is_seen, hours, 0), filled(totals)
        # A day of freak size must not outweigh the rest.
        usual = filled(quantile(np.where(totals > 0, totals, np.nan)[-14:]), 24 * mean)
        trust = np.minimum(1, share(2 * np.maximum(usual, totals[-1] / 4), totals, 1.0))[:, None]
        trust *= day_trust[:, None, None]
        self._exposure = is_seen * (totals[:, None] * trust)
        self._expected = share(weighted(alike, values * trust), weighted(alike, self._exposure))[weekdays]
        self._expected *= is_seen * totals[:, None]
        values -= self._expected
        weight = weighted(alike, np.sign(totals) * trust[:, 0])[weekdays]
        own_part = share(alike[weekdays, np.arange(days)][:, None], weight, 1.0) * trust[:, 0]
        self._freedom = np.sqrt(np.maximum(1 - own_part, 0)) * (totals > 0)
        self._errors, self._totals, self._trust, self._mean = values, totals, trust, mean
        self._decay = fading(days, 14) * day_trust

    def crowding(self, unit: float) -> float:
        """The one under which the last two weeks' errors are likeliest."""
        some = np.s_[-14:, :, spread_evenly(len(self._mean), _NODES_FOR_CROWDING)]
        errors, expected, mean = self._errors[some], self._expected[some], self._mean[some[2]]
        is_telling = self._is_seen[some] & (self._freedom[:, None][some] > 0.5) & (expected > 0.3 * unit)

        def misfit(crowding: float) -> float:
            form = Noise(unit, crowding, mean).form(expected, mean)
            size = share((is_telling * np.abs(errors) / form).sum(axis=(0, 1)), is_telling.sum(axis=(0, 1)), 1.0)
            return float((is_telling * np.log(form * (size + 1e-3))).sum())

        return min(_CROWDINGS.tolist(), key=misfit) if is_telling.any() else 30.0

    def error_sizes(self, noise: Noise) -> tuple[Floats, Floats]:
        """Hours of the day by nodes: the sum of the winsorised standard errors, and their number."""
        count = weighted(self._decay, self._freedom[:, None] * self._is_seen)
        sizes = np.abs(self._errors) / noise.form(self._expected, self._mean)
        limit = 4 * share(weighted(self._decay, sizes).sum(axis=0), count.sum(axis=0), 1.0)
        return weighted(self._decay, np.minimum(sizes, limit)), count

    def estimates(self, kernels: list[Floats], noise: Noise) -> tuple[Floats, ...]:
        """The shares and then their evidence, for each kernel of weights by day."""
        scale, trust = noise.form(self._expected, self._mean) * noise.sizes, self._trust
        values = np.maximum(self._expected + np.clip(self._errors, -1.7 * scale, 2 * scale), 0) * trust
        values, day_mass, found = values.astype(self._errors.dtype, copy=False), trust[:, 0] * self._totals, []
        for kernel in kernels:
            mass = weighted(kernel, self._exposure)
            effective = share(weighted(kernel, day_mass), weighted(kernel**2, day_mass * trust[:, 0]))
            found += share(weighted(kernel, values), mass), share(mass * effective[:, None], 24 * self._mean)
        return tuple(found)


class _Gap(NamedTuple):
    """Between an estimate and a target. The estimate earns the part of it that noise does not explain."""

    own: Floats
    evidence: Floats
    target: Floats
    overlap: Floats | float

    @property
    def variance(self) -> Floats:
        return np.maximum(1 - self.overlap, 0.1) / np.maximum(self.evidence, 0.02)

    def excess(self, noise: Noise, sizes: Floats, mean: Floats) -> Floats:
        own, target, weight = self.own * 24 * mean, self.target * 24 * mean, np.minimum(self.evidence, 1)
        squares = np.square((own - target) / (noise.form((own + target) / 2, mean) * sizes))
        return share((weight * (squares - self.variance)).sum(axis=1), weight.sum(axis=1), np.nan)

    def shrunk(self, signal: Floats) -> Floats:
        return signal / (signal + self.variance) * (self.evidence > 0) * (self.own - self.target) + self.target


def _around(shares: Floats) -> Floats:
    return np.roll(shares, 1, axis=1) + np.roll(shares, -1, axis=1)


def _borrowed(shares: Floats, evidence: Floats, day_counts: Floats) -> Floats:
    """For each node, the mean shape of the established nodes whose hours are most like its own."""
    nodes = shares.shape[2]
    strength = np.minimum(evidence.mean(axis=(0, 1)), 10) * (evidence.max(axis=0).min(axis=0) > 0)
    able = np.flatnonzero(strength >= max(0.3 * strength.max(), TINY))
    if not len(able):
        # Nobody has a whole day yet: hours that no node has seen get the mean of the others.
        known = share((shares * evidence).sum(axis=(0, 2)), evidence.sum(axis=(0, 2)), np.nan)
        return np.broadcast_to(filled(known, 1 / 24)[:, None], shares.shape).astype(np.float32)
    donors = able[spread_evenly(len(able), _DONORS)]
    theirs = shares.reshape(-1, nodes)[:, donors]
    # A node with few counts cannot tell its neighbours apart, and so borrows from all.
    blur = 1 / (1 + day_counts * evidence.mean(axis=(0, 1)))

    def voted(some: slice) -> Floats:
        roots, seen = np.sqrt(shares[..., some]).reshape(len(theirs), -1), (evidence[..., some] > 0)
        distance = seen.reshape(roots.shape).T.astype(np.float32) @ theirs - 2 * roots.T @ np.sqrt(theirs)
        distance = np.maximum((distance + np.square(roots).sum(axis=0)[:, None]) / 7, 0)
        distance[np.arange(nodes)[some, None] == donors] += 10
        nearest = distance.min(axis=1, keepdims=True)
        votes = np.exp((nearest - distance) / (0.5 * nearest + blur[some, None] + 1e-4))
        votes *= distance < 10 + (len(donors) == 1)
        votes *= np.sqrt(np.minimum(day_counts[donors], 500))
        return (theirs @ share(votes, votes.sum(axis=1, keepdims=True)).T).astype(np.float32)

    return gathered(voted, slices(nodes, len(donors))).reshape(shares.shape)
