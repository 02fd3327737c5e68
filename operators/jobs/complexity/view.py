"""The rolling view: both networks over the last 20 minutes, small enough to draw."""

from itertools import compress
from typing import Any

import msgspec
import numpy as np

from ...core.job import Context
from ...core.periods import WINDOW
from ...papers.handling_complexity.moves import MOVE_COLUMNS, Moves
from ...papers.handling_complexity.networks import Graphs
from ...papers.handling_complexity.series import NETWORKS
from .messages import describe
from .window_cache import WindowCache
from .windows import WINDOW_ROW, measure_windows

MOST_NODES = 300
MOST_EDGES = 900


def rolling_view(context: Context, cache: WindowCache, end: int) -> dict[str, dict[str, Any]]:
    """By network that is known, for the 20 minutes before `end`."""
    settings = context.settings.complexity
    moves = Moves.of(context.facts["moves"].read(end - WINDOW, end, MOVE_COLUMNS), settings.crane_order)
    found = measure_windows(moves, np.full(len(moves.time), end - WINDOW), settings.community_tasks)
    rows = found.windows if len(found.windows) else np.zeros(1, WINDOW_ROW)
    views = {}
    for place, network in compress(enumerate(NETWORKS), cache.is_known(rows)[0]):
        window = msgspec.to_builtins(describe(context, network, rows, found.names)[0])
        shown = ("nodes", "degree", "clustering", "communities", "class", "provisional", "cranes", "tasks")
        views[network] = {name: window[name] for name in (*shown, "busiest_cranes", "busiest_blocks")}
        views[network]["graph"] = _drawing(found.graphs[place])
    return views


def _drawing(graph: Graphs) -> dict[str, Any]:
    """Where there is too much to draw, the busiest cranes, the best-linked vehicles and the heaviest edges stay."""
    nodes = np.sort(np.lexsort((-graph.strength(), -graph.tasks))[:MOST_NODES])
    lower, higher, weight = graph.edges_among(nodes)
    edges = np.sort(np.argsort(-weight, kind="stable")[:MOST_EDGES])
    names = {node: graph.names[graph.node_name[node]] for node in nodes.tolist()}
    return {
        "nodes": [
            {"name": name, "role": "crane" if graph.tasks[node] else "vehicle", "tasks": int(graph.tasks[node])}
            for node, name in names.items()
        ],
        "edges": [
            {"from": names[lower[edge]], "to": names[higher[edge]], "weight": int(weight[edge])} for edge in edges
        ],
        "complete": len(nodes) == len(graph.tasks) and len(edges) == len(weight),
    }
