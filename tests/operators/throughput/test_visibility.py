from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.papers.throughput_link_prediction import forecast
from quaycast.operators.papers.throughput_link_prediction.graph import visibility_graph
from quaycast.operators.papers.throughput_link_prediction.indices import INDICES, similarities
from quaycast.operators.papers.throughput_link_prediction.links import SVM, examples, link_scores, without
from quaycast.operators.papers.throughput_link_prediction.selection import select
from sklearn.metrics import roc_auc_score

# A triangle 0-1-2 with a tail 2-3: the degrees are 2, 2, 3 and 1.
PAW = nx.to_numpy_array(nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3)]))
SERIES = st.lists(st.integers(0, 12), min_size=3, max_size=12)


def index(links, name, alpha=0):
    return similarities(links, [name], alpha)[..., 0]


@given(SERIES)
def test_the_graph_agrees_with_networkx(values):
    def is_seen(a, b):
        return all((values[c] - values[a]) * (b - a) < (values[b] - values[a]) * (c - a) for c in range(a + 1, b))

    links = {tuple(pair) for pair in np.argwhere(np.triu(visibility_graph(np.array(values) * 0.1))).tolist()}
    assert links == {pair for pair in combinations(range(len(values)), 2) if is_seen(*pair)}
    # networkx lets rounding decide between points on one line.
    bent = np.array(values) + np.sin(np.arange(len(values)) ** 2) / 100
    assert np.array_equal(visibility_graph(bent), nx.to_numpy_array(nx.visibility_graph(bent), range(len(bent))))


@given(SERIES)
def test_the_indices_agree_with_networkx(values):
    links = visibility_graph(np.array(values, float))
    graph, pairs = nx.from_numpy_array(links), list(combinations(range(len(values)), 2))
    expected = {
        "CN": [(a, b, len(nx.common_neighbors(graph, a, b))) for a, b in pairs],
        "AA": nx.adamic_adar_index(graph, pairs),
        "RA": nx.resource_allocation_index(graph, pairs),
        "PA": nx.preferential_attachment(graph, pairs),
        "Jaccard": nx.jaccard_coefficient(graph, pairs),
        "ACT": [
            (a, b, 1 / far) for a, row in nx.resistance_distance(graph).items() for b, far in row.items() if a != b
        ],
    }
    for name, triples in expected.items():
        first, second, scores = zip(*triples, strict=True)
        assert index(links, name)[first, second] == pytest.approx(scores), name


def test_katz_sums_the_walks_of_every_length():
    decay = 0.5 / nx.adjacency_spectrum(nx.from_numpy_array(PAW)).real.max()
    walks = sum(decay**length * nx.number_of_walks(nx.from_numpy_array(PAW), length)[0][3] for length in range(1, 40))
    assert index(PAW, "Katz")[0, 3] == pytest.approx(walks)


@pytest.mark.parametrize(
    ("name", "pair", "expected"),
    [
        ("HPI", (0, 3), 1 / 1),
        ("HPI", (0, 2), 1 / 2),
        ("LHNII", (0, 2), 1 / (2 * 3)),
        # The one walk of three steps is 0-1-2-3, and the one of two is 0-2-3. There are 4 links.
        ("LRW", (0, 3), 2 / 8 * (1 / 2 * 1 / 2 * 1 / 3) + 1 / 8 * (1 * 1 / 3 * 1 / 2)),
        ("SRW", (0, 3), 1 / 24 + 2 / 8 * (1 / 2 * 1 / 3) + 1 / 8 * (1 * 1 / 3)),
        ("FL", (0, 3), 1 / 2 + 1 / 2 * 1 / (2 * 1)),
        # Of the 40 rooted spanning forests, 4 have node 0 in a tree whose root is 3.
        ("MFI", (0, 3), 4 / 40),
    ],
)
def test_the_other_indices_on_a_small_graph(name, pair, expected):
    assert index(PAW, name)[pair, pair[::-1]] == pytest.approx(expected)


def test_the_second_order_term_goes_through_a_third_node():
    # Nodes 2 and 3 share no neighbour, but each shares one with node 0 and one with node 1.
    assert index(PAW, "CN", alpha=0.1)[2, 3] == pytest.approx(0 + 0.1 * (1 * 1 + 1 * 1))


def test_a_node_without_links_is_alike_to_none():
    features = similarities(without(PAW, np.array([[2, 3]])))
    assert features.shape == (4, 4, 13)
    assert features[3] == pytest.approx(0)


def test_mrmr_passes_over_a_copy_of_its_best_feature():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 2000))
    labels = (1.5 * first + second > 0).astype(int)
    assert select(np.column_stack([noise, first, 2 * first, second]), labels, 2) == [1, 3]


def test_examples_are_measured_without_their_own_link():
    # In a tree, nothing but the link itself joins its two ends.
    features, labels = examples(nx.to_numpy_array(nx.path_graph(40)))
    assert labels.sum() == 12
    assert features[labels == 1, list(INDICES).index("ACT")] == pytest.approx(0)


def test_the_svm_finds_the_hidden_links_of_another_series():
    random = np.random.default_rng(0)
    taught, other = random.normal(size=(2, 72))
    links = visibility_graph(other)
    hidden, unlinked = (random.permutation(np.argwhere(np.triu(links == state, 1)))[:20] for state in (1, 0))
    scores = link_scores(
        without(links, hidden), tuple(np.vstack([hidden, unlinked]).T), forecast.fit_links(taught), SVM
    )
    assert roc_auc_score(np.arange(40) < 20, scores) > 0.9


def test_a_forecast_extends_the_line_from_the_similar_point_and_is_fed_back():
    assert forecast.along_line(np.array([9.0, 4, 1, 10]), through=1) == 13
    values = np.random.default_rng(0).normal(size=50).cumsum()
    weights = forecast.fit_links(values)
    first, second = forecast.forecast(values, 2, weights)
    assert first in [forecast.along_line(values, point) for point in range(49)]
    assert second == forecast.forecast(np.append(values, first), 1, weights)[0]
