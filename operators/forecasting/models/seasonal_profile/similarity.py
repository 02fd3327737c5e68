"""The node-forecasting paper's choice of a reference node (Section 2.7)."""

import numpy as np
from scipy.spatial.distance import cdist

from ...numerics.arrays import Floats, Ints, filled, share
from ...numerics.slicing import gathered, slices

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

    def closest(some: slice) -> tuple[np.ndarray, ...]:
        distances = [cdist(values.T[some], values.T[candidates]) for values in traits.values()]
        scores = [1 - share(each, each.max(axis=1, keepdims=True)) for each in distances]
        scores.append(np.tensordot(WEIGHTS, scores, 1))
        best = (scores[-1] - 2 * (np.arange(some.start, some.stop)[:, None] == candidates)).argmax(axis=1)
        return candidates[best], *(values[np.arange(len(best)), best] for values in scores)

    references, *scores = gathered(closest, slices(hours.shape[1], len(traits) * len(candidates)))
    names = (f"similarity_{name}" for name in (*traits, "composite"))
    return references, dict(zip(names, scores, strict=True))


def _mean(values: Floats) -> Floats:
    return share(filled(values).sum(axis=0, dtype=float), (~np.isnan(values)).sum(axis=0).astype(float))


def _standard(values: Floats) -> Floats:
    return share(values - values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True))
