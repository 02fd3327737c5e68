from datetime import UTC, datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.operators.forecasting.panel import VOLUME_PERIODS, ArraySource, Panel
from quaycast.operators.jobs.volumes.routes.effects import route_effects
from quaycast.operators.jobs.volumes.routes.plans import HeldPlans

from benchmarks.volumes.reroutings import MISMATCHES, NETWORKS, range_hits, simulate
from tests.support.routes import plans_of

SPLIT = [(depot, hub, 5000) for depot in ("D1", "D2") for hub in ("H1", "H2")]
ALL_TO_H2 = [("D1", "H2", 10000), ("D2", "H2", 10000)]
EQUAL = dict.fromkeys(("D1", "D2", "H1", "H2"), 10000)


def plan(*routes):
    return {
        "valid_from": 0,
        "routes": [dict(zip(("origin", "destination", "volume"), one, strict=True)) for one in routes],
    }


def test_flow_is_conserved_and_the_measures_follow_the_paper():
    before = plan(("a", "x", 60), ("a", "y", 20), ("b", "x", 30), ("b", "y", 10))
    after = plans_of([before, plan(("a", "y", None), ("b", "y", None), ("b", "z", None))])[1]
    assert after.graph.weights.tolist() == [80, 10, 30]
    measures = after.measures(["a", "b", "x", "y"])
    assert measures["change_rate"].tolist() == [0.5, 1, 1, 0]
    assert measures["damage"].tolist() == [0.75, (30 - 0.5 * 20) / 40, 1, 0]
    assert measures["pressure"].tolist() == [0.375, 0.5, 1, 0]


def test_the_sorting_networks_change(real_data):
    files = [pd.read_csv(real_data / "sorting-network" / f"routes-{name}.csv") for name in ("before", "after")]
    change = plans_of([plan(*files[0].to_numpy()), plan(*files[1].assign(volume=None).to_numpy())])[1]
    assert (change.change.is_removed.sum(), change.change.is_added.sum(), len(change.touched)) == (14, 2, 23)


@pytest.mark.parametrize("seed", range(3))
def test_a_plan_is_told_once_and_moves_forecasts_before_it_applies(network, seed):
    records = simulate_parcels(seed, datetime(2025, 3, 3, tzinfo=UTC), 20)
    change = records["routes"][1]
    site = network(volumes={"horizon": 12})
    volumes = pd.DataFrame(records["volumes"]).pivot(index="time", columns="node", values="volume")
    known = volumes.index.get_loc(change["valid_from"]) - 6
    site.send("volumes", [one for one in records["volumes"] if one["time"] < volumes.index[known]])
    site.send("events", records["events"])
    site.send("routes", records["routes"][:1])
    site.publish()
    blind = site.table()
    site.send("routes", [change])
    (impact,) = site.publish("route-impacts")
    changes = {one["node"]: one["expected_change"] for one in impact["nodes"] + impact["knock_on"]}
    assert changes["hub-1"] < -0.15 < 0.15 < changes["hub-2"]
    hubs, actual = ["hub-1", "hub-2"], volumes[known + 6 : known + 12]
    errors = [abs(table[hubs][6:].to_numpy() - actual[hubs].to_numpy()).sum() for table in (site.table(), blind)]
    assert errors[0] < 0.7 * errors[1]
    assert site.table()[:6].equals(blind[:6])
    shown = site.job("volumes").view()["route_impact"]
    assert [shown[name] for name in ("nodes_touched", "nodes", "knock_on")] == [
        impact[name] for name in ("nodes_touched", "nodes", "knock_on")
    ]
    site.restart()
    assert not site.publish()
    site.send("routes", [{"valid_from": change["valid_from"], "deleted": True}])
    assert [one["status"] for one in site.publish("route-impacts")] == ["withdrawn"]
    assert site.table().equals(blind)


def test_odd_plans_are_bounded(network):
    site = network()
    plans = [[], [("n0", "n0", 0)], [("n0", "n1", 1), ("n2", "n1", 1)], [("n0", "n1", 1), ("x", "n1", 9e11)], []]
    site.send(
        "routes",
        [plan(*routes) | {"valid_from": site.at(at)} for at, routes in zip((0, 9, 20, 100, 9e5), plans, strict=True)],
    )
    assert len(site.load(site.counts(4)).publish("route-impacts")) == 5
    assert site.table().max().max() < 4 * site.rates(1).max()


