"""The node-forecasting paper's choice of a reference node (Section 2.7)."""

import numpy as np
from scipy.spatial.distance import cdist

from .arrays import Floats, Ints, filled, share

# Of topology, volume pattern and daily rhythm: the paper's choice.
WEIGHTS = (0.25, 0.25, 0.5)


def closest_nodes(hours: Floats, layout: dict[str, Floats], candidates: Ints) -> tuple[Ints, dict[str, Floats]]:
    """For each node, the most similar other candidate and its four scores. `hours` holds whole days."""
    days = hours.reshape(-1, 24, hours.shape[1])
    rhythm, level = _mean(days), _mean(hours)
    swings = [np.sqrt(_mean(np.square(hours - level))), _mean(np.abs(np.diff(hours, axis=0)))]
    traits = {
        "topology": _standard(np.log1p(np.stack([level * 0, *layout.values()]))),
        "pattern": _standard(np.stack([np.log1p(level), *(share(swing, level) for swing in swings)])),
        "period": share(rhythm, level),
    }
    scores = {}
    for name, values in traits.items():
        distances = cdist(values.T, values.T[candidates])
        scores[name] = 1 - share(distances, distances.max(axis=1, keepdims=True))
    scores["composite"] = np.tensordot(WEIGHTS, list(scores.values()), 1)
    nodes = np.arange(hours.shape[1])
    best = (scores["composite"] - 2 * (nodes[:, None] == candidates)).argmax(axis=1)
    return candidates[best], {f"similarity_{name}": values[nodes, best] for name, values in scores.items()}


def _mean(values: Floats) -> Floats:
    return share(filled(values).sum(axis=0, dtype=float), (~np.isnan(values)).sum(axis=0).astype(float))


def _standard(values: Floats) -> Floats:
    return share(values - values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True))
