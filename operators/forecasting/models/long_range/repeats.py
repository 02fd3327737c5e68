"""How much of what happened on a day's analogues happens again. All estimates leave the day itself out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ...numerics.arrays import TINY, Floats, Ints, share

# From the past days' values, for each past and coming day, the weighted sum over its analogues.
Analogues = Callable[[Floats], Floats]

# Residuals are winsorised at this many deviations.
_LIMIT = 3.5
# The prior deviation of a slope, and of a node's slope around the network's.
_SLOPE_DEVIATION, _NODE_SLOPE_DEVIATION = 0.35, 0.2
# An effect is taken whole once its square is far above these multiples of the analogues' variance and the noise's.
_AGREEMENT, _SIGNIFICANCE = 3, 14
# One analogue cannot show that it repeats.
_LEAST_ANALOGUES = 1.5


@dataclass(frozen=True)
class Residuals:
    """Of the past days, in single precision. A value is the volume over what is explained so far, less 1."""

    values: Floats
    # From 0 to 1: none for a day that is unknown or shut, and less for weekdays that are noisy.
    weights: Floats
    # Each node's standard deviation at a weight of 1.
    noise: Floats

    @cached_property
    def heard(self) -> Floats:
        """The weight of each day for the network."""
        return self.weights.max(axis=1, keepdims=True)

    @cached_property
    def winsorised(self) -> tuple[Floats, Floats]:
        """The network's mean of each day, by precision, and each node's departure from it."""
        soft, precision = np.clip(self.values, -_LIMIT * self.noise, _LIMIT * self.noise), self.noise**-2
        network = share((self.weights * soft) @ precision, self.weights @ precision)[:, None]
        return network, soft - network

    def of_nodes(self, nodes: Ints) -> "Residuals":
        return Residuals(self.values[:, nodes], self.weights[:, nodes], self.noise[nodes])

    def after(self, factors: Floats) -> "Residuals":
        return replace(self, values=share(1 + self.values, factors[: len(self.values)], 1.0) - 1)


def by_key(keys: Ints, past: int) -> Analogues:
    """Days with the same key, unless it is negative."""
    from scipy.sparse import csr_array

    days = np.flatnonzero(keys >= 0)
    member = csr_array((np.ones(len(days), np.float32), (days, keys[days])), shape=(len(keys), keys.max() + 2))
    gather = member[:past].T

    def sums(values: Floats) -> Floats:
        found = member @ (gather @ values)
        found[:past] -= values * (keys[:past, None] >= 0)
        return found

    return sums


def by_pairs(targets: Ints, sources: Ints, weights: Floats, days: int, past: int) -> Analogues:
    """Each source is an analogue of its target. Those that are not past days are dropped."""
    from scipy.sparse import csr_array

    is_kept = (sources >= 0) & (sources < past) & (sources != targets) & (weights > 0)
    kernel = csr_array((weights[is_kept], (targets[is_kept], sources[is_kept])), (days, past), np.float32)
    return lambda values: kernel @ values


def repeated_factors(analogues: Analogues, residuals: Residuals, prior: float = 0) -> Floats:
    """For each day, 1 plus a spike-and-slab estimate of its residual.

    Small effects are the analogues' winsorised mean, for the network and for each node's departure from it, times
    the cross-validated slope of residuals on such means. A large effect on which the analogues agree is taken whole.
    """
    values, weights, noise, heard = residuals.values, residuals.weights, residuals.noise, residuals.heard
    past, count, (network, departure) = len(values), analogues(weights), residuals.winsorised
    common = share(analogues(heard * network), analogues(heard))
    effect = common * posterior_slope(common[:past], network, heard, prior, _SLOPE_DEVIATION)
    if values.shape[1] > 1:
        own = share(analogues(weights * departure), count)
        counts, products = _products(own[:past], departure, weights)
        pooled = _slope(counts.sum(), products @ noise**-2, prior / 2, _SLOPE_DEVIATION)
        effect = effect + own * _slope(counts, products, pooled, _NODE_SLOPE_DEVIATION)
    total, least = analogues(weighted := weights * values), _SIGNIFICANCE * noise**2
    # Few effects stand out from the noise, so the rest is worked out for those alone.
    large = np.flatnonzero((total * total > least * count) & (count > _LEAST_ANALOGUES))
    count, squares = count.take(large), analogues(weighted * values).take(large)
    mean = total.take(large) / count
    spread = np.maximum(squares - count * mean**2, 0) / (count - 1)
    doubt = share(_AGREEMENT * spread + least[large % len(least)], count * mean**2, 1.0)
    effect.flat[large] += np.maximum(1 - doubt**2, 0) * (mean - effect.take(large))
    return np.maximum(1 + effect, 0)


def posterior_slope(x: Floats, y: Floats, weights: Floats, prior: Floats | float, deviation: float) -> Floats:
    """For each column, the posterior mean of b in y = b x + noise under a normal prior, held between 0 and 1.

    `weights` count independent observations.
    """
    return _slope(*_products(x, y, weights), prior, deviation)


def _products(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each column, the weight of the rows where x is not 0, and their weighted sums of xx, xy and yy."""
    weights = weights * (x != 0)
    return weights.sum(axis=0), np.array(
        [np.einsum("ij,ij,ij->j", weights, *pair) for pair in ((x, x), (x, y), (y, y))]
    )


def _slope(count: Floats, products: Floats, prior: Floats | float, deviation: float) -> Floats:
    xx, xy, yy = products
    # One observation's worth of the whole variance is added, so that a few that fit by chance prove nothing.
    variance = (np.maximum(yy - share(xy**2, xx), 0) + share(yy + xx, count)) / np.maximum(count, TINY)
    penalty = variance / deviation**2 + TINY
    return np.clip((xy + penalty * prior) / (xx + penalty), 0, 1)
