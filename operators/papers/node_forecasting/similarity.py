"""The node-forecasting paper's choice of a reference node (Section 2.7)."""

import numpy as np
from scipy.spatial.distance import cdist

from ...forecasting.numerics.arrays import Floats, Ints, known_mean, share
from ...forecasting.numerics.slicing import gathered, slices

# Of topology, volume pattern and daily rhythm: the paper's choice.
WEIGHTS = (0.25, 0.25, 0.5)


def closest_nodes(hours: Floats, topology: dict[str, Floats], candidates: Ints) -> tuple[Ints, dict[str, Floats]]:
    """For each node, the most similar other candidate and its four scores. `hours` holds whole days.

    A score is 1 - d / max(d), for the Euclidean distance d between standardised traits. The paper gives no formula.
    """
    hours = hours.astype(float)
    days = hours.reshape(-1, 24, hours.shape[1])
    shape, level = known_mean(days, 0), known_mean(hours, 0)
    deviations = [np.sqrt(known_mean(np.square(hours - level), 0)), known_mean(np.abs(np.diff(hours, axis=0)), 0)]
    traits = {
        "topology": _standard(np.log1p(np.stack([level * 0, *topology.values()]))),
        "pattern": _standard(np.stack([np.log1p(level), *(share(each, level) for each in deviations)])),
        "period": share(shape, level),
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


def _standard(values: Floats) -> Floats:
    return share(values - values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True))
