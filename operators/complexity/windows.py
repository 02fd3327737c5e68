"""What each window held: the measures, the busiest equipment, and each quay crane's work for each ship."""

from dataclasses import dataclass
from hashlib import blake2b

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..periods import Seconds
from .measures import measure
from .moves import BLANK, Codes, Column, Moves
from .networks import Graphs, build_graphs, cranes_of
from .results import MEASURES, NETWORKS, Busy, Network

BUSIEST = 3
# The key of no name.
UNNAMED = 0

# A row for each window that has a move. Axes of two are the networks.
WINDOW_ROW = np.dtype(
    [
        ("time", np.int64),
        ("measures", np.float64, (len(NETWORKS), len(MEASURES))),
        ("cranes", np.int64, len(NETWORKS)),
        ("tasks", np.int64, len(NETWORKS)),
        # Yard cranes' moves that involve no quay crane: gate moves and housekeeping.
        ("landside", np.int64),
        # Stands for all that a message says of the window, but for its class. Zero for an idle network.
        ("digest", np.int64, len(NETWORKS)),
    ]
)
# A row for each window, quay crane and call. `last` is the time of its latest move.
WORK_ROW = np.dtype(
    [
        ("time", np.int64),
        ("crane", np.int64),
        ("call", np.int64),
        ("boxes", np.int64),
        ("tasks", np.float64),
        ("first", np.int64),
        ("last", np.int64),
    ]
)

Rows = NDArray[np.void]
# The busiest cranes and the busiest blocks.
Busiest = tuple[list[Busy], list[Busy]]
NOBODY: tuple[Busiest, ...] = (([], []),) * len(NETWORKS)


@dataclass(frozen=True)
class Survey:
    windows: Rows
    work: Rows
    graphs: list[Graphs]
    # By row of `windows`, and then by network.
    busiest: list[tuple[Busiest, ...]]


def survey(moves: Moves, starts: Seconds, community_tasks: int) -> Survey:
    """`starts` holds the start of each move's window."""
    is_first = np.diff(starts, prepend=starts[:1] - 1) != 0
    window, count = np.cumsum(is_first) - 1, int(is_first.sum())
    rows = np.zeros(count, WINDOW_ROW)
    rows["time"] = starts[is_first]
    is_landside = (moves.quay_crane.codes == BLANK) & (moves.yard_crane.codes != BLANK)
    rows["landside"] = np.bincount(window[is_landside], minlength=count)
    graphs, busiest = [build_graphs(moves, network, window, count) for network in NETWORKS], []
    for place, (network, graph) in enumerate(zip(NETWORKS, graphs, strict=True)):
        cranes = np.flatnonzero(graph.tasks)
        at, tasks = graph.node_window[cranes], graph.tasks[cranes]
        rows["measures"][:, place] = measure(graph, community_tasks)
        rows["cranes"][:, place] = np.bincount(at, minlength=count)
        rows["tasks"][:, place] = np.bincount(at, tasks, count)
        top_cranes = _top(at, graph.node_name[cranes], tasks, graph.names, count)
        busiest.append(list(zip(top_cranes, _top_blocks(moves, network, window, count), strict=True)))
        facts = [rows[name][:, place].tolist() for name in ("measures", "cranes", "tasks")]
        said = zip(*facts, busiest[-1], strict=True)
        rows["digest"][:, place] = np.fromiter(map(key_of, said), np.int64, count) * (rows["cranes"][:, place] > 0)
    return Survey(rows, _work(moves, starts, window), graphs, list(zip(*busiest, strict=True)))


def between(rows: Rows, since: int, until: int) -> Rows:
    start, end = np.searchsorted(rows["time"], [since, until])
    return rows[start:end]


def key_of(content: object) -> int:
    """A number that stands for a name or any other content, the same in every process, and never `UNNAMED`."""
    return int.from_bytes(blake2b(msgspec.msgpack.encode(content), digest_size=7).digest()) + 1


def _top_blocks(moves: Moves, network: Network, window: Codes, count: int) -> list[list[Busy]]:
    rows = np.flatnonzero((cranes_of(moves, network).codes != BLANK) & (moves.block.codes != BLANK))
    width = max(1, len(moves.block.names))
    keys, places = np.unique(window[rows] * width + moves.block.codes[rows], return_inverse=True)
    tasks = np.ceil(np.bincount(places, moves.task[rows], len(keys))).astype(np.int64)
    return _top(keys // width, keys % width, tasks, moves.block.names, count)


def _top(window: Codes, name: Codes, tasks: Codes, names: list[str], count: int) -> list[list[Busy]]:
    """`window` is in order, and equals are in the order of their names."""
    rank = np.arange(len(window)) - np.searchsorted(window, window)
    kept = np.lexsort((-tasks, window))[rank < BUSIEST]
    top: list[list[Busy]] = [[] for _ in range(count)]
    for at, code, lifts in zip(window[kept].tolist(), name[kept].tolist(), tasks[kept].tolist(), strict=True):
        top[at].append(Busy(names[code], lifts))
    return top


def _work(moves: Moves, starts: Seconds, window: Codes) -> Rows:
    crane, call = moves.quay_crane, moves.call
    rows = np.flatnonzero(crane.codes != BLANK)
    keys = (window[rows] * len(crane.names) + crane.codes[rows]) * (len(call.names) + 1) + call.codes[rows] + 1
    order = np.argsort(keys, kind="stable")
    rows, opens = rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    work = np.zeros(len(opens), WORK_ROW)
    work["boxes"] = np.diff(opens, append=len(rows))
    first, last = rows[opens], rows[opens + work["boxes"] - 1]
    work["time"], work["first"], work["last"] = starts[first], moves.time[first], moves.time[last]
    work["crane"], work["call"] = _keys(crane)[crane.codes[first]], _keys(call)[call.codes[first]]
    work["tasks"] = np.add.reduceat(moves.task[rows], opens)
    return work


def _keys(column: Column) -> Codes:
    return np.array([*map(key_of, column.names), UNNAMED], np.int64)
