"""Classes that never fall as work is added: K-medoids on one load score, cut into three bands.

The paper clusters all four measures. Degree and clustering tell a network's shape and not its size, so there a lone
crane can outrank a busy quay. Nodes and communities can only rise with each further move.
"""

import msgspec
import numpy as np

from ...core.periods import Seconds
from ...forecasting.base import Artifact
from ...forecasting.numerics.arrays import Floats
from .medoids import MOST_RECLASSED, approach, consensus
from .series import COMMUNITIES, NODES, Network

# The least and the most of the windows below each cut. So every class is used, and `high` is not commonplace.
_SHARES_BELOW = ((0.2, 0.45), (0.65, 0.9))
_BANDS = len(_SHARES_BELOW) + 1


class Bands(msgspec.Struct):
    # The typical load of each class, and the loads from which a window is medium, and high.
    medoids: list[float]
    cuts: list[float]


def load_of(measures: Floats) -> Floats:
    """The machines at work, where a crane with a community's lifts counts twice."""
    return measures[..., NODES] + measures[..., COMMUNITIES]


def bands_of(artifact: Artifact, network: Network) -> Bands | None:
    stored = artifact.get(f"{network}.bands")
    return msgspec.json.decode(stored, type=Bands) if stored else None


def fit_bands(
    network: Network, measures: Floats, lifts: Floats, times: Seconds, serving: Artifact, new_share: float, threads: int
) -> Artifact:
    """From the windows with work, of which `new_share` came after the serving classes were learnt."""
    load = load_of(measures)
    medoids = consensus(load[:, None], load, times, (_BANDS,))[_BANDS][0]
    if before := bands_of(serving, network):
        medoids = approach(load[:, None], np.array(before.medoids)[:, None], medoids, MOST_RECLASSED + new_share)
    values, counts = np.unique(load, return_counts=True)
    gaps, below = (values[1:] + values[:-1]) / 2, np.cumsum(counts)[:-1] / len(load)
    last, places = len(gaps) - 1, list[int]()
    for between, (least, most) in zip((medoids[1:, 0] + medoids[:-1, 0]) / 2, _SHARES_BELOW, strict=True):
        # Each cut leaves a gap for the other, so that no class is empty unless there are only two loads.
        free = np.arange(min(places[0] + 1, last), last + 1) if places else np.arange(max(last, 1))
        outside = np.abs(below[free] - np.clip(below[free], least, most))
        places.append(int(free[np.lexsort((np.abs(gaps[free] - between), outside))[0]]))
    return {f"{network}.bands": msgspec.json.encode(Bands(medoids[:, 0].tolist(), gaps[places].tolist()))}
