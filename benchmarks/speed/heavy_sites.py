"""Simulated sites whose few messages ask for much memory or time. Each stays within the limits of a site."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from quaycast.operators.core.periods import DAY, HOUR, WINDOW
from quaycast.operators.history.limits import MAX_EQUIPMENT, MAX_NODES

Record = dict[str, Any]
# A kind and the records of one message, which do not yet name their site.
Messages = Iterator[tuple[str, list[Record]]]

_WINDOW_HOURS = 83 * 24


def one_hour(now: int, nodes: int = MAX_NODES) -> Messages:
    """Every node has one record, and all are of the same hour."""
    yield "volumes", [_volume(node, _hour(now, 2)) for node in range(nodes)]


def scattered_hours(now: int, nodes: int = MAX_NODES) -> Messages:
    """Every node has one record, somewhere in the twelve weeks that the volumes job holds."""
    yield "volumes", [_volume(node, _hour(now, 2 + node % _WINDOW_HOURS)) for node in range(nodes)]


def old_record_first(now: int, nodes: int = MAX_NODES) -> Messages:
    yield "volumes", [_volume(0, _hour(now, 55 * 24))]
    yield from one_hour(now, nodes)


def daily_totals(now: int, nodes: int = MAX_NODES) -> Messages:
    yield "volumes", [_volume(node, now - (1 + node % 2 * 54) * DAY) | {"period": "day"} for node in range(nodes)]
    yield "volumes", [_volume(node, now - 2 * DAY) | {"period": "day"} for node in range(1, nodes, 2)]


def scattered_zeros(now: int, nodes: int = MAX_NODES) -> Messages:
    """Absent hours are zeros, so the history is dense. A second hour keeps every node from retiring."""
    yield "sites", [{"absent": "zero"}]
    yield from scattered_hours(now, nodes)
    yield from one_hour(now, nodes)


def planned_network(now: int, nodes: int = MAX_NODES) -> Messages:
    """A change of every route, and for every node a capacity and an event of its own."""
    yield from old_record_first(now, nodes)
    for step in (1, 2):
        routes = [{"origin": f"n{node}", "destination": f"n{(node + step) % nodes}"} for node in range(nodes)]
        yield "routes", [{"valid_from": _hour(now, 48 * (3 - step)), "routes": routes}]
    yield "capacities", [{"node": f"n{node}", "capacity": 5 + node % 50} for node in range(nodes)]
    spans = [{"from": _hour(now, 60 - node % 90), "to": _hour(now, 50 - node % 90)} for node in range(nodes)]
    yield "events", [{"name": f"sale {node}", "node": f"n{node}"} | span for node, span in enumerate(spans)]


def scattered_equipment(now: int, names: int = MAX_EQUIPMENT) -> Messages:
    """Every name is both a quay crane and a block, with one move somewhere in sixty days."""
    times = [_hour(now, 2 + name % (60 * 24)) for name in range(names)]
    yield "moves", [_move(name, time, quay_crane=f"e{name}", block=f"e{name}") for name, time in enumerate(times)]


def crowded_block(now: int, cranes: int = 4000, windows: int = 1) -> Messages:
    """All yard cranes work in one block, in each of the windows."""
    for window in range(windows):
        time = _hour(now, 2) - window * WINDOW
        yield "moves", [_move(crane, time, yard_crane=f"y{crane}", block="b") for crane in range(cranes)]


def crowded_windows(now: int) -> Messages:
    yield from crowded_block(now, MAX_EQUIPMENT - 1, windows=12)


def overlapping_blocks(now: int, cranes: int = 9000, blocks: int = 30) -> Messages:
    """Every yard crane works in four blocks within one window, and serves the same few hundred vehicles."""
    drawn = np.random.default_rng(0).integers(0, (blocks, 500), (4 * cranes, 2)).tolist()
    moves = [
        _move(at, _hour(now, 2) + at % WINDOW, yard_crane=f"y{at % cranes}", block=f"b{block}", vehicle=f"v{vehicle}")
        for at, (block, vehicle) in enumerate(drawn)
    ]
    yield "moves", moves


def crowded_crane(now: int, vehicles: int = MAX_EQUIPMENT - 2, windows: int = 12) -> Messages:
    """One quay crane and one yard crane serve all vehicles, in each of the windows."""
    for window in range(windows):
        time = _hour(now, 2) - window * WINDOW
        yield "moves", [_move(at, time, quay_crane="q", yard_crane="y", vehicle=f"v{at}") for at in range(vehicles)]


def many_flows(now: int, flows: int = 40, months: int = 120) -> Messages:
    ages, rng = np.arange(months, 0, -1), np.random.default_rng(0)
    texts = np.datetime_as_string(np.datetime64(now, "s").astype("datetime64[M]") - ages).tolist()
    for first in range(0, flows, 100):
        records = []
        for flow in range(first, min(first + 100, flows)):
            teu = 1e5 * np.exp(0.1 * np.sin(ages * np.pi / 6) - 0.002 * ages + rng.normal(0, 0.03, months))
            records += [{"flow": f"f{flow}", "month": text, "teu": round(teu[at])} for at, text in enumerate(texts)]
        yield "throughput", records


def open_calls(now: int, calls: int = 20_000) -> Messages:
    """Half of the ships are at five berths and overdue, and the others are due there within two days."""
    records = []
    for call in range(calls):
        due = now + (call * 17 % (2 * DAY) if call % 2 else -HOUR - call % (10 * HOUR))
        plan = {"call": f"c{call}", "berth": f"b{call % 5}", "planned_arrival": due, "planned_departure": due + HOUR}
        records.append(plan | {"discharge_moves": 500, "load_moves": 400} | ({} if call % 2 else {"arrival": due}))
    yield "calls", records


# Each takes the present time in epoch seconds.
HEAVY_SITES: dict[str, Callable[[int], Messages]] = {
    site.__name__: site
    for site in (
        *(one_hour, scattered_hours, old_record_first, daily_totals, scattered_zeros, planned_network),
        *(scattered_equipment, crowded_block, crowded_windows, overlapping_blocks, crowded_crane),
        *(many_flows, open_calls),
    )
}


def _hour(now: int, hours_ago: int) -> int:
    return (now // HOUR - hours_ago) * HOUR


def _volume(node: int, time: int) -> Record:
    return {"node": f"n{node}", "time": time, "volume": 1 + node * 7 % 97}


def _move(number: int, time: int, **equipment: str) -> Record:
    return {"container": f"c{number}", "time": time, **equipment}
