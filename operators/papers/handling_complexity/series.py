"""The eight series: four measures of each of two networks."""

from typing import Literal

import numpy as np

from ...forecasting.numerics.arrays import Floats

Network = Literal["quay", "yard"]
NETWORKS: tuple[Network, ...] = ("quay", "yard")
MEASURES = ("nodes", "degree", "clustering", "communities")
NODES, DEGREE, CLUSTERING, COMMUNITIES = range(len(MEASURES))
SERIES = tuple(f"{network}.{measure}" for network in NETWORKS for measure in MEASURES)


def by_network(values: Floats) -> Floats:
    """Splits a last axis of series into one of networks and one of measures."""
    return values.reshape(*values.shape[:-1], len(NETWORKS), len(MEASURES))


def possible(values: Floats, cranes: Floats) -> Floats:
    """The nearest values that networks can have. The last axis holds the measures, the one before it the networks."""
    values = np.maximum(np.nan_to_num(values, posinf=0), 0)
    nodes = values[..., NODES]
    most = np.stack([nodes, np.maximum(nodes - 1, 0), np.clip(nodes - 1, 0, 1), np.minimum(nodes, cranes)], axis=-1)
    return np.minimum(values, most)
