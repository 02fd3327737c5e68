"""Link prediction in the ports' visibility graphs: by index, by classifier, by split and by alpha.

python -m benchmarks.throughput.links

`hidden` takes the test links out of the graph before any index is computed. `left in` does not.
The DNN and the LSTM are left out without the extra `deep`.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
from quaycast.operators.papers.throughput_link_prediction.graph import visibility_graph
from quaycast.operators.papers.throughput_link_prediction.indices import ALPHA, INDICES, similarities
from quaycast.operators.papers.throughput_link_prediction.links import (
    SVM,
    Classifier,
    examples,
    fit_classifier,
    kept_indices,
    link_scores,
    without,
)
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from .ports import read_ports, show

SITES = ("Long Beach", "Houston")
# As many as the paper's graphs have.
NODES = 262
SEEDS = range(3)


def classifiers() -> dict[str, Classifier]:
    if not find_spec("torch"):
        return {"SVM": SVM}
    from quaycast.operators.papers.throughput_link_prediction.networks import DNN, LSTM

    return {"SVM": SVM, "DNN": DNN, "LSTM": LSTM}


def trial(
    links: np.ndarray, share: float, alpha: float, seed: int, is_hidden: bool, learners: dict[str, Classifier]
) -> Iterator[dict]:
    """Scores a share of the links against as many unlinked pairs."""
    random = np.random.default_rng(seed + 1)
    linked, unlinked = (random.permutation(np.argwhere(np.triu(links == state, 1))) for state in (1, 0))
    count = round(share * len(linked))
    pairs, labels = np.vstack([linked[:count], unlinked[:count]]), np.arange(2 * count) < count
    graph = without(links, linked[:count]) if is_hidden else links
    features = similarities(graph, alpha=alpha)
    if is_hidden:
        training_set = examples(graph, alpha)
    else:
        taught = np.vstack([linked[count:][:250], unlinked[count:][:250]])
        training_set = features[*taught.T], links[*taught.T].astype(int)
    scores, kept = dict(zip(INDICES, features[*pairs.T].T, strict=True)), ""
    for name, classifier in learners.items():
        weights = fit_classifier(*training_set, classifier)
        scores[name] = link_scores(graph, tuple(pairs.T), weights, classifier, alpha)
        kept = " ".join(kept_indices(weights))
    for name, score in scores.items():
        top = np.lexsort((random.random(len(score)), -score))[:count]
        yield {"by": name, "AUC": roc_auc_score(labels, score), "precision": labels[top].mean(), "kept": kept}


def topology(links: np.ndarray) -> dict[str, float]:
    graph = nx.from_numpy_array(links)
    return {
        "nodes": len(graph),
        "links": graph.number_of_edges(),
        "degree": links.sum() / len(links),
        "clustering": nx.average_clustering(graph),
        "path": nx.average_shortest_path_length(graph),
        "diameter": nx.diameter(graph),
    }


def main() -> None:
    ports, learners = read_ports(), classifiers()
    graphs = {site: visibility_graph(ports[site].flows["total"].values[-NODES:]) for site in SITES}
    show("The graphs", pd.DataFrame({site: topology(links) for site, links in graphs.items()}).T, 3)

    def trials(shares: list[float], alphas: list[float], hiding: list[bool], used: dict) -> pd.DataFrame:
        return pd.DataFrame(
            {"port": site, "share": share, "alpha": alpha, "links": "hidden" if is_hidden else "left in", **row}
            for site, share, alpha, is_hidden, seed in product(SITES, shares, alphas, hiding, SEEDS)
            for row in trial(graphs[site], share, alpha, seed, is_hidden, used)
        )

    rows = trials([0.1], [ALPHA], [True, False], learners)
    show("A tenth of the links", rows.pivot_table(["AUC", "precision"], "by", ["port", "links"], sort=False), 3)
    rows = trials([0.2, 0.3], [ALPHA], [True], learners).query("by in @learners", local_dict={"learners": [*learners]})
    show("Larger test shares", rows.pivot_table(["AUC", "precision"], "by", ["port", "share"], sort=False), 3)
    rows = trials([0.1], [step / 10 for step in range(10)], [True], {"SVM": SVM})
    show("AUC by alpha", rows.pivot_table("AUC", ["port", "by"], "alpha", sort=False), 3)
    show("What mRMR keeps, in the first split", rows.groupby(["alpha", "port"])[["kept"]].first().unstack())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
