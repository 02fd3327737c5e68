"""How each node's day is spread over its hours, with strength borrowed from like days and like nodes."""

from dataclasses import dataclass

import numpy as np

from .arrays import TINY, Flags, Floats, Ints, fading, filled, quantile, share, spread_evenly, weighted

_DONORS = 200
_CELLS_AT_ONCE = 500_000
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
    """Shares of a day's total, as weekdays by hours by nodes."""

    blend: Floats
    # Other opinions, for a batch model to weigh.
    others: dict[str, Floats]
    noise: Noise


def fit_shapes(
    hours: Floats, totals: Floats, weekdays: Ints, likeness: Floats, day_trust: Floats, unit: float
) -> Shapes:
    """`hours` is days by hours by nodes, and `totals` the size of each of those days."""
    days = len(hours)
    mean = share(filled(totals).sum(axis=0), 24 * (totals > 0).sum(axis=0).astype(np.float32))
    alike = likeness[:, weekdays] * fading(days, 21)
    same_weekday = (weekdays == np.arange(7)[:, None]) * fading(days, 28)
    kernels = [alike, fading(days, 14)[None], same_weekday, likeness[:, weekdays] ** 2 * fading(days, 2.5)]
    noise, estimates = _estimates(hours, totals, weekdays, kernels, day_trust, mean, unit)
    (kind, kind_evidence), (every, every_evidence), (week, week_evidence), (recent, recent_evidence) = estimates

    def shrunk(own: Floats, evidence: Floats, target: Floats, overlap: Floats | float = 0.0) -> Floats:
        return _shrunk(own * 24 * mean, evidence, target * 24 * mean, overlap, noise, mean) * (own - target) + target

    borrowed = _borrowed(kind, kind_evidence, 24 * mean / unit)
    pooled = borrowed.mean(axis=0, keepdims=True)
    target = borrowed * (shrunk(every, every_evidence, pooled) + 1e-3) / (pooled + 1e-3)
    target = share(target, target.sum(axis=1, keepdims=True))
    by_kind = shrunk(kind, kind_evidence * 1.5, target)
    week = np.where(week_evidence > 0, week, by_kind)
    blend = shrunk(week, week_evidence * 0.6, by_kind, share(week_evidence, kind_evidence))
    others = {
        "every_day": np.where(every_evidence > 0, every, blend),
        "like_days": np.where(kind_evidence > 0, kind, blend),
        "same_weekday": week,
        "recent_days": np.where(recent_evidence > 0, recent, blend),
        "like_nodes": borrowed,
        "next_hours": target * (_around(by_kind) + 1e-3) / (_around(target) + 1e-3) - target + blend,
    }
    return Shapes(blend, others, noise)


def _estimates(
    hours: Floats, totals: Floats, weekdays: Ints, kernels: list[Floats], day_trust: Floats, mean: Floats, unit: float
) -> tuple[Noise, list[tuple[Floats, Floats]]]:
    """The noise, and an estimate for each kernel of weights by day. The first kernel must weigh like days."""
    days, alike = len(hours), kernels[0]
    is_seen = ~np.isnan(hours) & ~np.isnan(totals)[:, None]
    values, totals = np.where(is_seen, hours, 0), filled(totals)

    # A first fit finds the noise, odd days and wild hours; a day of freak size must not outweigh the rest.
    usual = filled(quantile(np.where(totals > 0, totals, np.nan)[-14:]), 24 * mean)
    trust = np.minimum(1, share(2 * np.maximum(usual, totals[-1] / 4), totals, 1.0))[:, None]
    trust *= day_trust[:, None, None]
    exposure = totals[:, None] * trust
    first = share(weighted(alike, values * trust), weighted(alike, is_seen * exposure))
    expected = first[weekdays]
    expected *= is_seen * totals[:, None]
    # In place, since at a large site each such array takes over 50 MB.
    values -= expected
    own_part = (
        share(alike[weekdays, np.arange(days)][:, None], weighted(alike, np.sign(totals) * trust[:, 0])[weekdays], 1.0)
        * trust[:, 0]
    )
    freedom = np.sqrt(np.maximum(1 - own_part, 0)) * (totals > 0)
    noise = _fit_noise(values, expected, is_seen, freedom, day_trust, mean, unit)
    for part in _parts(values):
        scale = noise.form(expected[part], mean) * noise.sizes
        values[part] = np.maximum(expected[part] + np.clip(values[part], -1.7 * scale, 2 * scale), 0) * trust[part]
    del expected
    exposure = is_seen * exposure

    def estimate(kernel: Floats) -> tuple[Floats, Floats]:
        """Shares, and how many ordinary days' worth of evidence each has."""
        mass = weighted(kernel, exposure)
        day_mass = trust[:, 0] * totals
        effective = share(weighted(kernel, day_mass), weighted(kernel**2, day_mass * trust[:, 0]))
        return share(weighted(kernel, values), mass), share(mass * effective[:, None], 24 * mean)

    return noise, [estimate(kernel) for kernel in kernels]


