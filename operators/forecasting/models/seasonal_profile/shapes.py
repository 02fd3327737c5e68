"""How each node's day is spread over its hours, with strength borrowed from similar days and similar nodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import TINY, Floats, Ints, fading, filled, quantile, share, spread_evenly, weighted
from ...numerics.slicing import gathered, node_slices, remembering, slices

# These bound the work at a large site.
_DONORS = 200
_NODES_FOR_DISPERSION = 50
_OTHERS = (
    "shape_all_days",
    "shape_similar_days",
    "shape_same_weekday",
    "shape_recent_days",
    "shape_similar_nodes",
    "shape_adjacent_hours",
)
# In days, for the four estimates of a shape: from similar days, all days, the same weekday, and recent days.
_SIMILAR_HALF_LIFE, _ALL_HALF_LIFE, _WEEKDAY_HALF_LIFE, _RECENT_HALF_LIFE = 21, 14, 28, 2.5
# In hours' worth of errors: how far a node's size of error leans on the network's, and an hour's on its node's.
_NODE_PRIOR, _HOUR_PRIOR = 12, 8
_DISPERSIONS = np.array([1, 3, 10, 30, 100, 300, 1000, 1e4], np.float32)


@dataclass(frozen=True)
class NoiseModel:
    """The usual size of an hour's error: size * sqrt(m (unit + m / dispersion)), a negative binomial's deviation."""

    # For each node, the smallest amount that matters: 1 for counts.
    unit: Floats
    # The volume, in units, at which a count's noise and noise in proportion to volume are equal.
    dispersion: float
    # Hours of the day by nodes.
    sizes: Floats

    def of_nodes(self, nodes: Ints | slice) -> "NoiseModel":
        return NoiseModel(self.unit[nodes], self.dispersion, self.sizes[..., nodes])

    def form(self, expected: Floats, mean: Floats) -> Floats:
        volume = expected + (0.02 * mean + 0.05 * self.unit)
        volume *= self.unit + volume / self.dispersion
        return np.sqrt(volume, out=volume)


@dataclass(frozen=True)
class Shapes:
    """Expected volumes, as weekdays by hours by nodes."""

    blend: Floats
    # The estimates that were blended, for the linear correction to weigh again.
    others: dict[str, Floats]


class ShapeEstimates(NamedTuple):
    """For four weightings of the days: each node's own shares, and how many ordinary days' evidence each has."""

    shares: tuple[Floats, ...]
    evidence: tuple[Floats, ...]
    noise: NoiseModel
    # Each node's hourly mean.
    mean: Floats


def estimate_shapes(
    hours: Floats, totals: Floats, weekdays: Ints, similarity: Floats, typicality: Floats, unit: Floats
) -> ShapeEstimates:
    """Ratio estimates sum(w y) / sum(w total) of each hour's share of the day, from winsorised hours y.

    `hours` is days by hours by nodes, and `totals` the size of each of those days.
    """
    days, parts = len(hours), node_slices(hours)
    mean = share(filled(totals).sum(axis=0), 24 * (totals > 0).sum(axis=0).astype(np.float32))
    alike = similarity[:, weekdays] * fading(days, _SIMILAR_HALF_LIFE)
    same_weekday = (weekdays == np.arange(7)[:, None]) * fading(days, _WEEKDAY_HALF_LIFE)
    recent = similarity[:, weekdays] ** 2 * fading(days, _RECENT_HALF_LIFE)
    kernels = [alike, fading(days, _ALL_HALF_LIFE)[None], same_weekday, recent]

    def pilot_fit(nodes: Ints | slice) -> _PilotFit:
        return _PilotFit(hours[..., nodes], totals[:, nodes], mean[nodes], weekdays, alike, typicality)

    fit_of = remembering(pilot_fit)
    some = spread_evenly(len(mean), _NODES_FOR_DISPERSION)
    sample, among = (fit_of(parts[0]), some) if len(parts) == 1 else (pilot_fit(some), slice(None))
    noise = NoiseModel(unit, sample.dispersion(among, unit[some]), np.ones_like(mean))
    total, count = gathered(lambda nodes: fit_of(nodes).error_sizes(noise.of_nodes(nodes)), parts)
    network = (total.sum() + 1) / (count.sum() + 1)
    node = (total.sum(axis=0) + _NODE_PRIOR * network) / (count.sum(axis=0) + _NODE_PRIOR)
    by_hour = (total + _HOUR_PRIOR * node) / (count + _HOUR_PRIOR)
    noise = replace(noise, sizes=np.maximum(1.25 * by_hour, 0.02).astype(np.float32))
    found = gathered(lambda nodes: fit_of(nodes).estimates(kernels, noise.of_nodes(nodes)), parts)
    return ShapeEstimates(found[::2], found[1::2], noise, mean)


def blend_shapes(estimates: ShapeEstimates, size: Floats) -> Shapes:
    """Hierarchical shrinkage: of a weekday towards similar days, and of these towards all days and similar nodes.

    `size` is each weekday's total, which the shares are multiplied by.
    """
    (kind, every, week, recent), evidences, noise, mean = estimates
    kind_evidence, every_evidence, week_evidence, recent_evidence = evidences
    parts = node_slices(kind)

    def shrunk(gap_of: Callable[[slice], _Gap]) -> Callable[[slice], Floats]:
        gap = remembering(gap_of)
        excess = gathered(lambda nodes: gap(nodes).excess(noise.of_nodes(nodes), mean[nodes]), parts)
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


class _PilotFit:
    """A pilot fit of some nodes to similar days, whose residuals give the noise and the limits for winsorising."""

    def __init__(
        self, hours: Floats, totals: Floats, mean: Floats, weekdays: Ints, alike: Floats, typicality: Floats
    ) -> None:
        days = len(hours)
        self._is_seen = is_seen = ~np.isnan(hours) & ~np.isnan(totals)[:, None]
        values, totals = np.where(is_seen, hours, 0), filled(totals)
        # A day of outlying size must not outweigh the rest.
        usual = filled(quantile(np.where(totals > 0, totals, np.nan)[-14:]), 24 * mean)
        day_weight = np.minimum(1, share(2 * np.maximum(usual, totals[-1] / 4), totals, 1.0))[:, None]
        day_weight *= typicality[:, None, None]
        self._exposure = is_seen * (totals[:, None] * day_weight)
        self._expected = share(weighted(alike, values * day_weight), weighted(alike, self._exposure))[weekdays]
        self._expected *= is_seen * totals[:, None]
        values -= self._expected
        weight = weighted(alike, np.sign(totals) * day_weight[:, 0])[weekdays]
        own_part = share(alike[weekdays, np.arange(days)][:, None], weight, 1.0) * day_weight[:, 0]
        self._freedom = np.sqrt(np.maximum(1 - own_part, 0)) * (totals > 0)
        self._errors, self._totals, self._day_weight, self._mean = values, totals, day_weight, mean
        self._decay = fading(days, _ALL_HALF_LIFE) * typicality

    def dispersion(self, nodes: Ints | slice, unit: Floats) -> float:
        """By maximum likelihood over a grid, with the last two weeks' errors taken as Laplace."""
        some = np.s_[-14:, :, nodes]
        errors, expected, mean = self._errors[some], self._expected[some], self._mean[nodes]
        is_telling = self._is_seen[some] & (self._freedom[:, None][some] > 0.5) & (expected > 0.3 * unit)

        def misfit(dispersion: float) -> float:
            form = NoiseModel(unit, dispersion, mean).form(expected, mean)
            size = share((is_telling * np.abs(errors) / form).sum(axis=(0, 1)), is_telling.sum(axis=(0, 1)), 1.0)
            return float((is_telling * np.log(form * (size + 1e-3))).sum())

        return min(_DISPERSIONS.tolist(), key=misfit) if is_telling.any() else 30.0

    def error_sizes(self, noise: NoiseModel) -> tuple[Floats, Floats]:
        """Hours of the day by nodes: the sum of the winsorised standard errors, and their number."""
        count = weighted(self._decay, self._freedom[:, None] * self._is_seen)
        sizes = np.abs(self._errors) / noise.form(self._expected, self._mean)
        limit = 4 * share(weighted(self._decay, sizes).sum(axis=0), count.sum(axis=0), 1.0)
        return weighted(self._decay, np.minimum(sizes, limit)), count

    def estimates(self, kernels: list[Floats], noise: NoiseModel) -> tuple[Floats, ...]:
        """The shares and then their evidence, for each kernel of weights by day."""
        scale, day_weight = noise.form(self._expected, self._mean) * noise.sizes, self._day_weight
        values = np.maximum(self._expected + np.clip(self._errors, -1.7 * scale, 2 * scale), 0) * day_weight
        values, day_mass, found = values.astype(self._errors.dtype, copy=False), day_weight[:, 0] * self._totals, []
        for kernel in kernels:
            mass = weighted(kernel, self._exposure)
            effective = share(weighted(kernel, day_mass), weighted(kernel**2, day_mass * day_weight[:, 0]))
            found += share(weighted(kernel, values), mass), share(mass * effective[:, None], 24 * self._mean)
        return tuple(found)


