"""The next month, on the line from the most similar past month through the latest."""

import numpy as np

from ...forecasting.numerics.arrays import Columns, Floats
from .graph import visibility_graph
from .indices import ALPHA
from .links import SVM, Classifier, examples, fit_classifier, link_scores

# The months in the graph. The global indices cost the cube of this.
NODES = 72


def fit_links(values: Floats, classifier: Classifier = SVM, alpha: float = ALPHA) -> Columns | None:
    """None where every month sees every other, which leaves nothing to tell apart."""
    features, labels = examples(visibility_graph(values[-NODES:]), alpha)
    return None if labels.all() else fit_classifier(features, labels, classifier)


def forecast(
    values: Floats, steps: int, weights: Columns | None, classifier: Classifier = SVM, alpha: float = ALPHA
) -> Floats:
    """Each forecast joins the graph as if it had happened, and gives the next."""
    if weights is None:
        return np.full(steps, np.nan)
    for _ in range(steps):
        recent = values[-NODES:]
        alike = most_similar(visibility_graph(recent), weights, classifier, alpha)
        values = np.append(values, along_line(recent, alike))
    return values[-steps:]


def most_similar(links: Floats, weights: Columns, classifier: Classifier, alpha: float, skip: int = 0) -> int:
    """The node most likely to be linked to the last, leaving out `skip` before that. The latest wins a tie."""
    earlier = np.arange(len(links) - 1 - skip)[::-1]
    scores = link_scores(links, (np.full(len(earlier), len(links) - 1), earlier), weights, classifier, alpha)
    return int(earlier[scores.round(6).argmax()])


def along_line(values: Floats, through: int) -> float:
    return float(values[-1] + (values[-1] - values[through]) / (len(values) - 1 - through))
