"""A window's class by any of the models, and the paper's K-LightGBM: K-medoids finds classes, LightGBM knows them.

The paper fixes only the numbers of classes. The other constants here were set by hand.
"""

from typing import Literal

import msgspec
import numpy as np

from ...core.periods import Seconds
from ...forecasting.base import Artifact
from ...forecasting.numerics.arrays import Floats, Ints
from ...forecasting.numerics.trees import apply_trees, fit_trees
from .medoids import MOST_RECLASSED, approach, consensus, nearest
from .ranked import bands_of, load_of
from .series import NODES, Network

ClassName = Literal["idle", "low", "medium", "high"]
CLASSES: tuple[ClassName, ...] = ("idle", "low", "medium", "high")
IDLE, LOW, MEDIUM, HIGH = range(len(CLASSES))

# The nodes from which a window is provisionally medium, and high.
_PROVISIONAL: dict[Network, tuple[int, int]] = {"quay": (30, 60), "yard": (40, 75)}
_NAMES = {2: (LOW, HIGH), 3: (LOW, MEDIUM, HIGH)}
# Otherwise a measure that is nearly always the same, as the yard's communities are, would decide the classes.
_LEAST_DEVIATION = np.array([1, 0.1, 0.02, 1])
# `high` raises warnings, so it should not be commonplace.
_MOST_HIGH = 0.4
# The number of classes that people have got used to gives way only to a clearly better one. At first that is three.
_SILHOUETTE_MARGIN = 0.05
# The labels have no noise, so the trees may follow single windows.
_ROUNDS = 30
_PARAMETERS = {"num_leaves": 8, "min_data_in_leaf": 1, "min_data_in_bin": 1, "learning_rate": 0.3, "lambda_l2": 1}


class Medoids(msgspec.Struct):
    """The typical window of each class, from the least load to the most."""

    measures: list[list[float]]
    silhouette: float


def is_provisional(artifact: Artifact, network: Network) -> bool:
    return artifact.keys().isdisjoint((f"{network}.trees", f"{network}.bands"))


def classify(artifact: Artifact, network: Network, measures: Floats) -> Ints:
    """The place in `CLASSES` of each row of measures. A network with no node is idle."""
    if not len(measures) or is_provisional(artifact, network):
        classes = LOW + np.searchsorted(_PROVISIONAL[network], measures[:, NODES], "right")
    elif bands := bands_of(artifact, network):
        classes = LOW + np.searchsorted(bands.cuts, load_of(measures), "right")
    else:
        chances = apply_trees(artifact[f"{network}.trees"], measures)
        classes = np.array(_NAMES[chances.shape[1]])[chances.argmax(axis=1)]
    return np.where(measures[:, NODES] < 1, IDLE, classes)


def high_from(artifact: Artifact, network: Network) -> float:
    """The load from which a window is high. For K-LightGBM, that is half way between its last two medoids'."""
    if bands := bands_of(artifact, network):
        return bands.cuts[-1]
    is_assumed = is_provisional(artifact, network)
    return _PROVISIONAL[network][-1] if is_assumed else float(load_of(_medoids(artifact, network)[-2:]).mean())


def _choose_count(points: Floats, found: dict[int, tuple[Floats, float]], usual: int) -> int:
    """By silhouette, less whatever share of the windows makes `high` commonplace."""

    def merit(count: int) -> float:
        medoids, silhouette = found[count]
        excess = max(0, np.mean(nearest(points, medoids) == count - 1) - _MOST_HIGH)
        return float(silhouette - excess + _SILHOUETTE_MARGIN * (count == usual))

    return max(found, key=merit)


def standard_scale(measures: Floats) -> Floats:
    return np.maximum(measures.std(axis=0), _LEAST_DEVIATION)


def fit_classifier(measures: Floats, labels: Ints, count: int, threads: int) -> bytes:
    parameters = _PARAMETERS | {"objective": "multiclass", "num_class": count, "force_row_wise": True}
    return fit_trees(measures, labels, _ROUNDS, threads, parameters)


def fit_classes(
    network: Network, measures: Floats, load: Floats, times: Seconds, serving: Artifact, new_share: float, threads: int
) -> Artifact:
    """From the windows with work, of which `new_share` came after the serving classes were learnt."""
    scale, before = standard_scale(measures), _medoids(serving, network)
    points = measures / scale
    found = consensus(points, load, times, tuple(_NAMES))
    count = _choose_count(points, found, len(before) or max(_NAMES))
    medoids, silhouette = found[count]
    if count == len(before):
        medoids = approach(points, before / scale, medoids, MOST_RECLASSED + new_share)
    return {
        f"{network}.medoids": msgspec.json.encode(Medoids((medoids * scale).tolist(), silhouette)),
        f"{network}.trees": fit_classifier(measures, nearest(points, medoids), count, threads),
    }


def inertia(artifact: Artifact, network: Network, measures: Floats) -> float:
    """The mean standardised distance from a window to its medoid, and infinity where there are none."""
    if is_provisional(artifact, network):
        return np.inf
    if bands := bands_of(artifact, network):
        load = load_of(measures)
        return float(np.abs(load[:, None] - bands.medoids).min(axis=1).mean() / load.std())
    scale = standard_scale(measures)
    points, medoids = measures / scale, _medoids(artifact, network) / scale
    return float(np.linalg.norm(points - medoids[nearest(points, medoids)], axis=1).mean())


def _medoids(artifact: Artifact, network: Network) -> Floats:
    stored = artifact.get(f"{network}.medoids")
    return np.array(msgspec.json.decode(stored, type=Medoids).measures if stored else [])
