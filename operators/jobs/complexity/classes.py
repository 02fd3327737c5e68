"""A window's class: K-medoids finds a site's classes, and LightGBM recognises them."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from ...core.periods import DAY, Seconds
from ...forecasting.base import Model
from ...forecasting.registry import Task
from .measures import NODES, Floats
from .results import CLASSES, NETWORKS, Network
from .trees import apply_trees, fit_trees
from .windows import Rows

CLASSES_TASK = Task(
    "classes", {"provisional": object}, {"k-lightgbm": object}, ("k-lightgbm",), retrain_seconds=2 * DAY
)
IDLE, LOW, MEDIUM, HIGH = range(len(CLASSES))

# The nodes from which a window is provisionally medium, and high.
_PROVISIONAL: dict[Network, tuple[int, int]] = {"quay": (30, 60), "yard": (40, 75)}
_NAMES = {2: (LOW, HIGH), 3: (LOW, MEDIUM, HIGH)}
# A day's work.
_FEWEST_WINDOWS = 72
_FEWEST_DISTINCT = 8
# Otherwise a measure that is nearly always the same, as the yard's communities are, would decide the classes.
_LEAST_SPREAD = np.array([1, 0.1, 0.02, 1])
_MOST_HIGH = 0.4
_SAMPLES = 30
_LARGEST_SAMPLE = 250
# Classes that people have got used to give way only to clearly better ones. So, at first, do three to two.
_SILHOUETTE_MARGIN = 0.05
_SERVING_ADVANTAGE = 0.98
# Of the windows, beyond the share that is new since the serving classes were learnt.
_MOST_RECLASSED = 0.04


class Medoids(msgspec.Struct):
    """The typical window of each class, from the least load to the most."""

    measures: list[list[float]]
    silhouette: float


def is_provisional(model: Model, network: Network) -> bool:
    return f"{network}.trees" not in model.artifact


def classify(model: Model, network: Network, measures: Floats) -> NDArray[np.intp]:
    """The place in `CLASSES` of each row of measures. A network with no node is idle."""
    if not len(measures) or is_provisional(model, network):
        classes = LOW + np.searchsorted(_PROVISIONAL[network], measures[:, NODES], "right")
    else:
        chances = apply_trees(model.artifact[f"{network}.trees"], measures)
        classes = np.array(_NAMES[chances.shape[1]])[chances.argmax(axis=1)]
    return np.where(measures[:, NODES] < 1, IDLE, classes)


def consensus(points: Floats, load: Floats, times: Seconds, counts: tuple[int, ...]) -> dict[int, tuple[Floats, float]]:
    """For each number of classes: the medoids in order of load, and the silhouette, as means over many samples.

    One run of K-medoids has several optima that are nearly as good, and a few more windows can tip it from one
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
    return np.maximum(measures.std(axis=0), _LEAST_SPREAD)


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
    def of(cls, windows: Rows, watermark: int, serving: Model) -> "ClassLessons | None":
        training_set = cls(windows.copy(), watermark, serving)
        return training_set if training_set._busy() else None

    def fit(self, name: str, threads: int) -> dict[str, bytes]:
        parts = {}
        for network, rows in self._busy().items():
            place = NETWORKS.index(network)
            measures = rows["measures"][:, place]
            scale = standard_scale(measures)
            found = consensus(measures / scale, rows["tasks"][:, place], rows["time"], tuple(_NAMES))
            before = self._medoids(self.serving, network)
            count = _choose_count(measures / scale, found, len(before) or max(_NAMES))
            medoids, silhouette = found[count]
            if count == len(before):
                news = np.mean(rows["time"] >= self.serving.fitted_until)
                medoids = _approach(measures / scale, before / scale, medoids, _MOST_RECLASSED + float(news))
            parts[f"{network}.medoids"] = msgspec.json.encode(Medoids((medoids * scale).tolist(), silhouette))
            parts[f"{network}.trees"] = fit_recogniser(measures, nearest(measures / scale, medoids), count, threads)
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
        stored = model.artifact.get(f"{network}.medoids")
        return np.array(msgspec.json.decode(stored, type=Medoids).measures if stored else [])
