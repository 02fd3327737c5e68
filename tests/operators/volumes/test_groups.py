import numpy as np
import pandas as pd
import pytest
from quaycast import Forecast, backtest
from quaycast.operators.forecasting.reconciliation import Recentred, SumOfParts, median_of_sum

GROUPS = [
    *({"node": f"n{node}", "group": "north"} for node in (0, 1, 2)),
    *({"node": node, "group": "all"} for node in ("north", "n2", "n3", "n4", "n5", "unheard of")),
]


def test_a_groups_mean_is_the_sum_of_its_nodes_in_every_period_and_total(network):
    site = network(volumes={"horizon": "1w"})
    site.send("groups", GROUPS)
    site.send("events", [{"name": "works", "node": "n0", "from": site.at(360), "to": site.at(384), "factor": 0}])
    mean = site.load(site.counts(14)).table("mean")
    assert mean["group:north"].tolist() == pytest.approx(mean[["n0", "n1", "n2"]].sum(axis=1).tolist(), abs=1e-6)
    weeks = {result["node"]: result["weeks"][0]["forecast"] for result in site.publish("node-forecasts")}
    assert weeks["group:all"] == pytest.approx(sum(weeks[f"n{node}"] for node in range(6)), abs=1e-6)


def test_a_group_of_sparse_nodes_is_not_forecast_as_the_sum_of_their_zeros(network):
    site = network()
    site.send("groups", [{"node": f"n{node}", "group": "all"} for node in range(40)])
    medians = site.load(np.random.default_rng(0).poisson(0.3, (14 * 24, 40)).astype(float)).table()
    assert medians.filter(regex="^n").sum(axis=1).mean() < 4
    assert medians["group:all"].mean() == pytest.approx(12, rel=0.15)


def test_nodes_that_move_together_make_a_wider_interval(network):
    widths = []
    for columns in (6, 1):
        site, rng = network(), np.random.default_rng(0)
        site.send("groups", GROUPS)
        site.load(rng.poisson(site.rates(21) * rng.lognormal(0, 0.2, (21 * 24, columns))).astype(float))
        widths.append((site.table("high") - site.table("low"))["group:all"].mean())
    assert widths[1] / widths[0] == pytest.approx(6**0.5, rel=0.25)


def test_a_group_is_warned_of_against_its_capacity_and_scored_by_itself(network):
    site = network()
    site.send("groups", GROUPS)
    site.send("capacities", [{"node": "group:north", "capacity": 1250}])
    values = site.counts(10.2)
    site.load(values[:240]).publish()
    alerts = [one for one in site.site.open_warnings() if one.details["against"] == "capacity"]
    assert [(one.subject, one.start) for one in alerts] == [("group:north", site.at(hour)) for hour in (248, 272)]
    values[240, 5] = np.nan
    site.load(values[240:241], 240).publish()
    running = site.site.runners["volumes"].running
    assert (running.live_scores.leads[1].count, running.group_scores.leads[1].count) == (5, 1)
    assert running.group_scores.leads[1].actual == values[240, :3].sum()
    before = site.forecasts()
    site.restart()
    pd.testing.assert_frame_equal(site.forecasts(), before, check_exact=True)


def test_a_group_with_a_node_of_days_totals_is_forecast_whole_and_not_scored_on_a_part(network):
    site = network()
    site.send("groups", [{"node": node, "group": "all"} for node in ("n0", "daily")])
    site.send("volumes", [{"node": "daily", "time": site.at(24 * day)[:10], "volume": 2400} for day in range(9)])
    mean = site.load(site.counts(9, 1)).table("mean")
    assert mean["group:all"][:24].sum() == pytest.approx(2400 + site.rates(1, 1).sum(), rel=0.05)
    assert set(site.job("volumes").actuals(0)["series"]) == {"n0"}


def test_a_backtest_keeps_groups_out_of_the_nodes_scores(network):
    site = network()
    rows = pd.DataFrame(site.records(site.counts(10)))
    options = {"since": "2025-03-11", "every": "1d", "horizon": "1d", "model": "blend"}
    alone, grouped = backtest(rows, **options), backtest(rows, pd.DataFrame(GROUPS), **options)
    assert grouped.scores["volumes"]["wape"] == alone.scores["volumes"]["wape"]
    assert set(grouped.scores["volumes"]["groups"]["by_series"]) == {"group:all", "group:north"}
    actuals = grouped.forecasts.pivot(index="time", columns="series", values="actual")
    assert actuals["group:all"].tolist() == actuals.filter(regex="^n").sum(axis=1).tolist()


def test_a_groups_headcount_is_the_sum_of_its_nodes(network):
    site = network(volumes={"rate_per_person": 1000})
    site.send("groups", GROUPS)
    results = site.load(site.counts(8)).publish("node-forecasts")
    people = {result["node"]: result["shifts"][0]["headcount"] for result in results}
    assert people["group:all"] == sum(people[f"n{node}"] for node in range(6))


def test_a_group_of_counts_is_forecast_in_counts_though_a_node_has_gaps(network):
    site = network()
    site.send("groups", GROUPS)
    values = site.counts(8)
    values[::7, 0] = np.nan
    assert (site.load(values).table("high")["group:all"] % 1 == 0).all()


@pytest.mark.parametrize(
    ("medians", "expected"),
    [([1000, 990, 700, 1000], [1000, 990, 700, 1000]), ([700] * 4, [975] * 4), ([1000] * 3 + [0], [1000] * 3 + [975])],
    ids=["a shared skew", "a lasting gap", "a sparse night"],
)
def test_a_groups_median_is_its_nodes_sum_wherever_medians_add_up(medians, expected):
    means = np.full((4, 1), 1000.0)
    own = Forecast(means, {0.1: means - 128, 0.4: means - 25, 0.5: means, 0.6: means + 25, 0.9: means + 128})
    median = median_of_sum(Recentred(own, means), np.array(medians, float)[:, None])
    assert median[:, 0].tolist() == pytest.approx(expected)
    assert (SumOfParts(own, means, median).interval()[0] <= median).all()
