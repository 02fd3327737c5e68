"""The artifact of a member that trains networks: one safetensors file for each, and `entries` to describe them."""

from collections.abc import Sequence

import msgspec

from ...base import Artifact
from ...numerics.arrays import Columns
from ...numerics.torch import load_weights, save_weights
from .members import Window


class NetworkEntry(msgspec.Struct):
    flows: list[str]
    indicators: list[str]
    # No month from this one on has moved the weights.
    unseen_from: int


def store_networks(networks: Sequence[tuple[NetworkEntry, Columns]]) -> Artifact:
    files = {str(place): save_weights(weights) for place, (_, weights) in enumerate(networks)}
    return files | {"entries": msgspec.json.encode([entry for entry, _ in networks])}


def stored_network(artifact: Artifact, window: Window) -> tuple[NetworkEntry, Columns] | None:
    """None for a flow that has no network, and for an origin whose future its network has seen."""
    for place, entry in enumerate(msgspec.json.decode(artifact["entries"], type=list[NetworkEntry])):
        if window.name in entry.flows and window.history.origin >= entry.unseen_from:
            return entry, load_weights(artifact[str(place)])
    return None
