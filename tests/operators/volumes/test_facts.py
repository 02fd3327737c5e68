"""What the job makes of the facts: closing, absence, retirement, and answers that depend on nothing else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast.operators.core.settings import Retention


def test_an_hour_closes_when_all_have_reported_it_or_by_grace(network):
    site = network()
    site.send("volumes", site.records(site.counts(2)))
    assert site.hours_closed() == 48
    hour = site.records(site.counts(1)[:1], 48)
    site.publish()
    site.send("volumes", hour[:-1])
    assert site.hours_closed() == 48
    assert not site.publish()
    site.wait()
    assert site.hours_closed() == 49


@pytest.mark.parametrize(
    "parts", [[{"time": "2025-03-03T00:00Z"}, {"time": "2025-03-03T00:30Z"}], [{"id": 1}, {"id": 2}]]
)
def test_parts_of_an_hour_are_summed_and_never_complete_it(network, parts):
    site = network()
    site.send("volumes", [{"node": "a", "time": site.at(0), "volume": 3} | part for part in parts])
    assert site.hours_closed() is None
    site.wait()
    assert site.job("volumes").actuals(0)["actual"].tolist() == [6]


@pytest.mark.parametrize(("absent", "outcomes"), [("missing", 6 * 24 - 5), ("zero", 6 * 24)])
def test_absent_hours_and_duplicates(network, absent, outcomes):
    site = network(absent=absent)
    values = site.counts(9)
    values[-18:-13, 0] = np.nan
    site.load(values).load(values[-3:-2], len(values) - 3)
    known = site.job("volumes").actuals(int(site.time(8 * 24).timestamp()))
    assert (len(known), known["actual"].sum()) == (outcomes, np.nansum(values[-24:]))
    assert site.table()["n0"][:24].idxmax() == 9
    if absent == "missing":
        assert site.table()["n0"][9] == pytest.approx(390, rel=0.06)


def test_an_outage_is_no_collapse_even_where_absent_means_zero(network):
    site = network(absent="zero")
    values = site.counts(24)
    values[10 * 24 : 23 * 24] = np.nan
    assert site.load(values).table()[:24].sum().sum() == pytest.approx(site.rates(1).sum(), rel=0.04)


def test_a_site_that_sends_nothing_at_weekends_is_shut_at_weekends(network):
    site = network(absent="zero")
    values = site.counts(19)
    values[np.arange(len(values)) // 24 % 7 >= 5] = np.nan
    assert site.load(values).table().sum().sum() < 0.02 * site.rates(2).sum()


def test_a_silent_node_retires_and_its_warning_is_cleared(network):
    site = network(volumes={"retire_days": 2})
    values = site.counts(7)
    values[4 * 24 :, 0] = np.nan
    site.send("capacities", [{"node": "n0", "capacity": 1}])
    (raised,) = [one for one in site.load(values[:96]).publish("warnings") if one["subject"] == "n0"]
    assert not site.job("volumes").notes()
    news = site.load(values[96:], 96).publish("warnings")
    (note,) = site.job("volumes").notes()
    assert note.startswith("There is no forecast for 'n0', whose records have stopped.")
    assert [one["status"] for one in news if one["key"] == raised["key"]] == ["cleared"]
    assert "n0" not in site.table()
    site.send("volumes", site.records(values[-1:], 7 * 24))
    assert site.hours_closed() == 7 * 24 + 1


def test_withdrawing_everything_leaves_no_forecast_and_no_warning(network):
    site = network()
    values = site.counts(3)
    assert site.load(values).publish("warnings")
    site.send("volumes", [record | {"deleted": True} for record in site.records(values)])
    assert {one["status"] for one in site.publish()} == {"cleared"}
    assert site.forecasts().empty
    assert len(site.load(values).forecasts()) == 6 * 48


@pytest.mark.parametrize("retention", [126, 5])
def test_streaming_revising_and_restarting_give_what_one_load_gives(network, retention):
    whole, streamed = (network(absent="zero", retention_days=Retention(volumes=retention)) for _ in range(2))
    values = whole.counts(9.5, size=20)
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    values[: 8 * 24 + 3, 2] = np.nan
    wrong = values[:180].copy()
    wrong[170] *= 3
    streamed.load(wrong)
    for first in range(180, len(values), 6):
        streamed.load(values[first : first + 6], first).publish()
    streamed.load(values[170:171], 170).publish()
    pd.testing.assert_frame_equal(streamed.forecasts(), whole.load(values).forecasts(), check_exact=True)
    streamed.restart()
    assert not streamed.publish()
    pd.testing.assert_frame_equal(streamed.forecasts(), whole.forecasts(), check_exact=True)


def test_daily_totals_alone_give_labelled_day_totals(network):
    site = network()
    days = [{"node": "a", "time": site.at(24 * day)[:10], "volume": 400 if day % 7 == 6 else 1000} for day in range(27)]
    site.send("volumes", days)
    (result,) = site.publish()
    assert (result["basis"], result["forecast"]) == ("daily totals", [])
    assert [day["forecast"] for day in result["days"]] == pytest.approx([400, 1000], rel=0.08)


def test_daily_totals_inform_the_level_of_a_node_with_few_hours(network):
    site = network()
    total = site.rates(1, 1).sum()
    days = [
        {"node": "n0", "time": site.at(24 * day)[:10], "volume": total / (2 if day % 7 == 2 else 1)}
        for day in range(28)
    ]
    site.send("volumes", days)
    assert site.load(site.counts(2, 1), 28 * 24).table()["n0"][:24].sum() == pytest.approx(total / 2, rel=0.12)


def test_equipment_counts_moves_and_idle_cranes_stay(network):
    site = network(job="equipment", volumes={"retire_days": 1})
    move = {"container": "c", "quay_crane": "1", "block": "1"}
    site.send("moves", [move | {"time": site.at(minute / 60)} for minute in range(10)])
    site.wait()
    assert site.job("equipment").actuals(0)["actual"].tolist() == [10, 10]
    site.send("moves", [move | {"time": site.at(200), "quay_crane": "2"}])
    site.wait()
    results = site.publish("node-forecasts")
    assert [one["node"] for one in results] == ["block:1", "crane:1", "crane:2"]
    assert len({one["key"] for one in results}) == 3
    assert len(site.job("equipment").actuals(0)) == 3 * 201


def test_equipment_reads_moves_only_of_hours_that_have_closed(network, monkeypatch):
    site = network(job="equipment")
    moves = [{"container": f"c{n}", "quay_crane": "1", "time": site.at(n / 7)} for n in range(340)]
    site.send("moves", moves[:337])
    site.site.complete_until(int(site.time(48).timestamp()), {"moves": int(site.time(49).timestamp())})
    assert site.publish("node-forecasts")
    with monkeypatch.context() as patch:
        patch.setattr(site.site.history.facts["moves"], "scan", None)
        site.send("moves", moves[337:])
        assert not site.publish()
    site.send("moves", [moves[335] | {"container": "late"}])
    assert site.job("equipment").actuals(0)["actual"].tolist()[-2:] == [7, 8]
    site.wait()
    assert site.job("equipment").actuals(0)["actual"].tolist()[-2:] == [8, 4]
    outlook = site.forecasts()
    site.restart()
    pd.testing.assert_frame_equal(site.forecasts(), outlook, check_exact=True)


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b/c", "上海"]),
            st.one_of(st.integers(0, 60), st.integers(0, 4000)),
            st.integers(1, 80),
            st.sampled_from([0, 1e-9, 0.5, 1, 7, 9e11]),
            st.sampled_from(["hour", "hour", "day"]),
        ),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(["zero", "missing"]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_facts_give_ordered_finite_forecasts(network, runs, absent):
    site = network(absent=absent, timezone="Europe/London", volumes={"horizon": 30})
    for node, first, count, volume, period in runs:
        hours = range(first, first + count)
        site.send("volumes", [{"node": node, "time": site.at(at), "volume": volume, "period": period} for at in hours])
    site.wait()
    site.train()
    for result in site.publish("node-forecasts"):
        for low, middle, high in zip(result["low"], result["forecast"], result["high"], strict=True):
            assert 0 <= low <= middle <= high < 1e16
        assert all(0 <= total["low"] <= total["forecast"] <= total["high"] for total in result["days"])
