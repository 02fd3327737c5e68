"""Whether volumes are counts is each node's own matter."""

import numpy as np
import pytest

SPARSE = [f"n{node}" for node in range(1, 6)]


def sparse_neighbours(network):
    values = network().counts(15.5)
    values[:, 1:] = np.random.default_rng(0).poisson(0.4, values[:, 1:].shape)
    return values


@pytest.mark.parametrize(
    ("hours", "change"),
    [
        (-30, lambda values: values + 0.5),
        (slice(-60, None), lambda values: values + 0.25),
        (slice(None), lambda values: values * 1.001),
        (slice(None), lambda values: values / 70),
    ],
)
def test_one_nodes_fractions_leave_the_others_counts(network, hours, change):
    values = sparse_neighbours(network)
    values[hours, 0] = change(values[hours, 0])
    mixed, whole = network().load(values), network().load(values.round())
    for column in ("forecast", "low", "high"):
        assert (mixed.table(column)[SPARSE] % 1 == 0).all(axis=None)
        # Nodes share their errors, so any change of one's values may tip a few of another's to the next number.
        assert (mixed.table(column) != whole.table(column))[SPARSE].mean(axis=None) < 0.05
    assert mixed.table("mean")[SPARSE].sum().tolist() == pytest.approx(whole.table("mean")[SPARSE].sum(), rel=0.03)
    assert mixed.table("threshold")[SPARSE].equals(whole.table("threshold")[SPARSE])


def test_one_stray_fraction_leaves_its_own_node_counts(network):
    values = sparse_neighbours(network)
    values[-30, 1] = 0.5
    assert (network().load(values).table()["n1"] % 1 == 0).all()


@pytest.mark.parametrize("hours", [6, 300])
def test_a_node_of_small_fractions_among_counts_keeps_them(network, hours):
    site = network()
    values = site.counts(15.5)
    values[:, 0] /= 1000 if hours > 24 else 70
    values[:-hours, 0] = np.nan
    forecast = site.load(values).table()["n0"][:24]
    assert (forecast % 1 != 0).all()
    assert forecast.sum() == pytest.approx(site.rates(1)[:, 0].sum() / (1000 if hours > 24 else 70), rel=0.2)


def test_a_new_node_of_counts_among_fractions_gets_counts(network):
    site = network()
    values = site.counts(5.5)
    values[:, 1:] /= 7
    values[:-6, 0] = np.nan
    assert (site.load(values).table()["n0"] % 1 == 0).all()
