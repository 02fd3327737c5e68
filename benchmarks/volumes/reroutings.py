"""How often intervals hold on simulated route changes that do not go as planned."""

import argparse
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from quaycast.daemon.offline.backtest import backtest
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.forecasting.numerics.arrays import Floats
from quaycast.operators.forecasting.panel import HOURS, ArraySource, Panel
from quaycast.operators.jobs.volumes.routes.effects import route_effects
from quaycast.operators.jobs.volumes.routes.impacts import change_range

from tests.support.routes import plans_of

from .networks import playback_of

# Depots feed hubs, with routes stated in parcels a day; hubs also collect; hubs feed delivery stations; routes are
# stated as rough weights; routes state nothing.
NETWORKS = ("stated", "own volume", "three tiers", "rough weights", "unstated")
# Some parcels stay on the old route; some leave the network; each route carries more or less than it did; all that
# moves is more or less than was thought.
MISMATCHES = ("partly followed", "leaking", "routes differ", "misjudged")
# A Monday, in days since 1970.
_FIRST_DAY = 20150
_DAYS_BEFORE, _DAYS_BETWEEN = 21, 8


class Simulation(NamedTuple):
    names: list[str]
    # Hours by nodes, until a week after the last change.
    volumes: Floats
    plans: list[dict]
    # The true change of each node's mean at the last plan, as a share.
    changes: Floats


def simulate(seed: int, network: str, mismatch: str, changes: int = 1) -> Simulation:
    rng = np.random.default_rng([seed, NETWORKS.index(network), MISMATCHES.index(mismatch)])
    depots, hubs, stations = rng.integers(6, 16), rng.integers(3, 7), 6 * (network == "three tiers")
    names = [f"{kind}{n}" for kind, count in (("D", depots), ("H", hubs), ("S", stations)) for n in range(count)]
    flow = np.zeros((depots, hubs))
    for depot in range(depots):
        ends = (depot + np.array([0, rng.integers(1, hubs)])) % hubs
        flow[depot, ends] = rng.lognormal(np.log(8000), 0.5) * rng.dirichlet([4, 4])
    onward = rng.dirichlet(np.full(6, 2), hubs)[:, :stations]
    own = flow.sum() / hubs * rng.uniform(0.1, 0.8) * rng.lognormal(0, 0.3, hubs) * (network == "own volume")
    sent, planned = flow.sum(axis=1), flow > 0

    def means() -> Floats:
        return np.concatenate([sent, flow.sum(axis=0) + own, flow.sum(axis=0) @ onward])

    def plan(day: int, is_stated: bool) -> dict:
        stated = np.zeros((len(names), len(names)))
        stated[:depots, depots : depots + hubs] = np.where(planned, flow + 1e-9, 0)
        stated[depots : depots + hubs, depots + hubs :] = flow.sum(axis=0)[:, None] * onward
        stated *= 0.03 * rng.lognormal(0, 0.3, stated.shape) if network == "rough weights" else 1
        routes = [
            {
                "origin": names[start],
                "destination": names[end],
                "volume": float(stated[start, end]) if is_stated else None,
            }
            for start, end in np.argwhere(stated)
        ]
        return {"valid_from": (_FIRST_DAY + day) * DAY, "routes": routes}

    plans, levels = [plan(0, network != "unstated")], [means()] * _DAYS_BEFORE
    for _ in range(changes):
        source = rng.choice(np.flatnonzero(planned.any(axis=0)))
        target = (source + rng.integers(1, hubs)) % hubs
        senders = np.flatnonzero(planned[:, source])
        moved = rng.choice(senders, rng.integers(1, max(len(senders), 2)), replace=False)
        leaving = arriving = flow[moved, source]
        if mismatch == "partly followed":
            leaving = arriving = leaving * rng.uniform(0.6, 1)
        elif mismatch == "leaking":
            arriving = leaving * rng.uniform(0.6, 1)
        elif mismatch == "routes differ":
            arriving = leaving * rng.lognormal(0, 0.3, len(moved))
        else:
            leaving = arriving = np.minimum(
                leaving * rng.lognormal(0, 0.25), flow[:, source].sum() / leaving.sum() * leaving
            )
        flow[moved, source] -= leaving
        flow[moved, target] += arriving
        planned[moved, source], planned[moved, target] = False, True
        plans.append(plan(len(levels), False))
        levels += [np.maximum(means(), 0)] * _DAYS_BETWEEN
    shape = 0.3 + np.exp(-0.5 * ((np.arange(24) - 14) / 4) ** 2)
    daily = np.array(levels) * rng.normal(1, 0.03, (len(levels), len(names)))
    volumes = rng.poisson(daily[:, None] * (shape / shape.sum())[:, None]).reshape(-1, len(names)).astype(float)
    return Simulation(names, volumes, plans, levels[-1] / np.maximum(levels[-1 - _DAYS_BETWEEN], 1) - 1)


