"""The quay and yard networks of many windows at once, as one list of nodes and one of edges."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...forecasting.numerics.arrays import Ints
from ...forecasting.numerics.grouping import distinct, grouped, opens_run, runs, stable_order, unpaired
from .dense import DenseWindow, are_set, sizes
from .moves import BLANK, Categorical, Moves
from .series import Network

# A window with more pairs of yard cranes in its blocks is dense, and its pairs are not listed.
MOST_LISTED_PAIRS = 2000


@dataclass(frozen=True)
class Graphs:
    """Nodes are ordered by window and then by name. No edge leaves its window."""

    windows: int
    # The cranes' names and then the vehicles'. A machine that both lifts and carries is one node.
    names: list[str]
    node_window: Ints
    node_name: Ints
    # A crane's lifts; zero for a vehicle.
    tasks: Ints
    # Each edge once, from the lower node to the higher.
    lower: Ints
    higher: Ints
    weight: NDArray[np.float64]
    # In these windows, the edges above leave out what comes of sharing a block.
    dense_windows: list[DenseWindow]

    def by_node(self, values: np.ndarray | None) -> np.ndarray:
        """The sum of a value over each node's listed edges, or their number."""
        return np.bincount(self.lower, values, len(self.tasks)) + np.bincount(self.higher, values, len(self.tasks))

    def strength(self) -> np.ndarray:
        strength = self.by_node(self.weight).astype(float)
        for dense in self.dense_windows:
            strength[dense.first : dense.end] += sizes(dense.mates())
        return strength

    def edges_among(self, nodes: Ints) -> tuple[Ints, Ints, np.ndarray]:
        """The lower node, the higher node and the weight of all edges between a few nodes, given in order."""
        weights = np.zeros((len(nodes), len(nodes)))
        edges = np.flatnonzero(np.isin(self.lower, nodes) & np.isin(self.higher, nodes))
        weights[np.searchsorted(nodes, self.lower[edges]), np.searchsorted(nodes, self.higher[edges])] = self.weight[
            edges
        ]
        for dense in self.dense_windows:
            within = slice(*np.searchsorted(nodes, [dense.first, dense.end]))
            own = nodes[within] - dense.first
            weights[within, within] += np.triu(are_set(dense.mates(), own[:, None], own))
        lower, higher = np.nonzero(weights)
        return nodes[lower], nodes[higher], weights[lower, higher]


def cranes_of(moves: Moves, network: Network) -> Categorical:
    return moves.quay_crane if network == "quay" else moves.yard_crane


def build_graphs(moves: Moves, network: Network, window: Ints, windows: int) -> Graphs:
    """`window` numbers each move's window. A move belongs to a network if it names that network's crane."""
    cranes = cranes_of(moves, network)
    names = {name: place for place, name in enumerate(dict.fromkeys(cranes.names + moves.vehicle.names))}
    vehicle_names = np.array([names[name] for name in moves.vehicle.names], np.int64)
    name_bits = len(names).bit_length()
    rows = np.flatnonzero(cranes.codes != BLANK)
    crane_keys = window[rows] << name_bits | cranes.codes[rows]
    # Stable, so that each crane's moves stay in the order in which it made them.
    order = stable_order(crane_keys)
    rows, crane_keys = rows[order], crane_keys[order]
    is_carried = moves.vehicle.codes[rows] != BLANK
    carried = rows[is_carried]
    vehicle_keys = window[carried] << name_bits | vehicle_names[moves.vehicle.codes[carried]]
    nodes, places = grouped(np.concatenate([crane_keys, vehicle_keys]))
    node_window, node_name = unpaired(nodes, name_bits)
    crane, vehicle = places[: len(rows)], places[len(rows) :]
    # Half a twin lift, whose other half lies in another window, still kept the crane busy.
    tasks = np.ceil(np.bincount(crane, moves.task[rows], len(nodes))).astype(np.int64)

    server = crane[is_carried]
    follows = server[1:] == server[:-1]
    if network == "quay":
        left, right, dense_windows = *_chain(np.flatnonzero(tasks), node_window), []
    else:
        left, right, dense_windows = _block_mates(crane, moves.block.codes[rows], node_window)
    one = np.concatenate([server, vehicle[:-1][follows], left])
    other = np.concatenate([vehicle, vehicle[1:][follows], right])
    interactions = np.concatenate([moves.task[carried], np.ones(len(one) - len(carried))])
    is_link = one != other
    bits = len(nodes).bit_length()
    keys = np.minimum(one, other) << bits | np.maximum(one, other)
    edges, places = grouped(keys[is_link])
    lower, higher = unpaired(edges, bits)
    weight = np.ceil(np.bincount(places, interactions[is_link], len(edges)))
    return Graphs(windows, list(names), node_window, node_name, tasks, lower, higher, weight, dense_windows)


def _chain(cranes: Ints, node_window: Ints) -> tuple[Ints, Ints]:
    """Each working quay crane and the next one along the quay."""
    is_neighbour = node_window[cranes[1:]] == node_window[cranes[:-1]]
    return cranes[:-1][is_neighbour], cranes[1:][is_neighbour]


def _block_mates(crane: Ints, block: Ints, node_window: Ints) -> tuple[Ints, Ints, list[DenseWindow]]:
    """Every pair of yard cranes that worked in one block, once, but for those of dense windows."""
    bits, blocks = len(node_window).bit_length(), int(block.max(initial=0)) + 1
    crane, block = crane[block != BLANK], block[block != BLANK]
    place, member = unpaired(distinct((node_window[crane] * blocks + block) << bits | crane), bits)
    positions = np.arange(len(place))
    earlier = positions - np.maximum.accumulate(positions * opens_run(place))
    dense_windows = []
    window = node_window[member]
    for at in np.flatnonzero(np.bincount(window, earlier) > MOST_LISTED_PAIRS).tolist():
        first, end = np.searchsorted(node_window, [at, at + 1]).tolist()
        rows = slice(*np.searchsorted(window, [at, at + 1]))
        dense_windows.append(DenseWindow(first, end, member[rows] - first, place[rows]))
        earlier[rows] = 0
    last, step = runs(earlier)
    return *unpaired(distinct(member[last - step - 1] << bits | member[last]), bits), dense_windows
