"""The errors of benchmarks/volumes, with 1% to spare."""

import pytest
from quaycast.daemon.offline.backtest import backtest

from benchmarks.volumes.networks import NETWORKS, wape, wape_of_all
from benchmarks.volumes.planning import rows_of


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(
    ("name", "every", "leads", "measured"),
    [
        ("sorting", 1, 1, 14.18),
        ("sorting", 24, 24, 14.60),
        ("bengaluru", 24, 24, 10.51),
        ("jersey-city", 24, 24, 71.94),
    ],
)
def test_the_error_on_a_real_network_has_not_grown(name, every, leads, measured):
    network = NETWORKS[name]
    rows = backtest(network.playback(horizon=leads), "volumes", network.instant(network.test_from), every)
    assert wape_of_all(rows, network.table()[network.test_from :]) <= 1.01 * measured


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(("name", "measured"), [("chicago", 4.21), ("washington", 11.62), ("hangzhou", 10.60)])
def test_the_online_models_error_on_a_planning_task_has_not_grown(name, measured):
    rows = rows_of(name, model="blend")
    assert wape(rows) <= 1.01 * measured
    assert 0.75 <= rows["actual"].between(rows["low"], rows["high"]).mean() <= 0.85
