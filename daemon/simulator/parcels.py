"""A simulated parcel network: depots collect parcels, and routes carry them to hubs an hour later."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_WEEK = np.array([1.15, 1.1, 1.05, 1.0, 0.95, 0.7, 0.5])
_SALE_LIFT = 1.7
_FORWARDED = 0.8
_MOVED_SHARE = 0.4
# When things happen, as shares of the run.
_SALE, _ANNOUNCEMENT, _ROUTE_CHANGE, _NEW_NODE = 0.4, 0.68, 0.75, 0.82


def simulate_parcels(seed: int, start: datetime, days: int, nodes: int = 12) -> dict[str, list[dict[str, Any]]]:
    """Records by kind, without `site`. Shapes follow the clock of `start`.

    A sale falls in the first half. In the last third, routes move from the first hub to the second, which
    then passes its stated capacity, and the last depot opens.
    """
    if nodes < 4 or days < 1:
        raise ValueError("a simulated network needs at least four nodes and one day")
    rng = np.random.default_rng(seed)
    first = start.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    hours = days * 24
    times = [(first + timedelta(hours=hour)).astimezone(start.tzinfo) for hour in range(hours + 24)]
    texts = [time.isoformat() for time in times]
    sale, announced, change, opening = (int(hours * at) for at in (_SALE, _ANNOUNCEMENT, _ROUTE_CHANGE, _NEW_NODE))
    sale_end = sale + min(24, hours // 6)
    hubs = max(2, nodes // 4)
    names = [f"hub-{n + 1}" for n in range(hubs)] + [f"depot-{n + 1}" for n in range(nodes - hubs)]

    rates = _collection_rates(rng, times[:hours], nodes)
    rates[sale:sale_end] *= _SALE_LIFT
    rates[:opening, -1] = 0
    collected = rng.poisson(rates)
    usual = rates[:change].mean(axis=0)

    # Each depot sends to two hubs: one column of `before` and `after` for each.
    depots = np.arange(hubs, nodes)
    before = np.stack([depots % hubs, (depots + 1) % hubs], axis=1)
    shares = rng.uniform(0.6, 0.8, len(depots))
    flows = _FORWARDED * usual[depots, None] * np.stack([shares, 1 - shares], axis=1)
    after = _moved(before, flows)

    volumes = collected.copy()
    forwarded = rng.binomial(collected[:-1, depots], _FORWARDED)
    main = rng.binomial(forwarded, shares)
    arrival = np.arange(1, hours)[:, None]
    for column, sent in enumerate((main, forwarded - main)):
        np.add.at(volumes, (arrival, np.where(arrival < change, before[:, column], after[:, column])), sent)

    ordinary = np.delete(volumes[:change], np.s_[sale : sale_end + 1], axis=0)
    return {
        "volumes": [
            {"node": name, "time": texts[hour], "volume": volume}
            for hour, row in enumerate(volumes.tolist())
            for name, volume in zip(names, row, strict=True)
            if hour >= opening or name != names[-1]
        ],
        "routes": [
            {"valid_from": texts[0], "routes": _routes(names, before[:-1], hubs, flows)},
            {"valid_from": texts[change], "known_from": texts[announced], "routes": _routes(names, after[:-1], hubs)},
            {"valid_from": texts[opening], "known_from": texts[change], "routes": _routes(names, after, hubs)},
        ],
        "capacities": [
            {"node": names[hub], "capacity": round(float(np.quantile(ordinary[:, hub], 0.98)) * 1.05)}
            for hub in range(hubs)
        ],
        "events": [{"name": "sale", "from": texts[sale], "to": texts[sale_end]}],
    }


def _collection_rates(rng: np.random.Generator, times: list[datetime], nodes: int) -> Floats:
    """Two peaks a day, a weekly rhythm, busy and quiet spells for all, and each node's own luck."""
    clock = np.array([time.hour for time in times])[:, None]
    shape = np.full((len(times), nodes), 0.08)
    for peak, weight in ((10, 0.6), (19, 1.0)):
        distance = (clock - rng.normal(peak, 1, nodes) + 12) % 24 - 12
        shape += weight * rng.uniform(0.7, 1.3, nodes) * np.exp(-0.5 * (distance / 2.5) ** 2)
    spells = rng.normal(0, 0.015, (len(times), 1)) + rng.normal(0, 0.02, shape.shape)
    for hour in range(1, len(times)):
        spells[hour] += 0.9 * spells[hour - 1]
    week = _WEEK[[time.weekday() for time in times]][:, None]
    return rng.lognormal(np.log(400), 0.4, nodes) * shape * week * np.exp(spells + rng.normal(0, 0.04, shape.shape))


def _moved(targets: NDArray[np.int64], flows: Floats) -> NDArray[np.int64]:
    """Sends the first hub's busiest routes to the second, until a good share of its inflow has moved."""
    inflow = np.where(targets == 0, flows, 0).sum(axis=1)
    order = np.argsort(-inflow)
    is_moved = np.zeros(len(targets), bool)
    is_moved[order] = np.cumsum(inflow[order]) - inflow[order] < _MOVED_SHARE * inflow.sum()
    return np.where(is_moved[:, None] & (targets == 0), 1, targets)


def _routes(
    names: list[str], targets: NDArray[np.int64], hubs: int, flows: Floats | None = None
) -> list[dict[str, Any]]:
    """Only the first plan has volumes, in parcels a day: a later one is written before anything has run on it."""
    return [
        {"origin": names[hubs + depot], "destination": names[hub]}
        | ({} if flows is None else {"volume": round(24 * float(flows[depot, pair.index(hub)]))})
        for depot, pair in enumerate(targets.tolist())
        for hub in dict.fromkeys(pair)
    ]