def range_hits(simulation: Simulation) -> list[bool]:
    """For each node that the last plan is expected to move by 2% or more, whether its range holds the true change."""
    first, plans = _FIRST_DAY * 24, plans_of(simulation.plans)
    now = plans[-1].valid_from // HOUR
    source = ArraySource(first, simulation.volumes)
    history = Panel(period=HOURS, names=simulation.names, start=first, end=now, source=source)
    effect = route_effects([(plan.valid_from // HOUR, plan) for plan in plans], history, now)[-1]
    low, high = change_range(effect)
    truth = simulation.changes[effect.nodes]
    return ((low <= truth) & (truth <= high))[np.abs(effect.factors - 1) >= 0.02].tolist()


def interval_hits(simulation: Simulation) -> list[bool]:
    """For each node that truly moves by 2% or more and each hour of two days, as forecast when the last plan starts."""
    start = simulation.plans[-1]["valid_from"]
    known = simulation.volumes[: start // HOUR - _FIRST_DAY * 24 + 48]
    volumes = [
        {"node": name, "time": _FIRST_DAY * DAY + hour * HOUR, "volume": volume}
        for hour, row in enumerate(known.tolist())
        for name, volume in zip(simulation.names, row, strict=True)
    ]
    plans = [plan | {"known_from": plan["valid_from"] - DAY} for plan in simulation.plans]
    playback = playback_of({"volumes": volumes, "routes": plans}, "UTC", 48, "blend")
    rows = backtest(playback, "volumes", start, every=2 * DAY)
    moved = np.array(simulation.names)[np.abs(simulation.changes) >= 0.02]
    rows = rows[(rows["origin"] == start) & rows["series"].isin(moved)]
    return rows["actual"].between(rows["low"], rows["high"]).tolist()


def coverage(part: str, seeds: range, changes: int) -> Iterator[str]:
    hits = {"ranges": range_hits, "intervals": interval_hits}[part]
    found = pd.DataFrame(
        (network, mismatch, hit)
        for seed, network, mismatch in product(seeds, NETWORKS, MISMATCHES)
        for hit in hits(simulate(seed, network, mismatch, changes))
    )
    count = len(seeds) * len(NETWORKS) * len(MISMATCHES)
    yield f"{part}, change number {changes}, {count} networks: {found[2].mean():.1%}"
    for column in (0, 1):
        yield "  " + ", ".join(f"{name} {hit:.0%}" for name, hit in found.groupby(column)[2].mean().items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=("ranges", "intervals"), default=["ranges", "intervals"])
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--changes", type=int, nargs="+", default=[1, 4])
    options = parser.parse_args()
    for part, changes in product(options.parts, options.changes):
        for line in coverage(part, range(options.first_seed, options.first_seed + options.seeds), changes):
            print(line, flush=True)


if __name__ == "__main__":
    main()
