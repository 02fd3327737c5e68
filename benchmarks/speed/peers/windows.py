"""What the streaming peers do with a closed window: networkx's measures, and a class from the number of nodes."""

from bisect import bisect_right
from datetime import UTC, datetime
from typing import Any

from benchmarks.complexity.reference import build_graph, measures

WINDOW_SECONDS, GRACE_SECONDS = 1200, 1
# The limits of quaycast's provisional classes.
_LIMITS = {"quay": (1, 30, 60), "yard": (1, 40, 75)}


def classed(site: str, start: float, moves: list[dict[str, Any]]) -> list[dict[str, Any]]:
    moves = sorted(moves, key=lambda move: (move["time"], move["id"]))
    results = []
    for network, limits in _LIMITS.items():
        nodes, degree, clustering, communities = measures(build_graph(moves, network))
        place = {"site": site, "network": network, "time": datetime.fromtimestamp(start, UTC).isoformat()}
        found = {"nodes": nodes, "degree": degree, "clustering": clustering, "communities": communities}
        results.append(place | found | {"class": ("idle", "low", "medium", "high")[bisect_right(limits, nodes)]})
    return results
