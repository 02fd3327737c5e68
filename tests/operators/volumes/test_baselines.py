"""Scores are given beside the best simple baseline, and a model that clearly loses to one does not serve."""

import numpy as np
import pandas as pd
import pytest
from quaycast import backtest
from quaycast.operators.core.inspection import describe_models


def series(site, kind, days):
    rng = np.random.default_rng(0)
    if kind == "last week":
        # Every hour of the week has a level of its own, which wanders from week to week.
        return np.rint(500 * np.exp(rng.normal(0, 0.3, (days // 7 + 1, 168, 3)).cumsum(axis=0))).reshape(-1, 3)[
            : days * 24
        ]
    day = np.arange(days * 24)[:, None] // 24
    # Weekends suit the median of four weeks, and a change of level within them suits that of seven days.
    is_quiet = day % 7 >= 5 if kind == "median of 4 weeks" else day < 20
    return rng.poisson(site.rates(days, nodes=3) * np.where(is_quiet, 0.2, 1)).astype(float)


@pytest.mark.parametrize("best", ["last week", "median of 4 weeks", "median of 7 days"])
def test_the_backtest_and_the_live_scores_name_the_best_baseline(network, best):
    site = network(training=False)
    values = series(site, best, 35)
    rows = pd.DataFrame(site.records(values))
    scores = backtest(rows, since=site.at(33 * 24), every=24, horizon=24, model="naive").scores["volumes"]
    assert scores["baseline"]["name"] == best
    for end in range(33 * 24, 35 * 24 + 1, 3):
        first = 0 if end == 33 * 24 else end - 3
        site.load(values[first:end], first).publish()
    (model,) = describe_models(site.site)
    assert model["scores"][0]["baseline"] == best


def test_each_baseline_is_what_its_name_says_at_every_lead(network):
    site = network(volumes={"horizon": 100})
    values = site.counts(30.5, nodes=1)
    site.load(values)
    targets = len(values) + np.arange(100)
    expected = {
        "baseline": np.median(values[23 * 24 : 30 * 24].reshape(7, 24), axis=0)[targets % 24],
        "baseline:last week": values[targets - 168, 0],
        "baseline:median of 4 weeks": np.median([values[targets - 168 * back, 0] for back in (1, 2, 3, 4)], axis=0),
    }
    for column, points in expected.items():
        assert site.table(column)["n0"].tolist() == points.tolist()


def test_last_weeks_hour_serves_where_every_week_is_the_same(network):
    site = network()
    week = np.random.default_rng(0).integers(0, 1000, (168, 3)).astype(float)
    (evaluation,) = site.load(np.tile(week, (2, 1))).train()
    assert evaluation.losses["seasonal-naive"] == 0 < evaluation.losses["blend"]
    result = site.publish("node-forecasts")[0]
    assert (result["model"], result["forecast"]) == ("seasonal-naive", week[:48, 0].tolist())
    event = {"name": "works", "node": "n0", "from": site.at(14 * 24), "to": site.at(15 * 24)}
    site.send("events", [event | {"factor": 0}])
    result = site.publish("node-forecasts")[0]
    assert (result["model"], result["forecast"]) == ("seasonal-naive", [0] * 24 + week[24:48, 0].tolist())
    site.send("events", [event])
    assert site.publish("node-forecasts")[0]["model"] == "blend"