class _Gap(NamedTuple):
    """Empirical Bayes shrinkage of an estimate to a target: it keeps signal / (signal + variance) of the gap.

    The signal is the mean squared standardised gap less the variance, by the method of moments.
    """

    own: Floats
    evidence: Floats
    target: Floats
    overlap: Floats | float

    @property
    def variance(self) -> Floats:
        return np.maximum(1 - self.overlap, 0.1) / np.maximum(self.evidence, 0.02)

    def excess(self, noise: NoiseModel, mean: Floats) -> Floats:
        own, target, weight = self.own * 24 * mean, self.target * 24 * mean, np.minimum(self.evidence, 1)
        squares = np.square((own - target) / (noise.form((own + target) / 2, mean) * noise.sizes))
        return share((weight * (squares - self.variance)).sum(axis=1), weight.sum(axis=1), np.nan)

    def shrunk(self, signal: Floats) -> Floats:
        return signal / (signal + self.variance) * (self.evidence > 0) * (self.own - self.target) + self.target


def _around(shares: Floats) -> Floats:
    return np.roll(shares, 1, axis=1) + np.roll(shares, -1, axis=1)


def _borrowed(shares: Floats, evidence: Floats, day_counts: Floats) -> Floats:
    """For each node, a kernel-weighted mean of established nodes' shapes, by Hellinger distance from its own."""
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
