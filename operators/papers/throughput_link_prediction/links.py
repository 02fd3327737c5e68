"""Learns which pairs of months are linked, from graphs that lack the links in question."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...forecasting.numerics.arrays import Columns, Floats
from .indices import ALPHA, INDICES, similarities
from .selection import select

Pairs = tuple[np.ndarray, np.ndarray]

# As in the paper: four indices, and a tenth of the links hidden at a time. Three such folds were set by hand.
_KEPT_INDICES, _FOLDS, _FOLDS_USED = 4, 10, 3


@dataclass(frozen=True)
class Classifier:
    fit: Callable[[Floats, np.ndarray], Columns]
    # Higher where a link is more likely.
    score: Callable[[Columns, Floats], Floats]


def _fit_svm(features: Floats, labels: np.ndarray) -> Columns:
    from sklearn.svm import SVC  # Slow to import.

    return {"direction": np.asarray(SVC(kernel="linear").fit(features, labels).coef_)[0]}


SVM = Classifier(_fit_svm, lambda weights, features: features @ weights["direction"])


def examples(links: Floats, alpha: float = ALPHA) -> tuple[Floats, np.ndarray]:
    """All the indices of hidden links, and of as many unlinked pairs. A tenth of the links is hidden at a time."""
    random = np.random.default_rng(0)
    linked, unlinked = (random.permutation(np.argwhere(np.triu(links == state, 1))) for state in (1, 0))
    features, labels = [], []
    for fold in range(_FOLDS_USED):
        hidden = linked[fold::_FOLDS]
        pairs = np.vstack([hidden, unlinked[fold::_FOLDS][: len(hidden)]])
        features.append(similarities(without(links, hidden), alpha=alpha)[*pairs.T])
        labels.append(np.arange(len(pairs)) < len(hidden))
    return np.vstack(features), np.concatenate(labels).astype(int)


def without(links: Floats, pairs: np.ndarray) -> Floats:
    rest = links.copy()
    rest[*pairs.T] = rest[*pairs.T[::-1]] = 0
    return rest


def fit_classifier(features: Floats, labels: np.ndarray, classifier: Classifier) -> Columns:
    """The indices that mRMR keeps, their scales, and the classifier's weights."""
    kept = np.array(select(features.round(12), labels, _KEPT_INDICES))
    typical = np.maximum(features[:, kept].mean(axis=0), 1e-12)
    squashed = np.log1p(features[:, kept] / typical)
    scales = {"kept": kept, "typical": typical, "mean": squashed.mean(axis=0), "spread": squashed.std(axis=0) + 1e-6}
    return scales | classifier.fit(_scaled(scales, features[:, kept]), labels)


def kept_indices(weights: Columns) -> list[str]:
    return [list(INDICES)[place] for place in weights["kept"]]


def link_scores(links: Floats, pairs: Pairs, weights: Columns, classifier: Classifier, alpha: float = ALPHA) -> Floats:
    return classifier.score(weights, _scaled(weights, similarities(links, kept_indices(weights), alpha)[pairs]))


def _scaled(scales: Columns, features: Floats) -> Floats:
    # The indices have long tails: a hub's would otherwise decide alone.
    return (np.log1p(np.maximum(features, 0) / scales["typical"]) - scales["mean"]) / scales["spread"]