def restated(routes, unit):
    return [(origin, end, unit and unit * volume) for origin, end, volume in routes]


def effects_of(daily, *plans, period="1h"):
    """Of plans that start a day apart, after four weeks of those daily volumes under the first."""
    period = VOLUME_PERIODS[period]
    days = np.array(list(daily.values())) * np.random.default_rng(0).normal(1, 0.03, (28, len(daily)))
    values = np.repeat(days, period.per_day, axis=0) / period.per_day
    history = Panel(period=period, names=list(daily), start=0, end=len(values), source=ArraySource(0, values))
    starts = [0, *(len(values) + period.per_day * np.arange(len(plans) - 1))]
    return route_effects(list(zip(starts, plans_of(plan(*one) for one in plans), strict=True)), history, len(values))


def volumes_after(daily, *plans, **options):
    volumes = np.array(list(daily.values()), float)
    for effect in effects_of(daily, *plans, **options):
        volumes[effect.nodes] *= effect.factors
    return dict(zip(daily, volumes, strict=True))


@pytest.mark.parametrize("period", ["5min", "1h", "1d"])
@pytest.mark.parametrize("units", [(1, 1), (1, None), (1 / 24, 1 / 24), (1, 7), (0.01, 0.01), (None, None), (None, 1)])
def test_a_hub_that_loses_every_route_gives_all_to_the_other(period, units):
    found = volumes_after(EQUAL, restated(SPLIT, units[0]), restated(ALL_TO_H2, units[1]), period=period)
    assert found == pytest.approx(EQUAL | {"H1": 0, "H2": 20000}, abs=400)


def rerouted(network, *plans):
    """Three weeks under the first plan. The others start on the second, third and later days of the forecast."""
    site, names = network(volumes={"horizon": "3d"}), {"D1": "n0", "D2": "n1", "H1": "n2", "H2": "n3"}
    for day, routes in zip((0, 22, 23), plans, strict=False):
        site.send("routes", plan(*((names[a], names[b], v) for a, b, v in routes)) | {"valid_from": site.at(24 * day)})
    site.load(10000 / 24 * np.random.default_rng(0).normal(1, 0.03, (21, 4)).repeat(24, axis=0))
    return site, site.job("volumes").totals("day").pivot(index="time", columns="series", values=["mean", "low", "high"])


def test_the_forecast_follows_the_flow_there_and_back(network):
    _, days = rerouted(network, SPLIT, ALL_TO_H2, SPLIT)
    hubs = np.array([[10000, 10000], [0, 20000], [10000, 10000]])
    assert days["mean"][["n2", "n3"]].to_numpy() == pytest.approx(hubs, abs=600)
    assert days["high"].iloc[-1].max() < 17000


def test_the_forecasts_interval_is_the_range_of_the_impact(network):
    site, days = rerouted(network, SPLIT, [("D1", "H2", None), *SPLIT[2:]])
    impact = site.publish("route-impacts")[-1]
    for node in (impact["nodes"][0], *impact["knock_on"]):
        ends = [days[end][node["node"]].iloc[1] / 10000 - 1 for end in ("low", "high")]
        assert ends == pytest.approx([node["low"], node["high"]], abs=0.05)
        assert node["high"] - node["low"] > 0.2


@pytest.mark.parametrize(
    ("after", "changed"),
    [
        ([("D1", "H1", 1000), ("D1", "H2", 9000), *SPLIT[2:]], {"H1": 6000, "H2": 14000}),
        ([("D1", "H1", 1000), *restated(SPLIT[1:], None)], {"H1": 6000, "H2": 14000}),
        ([("D1", "H1", 9000), *SPLIT[1:]], {"D1": 14000, "H1": 14000}),
        (restated(SPLIT, 1.2), dict.fromkeys(EQUAL, 12000)),
        (SPLIT[:2], {"D2": 0, "H1": 5000, "H2": 5000}),
        (SPLIT, {}),
        ([], {}),
    ],
)
def test_stated_volumes_that_match_the_nodes_are_believed(after, changed):
    assert volumes_after(EQUAL, SPLIT, after) == pytest.approx(EQUAL | changed, abs=300)


