"""K-LightGBM: K-medoids finds a site's classes of window, and LightGBM recognises them.

The paper fixes only the numbers of classes. The other constants here were set by hand.
"""

from typing import Any, Literal

import msgspec
import numpy as np
from pandas.util import hash_array

from ...core.periods import Seconds
from ...forecasting.base import Artifact
from ...forecasting.numerics.arrays import Floats, Ints
from ...forecasting.numerics.trees import apply_trees, fit_trees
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
_SAMPLES, _LARGEST_SAMPLE = 30, 250
# The number of classes that people have got used to gives way only to a clearly better one. At first that is three.
_SILHOUETTE_MARGIN = 0.05
# Of the windows, beyond the share that is new since the serving classes were learnt.
_MOST_RECLASSED = 0.04
# The labels have no noise, so the trees may follow single windows.
_ROUNDS = 30
_PARAMETERS = {"num_leaves": 8, "min_data_in_leaf": 1, "min_data_in_bin": 1, "learning_rate": 0.3, "lambda_l2": 1}


class Medoids(msgspec.Struct):
    """The typical window of each class, from the least load to the most."""

    measures: list[list[float]]
    silhouette: float


def is_provisional(artifact: Artifact, network: Network) -> bool:
    return f"{network}.trees" not in artifact


def classify(artifact: Artifact, network: Network, measures: Floats) -> Ints:
    """The place in `CLASSES` of each row of measures. A network with no node is idle."""
    if not len(measures) or is_provisional(artifact, network):
        classes = LOW + np.searchsorted(_PROVISIONAL[network], measures[:, NODES], "right")
    else:
        chances = apply_trees(artifact[f"{network}.trees"], measures)
        classes = np.array(_NAMES[chances.shape[1]])[chances.argmax(axis=1)]
    return np.where(measures[:, NODES] < 1, IDLE, classes)


def consensus(points: Floats, load: Floats, times: Seconds, counts: tuple[int, ...]) -> dict[int, tuple[Floats, float]]:
    """For each number of classes: the medoids in order of load, and the silhouette, as means over many samples.

    One run of K-medoids (FasterPAM) has several nearly equal optima, and a few more windows can tip it from one
    to another. The mean moves little. Samples are drawn by a hash of the time, so they too stay nearly the same.
    """
    import kmedoids
    from scipy.spatial.distance import cdist

    runs: dict[int, list[tuple[Floats, float]]] = {count: [] for count in counts}
    size = min(_LARGEST_SAMPLE, len(points) // 2)
    for sample in range(_SAMPLES):
        lots: Any = hash_array(times + sample)  # pyright: ignore[reportArgumentType]
        rows = np.sort(np.argsort(lots, kind="stable")[:size])
        distances = cdist(points[rows], points[rows])
        for count in counts:
            result = kmedoids.fasterpam(distances, count, init="build", n_cpu=1, random_state=0)
            medoids, labels = points[rows[np.resize(result.medoids, count)]], result.labels.astype(np.intp)
            mean_load = np.bincount(labels, load[rows], count) / np.maximum(np.bincount(labels, minlength=count), 1)
            silhouette = kmedoids.silhouette(distances, result.labels, n_cpu=1)[0] if labels.any() else 0
            runs[count].append((medoids[np.lexsort((medoids[:, NODES], mean_load))], float(silhouette)))
    return {
        count: (np.mean([medoids for medoids, _ in each], axis=0), float(np.mean([score for _, score in each])))
        for count, each in runs.items()
    }


def _choose_count(points: Floats, found: dict[int, tuple[Floats, float]], usual: int) -> int:
    """By silhouette, less whatever share of the windows makes `high` commonplace."""

    def merit(count: int) -> float:
        medoids, silhouette = found[count]
        excess = max(0, np.mean(nearest(points, medoids) == count - 1) - _MOST_HIGH)
        return float(silhouette - excess + _SILHOUETTE_MARGIN * (count == usual))

    return max(found, key=merit)


def _approach(points: Floats, before: Floats, after: Floats, most_reclassed: float) -> Floats:
    """Moves the medoids as far as leaves all but that share of the windows in their class."""
    was = nearest(points, before)
    steps = (before + share * (after - before) for share in np.linspace(1, 0.1, 10))
    return next((step for step in steps if np.mean(nearest(points, step) != was) <= most_reclassed), before)


def standard_scale(measures: Floats) -> Floats:
    return np.maximum(measures.std(axis=0), _LEAST_DEVIATION)


def nearest(points: Floats, medoids: Floats) -> Ints:
    return np.linalg.norm(points[:, None] - medoids, axis=2).argmin(axis=1)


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
        medoids = _approach(points, before / scale, medoids, _MOST_RECLASSED + new_share)
    return {
        f"{network}.medoids": msgspec.json.encode(Medoids((medoids * scale).tolist(), silhouette)),
        f"{network}.trees": fit_classifier(measures, nearest(points, medoids), count, threads),
    }


def inertia(artifact: Artifact, network: Network, measures: Floats) -> float:
    """The mean standardised distance from a window to its medoid, and infinity where there are none."""
    if is_provisional(artifact, network):
        return np.inf
    scale = standard_scale(measures)
    points, medoids = measures / scale, _medoids(artifact, network) / scale
    return float(np.linalg.norm(points - medoids[nearest(points, medoids)], axis=1).mean())


def _medoids(artifact: Artifact, network: Network) -> Floats:
    stored = artifact.get(f"{network}.medoids")
    return np.array(msgspec.json.decode(stored, type=Medoids).measures if stored else [])
