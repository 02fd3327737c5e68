from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from quaycast.operators.core.errors import RefusedError
from quaycast.operators.forecasting.base import Model
from quaycast.operators.forecasting.panel import HOURS
from quaycast.operators.forecasting.selection import Evaluation
from quaycast.operators.jobs.volumes.idle_periods import idle_periods
from quaycast.operators.jobs.volumes.settings import VolumeSettings


def days(site, count, nodes="ab", first=0, skipped=(), seed=0):
    """About 1,000 a day, and 400 on Sundays."""
    rng = np.random.default_rng(seed)
    return [
        {"node": node, "time": site.at(24 * day + 12)[:10], "volume": int(rng.poisson(400 if day % 7 == 6 else 1000))}
        for day in range(first, first + count)
        for node in nodes
        if day % 7 not in skipped
    ]


def minutes(site, step, hours, first=0):
    """Two nodes with 600 an hour, and twice that from 08:00 to 09:00."""
    rng, starts = np.random.default_rng(first), np.arange(first * 60, (first + hours) * 60, step).tolist()
    return [
        {"node": node, "time": site.at(at / 60), "volume": int(rng.poisson(10 * step * (1 + (at // 60 % 24 == 8))))}
        for at in starts
        for node in "ab"
    ]


def loaded(site, records):
    assert not site.send("volumes", records)
    site.wait()
    return site


@pytest.mark.parametrize("step", [5, 15, 30])
def test_short_periods_are_forecast_warned_of_and_scored(network, step):
    site = network(volumes={"period": f"{step}min", "horizon": "1d", "rate_per_person": 100})
    site.send("capacities", [{"node": "a", "capacity": 900}])
    result = loaded(site, minutes(site, step, 8 * 24)).publish("node-forecasts")[0]
    assert (result["period"], result["times"][1]) == (f"{step}min", site.at(8 * 24 + step / 60))
    assert np.mean(result["mean"][: 60 // step * 7]) == pytest.approx(10 * step, rel=0.05)
    assert set(result["threshold"]) == {15 * step}
    assert result["shifts"][1]["headcount"] in (6, 7)
    (warning,) = (warning for warning in site.site.open_warnings() if warning.subject == "a")
    assert (warning.start, warning.end, warning.lead_hours) == (site.at(200), site.at(201), 8)
    loaded(site, minutes(site, step, 2, 8 * 24)).publish()
    assert set(site.site.runners["volumes"].running.live_scores.leads) == {1, 60 // step}


def test_a_short_period_closes_when_all_have_reported_or_by_grace(network):
    site = network(volumes={"period": "10min"})
    records = minutes(site, 10, 5)
    site.send("volumes", records[:-3])
    assert site.hours_closed() == pytest.approx(4 + 4 / 6)
    site.wait()
    assert site.hours_closed() == pytest.approx(4 + 5 / 6)


def test_a_day_closes_when_all_have_reported_or_by_grace(network):
    site = network(volumes={"period": "1d"})
    site.send("volumes", days(site, 10)[:-1])
    assert site.hours_closed() == 9 * 24
    site.wait()
    assert site.hours_closed() == 10 * 24
    site.send("volumes", days(site, 1, first=10))
    assert site.hours_closed() == 11 * 24


@pytest.mark.parametrize("period", [None, "1d"])
def test_days_are_warned_of_scored_and_trained_on(network, period):
    site = network(volumes={"period": period})
    site.send("capacities", [{"node": "a", "capacity": 30}])
    loaded(site, days(site, 70)).publish()
    warning = min((one for one in site.site.open_warnings() if one.subject == "a"), key=lambda one: one.start)
    assert (warning.threshold, warning.start) == (720, site.at(70 * 24))
    (evaluation,) = site.train()
    assert evaluation.losses["blend"] < 5
    loaded(site, days(site, 1, first=70)).publish()
    assert site.site.runners["volumes"].running.live_scores.leads[1].count == 2


def test_days_follow_events_and_absent_zero(network):
    site = network(absent="zero", volumes={"period": "1d"})
    site.send("events", [{"name": "works", "node": "a", "from": site.at(36 * 24), "to": site.at(37 * 24), "factor": 0}])
    loaded(site, days(site, 35, "a") + days(site, 35, "b")[::9])
    assert site.table()["a"].tolist()[:3] == pytest.approx([1000, 0, 1000], rel=0.06)
    assert site.table("mean")["b"].mean() < 400


@pytest.mark.parametrize(("period", "step"), [("30min", 30), ("1h", 60)])
def test_hours_shifts_days_and_weeks_agree_when_the_clocks_go_back(network, period, step):
    start = datetime(2025, 10, 5, 22, tzinfo=UTC)
    site = network(start, timezone="Europe/Berlin", volumes={"period": period, "horizon": "2w"})
    result = loaded(site, minutes(site, step, 14 * 24)).publish("node-forecasts")[0]
    means = pd.Series(result["mean"], pd.to_datetime(result["times"], utc=True))
    assert [week["hours"] for week in result["weeks"]] == [169, 168]
    for total in result["shifts"] + result["days"] + result["weeks"]:
        first = pd.Timestamp(total["time"])
        within = means[(means.index >= first) & (means.index < first + pd.Timedelta(hours=total["hours"]))]
        assert total["low"] < total["forecast"] == pytest.approx(within.sum(), abs=1e-6)
    assert site.job("volumes").totals("hour")["mean"].sum() == pytest.approx(site.forecasts()["mean"].sum())


def test_hours_are_summed_into_days_and_a_torn_day_is_unknown(network):
    site = network(volumes={"period": "1d"})
    values = site.counts(28, 2)
    values[25 * 24 + 3 : 25 * 24 + 15, 0] = np.nan
    actuals = site.load(values).job("volumes").actuals(0).pivot(index="time", columns="series", values="actual")
    np.testing.assert_allclose(actuals, values.reshape(28, 24, 2).sum(axis=1))
    assert site.table()["n0"].tolist() == pytest.approx([site.rates(1, 1).sum()] * 28, rel=0.05)


def test_streamed_days_and_a_restart_give_what_one_load_gives(network):
    whole, streamed = (network(volumes={"period": "1d"}) for _ in range(2))
    records = days(whole, 160)
    loaded(streamed, [record | {"volume": 5} if at == 250 else record for at, record in enumerate(records[:300])])
    for first in range(300, 320, 5):
        loaded(streamed, records[first : first + 5]).publish()
    loaded(streamed, records[250:251])
    pd.testing.assert_frame_equal(streamed.forecasts(), loaded(whole, records).forecasts(), check_exact=True)
    streamed.restart()
    pd.testing.assert_frame_equal(streamed.forecasts(), whole.forecasts(), check_exact=True)


def test_an_hourly_forecaster_gets_the_whole_days_before_its_window(network):
    site = network()
    values = site.counts(140, 1)
    values[10 * 24 : 10 * 24 + 9] = np.nan
    for first in (0, 70 * 24):
        site.load(values[first : first + 70 * 24], first)
    totals = site.job("volumes").training_set("volumes").history.totals
    assert totals.first == site.start.timestamp() // 86400
    np.testing.assert_allclose(totals.values[:57, 0], values.reshape(140, 24).sum(axis=1)[:57])
    assert np.isnan(totals.values[57:]).all()


def test_an_hour_that_a_node_never_has_is_closed_and_other_gaps_are_unknown(network):
    site = network()
    values = site.counts(14, 3)
    values[8::24, 0] = values[8 : 5 * 24 : 24, 1] = np.nan
    assert site.load(values).table().loc[9].tolist() == pytest.approx([0, *site.rates(1, 3)[8, 1:]], rel=0.1)
    assert site.job("volumes").actuals(0)["actual"].min() > 0


@pytest.mark.parametrize("missing", [0.02, 0.2, 0.6, 0.95])
@pytest.mark.parametrize("weeks", [1, 2, 4])
def test_records_missing_at_random_seldom_pass_for_a_closure(missing, weeks):
    has_record = np.random.default_rng(weeks).random((weeks * 168, 400)) >= missing
    assert idle_periods(has_record, 3, HOURS, True).is_shut.any(axis=0).mean() < 0.1


def test_a_monday_to_friday_site_has_no_weekend_and_says_so(network):
    site = network(volumes={"horizon": "7d"})
    loaded(site, days(site, 26, skipped=(5, 6)))
    assert site.table()["a"].tolist() == pytest.approx([0, 0, *[1000] * 5], rel=0.08)
    assert site.table("high")["a"].tolist()[:2] == site.table("probability")["a"].tolist()[:2] == [0, 0]
    assert "a Saturday or a Sunday" in site.job("volumes").view()["notes"][0]


def test_a_node_with_coarser_records_than_the_period_is_named_and_not_forecast(network):
    site = network(volumes={"period": "10min"})
    hourly = [record | {"node": "hourly"} for record in minutes(site, 60, 72)[::2]]
    assert set(loaded(site, minutes(site, 10, 72) + hourly).forecasts()["series"]) == {"a", "b"}
    assert "'hourly'" in site.job("volumes").notes()[0]


def test_days_from_before_a_feed_became_finer_are_not_taken_for_spikes(network):
    site = network(volumes={"period": "10min", "horizon": 12})
    loaded(site, minutes(site, 60, 10 * 24) + minutes(site, 10, 3 * 24, 10 * 24))
    assert site.table()["a"].tolist() == pytest.approx([100] * 12, rel=0.2)


def test_days_totals_alone_at_a_site_of_short_periods_get_a_note(network):
    site = network(volumes={"period": "10min"})
    assert not loaded(site, days(site, 9)).publish()
    assert "days' totals" in site.job("volumes").view()["notes"][0]


@pytest.mark.parametrize("name", ["naive", "seasonal-naive"])
def test_a_baseline_that_has_won_answers_for_48_hours_and_one_that_was_chosen_for_all(network, name):
    default, won, chosen = (network(volumes={"horizon": "1w"}, models=own) for own in ({}, {}, {"volumes": name}))
    for site in (default, won, chosen):
        site.load(site.counts(15, 2)).job("volumes")
    won.site.accept(Evaluation("volumes", "blend", Model(name), {}), won.now)
    pd.testing.assert_frame_equal(won.table()[:48], chosen.table()[:48])
    pd.testing.assert_frame_equal(won.table()[48:], default.table()[48:])
    # `naive` has the long range of its own.
    assert chosen.table()[48:].equals(default.table()[48:]) == (name == "naive")
    far = [site.job("volumes").totals("day").tail(2)["low"].tolist() for site in (won, default)]
    assert far[0] == far[1]


def test_a_change_of_period_starts_scores_and_models_afresh(network):
    site = network(models={"volumes": "boosted"})
    loaded(site, minutes(site, 30, 8 * 24)).train()
    site.publish()
    assert loaded(site, minutes(site, 30, 1, 8 * 24)).publish("node-forecasts")[0]["model"] == "boosted@1"
    assert site.site.runners["volumes"].running.live_scores.leads
    site.settings = replace(site.settings, volumes=VolumeSettings(period="30min"))
    site.restart()
    assert site.publish("node-forecasts")[0]["model"] == "blend"
    assert not site.site.runners["volumes"].running.live_scores.leads
    site.train()
    assert site.publish("node-forecasts")[0]["model"] == "boosted@2"


def test_a_daily_site_becomes_hourly_with_its_first_hour(network):
    site = network()
    assert loaded(site, days(site, 20, ["n0"])).publish("node-forecasts")[0]["period"] == "1d"
    result = site.load(site.counts(1, 1), 20 * 24).publish("node-forecasts")[0]
    assert (result["period"], len(result["times"])) == ("1h", 48)


def test_a_long_horizon_warns_of_only_the_first_far_overload(network):
    site = network(volumes={"horizon": "13w"})
    site.send("capacities", [{"node": "n0", "capacity": 330}])
    assert len(site.load(site.counts(14, 1)).publish("node-forecasts")[0]["weeks"]) == 13
    assert [warning.lead_hours // 24 for warning in site.site.open_warnings()] == [0, 1, 2]


def test_too_many_nodes_times_leads_are_refused(network):
    site = network(volumes={"period": "5min", "horizon": "13w"})
    site.send("volumes", [{"node": node, "time": site.at(0), "volume": 1} for node in range(200)])
    with pytest.raises(RefusedError, match="200 nodes times 26,208 periods"):
        site.publish()
