"""The paper's search for one angle: gradient descent and a trust region, over swarm, annealing and ant colony."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from quaycast.operators.papers.handling_complexity.hybrid import best_angle

Objective = Callable[[float], float]
Search = Callable[[Objective, float, float, Generator], float]

_AGENTS = 10
_STEPS = 10
_ROUNDS = 9
_DELTA = 1e-4


def swarm(objective: Objective, low: float, high: float, random: Generator) -> float:
    places, speeds = random.uniform(low, high, _AGENTS), np.zeros(_AGENTS)
    best, costs = places.copy(), np.full(_AGENTS, np.inf)
    for _ in range(_STEPS):
        now = np.array([objective(place) for place in places])
        best, costs = np.where(now < costs, places, best), np.minimum(now, costs)
        own, shared = random.random((2, _AGENTS))
        speeds = 0.7 * speeds + 1.5 * own * (best - places) + 1.5 * shared * (best[costs.argmin()] - places)
        places = np.clip(places + speeds, low, high)
    return float(best[costs.argmin()])


def annealing(objective: Objective, low: float, high: float, random: Generator) -> float:
    place = random.uniform(low, high)
    cost = objective(place)
    best, heat = (cost, place), 0.01 * cost + 1e-12
    for step in range(1, _AGENTS * _STEPS):
        cooled = 0.95**step
        tried = min(high, max(low, place + random.normal(0, (high - low) * cooled / 2)))
        if (found := objective(tried)) - cost < heat * cooled * random.exponential():
            place, cost = tried, found
            best = min(best, (cost, place))
    return best[1]


def ant_colony(objective: Objective, low: float, high: float, random: Generator) -> float:
    """For a continuous variable, the trail is a ranked archive, and ants stray from its better places."""
    trail = sorted((objective(place), place) for place in random.uniform(low, high, _AGENTS).tolist())
    scent = np.exp(-0.5 * (np.arange(_AGENTS) / 3) ** 2)
    for _ in range(_STEPS - 1):
        places = np.array([place for _, place in trail])
        guides = random.choice(places, _AGENTS, p=scent / scent.sum())
        ants = np.clip(random.normal(guides, 0.85 * np.abs(places - guides[:, None]).mean(axis=1)), low, high)
        trail = sorted(trail + [(objective(ant), ant) for ant in ants.tolist()])[:_AGENTS]
    return trail[0][1]


def gd_tr(objective: Objective, low: float, high: float, random: Generator) -> float:
    """The hyper-heuristic: each round one low-level search tries the trusted interval, chosen by its record."""
    start, end, angle = _trusted_interval(objective, low, high, _descend(objective, low, high))
    searches, best = (swarm, annealing, ant_colony), (objective(angle), angle)
    belief, improved, chosen = np.full(len(searches), 1 / len(searches)), np.ones(len(searches)), np.ones(len(searches))
    for _ in range(_ROUNDS):
        pick = random.choice(len(searches), p=belief)
        angle = searches[pick](objective, start, end, random)
        found = objective(angle), angle
        chosen[pick] += 1
        improved[pick] += found[0] < best[0]
        best, belief = min(best, found), belief * improved / chosen
        belief /= belief.sum()
    return best[1]


def brent(objective: Objective, low: float, high: float, random: Generator) -> float:
    """What the product uses."""
    return best_angle(objective)


SEARCHES: dict[str, Search] = {"pso": swarm, "sa": annealing, "aco": ant_colony, "gd-tr": gd_tr, "scipy": brent}


def _slope_and_curve(objective: Objective, angle: float) -> tuple[float, float]:
    before, at, after = (objective(angle + step) for step in (-_DELTA, 0, _DELTA))
    return (after - before) / (2 * _DELTA), (after - 2 * at + before) / _DELTA**2


def _descend(objective: Objective, low: float, high: float) -> float:
    angle = (low + high) / 2
    rate = 1 / max(objective(angle), 1e-12)
    for _ in range(50):
        slope, _ = _slope_and_curve(objective, angle)
        before, angle = angle, min(high, max(low, angle - rate * slope))
        if abs(angle - before) < _DELTA:
            break
    return angle


def _trusted_interval(objective: Objective, low: float, high: float, angle: float) -> tuple[float, float, float]:
    """Steps by the quadratic model until the objective rises. Returns the last interval, and the best angle in it."""
    radius, reach = (high - low) / 4, (high - low) / 4
    for _ in range(20):
        slope, curve = _slope_and_curve(objective, angle)
        step = -slope / curve if curve > 0 else -math.copysign(radius, slope)
        step = min(high, angle + radius, max(low, angle - radius, angle + step)) - angle
        foreseen = -slope * step - max(curve, 0) * step**2 / 2
        if foreseen <= 1e-15:
            break
        reach, ratio = abs(step), (objective(angle) - objective(angle + step)) / foreseen
        if ratio < 0:
            break
        angle += step
        radius = ratio**2 * reach if ratio <= 0.25 else reach / ratio**2 if ratio >= 0.75 else radius
    return max(low, angle - reach), min(high, angle + reach), angle
