"""The classes: their order, the silhouette for each k, how well LightGBM copies K-medoids, and retraining."""

import json
from argparse import ArgumentParser
from dataclasses import replace

import numpy as np
from quaycast.operators.forecasting.base import Model
from quaycast.operators.forecasting.numerics.trees import apply_trees
from quaycast.operators.jobs.complexity.training import ClassTrainingSet
from quaycast.operators.papers.handling_complexity.classes import (
    HIGH,
    LOW,
    MEDIUM,
    classify,
    fit_classifier,
    standard_scale,
)
from quaycast.operators.papers.handling_complexity.medoids import consensus, nearest
from quaycast.operators.papers.handling_complexity.series import NETWORKS

from .logs import FRESH_SEEDS, Log, print_header, print_row, simulated, tianjin

_COUNTS = tuple(range(2, 9))
_DROPPED_SHARES = (0.01, 0.02, 0.03, 0.04, 0.05)


def training_set_of(log: Log) -> ClassTrainingSet:
    playback = log.playback()
    playback.advance(int(playback.steps()[-1]), is_last=True, train=False)
    return playback.site.runners["complexity"].start().job.training_set("classes")


def busy_measures(training_set: ClassTrainingSet, place: int) -> np.ndarray:
    return training_set.windows["measures"][training_set.windows["cranes"][:, place] > 0, place]


def sweep(name: str, training_set: ClassTrainingSet) -> None:
    parts = training_set.fit("k-lightgbm", threads=1)
    for place, network in enumerate(NETWORKS):
        measures = busy_measures(training_set, place)
        points = measures / standard_scale(measures)
        rows = training_set.windows[training_set.windows["cranes"][:, place] > 0]
        found = consensus(points, rows["tasks"][:, place], rows["time"], _COUNTS)
        best = len(json.loads(parts[f"{network}.medoids"])["measures"])
        labels, is_test = nearest(points, found[best][0]), np.random.default_rng(0).random(len(points)) < 0.3
        trees = fit_classifier(measures[~is_test], labels[~is_test], best, threads=1)
        copied = np.mean(apply_trees(trees, measures[is_test]).argmax(axis=1) == labels[is_test])
        print_row(name, network, *(found[count][1] for count in _COUNTS), best, f"{copied:.1%}")


def ordering(name: str, training_set: ClassTrainingSet) -> None:
    """Of the pairs of quay windows in which one has more lifts and no fewer cranes, those that it is the easier of."""
    rows = training_set.windows[training_set.windows["cranes"][:, 0] > 0]
    cranes, lifts = rows["cranes"][:, 0], rows["tasks"][:, 0]
    is_more = (cranes[:, None] >= cranes) & (lifts[:, None] > lifts)
    for model in ("k-medoids", "k-lightgbm"):
        classes = classify(training_set.fit(model, threads=1), "quay", rows["measures"][:, 0])
        shares = (f"{np.mean(classes == level):.0%}" for level in (LOW, MEDIUM, HIGH))
        print_row(name, model, *shares, f"{(classes[:, None] < classes)[is_more].mean():.1%}")


def stability(name: str, training_set: ClassTrainingSet) -> None:
    """Trains without the first or the last 1 to 5% of the windows, and then on all of them."""

    def trained(windows: np.ndarray, serving: Model) -> Model:
        parts = replace(training_set, windows=windows, serving=serving).fit("k-medoids", threads=1)
        return Model("k-medoids", 1, int(windows["time"][-1]) + 1, parts)

    def kept(one: Model, other: Model) -> list[float]:
        busy = [(network, busy_measures(training_set, place)) for place, network in enumerate(NETWORKS)]
        return [np.mean(classify(one.artifact, *each) == classify(other.artifact, *each)) for each in busy]

    cuts = [max(1, round(share * len(training_set.windows))) for share in _DROPPED_SHARES]
    histories = [part for cut in cuts for part in (training_set.windows[cut:], training_set.windows[:-cut])]
    earlier, afresh = (
        [trained(part, training_set.serving) for part in histories],
        trained(training_set.windows, training_set.serving),
    )
    retrained = [kept(model, trained(training_set.windows, model)) for model in earlier]
    anew = [kept(model, afresh) for model in earlier]
    print_row(name, *(f"{summary(shares):.1%}" for shares in (retrained, anew) for summary in (np.mean, np.min)))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=FRESH_SEEDS)
    parser.add_argument("--days", type=int, default=30)
    options = parser.parse_args()
    logs = [tianjin(), *(simulated(seed, options.days) for seed in options.seeds)]
    training_set = {log.name: training_set_of(log) for log in logs}
    print_header("log", "model", "low", "medium", "high", "more work, easier class")
    for each in training_set.items():
        ordering(*each)
    print_header("log", "network", *(f"k = {count}" for count in _COUNTS), "k served", "LightGBM copies")
    for each in training_set.items():
        sweep(*each)
    print_header("log", "retrained: mean", "least", "trained anew: mean", "least")
    for each in training_set.items():
        stability(*each)


if __name__ == "__main__":
    main()