def _parts(hours: Floats) -> list[slice]:
    """Runs of days that are small enough to copy freely."""
    days = max(_CELLS_AT_ONCE // hours[0].size, 1)
    return [slice(first, first + days) for first in range(0, len(hours), days)]


def _around(shares: Floats) -> Floats:
    return np.roll(shares, 1, axis=1) + np.roll(shares, -1, axis=1)


def _fit_noise(
    errors: Floats, expected: Floats, is_seen: Flags, freedom: Floats, day_trust: Floats, mean: Floats, unit: float
) -> Noise:
    decay, some = fading(len(errors), 14) * day_trust, np.s_[-14:, :, spread_evenly(len(mean), 50)]
    count = weighted(decay, is_seen * freedom[:, None])
    is_telling = is_seen[some] & (freedom[:, None][some] > 0.5) & (expected[some] > 0.3 * unit)

    def misfit(crowding: float) -> float:
        form = Noise(unit, crowding, mean).form(expected[some], mean[some[2]])
        size = share((is_telling * np.abs(errors[some]) / form).sum(axis=(0, 1)), is_telling.sum(axis=(0, 1)), 1.0)
        return float((is_telling * np.log(form * (size + 1e-3))).sum())

    crowding = min(_CROWDINGS.tolist(), key=misfit) if is_telling.any() else 30.0

    def total_size(limit: Floats | float) -> Floats:
        form = Noise(unit, crowding, mean).form
        standard = ((part, np.abs(errors[part]) / form(expected[part], mean)) for part in _parts(errors))
        return np.sum([weighted(decay[part], np.minimum(sizes, limit)) for part, sizes in standard], axis=0)

    total = total_size(4 * share(total_size(np.inf).sum(axis=0), count.sum(axis=0), 1.0))
    network = (total.sum() + 1) / (count.sum() + 1)
    node = (total.sum(axis=0) + 12 * network) / (count.sum(axis=0) + 12)
    by_hour = (total + 8 * node) / (count + 8)
    return Noise(unit, crowding, np.maximum(1.25 * by_hour, 0.02).astype(np.float32))


def _shrunk(
    own: Floats, evidence: Floats, target: Floats, overlap: Floats | float, noise: Noise, mean: Floats
) -> Floats:
    """The weight that an estimate earns against a target: the part of their gap that noise does not explain."""
    scale = noise.form((own + target) / 2, mean) * noise.sizes
    variance = np.maximum(1 - overlap, 0.1) / np.maximum(evidence, 0.02)
    weight = np.minimum(evidence, 1)
    excess = share((weight * (np.square((own - target) / scale) - variance)).sum(axis=1), weight.sum(axis=1), np.nan)
    typical = np.maximum(filled(quantile(excess.T), 1.0), 0.003)[:, None]
    signal = (0.7 * np.maximum(filled(excess, typical), 0) + 0.3 * typical)[:, None]
    return signal / (signal + variance) * (evidence > 0)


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
    roots, seen, their_roots = np.sqrt(shares.reshape(-1, nodes)), (evidence > 0).reshape(-1, nodes), np.sqrt(theirs)
    distance = seen.T.astype(np.float32) @ theirs - 2 * roots.T @ their_roots + np.square(roots).sum(axis=0)[:, None]
    distance = np.maximum(distance / 7, 0)
    distance[donors, np.arange(len(donors))] += 10
    nearest = distance.min(axis=1, keepdims=True)
    # A node with few counts cannot tell its neighbours apart, and so borrows from all.
    blur = 1 / (1 + day_counts * evidence.mean(axis=(0, 1)))
    votes = np.exp((nearest - distance) / (0.5 * nearest + blur[:, None] + 1e-4)) * (distance < 10 + (len(donors) == 1))
    votes *= np.sqrt(np.minimum(day_counts[donors], 500))
    return (theirs @ share(votes, votes.sum(axis=1, keepdims=True)).T).reshape(shares.shape).astype(np.float32)
