"""A window's class: K-medoids finds a site's classes, and LightGBM recognises them."""

from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..learning.contract import Model, Task
from ..periods import DAY, WINDOW
from .measures import NODES, Floats
from .results import CLASSES, NETWORKS, Network
from .trees import apply_trees, fit_trees
from .windows import Rows

CLASSES_TASK = Task("classes", ("provisional",), ("k-lightgbm",), ("k-lightgbm",), retrain_seconds=2 * DAY)
IDLE, LOW, MEDIUM, HIGH = range(len(CLASSES))

# The nodes from which a window is provisionally medium, and high.
_PROVISIONAL: dict[Network, tuple[int, int]] = {"quay": (30, 60), "yard": (40, 75)}
_NAMES = {2: (LOW, HIGH), 3: (LOW, MEDIUM, HIGH)}
# A day's work.
_FEWEST_WINDOWS = 72
_FEWEST_DISTINCT = 8
_MOST_CLUSTERED = 1500
# Classes that people have got used to give way only to clearly better ones.
_SILHOUETTE_MARGIN = 0.05
_SERVING_ADVANTAGE = 0.95


class Medoids(msgspec.Struct):
    """The typical window of each class, from the least load to the most."""

    measures: list[list[float]]
    silhouette: float


def is_provisional(model: Model, network: Network) -> bool:
    return f"{network}.trees" not in model.parts


def classify(model: Model, network: Network, measures: Floats) -> NDArray[np.intp]:
    """The place in `CLASSES` of each row of measures. A network with no node is idle."""
    if not len(measures) or is_provisional(model, network):
        classes = LOW + np.searchsorted(_PROVISIONAL[network], measures[:, NODES], "right")
    else:
        chances = apply_trees(model.parts[f"{network}.trees"], measures)
        classes = np.array(_NAMES[chances.shape[1]])[chances.argmax(axis=1)]
    return np.where(measures[:, NODES] < 1, IDLE, classes)


def cluster(points: Floats, counts: tuple[int, ...]) -> dict[int, tuple[NDArray[np.intp], float]]:
    """For each number of classes: which points are the medoids, and the mean silhouette."""
    import kmedoids
    from scipy.spatial.distance import cdist

    distances, found = cdist(points, points), {}
    for count in counts:
        result = kmedoids.fasterpam(distances, count, init="build", n_cpu=1, random_state=0)
        silhouette, _ = kmedoids.silhouette(distances, result.labels, n_cpu=1)
        found[count] = np.asarray(result.medoids, np.intp), float(silhouette)
    return found


def standard_scale(measures: Floats) -> Floats:
    spread = measures.std(axis=0)
    return np.where(spread > 1e-9, spread, 1)


def nearest(points: Floats, medoids: Floats) -> NDArray[np.intp]:
    return np.linalg.norm(points[:, None] - medoids, axis=2).argmin(axis=1)


def fit_recogniser(measures: Floats, labels: NDArray[np.intp], count: int, threads: int) -> bytes:
    shape = {"num_leaves": 8, "min_data_in_leaf": 1, "min_data_in_bin": 1, "learning_rate": 0.3, "lambda_l2": 1}
    return fit_trees(measures, labels, 30, threads, objective="multiclass", num_class=count, **shape)


@dataclass(frozen=True)
class ClassLessons:
    """Clustering predicts nothing, so there is no holdout to speak of: classes are judged on all the windows."""

    windows: Rows
    holdout: int
    serving: Model

    @classmethod
    def of(cls, windows: Rows, frontier: int, serving: Model) -> "ClassLessons | None":
        lessons = cls(windows.copy(), frontier, serving)
        return lessons if lessons._busy() else None

    def fit(self, name: str, threads: int) -> dict[str, bytes]:
        parts = {}
        for network, rows in self._busy().items():
            place = NETWORKS.index(network)
            measures = rows["measures"][:, place]
            scale = standard_scale(measures)
            # Chosen by a hash of their time, so that nearly the same history gives nearly the same sample.
            sample = measures[np.sort(np.argsort(rows["time"] // WINDOW * 2654435761 % 2**32)[:_MOST_CLUSTERED])]
            found = cluster(sample / scale, tuple(_NAMES))
            known = len(self._medoids(self.serving, network))
            count = max(found, key=lambda count: found[count][1] + _SILHOUETTE_MARGIN * (count == known))
            medoids = sample[found[count][0]]
            labels = nearest(measures / scale, medoids / scale)
            load = np.bincount(labels, rows["tasks"][:, place], count) / np.maximum(np.bincount(labels, None, count), 1)
            order = np.lexsort((medoids[:, NODES], load))
            parts[f"{network}.medoids"] = msgspec.json.encode(Medoids(medoids[order].tolist(), found[count][1]))
            parts[f"{network}.trees"] = fit_recogniser(measures, np.argsort(order)[labels], count, threads)
        return parts

    def loss(self, model: Model) -> float:
        """The mean distance from a window to its medoid."""
        distances = []
        for network, rows in self._busy().items():
            if is_provisional(model, network):
                return np.inf
            measures = rows["measures"][:, NETWORKS.index(network)]
            scale = standard_scale(measures)
            points, medoids = measures / scale, self._medoids(model, network) / scale
            distances.append(np.linalg.norm(points - medoids[nearest(points, medoids)], axis=1).mean())
        return float(np.mean(distances)) * (_SERVING_ADVANTAGE if model == self.serving else 1)

    def _busy(self) -> dict[Network, Rows]:
        """The windows with work, of each network that has enough of them to cluster."""
        busy = {}
        for place, network in enumerate(NETWORKS):
            rows = self.windows[self.windows["cranes"][:, place] > 0]
            if len(rows) >= _FEWEST_WINDOWS and len(np.unique(rows["measures"][:, place], axis=0)) >= _FEWEST_DISTINCT:
                busy[network] = rows
        return busy

    @staticmethod
    def _medoids(model: Model, network: Network) -> Floats:
        stored = model.parts.get(f"{network}.medoids")
        return np.array(msgspec.json.decode(stored, type=Medoids).measures if stored else [])
