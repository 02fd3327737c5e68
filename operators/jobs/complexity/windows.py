"""What each window held: the measures, the busiest equipment, and each quay crane's work for each ship."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from ...core.periods import Seconds
from ...forecasting.models.workload.panel import WORK_ROW, Records
from ...forecasting.numerics.arrays import Ints
from ...forecasting.numerics.grouping import grouped, opens_run, stable_order
from ...papers.handling_complexity.measures import measure
from ...papers.handling_complexity.moves import BLANK, Moves
from ...papers.handling_complexity.networks import Graphs, build_graphs, cranes_of
from ...papers.handling_complexity.series import MEASURES, NETWORKS, Network

BUSIEST = 3
# The key of no name.
UNNAMED = 0

# A row for each window that has a move. The first axis of a field is the network.
WINDOW_ROW = np.dtype(
    [
        ("time", np.int64),
        ("measures", np.float64, (len(NETWORKS), len(MEASURES))),
        ("cranes", np.int64, len(NETWORKS)),
        ("tasks", np.int64, len(NETWORKS)),
        # The key of each one's name, and its tasks.
        ("busiest_cranes", np.int64, (len(NETWORKS), BUSIEST, 2)),
        ("busiest_blocks", np.int64, (len(NETWORKS), BUSIEST, 2)),
        # Yard cranes' moves that involve no quay crane: gate moves and housekeeping.
        ("landside", np.int64),
        # Moves that name a vehicle or a call, as a ship's do and a gate's need not.
        ("carried", np.int64),
    ]
)
PUBLISHED_FIELDS = ("measures", "cranes", "tasks", "busiest_cranes", "busiest_blocks")


@dataclass(frozen=True)
class Measurement:
    windows: Records
    work: Records
    graphs: list[Graphs]
    # The cranes and blocks, by key.
    names: dict[int, str]


def measure_windows(moves: Moves, starts: Seconds, community_tasks: int) -> Measurement:
    """`starts` holds the start of each move's window."""
    is_first = opens_run(starts)
    window, count = np.cumsum(is_first) - 1, int(is_first.sum())
    rows = np.zeros(count, WINDOW_ROW)
    rows["time"] = starts[is_first]
    is_landside = (moves.quay_crane.codes == BLANK) & (moves.yard_crane.codes != BLANK)
    rows["landside"] = np.bincount(window[is_landside], minlength=count)
    is_carried = (moves.vehicle.codes != BLANK) | (moves.call.codes != BLANK)
    rows["carried"] = np.bincount(window[is_carried], minlength=count)
    graphs = [build_graphs(moves, network, window, count) for network in NETWORKS]
    for place, (network, graph) in enumerate(zip(NETWORKS, graphs, strict=True)):
        cranes = np.flatnonzero(graph.tasks)
        at, tasks = graph.node_window[cranes], graph.tasks[cranes]
        rows["measures"][:, place] = measure(graph, community_tasks)
        rows["cranes"][:, place] = np.bincount(at, minlength=count)
        rows["tasks"][:, place] = np.bincount(at, tasks, count)
        names = _keys(cranes_of(moves, network).names)[graph.node_name[cranes]]
        rows["busiest_cranes"][:, place] = _top(at, names, tasks, count)
        rows["busiest_blocks"][:, place] = _top(*_block_tasks(moves, network, window), count)
    named = moves.quay_crane.names + moves.yard_crane.names + moves.block.names
    return Measurement(rows, _work(moves, starts, window), graphs, {key_of(name): name for name in named})


@lru_cache(maxsize=4096)
def key_of(name: str | None) -> int:
    """A number that stands for a name, and is the same in every process."""
    return int.from_bytes(blake2b(name.encode(), digest_size=7).digest()) + 1 if name else UNNAMED


def _keys(names: list[str]) -> Ints:
    """By code, where `BLANK` picks the last."""
    return np.array([*map(key_of, names), UNNAMED], np.int64)


def _block_tasks(moves: Moves, network: Network, window: Ints) -> tuple[Ints, Ints, Ints]:
    rows = np.flatnonzero((cranes_of(moves, network).codes != BLANK) & (moves.block.codes != BLANK))
    width = max(1, len(moves.block.names))
    keys, places = grouped(window[rows] * width + moves.block.codes[rows])
    tasks = np.ceil(np.bincount(places, moves.task[rows], len(keys))).astype(np.int64)
    return keys // width, _keys(moves.block.names)[keys % width], tasks


def _top(window: Ints, name: Ints, tasks: Ints, count: int) -> Ints:
    """`window` is in order, and within a window so are the names, which settles ties."""
    most, sizes = int(tasks.max(initial=0)), np.bincount(window, minlength=count)
    rank = np.arange(len(window)) - (np.cumsum(sizes) - sizes)[window]
    kept = stable_order(window * (most + 1) + most - tasks)[rank < BUSIEST]
    top = np.zeros((count, BUSIEST, 2), np.int64)
    top[window[kept], rank[rank < BUSIEST]] = np.column_stack([name[kept], tasks[kept]])
    return top


def _work(moves: Moves, starts: Seconds, window: Ints) -> Records:
    crane, call = moves.quay_crane, moves.call
    rows = np.flatnonzero(crane.codes != BLANK)
    keys = (window[rows] * len(crane.names) + crane.codes[rows]) * (len(call.names) + 1) + call.codes[rows] + 1
    order = stable_order(keys)
    rows, opens = rows[order], np.flatnonzero(opens_run(keys[order]))
    work, boxes = np.zeros(len(opens), WORK_ROW), np.diff(opens, append=len(rows))
    first, last = rows[opens], rows[opens + boxes - 1]
    work["time"], work["first"], work["last"] = starts[first], moves.time[first], moves.time[last]
    work["crane"], work["call"] = _keys(crane.names)[crane.codes[first]], _keys(call.names)[call.codes[first]]
    work["boxes"] = boxes
    return work
