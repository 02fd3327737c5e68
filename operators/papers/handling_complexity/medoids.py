"""K-medoids that moves little when a few windows are added. The constants here were set by hand."""

from typing import Any

import numpy as np
from pandas.util import hash_array

from ...core.periods import Seconds
from ...forecasting.numerics.arrays import Floats, Ints
from .series import NODES

_SAMPLES, _LARGEST_SAMPLE = 30, 250
# Of the windows, beyond the share that is new since the serving classes were learnt.
MOST_RECLASSED = 0.04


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


def approach(points: Floats, before: Floats, after: Floats, most_reclassed: float) -> Floats:
    """Moves the medoids as far as leaves all but that share of the windows in their class."""
    was = nearest(points, before)
    steps = (before + share * (after - before) for share in np.linspace(1, 0.1, 10))
    return next((step for step in steps if np.mean(nearest(points, step) != was) <= most_reclassed), before)


def nearest(points: Floats, medoids: Floats) -> Ints:
    return np.linalg.norm(points[:, None] - medoids, axis=2).argmin(axis=1)
