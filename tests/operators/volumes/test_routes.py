from datetime import UTC, datetime

import pandas as pd
import pytest
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.operators.jobs.volumes.routes.plans import build_plans


def plan(*routes):
    return {
        "valid_from": 0,
        "routes": [dict(zip(("origin", "destination", "volume"), one, strict=True)) for one in routes],
    }


def test_flow_is_conserved_and_the_measures_follow_the_paper():
    before = plan(("a", "x", 60), ("a", "y", 20), ("b", "x", 30), ("b", "y", 10))
    after = build_plans([before, plan(("a", "y", None), ("b", "y", None), ("b", "z", None))])[1]
    assert list(after.graph.edges.data("weight")) == [("a", "y", 80), ("b", "y", 10), ("b", "z", 30)]
    measures = after.measures(["a", "b", "x", "y"])
    assert measures["change_rate"].tolist() == [0.5, 1, 1, 0]
    assert measures["damage"].tolist() == [0.75, (30 - 0.5 * 20) / 40, 1, 0]
    assert measures["pressure"].tolist() == [0.375, 0.5, 1, 0]


def test_the_sorting_networks_change(real_data):
    files = [pd.read_csv(real_data / "sorting-network" / f"routes-{name}.csv") for name in ("before", "after")]
    change = build_plans([plan(*files[0].to_numpy()), plan(*files[1].assign(volume=None).to_numpy())])[1]
    assert (len(change.removed), len(change.added), len(change.touched)) == (14, 2, 23)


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
