"""How each node's day is spread over its hours, with strength borrowed from similar days and similar nodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import TINY, Floats, Ints, fading, filled, quantile, share, spread_evenly, weighted
from ...numerics.slicing import gathered, node_slices, remembering, slices
from .spans import over_hours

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
# Added to an expectation, in hourly means and in units, so that an empty hour has some noise.
_FLOOR_MEANS, _FLOOR_UNITS = 0.02, 0.05
# From a mean absolute error to the noise's size, as for a normal deviation, and the floor of that size.
_SIZE_FACTOR, _LEAST_SIZE = 1.25, 0.02
# The signal's variance: the floor of the network's, and the weights of the node's own and the network's.
_LEAST_SIGNAL, _OWN_SIGNAL, _NETWORK_SIGNAL = 0.003, 0.7, 0.3
# Added to both sides of a ratio of shares, so that empty hours give 1.
_SHARE_SMOOTHING = 1e-3
# The weights of the evidence from similar days and from the same weekday.
_SIMILAR_EVIDENCE, _WEEKDAY_EVIDENCE = 1.5, 0.6
# The last days, from which the usual total and the dispersion are taken.
_PILOT_DAYS = 14
# A day weighs as at most this many usual days, and the usual is at least the last day's total over this.
_HEAVIEST_DAY, _LAST_DAY_DIVISOR = 2, 4
# An hour tells of the dispersion above this residual freedom and this expectation in units.
_LEAST_FREEDOM, _LEAST_EXPECTED = 0.5, 0.3
# The dispersion where no hour tells, and what keeps the likelihood finite where errors are zero.
_PRIOR_DISPERSION, _LIKELIHOOD_FLOOR = 30.0, 1e-3
# Errors are winsorised at this many mean errors for the noise, and at these sizes below and above for the shares.
_SIZE_LIMIT, _LOWER_LIMIT, _UPPER_LIMIT = 4, 1.7, 2
# In a gap's variance, the floors of the share of evidence that its target lacks, and of the evidence.
_LEAST_INDEPENDENT, _LEAST_EVIDENCE = 0.1, 0.02
# A donor's evidence counts up to this many days, and must be this share of the strongest's.
_FULL_STRENGTH, _DONOR_SHARE = 10, 0.3
# Added to a node's distance from itself, which bars it as its own donor unless there is no other.
_SELF_DISTANCE = 10
# The kernel's bandwidth as a share of the nearest distance, and its floor.
_BANDWIDTH, _LEAST_BANDWIDTH = 0.5, 1e-4
# A donor weighs by the root of its units a day, up to this many.
_DONOR_COUNT_CAP = 500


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
        volume = expected + (_FLOOR_MEANS * mean + _FLOOR_UNITS * self.unit)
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
    mean = share(filled(totals).sum(axis=0), hours.shape[1] * (totals > 0).sum(axis=0).astype(np.float32))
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
    noise = replace(noise, sizes=np.maximum(_SIZE_FACTOR * by_hour, _LEAST_SIZE).astype(np.float32))
    found = gathered(lambda nodes: fit_of(nodes).estimates(kernels, noise.of_nodes(nodes)), parts)
    return ShapeEstimates(found[::2], found[1::2], noise, mean)


def blend_shapes(estimates: ShapeEstimates, size: Floats) -> Shapes:
    """Hierarchical shrinkage: of a weekday towards similar days, and of these towards all days and similar nodes.

    `size` is each weekday's total, which the shares are multiplied by.
    """
    (kind, every, week, recent), evidences, noise, mean = estimates
    kind_evidence, every_evidence, week_evidence, recent_evidence = evidences
    parts, smoothing = node_slices(kind), _SHARE_SMOOTHING * (24 / kind.shape[1])

    def shrunk(gap_of: Callable[[slice], _Gap]) -> Callable[[slice], Floats]:
        gap = remembering(gap_of)
        if kind.shape[1] == 24:
            return at_one_scale(gap)
        # The smooth part of a gap has the evidence of a whole hour, and so is shrunk less than the rest.
        smooth, rest = (at_one_scale(lambda nodes, at=at: gap(nodes).scales()[at]) for at in (0, 1))
        return remembering(lambda nodes: np.maximum(smooth(nodes) + rest(nodes) - gap(nodes).target, 0))

    def at_one_scale(gap: Callable[[slice], _Gap]) -> Callable[[slice], Floats]:
        excess = gathered(lambda nodes: gap(nodes).excess(noise.of_nodes(nodes), mean[nodes]), parts)
        typical = np.maximum(filled(quantile(excess.T), 1.0), _LEAST_SIGNAL)[:, None]
        signal = (_OWN_SIGNAL * np.maximum(filled(excess, typical), 0) + _NETWORK_SIGNAL * typical)[:, None]
        return remembering(lambda nodes: gap(nodes).shrunk(signal[..., nodes]))

    borrowed = _borrowed(kind, kind_evidence, kind.shape[1] * mean / noise.unit)
    pooled = borrowed.mean(axis=0, keepdims=True)
    by_every = shrunk(lambda nodes: _Gap(every[..., nodes], every_evidence[..., nodes], pooled[..., nodes], 0.0))

    @remembering
    def target(nodes: slice) -> Floats:
        shares = borrowed[..., nodes] * (by_every(nodes) + smoothing) / (pooled[..., nodes] + smoothing)
        return share(shares, shares.sum(axis=1, keepdims=True))

    by_kind = shrunk(
        lambda nodes: _Gap(kind[..., nodes], kind_evidence[..., nodes] * _SIMILAR_EVIDENCE, target(nodes), 0.0)
    )

    def own(shares: Floats, evidence: Floats, otherwise: Floats, nodes: slice) -> Floats:
        return np.where(evidence[..., nodes] > 0, shares[..., nodes], otherwise)

    def weekday_gap(nodes: slice) -> _Gap:
        shares, evidence = own(week, week_evidence, by_kind(nodes), nodes), week_evidence[..., nodes]
        return _Gap(shares, evidence * _WEEKDAY_EVIDENCE, by_kind(nodes), share(evidence, kind_evidence[..., nodes]))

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
            broad * (_around(by_kind(nodes)) + smoothing) / (_around(broad) + smoothing) - broad + blend,
        )
        if blend.shape[1] > 24:
            shapes = (
                blend,
                *(blend * share(over_hours(shape), over_hours(blend), 1.0) for shape in shapes[1:-1]),
                over_hours(blend),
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
        usual = filled(quantile(np.where(totals > 0, totals, np.nan)[-_PILOT_DAYS:]), hours.shape[1] * mean)
        heaviest = _HEAVIEST_DAY * np.maximum(usual, totals[-1] / _LAST_DAY_DIVISOR)
        day_weight = np.minimum(1, share(heaviest, totals, 1.0))[:, None]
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
        some = np.s_[-_PILOT_DAYS:, :, nodes]
        errors, expected, mean = self._errors[some], self._expected[some], self._mean[nodes]
        is_telling = (
            self._is_seen[some] & (self._freedom[:, None][some] > _LEAST_FREEDOM) & (expected > _LEAST_EXPECTED * unit)
        )

        def misfit(dispersion: float) -> float:
            form = NoiseModel(unit, dispersion, mean).form(expected, mean)
            size = share((is_telling * np.abs(errors) / form).sum(axis=(0, 1)), is_telling.sum(axis=(0, 1)), 1.0)
            return float((is_telling * np.log(form * (size + _LIKELIHOOD_FLOOR))).sum())

        return min(_DISPERSIONS.tolist(), key=misfit) if is_telling.any() else _PRIOR_DISPERSION

    def error_sizes(self, noise: NoiseModel) -> tuple[Floats, Floats]:
        """Hours of the day by nodes: the sum of the winsorised standard errors, and their number."""
        count = weighted(self._decay, self._freedom[:, None] * self._is_seen)
        sizes = np.abs(self._errors) / noise.form(self._expected, self._mean)
        limit = _SIZE_LIMIT * share(weighted(self._decay, sizes).sum(axis=0), count.sum(axis=0), 1.0)
        return weighted(self._decay, np.minimum(sizes, limit)), count

    def estimates(self, kernels: list[Floats], noise: NoiseModel) -> tuple[Floats, ...]:
        """The shares and then their evidence, for each kernel of weights by day."""
        scale, day_weight = noise.form(self._expected, self._mean) * noise.sizes, self._day_weight
        winsorised = np.clip(self._errors, -_LOWER_LIMIT * scale, _UPPER_LIMIT * scale)
        values = np.maximum(self._expected + winsorised, 0) * day_weight
        values, day_mass, found = values.astype(self._errors.dtype, copy=False), day_weight[:, 0] * self._totals, []
        for kernel in kernels:
            mass = weighted(kernel, self._exposure)
            effective = share(weighted(kernel, day_mass), weighted(kernel**2, day_mass * day_weight[:, 0]))
            found += share(weighted(kernel, values), mass), share(mass * effective[:, None], mass.shape[1] * self._mean)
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
        return np.maximum(1 - self.overlap, _LEAST_INDEPENDENT) / np.maximum(self.evidence, _LEAST_EVIDENCE)

    def excess(self, noise: NoiseModel, mean: Floats) -> Floats:
        per_day, weight = self.own.shape[1], np.minimum(self.evidence, 1)
        own, target = self.own * per_day * mean, self.target * per_day * mean
        squares = np.square((own - target) / (noise.form(np.maximum(own + target, 0) / 2, mean) * noise.sizes))
        return share((weight * (squares - self.variance)).sum(axis=1), weight.sum(axis=1), np.nan)

    def scales(self) -> tuple["_Gap", "_Gap"]:
        """The part of the gap that is in proportion to the target over an hour or so, and the rest."""
        gap = (self.own - self.target) * (self.evidence > 0)
        smooth = self.target * share(over_hours(gap), over_hours(self.target * (self.evidence > 0)))
        evidence = self.evidence * self.own.shape[1] / 24
        return self._replace(own=self.target + smooth, evidence=evidence), self._replace(own=self.own - smooth)

    def shrunk(self, signal: Floats) -> Floats:
        return signal / (signal + self.variance) * (self.evidence > 0) * (self.own - self.target) + self.target


def _around(shares: Floats) -> Floats:
    return np.roll(shares, 1, axis=1) + np.roll(shares, -1, axis=1)


def _borrowed(shares: Floats, evidence: Floats, day_counts: Floats) -> Floats:
    """For each node, a kernel-weighted mean of established nodes' shapes, by Hellinger distance from its own."""
    nodes = shares.shape[2]
    strength = np.minimum(evidence.mean(axis=(0, 1)), _FULL_STRENGTH) * (evidence.max(axis=0).min(axis=0) > 0)
    able = np.flatnonzero(strength >= max(_DONOR_SHARE * strength.max(), TINY))
    if not len(able):
        # Nobody has a whole day yet: hours that no node has seen get the mean of the others.
        known = share((shares * evidence).sum(axis=(0, 2)), evidence.sum(axis=(0, 2)), np.nan)
        return np.broadcast_to(filled(known, 1 / len(known))[:, None], shares.shape).astype(np.float32)
    donors = able[spread_evenly(len(able), _DONORS)]
    theirs = shares.reshape(-1, nodes)[:, donors]
    # A node with few counts cannot tell its neighbours apart, and so borrows from all.
    blur = 1 / (1 + day_counts * evidence.mean(axis=(0, 1)))

    def voted(some: slice) -> Floats:
        roots, seen = np.sqrt(shares[..., some]).reshape(len(theirs), -1), (evidence[..., some] > 0)
        distance = seen.reshape(roots.shape).T.astype(np.float32) @ theirs - 2 * roots.T @ np.sqrt(theirs)
        distance = np.maximum((distance + np.square(roots).sum(axis=0)[:, None]) / 7, 0)
        distance[np.arange(nodes)[some, None] == donors] += _SELF_DISTANCE
        nearest = distance.min(axis=1, keepdims=True)
        votes = np.exp((nearest - distance) / (_BANDWIDTH * nearest + blur[some, None] + _LEAST_BANDWIDTH))
        votes *= distance < _SELF_DISTANCE + (len(donors) == 1)
        votes *= np.sqrt(np.minimum(day_counts[donors], _DONOR_COUNT_CAP))
        return (theirs @ share(votes, votes.sum(axis=1, keepdims=True)).T).astype(np.float32)

    return gathered(voted, slices(nodes, len(donors))).reshape(shares.shape)
