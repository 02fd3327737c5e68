import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from quaycast.daemon.web import catalogue
from quaycast.daemon.web.curves import MOST_PERIODS, MOST_SERIES, curves_of
from quaycast.daemon.web.status import as_json, stored_json
from quaycast.daemon.web.status_builder import StatusBuilder
from quaycast.operators.core.periods import HOUR, MINUTE, Calendar
from quaycast.operators.jobs.volumes.job import VolumesJob

from tests.daemon.web.support import Partition, overloaded, peaking, values
from tests.support.sites import NOW


def stored(writes, site="test"):
    return json.loads(stored_json(writes[site]))


def fail(*_):
    raise ArithmeticError("broken")


def test_the_stored_status_says_what_was_published():
    partition = Partition()
    partition.send("volumes", peaking("ab"))
    curves = stored(partition.step())["jobs"]["volumes"]["curves"]
    forecasts = {message["node"]: message for message in partition.results("node-forecasts")}
    assert {series["name"] for series in curves["series"]} == forecasts.keys() == {"a", "b"}
    for series in curves["series"]:
        told = forecasts[series["name"]]
        assert curves["times"] == told["times"]
        assert all(series[name] == told[name] for name in ("forecast", "low", "high", "probability"))
        assert series["actual"] == [record["volume"] for record in peaking("a")[-48:]]


def test_an_idle_site_is_neither_looked_at_nor_rewritten(monkeypatch):
    partition = overloaded()
    partition.settle(HOUR)
    looks = []
    monkeypatch.setattr(StatusBuilder, "build", lambda watch: looks.append(watch))
    assert [partition.step(0.5) for _ in range(20)] == [{}] * 20
    assert looks == []


def test_an_outlook_that_says_the_same_is_not_rewritten():
    partition = overloaded()
    partition.state.sites["test"].runners["volumes"].reset()
    assert partition.settle() == {}


def test_a_burst_is_one_write():
    partition, writes = overloaded(), []
    for volume in range(5):
        partition.send("volumes", [{"node": "hub", "time": NOW - HOUR, "volume": volume}])
        writes.append(partition.step(0.1))
    assert writes == [{}] * 5
    assert stored(partition.step(1))["jobs"]["volumes"]["curves"]["series"][0]["actual"][-1] == 4


def test_a_backlog_makes_no_job_compute_even_if_an_edition_was_still_to_be_shown(monkeypatch):
    partition = overloaded()
    partition.send("volumes", [{"node": "hub", "time": NOW - HOUR, "volume": 7}])
    assert partition.step() == {}
    partition.send("volumes", [{"node": "hub", "time": NOW - HOUR, "volume": 8}])
    with monkeypatch.context() as patch:
        for method in ("forecasts", "view", "actuals", "update"):
            patch.setattr(VolumesJob, method, fail)
        job = stored(partition.settle(5, is_caught_up=False))["jobs"]["volumes"]
    assert job["failure"] is None
    assert job["curves"]["series"][0]["actual"][-1] == 100
    assert stored(partition.settle())["jobs"]["volumes"]["curves"]["series"][0]["actual"][-1] == 8


def test_a_new_owner_shows_the_open_warnings_while_it_catches_up():
    before = overloaded()
    after = Partition(stored={"test": dict(before.state.sites["test"].store.fields)})
    status = stored(after.step(is_caught_up=False))
    assert status["warnings"][0]["subject"] == "hub"
    assert not status["jobs"]["volumes"]["has_published"]
    assert after.state.sites["test"].runners["volumes"].running is None
    assert stored(after.step())["jobs"]["volumes"]["curves"]["count"] == 2


def test_the_rolling_view_moves_on_without_any_record():
    partition = Partition()
    move = {"kind": "load", "quay_crane": "Q1", "vehicle": "V1", "yard_crane": "Y1", "block": "B1"}
    partition.send("moves", [move | {"time": NOW - 60 * minute, "container": f"C{minute}"} for minute in range(1, 60)])
    views = [stored(partition.settle(3 * MINUTE))["jobs"]["complexity"]["view"] for _ in range(3)]
    assert [view["networks"]["quay"]["tasks"] for view in views] == [17, 14, 11]


@pytest.mark.parametrize(("method", "reason"), [("view", "its status cannot be made"), ("update", "ArithmeticError")])
def test_a_failure_is_shown_until_it_is_over_and_never_raised(monkeypatch, method, reason):
    partition = overloaded()
    with monkeypatch.context() as patch:
        patch.setattr(VolumesJob, method, fail)
        partition.send("volumes", [{"node": "hub", "time": NOW - HOUR, "volume": 7}])
        assert stored(partition.settle())["jobs"]["volumes"]["failure"].startswith(reason)
        assert values(partition.metrics(), catalogue.JOB_FAILED, "job_name") == {"volumes": 1}
    partition.send("volumes", [{"node": "hub", "time": NOW - HOUR, "volume": 8}])
    partition.settle(2 * MINUTE)
    assert values(partition.metrics(), catalogue.JOB_FAILED, "job_name") == {"volumes": 0}


def test_a_refused_site_says_why_and_a_dropped_one_is_gone():
    partition = overloaded(refused={"old": "its format is unknown"})
    assert partition.statuses.sites["old"].refused == "its format is unknown"
    assert values(partition.metrics(), catalogue.SITE_REFUSED, "site") == {"old": 1, "test": 0}
    for site in ("old", "test"):
        partition.command(site, "drop")
    assert partition.step() == {"old": None, "test": None}
    assert values(partition.metrics(), catalogue.SITE_REFUSED, "site") == {}


def test_ten_thousand_nodes_are_cut_down_to_those_most_at_risk():
    nodes, leads = np.array([f"n{number}" for number in range(10_000)], object), np.arange(120)
    outlook = pd.DataFrame({"series": np.tile(nodes, len(leads)), "time": np.repeat(NOW + HOUR * leads, len(nodes))})
    outlook = outlook.assign(forecast=5.0, low=4.0, high=6.0, threshold=9.0, capacity=np.nan, probability=0.0)
    outlook.loc[[9_001, 59_002, 9_003], "probability"] = 0.9, 0.6, 0.2
    outlook.loc[59_002, "capacity"] = 9.0
    job = SimpleNamespace(
        watermark=NOW,
        context=SimpleNamespace(calendar=Calendar("UTC")),
        actuals=lambda _: pd.DataFrame({"series": nodes, "time": NOW - HOUR, "actual": np.arange(len(nodes))}),
    )
    curves = curves_of(job, outlook.assign(warned=outlook["probability"] > 0.4), "hour", alerted={"n9999"})
    assert (curves.count, len(curves.series), len(curves.times)) == (10_000, MOST_SERIES, MOST_PERIODS)
    assert [(series.name, *series.actual) for series in curves.series[:4]] == [
        (f"n{number}", number) for number in (9_999, 9_002, 9_001, 9_003)
    ]
    assert len(as_json(curves)) < 1_000_000
