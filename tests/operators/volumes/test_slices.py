"""A large site is worked on in slices and held sparsely. Neither may change what it is told."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.forecasting.models.seasonal_profile import forecaster
from quaycast.operators.forecasting.models.seasonal_profile.day_fit import DayFit
from quaycast.operators.forecasting.numerics import slicing
from quaycast.operators.history import days
from quaycast.operators.jobs.volumes import events
from quaycast.operators.jobs.volumes.sparse_periods import NEVER, SparsePeriods
from quaycast.operators.papers.node_forecasting.similarity import closest_nodes

NODES, HOURS = 9, 16 * 24


def planned_site(network):
    """With gaps, a late opening, a wild reading, a holiday, a change of routes and events."""
    volumes = {"horizon": 60, "quantiles": (0.1,), "rate_per_person": 50}
    site = network(volumes=volumes, country="GR")
    # Not whole numbers, so that no rounding to counts hides or magnifies a difference.
    values = site.counts(17, NODES) + 0.5
    values[np.random.default_rng(1).random(values.shape) < 0.05] = np.nan
    values[:100, 3], values[200, 5] = 0, 1e6
    values[240:264] *= 2
    for hour, step in ((0, 1), (300, 2), (HOURS + 20, 3)):
        routes = [{"origin": f"n{node}", "destination": f"n{node * step % 5}", "volume": node} for node in range(1, 8)]
        assert not site.send("routes", [{"valid_from": site.at(hour), "routes": routes}])
    spans = (("sale", 240, None), ("sale", HOURS + 10, None), ("closed", HOURS - 5, "n7"), ("sale", 250, "n2"))
    events = [{"name": name, "from": site.at(at), "to": site.at(at + 24), "node": node} for name, at, node in spans]
    assert not site.send("events", events)
    return site.load(values[: HOURS + 3]), values


@pytest.mark.parametrize("cells", [400, 3000])
def test_slices_give_the_forecasts_of_the_whole(network, monkeypatch, cells):
    site, _ = planned_site(network)
    whole = site.forecasts()
    monkeypatch.setattr(slicing, "CELLS_AT_ONCE", cells)
    site.restart()
    # Sums are taken in another order, in single precision.
    pd.testing.assert_frame_equal(site.forecasts(), whole, rtol=1e-4, atol=2e-3)


def test_slices_give_the_reference_nodes_of_the_whole(network, monkeypatch):
    given = network().counts(7, NODES), {"inbound": np.arange(NODES) % 4.0}, np.arange(1, NODES, 2)
    references, scores = closest_nodes(*given)
    monkeypatch.setattr(slicing, "CELLS_AT_ONCE", 30)
    sliced = closest_nodes(*given)
    assert sliced[0].tolist() == references.tolist()
    pd.testing.assert_frame_equal(pd.DataFrame(sliced[1]), pd.DataFrame(scores))


def test_messages_made_in_slices_are_those_made_at_once(network, monkeypatch):
    whole, sliced = planned_site(network)[0], planned_site(network)[0]
    expected = whole.publish()
    sliced.forecasts()
    monkeypatch.setattr(slicing, "CELLS_AT_ONCE", 7000)
    assert sliced.publish() == expected
    assert [sum(field in message for message in expected) for field in ("mean", "uncovered")] == [NODES, NODES]


def test_a_site_that_keeps_no_fit_says_what_one_that_does_says(network, monkeypatch):
    def told():
        fits = Mock(wraps=DayFit)
        monkeypatch.setattr(forecaster, "DayFit", fits)
        site, values = planned_site(network)
        messages = [site.load(values[hour : hour + 1], hour).publish() for hour in range(HOURS + 3, HOURS + 6)]
        return messages, fits.call_count

    kept, fits = told()
    monkeypatch.setattr(forecaster, "MOST_NODES_KEPT", NODES - 1)
    monkeypatch.setattr(forecaster, "LEAST_VOLUMES_KEPT", HOURS)
    assert told() == (kept, fits + 2)
    assert all(kept)


def test_events_past_the_limit_move_all_nodes_alike(network, monkeypatch):
    def lifts():
        site = network()
        values = site.counts(16, nodes=2, size=3000)
        values[240:264] *= (3, 1)
        site.send("events", [{"name": "sale", "from": site.at(at), "to": site.at(at + 24)} for at in (240, HOURS)])
        means = site.load(values).table("mean")
        return (means[:24].sum() / means[24:].sum()).tolist()

    first, second = lifts()
    assert first > 2.5 > 1.3 > second
    monkeypatch.setattr(events, "MOST_SITE_WIDE_ENTRIES", 0)
    assert lifts() == pytest.approx([(3 + 1.2) / 2.2] * 2, rel=0.05)


spans = st.tuples(st.integers(0, 80), st.integers(0, 80))
readings = st.lists(st.tuples(st.integers(0, 79), st.integers(0, 4), st.integers(0, 9), st.booleans()), max_size=12)


@given(st.lists(st.tuples(readings, spans), min_size=1, max_size=4), st.permutations([-1, 0, 1, 2, 3]), spans)
def test_sparse_periods_hold_what_a_dense_table_does(steps, numbers, span):
    # Hours on both sides of 1970.
    table, first = SparsePeriods(24), -30
    table.nodes, values, in_parts = 5, np.full((80, 5), np.nan), np.zeros((80, 5), bool)
    for added, (start, end) in steps:
        table.clear(first + start, first + end)
        values[start:end], in_parts[start:end] = np.nan, False
        hours, nodes, amounts, is_part = np.array(added, int).reshape(-1, 4).T
        table.add(first + hours, nodes, amounts.astype(float), is_part.astype(bool))
        for hour, node, amount, part in added:
            values[hour, node] = np.nan_to_num(values[hour, node]) + amount
            in_parts[hour, node] |= part
    table.renumber(np.array(numbers))
    kept, rows, (start, end) = np.argsort(numbers)[1:], slice(*span), first + np.array(span)
    values, in_parts = values[:, kept], in_parts[:, kept]
    is_reported = ~np.isnan(values)
    np.testing.assert_array_equal(table.read(start, end, np.arange(4)), values[rows])
    assert table.has_reported(start, end).tolist() == is_reported[rows].any(axis=0).tolist()
    assert table.has_parts(start, end).tolist() == in_parts[rows].any(axis=0).tolist()
    firsts = np.where(is_reported.any(axis=0), first + is_reported.argmax(axis=0), NEVER)
    assert table.first_periods().tolist() == firsts.tolist()


def test_days_summed_a_few_hours_at_a_time_equal_those_of_the_whole(network, monkeypatch):
    site = network()
    site.load(values := site.counts(5))
    whole = site.site.history.days.read()
    monkeypatch.setattr(days, "_ROWS_AT_ONCE", 1)
    site.restart()
    assert site.site.history.days.read().equals(whole)
    assert whole["volume"].to_pylist() == values.reshape(5, 24, -1).sum(axis=1).T.ravel().tolist()
