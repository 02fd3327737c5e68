"""Particle swarm optimisation (Kennedy and Eberhart, 1995), with the paper's improved schedule."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...forecasting.numerics.arrays import Floats

# The share of the rounds that has passed, to the inertia and the pulls of a particle's own and the swarm's best.
SwarmSchedule = Callable[[float], tuple[float, float, float]]

# The paper's.
_MOST_INERTIA, _LEAST_INERTIA = 0.9, 0.4


def improved(elapsed: float, k: float = 0.7, m: float = 2) -> tuple[float, float, float]:
    """Equations 2 and 3. The first is printed without its `k`, which is taken as an exponent, like `m`."""
    shift = 2 * math.log1p(elapsed) ** m
    return _MOST_INERTIA - (_MOST_INERTIA - _LEAST_INERTIA) * math.atan(elapsed) ** k, 1.49 - shift, 1.49 + shift


class Optimum(NamedTuple):
    position: Floats
    # The lowest cost after each round.
    costs: Floats


def minimise(
    cost: Callable[[Floats], Floats],
    dimensions: int,
    *,
    bound: float,
    speed: float,
    particles: int = 100,
    rounds: int = 500,
    schedule: SwarmSchedule = improved,
    seed: int = 0,
) -> Optimum:
    """`cost` takes the whole swarm, a row a particle. Positions stay within ±`bound`, and steps within ±`speed`."""
    random = np.random.default_rng(seed)
    positions = random.uniform(-bound, bound, (particles, dimensions))
    velocities = random.uniform(-speed, speed, positions.shape)
    bests, best_costs, costs = positions.copy(), cost(positions), np.empty(rounds)
    for turn in range(rounds):
        inertia, own_pull, social_pull = schedule((turn + 1) / rounds)
        own, social = random.random((2, *positions.shape))
        pull = own_pull * own * (bests - positions) + social_pull * social * (bests[best_costs.argmin()] - positions)
        velocities = np.clip(inertia * velocities + pull, -speed, speed)
        positions = np.clip(positions + velocities, -bound, bound)
        current = cost(positions)
        is_better = current < best_costs
        bests[is_better], best_costs[is_better] = positions[is_better], current[is_better]
        costs[turn] = best_costs.min()
    return Optimum(bests[best_costs.argmin()], costs)