def test_a_hub_keeps_what_it_collects_itself():
    found = volumes_after(EQUAL | {"H1": 14000, "H2": 14000}, SPLIT, ALL_TO_H2)
    assert found == pytest.approx(EQUAL | {"H1": 4000, "H2": 24000}, abs=700)


@pytest.mark.parametrize("unit", [1, None])
def test_flow_is_followed_through_hubs(unit):
    daily = EQUAL | {"S1": 12000, "S2": 8000}
    before = [*SPLIT, ("H1", "S1", 10000), ("H2", "S1", 2000), ("H2", "S2", 8000)]
    after = restated([*ALL_TO_H2, ("H2", "S1", 12000), ("H2", "S2", 8000)], unit)
    found = volumes_after(daily, before, after)
    assert [found["H1"], found["H2"], found["S1"] + found["S2"]] == pytest.approx([0, 20000, 20000], abs=600)


def test_a_depot_that_changes_hubs_both_ways_keeps_its_volume():
    def both_ways(*pairs):
        return [route for depot, hub, volume in pairs for route in ((depot, hub, volume), (hub, depot, volume))]

    daily = {"D1": 3000, "D2": 5000, "D3": 8000, "H1": 8000, "H2": 8000}
    before = both_ways(("D1", "H1", 3000), ("D2", "H1", 5000), ("D3", "H2", 8000))
    after = both_ways(("D1", "H2", None), ("D2", "H1", None), ("D3", "H2", None))
    assert volumes_after(daily, before, after) == pytest.approx(daily | {"H1": 5000, "H2": 11000}, abs=300)


def test_a_plan_can_be_undone():
    assert volumes_after(EQUAL, SPLIT, ALL_TO_H2, SPLIT) == pytest.approx(EQUAL, abs=400)


def test_a_hub_without_history_is_given_what_the_others_lose():
    effect = effects_of(EQUAL, SPLIT, [(depot, hub.replace("H1", "H3"), None) for depot, hub, _ in SPLIT])[-1]
    assert effect.openings["H3"][0] == pytest.approx(10000, abs=300)


@pytest.mark.parametrize("seed", range(10))
def test_whatever_the_weights_nodes_gain_what_others_lose(seed):
    rng = np.random.default_rng(seed)
    daily = {name: rng.lognormal(9, 0.5) for name in [*"abcdef", *"WXYZ"]}
    before = [(depot, hub, rng.lognormal(3, 1)) for depot in "abcdef" for hub in "WXYZ"]
    after = [(depot, hub, None) for depot in "abcdef" for hub in rng.choice([*"WXYZ"], 2, replace=False)]
    effect = effects_of(daily, before, after)[-1]
    changes = (effect.factors - 1) * effect.means
    assert abs(changes.sum()) < 0.01 * np.abs(changes).sum()


@pytest.mark.parametrize("changes", [1, 3])
def test_ranges_hold_four_changes_in_five_when_plans_are_not_followed(changes):
    cases = product(range(500, 510), NETWORKS, MISMATCHES)
    assert 0.75 < np.mean([hit for case in cases for hit in range_hits(simulate(*case, changes))]) < 0.85


def test_a_hub_passes_on_what_the_hub_before_it_has_passed_on():
    before = plan(("b", "c", 50), ("c", "d", 25), ("a", "b", 100), ("a", "x", 100))
    after = plans_of([before, plan(("c", "d", None), ("b", "c", None), ("a", "b", None))])[1]
    assert after.graph.weights.tolist() == [50, 100, 200]


def test_old_plans_are_let_go_but_their_volumes_are_carried_on():
    unstated = plan(("a", "x", None), ("a", "y", None))
    records = [plan(("a", "x", 60), ("a", "y", 20)), *(unstated | {"valid_from": day} for day in range(1, 100))]
    held = HeldPlans.of(plans_of(records), since=98)
    assert held.times == set(range(100))
    assert [(each.valid_from, each.graph.weights.tolist()) for each in held.recent] == [
        (day, [60, 20]) for day in (97, 98, 99)
    ]
