"""The frame around the pretrained model, with a stand-in for the model itself."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.forecasting.pretrained import member, request
from quaycast.operators.forecasting.pretrained.weights import combination_weights

from tests.support.pretrained import answer, stand_in  # noqa: F401

pytestmark = pytest.mark.usefixtures("stand_in")

ALONE, COMBINED = ({"models": {"volumes": name}} for name in ("chronos-2-only", "chronos-2"))


def labels(site):
    return {result["model"] for result in site.publish("node-forecasts")}


def test_the_own_model_answers_until_an_answer_is_stored_and_again_once_its_inputs_change(network):
    site = network(**ALONE)
    values = site.counts(4, nodes=2)
    assert labels(site.load(values)) == {"blend"}
    assert labels(answer(site)) == {"chronos-2-only"}
    assert np.array_equal(site.table()[:24], values[-24:])
    forecasts = site.forecasts()
    site.restart()
    pd.testing.assert_frame_equal(site.forecasts(), forecasts, check_exact=True)
    assert not site.site.pretrained_requests()
    assert labels(site.load(values[5:6] + 1, 5)) == {"blend"}


def test_an_answer_that_the_next_hour_has_overtaken_is_dropped(network):
    site = network(**ALONE)
    values = site.counts(4, nodes=2)
    site.load(values[:-1]).publish()
    ((runner, late),) = site.site.pretrained_requests()
    site.load(values[-1:], len(values) - 1).publish()
    runner.accept_pretrained(late.run())
    assert not site.publish()
    assert labels(answer(site)) == {"chronos-2-only"}


@pytest.mark.parametrize("settings", [COMBINED, {"challengers": {"volumes": ("chronos-2",)}}])
def test_a_poor_model_gets_almost_no_share(network, stand_in, settings):  # noqa: F811
    stand_in.factor = 2
    own, site = network(), network(**settings)
    values = site.counts(15, nodes=3)
    assert labels(answer(site.load(values))) == {"chronos-2+blend"}
    assert np.allclose(site.table("mean"), own.load(values).table("mean"), rtol=0.02)


def test_stated_events_hold_and_past_ones_are_taken_out_of_what_it_sees(network, stand_in):  # noqa: F811
    stand_in.factor = 3
    own, site = network(), network(**ALONE)
    values = site.counts(6, nodes=3)
    values[120:144, 2] = 0
    events = [
        {"name": "works", "node": "n0", "from": site.at(150), "to": site.at(156), "factor": 0, "send_to": "n1"},
        {"name": "works", "node": "n2", "from": site.at(120), "to": site.at(144), "factor": 0},
        {"name": "sale", "node": "n0", "from": site.at(160), "to": site.at(164), "factor": 1.5},
    ]
    for each in (own, site):
        assert not each.send("events", events)
        each.load(values)
    ours, theirs = own.table("mean"), answer(site).table("mean")
    assert not theirs["n0"][6:12].any()
    assert theirs["n1"][6:12].equals(ours["n1"][6:12])
    assert np.allclose(theirs["n0"][:6], 3 * values[120:126, 0])
    assert np.allclose(theirs["n0"][16:20], 1.5 * 3 * values[136:140, 0])
    assert np.isnan(stand_in.shown[-1].values[-24:, 2]).all()


def test_a_coming_route_change_holds(network, stand_in):  # noqa: F811
    stand_in.factor = 3
    own, site = network(), network(**ALONE)
    routes = [{"origin": origin, "destination": "n1", "volume": 3000} for origin in ("n0", "n2")]
    for each in (own, site):
        plans = [{"valid_from": site.at(0), "routes": routes}, {"valid_from": site.at(168), "routes": routes[:1]}]
        assert not each.send("routes", plans)
        each.load(site.counts(6, nodes=3))
    ours, theirs = own.table("mean")["n1"], answer(site).table("mean")["n1"]
    assert theirs[24:].equals(ours[24:])
    assert (theirs[:24] > 2 * ours[:24]).all()


def test_a_large_site_gives_it_the_largest_nodes_in_bounded_groups(network, stand_in, monkeypatch):  # noqa: F811
    monkeypatch.setattr(member, "MOST_SERIES", 4)
    monkeypatch.setattr(request, "_GROUP", 3)
    own, site = network(), network(**ALONE)
    answer(site.load(values := site.counts(3)))
    assert [list(shown.names) for shown in stand_in.shown] == [["n2", "n3"], ["n4", "n5"]]
    assert site.table()[["n0", "n1"]].equals(own.load(values).table()[["n0", "n1"]])


def test_a_covariates_later_vintage_changes_nothing_and_one_known_in_time_asks_anew(network):
    site = network(**ALONE)
    rain = [{"name": "rain", "time": site.at(hour), "value": hour % 5, "known_from": site.at(0)} for hour in range(96)]
    assert not site.send("covariates", rain)
    answer(site.load(site.counts(3, nodes=2))).publish()
    for known_from, requests in ((80, 0), (60, 1)):
        site.send("covariates", [rain[85] | {"value": 9, "known_from": site.at(known_from)}])
        site.publish()
        assert len(site.site.pretrained_requests()) == requests


def test_live_scores_are_of_the_forecast_with_its_answer(network, stand_in):  # noqa: F811
    stand_in.factor, site = 3, network(**ALONE)
    values = site.counts(4, nodes=2)
    answer(site.load(values[:-1])).publish()
    site.load(values[-1:], len(values) - 1).publish()
    scored = site.site.runners["volumes"].start().live_scores.leads[1]
    assert scored.error == (3 * values[-25] - values[-1]).sum()


@given(st.integers(0, 2**32 - 1))
def test_each_band_of_leads_leans_to_whichever_did_better_there(seed):
    leads = np.tile(np.arange(1, 16), 8)
    first, second = np.random.default_rng(seed).normal(size=(2, len(leads), 4))
    is_near = (leads < 4)[:, None]
    own, theirs = first * np.where(is_near, 3, 1), second * np.where(is_near, 1, 3)
    weights = combination_weights(own, theirs, 0 * own, leads, 15, 0.5)
    assert 1 >= weights[0] > 0.5 > weights[-1] >= 0
    assert np.allclose(combination_weights(theirs, own, 0 * own, leads, 15, 0.5), 1 - weights)
