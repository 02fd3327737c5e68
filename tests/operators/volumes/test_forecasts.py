from datetime import UTC, datetime

import numpy as np
import pytest
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.models.seasonal_profile.hindcasts import HindcastDay
from quaycast.operators.forecasting.panel import HOURS, ArraySource, Panel
from quaycast.operators.forecasting.volume_panel import VolumePanel
from quaycast.operators.records.types import Shift


def day_ahead(site, node="n0"):
    return site.table()[node][:24].sum() / site.rates(1)[:, int(node[1:])].sum()


@pytest.mark.parametrize(
    ("start", "hours"), [(datetime(2025, 3, 20, tzinfo=UTC), 23), (datetime(2025, 10, 16, tzinfo=UTC), 25)]
)
def test_the_peak_stays_at_eight_when_the_clocks_change(network, start, hours):
    site = network(start, timezone="Europe/London")
    values = site.counts(13)
    for first, end in ((0, 9 * 24 + 15), (9 * 24 + 15, len(values))):
        result = site.load(values[first:end], first).publish("node-forecasts")[0]
        for day in {time[:10] for time in result["times"] if time[11:13] == "08"}:
            hourly = {t: value for t, value in zip(result["times"], result["forecast"], strict=True) if t[:10] == day}
            assert max(hourly, key=hourly.get)[11:13] == "08"
        assert result["days"][0]["hours"] == (24 if first else hours)


def test_quiet_nights_do_not_pull_the_peak_down(network):
    site = network(volumes={"quantiles": (0.02, 0.98)})
    is_day = (np.arange(10 * 24) % 24 >= 8)[:, None]
    result = site.load(np.random.default_rng(0).poisson(600, (240, 3)) * is_day).publish("node-forecasts")[0]
    assert result["forecast"][:24] == pytest.approx([0] * 8 + [600] * 16, rel=0.04)
    ladder = [
        result["quantiles"]["0.02"],
        result["low"],
        result["forecast"],
        result["high"],
        result["quantiles"]["0.98"],
    ]
    assert (np.diff([[0] * 48, *ladder], axis=0) >= 0).all()


@pytest.mark.parametrize("factor", [0.5, 2])
@pytest.mark.parametrize("nodes", [1, 6])
@pytest.mark.parametrize("hours_since", [24, 37, 60])
def test_a_lasting_change_is_followed_within_a_day(network, factor, nodes, hours_since):
    site = network()
    values = site.counts(15.5)
    values[-hours_since:, :nodes] = (values[-hours_since:, :nodes] * factor).round()
    assert day_ahead(site.load(values)) == pytest.approx(factor, rel=0.1)
    assert day_ahead(site, "n5") == pytest.approx(factor if nodes == 6 else 1, rel=0.1)


@pytest.mark.parametrize("wild", [0, 5000, 9e11])
@pytest.mark.parametrize("hours_since", [1, 4, 28])
def test_one_wild_reading_is_not_followed(network, wild, hours_since):
    site = network()
    values = site.counts(10.5)
    values[-hours_since, 0] = wild
    assert site.load(values).table()["n0"][:24].to_numpy() == pytest.approx(site.rates(2)[12:36, 0], rel=0.2)


@pytest.mark.parametrize("trial_days", [0, 4])
def test_a_new_node_borrows_the_shape_from_its_first_hours(network, trial_days):
    site = network()
    values = site.counts(10 + 3 / 24)
    values[:-3, 5] = np.nan
    values[-3 - 24 * trial_days : -3, 5] = np.arange(24 * trial_days) % 17 == 0
    result = site.load(values).publish("node-forecasts")[5]
    assert result["forecast"][5] == pytest.approx(780, rel=0.15)
    assert trial_days or result["basis"] == "similar nodes"


def test_three_readings_a_day_get_a_labelled_forecast(network):
    site = network()
    values = site.counts(4)
    values[np.arange(96) % 7 != 0, 0] = np.nan
    result = site.load(values).publish("node-forecasts")[0]
    assert result["basis"] == "similar nodes"
    assert day_ahead(site) == pytest.approx(1, rel=0.2)


def test_a_sale_leaves_the_profile_alone_and_informs_the_next(network):
    site = network()
    values = site.counts(12)
    values[9 * 24 :] *= 2
    sales = [
        {"name": "sale", "from": site.at(24 * first), "to": site.at(24 * end)} for first, end in ((9, 12), (13, 14))
    ]
    site.send("events", sales)
    assert day_ahead(site.load(values)) == pytest.approx(1, rel=0.05)
    assert site.table()["n0"][24:].sum() == pytest.approx(2 * site.rates(1)[:, 0].sum(), rel=0.07)


def test_a_closure_is_expected_at_its_node_only(network):
    site = network()
    site.send("events", [{"name": "Closure", "node": "n1", "from": site.at(120), "to": site.at(144), "factor": 0}])
    assert day_ahead(site.load(site.counts(5)), "n1") < 0.01
    assert day_ahead(site) == pytest.approx(1, rel=0.05)


def commuting(site, days, holidays):
    rates = site.rates(days)
    day = np.arange(len(rates)) // 24
    rates[(day % 7 >= 5) | np.isin(day, holidays)] = rates[0]
    return np.random.default_rng(0).poisson(rates)


def test_a_public_holiday_is_forecast_like_a_day_of_rest(network):
    # Good Friday is day 46, and Easter Monday day 49.
    peaks = {}
    for country in (None, "GB-ENG"):
        site = network(country=country)
        peaks[country] = site.load(commuting(site, 49, [46])[28 * 24 :], 28 * 24).table()["n0"][[9, 33]].tolist()
    assert peaks[None] == pytest.approx([390, 390], rel=0.1)
    assert peaks["GB-ENG"][0] < 170
    assert peaks["GB-ENG"][1] == pytest.approx(390, rel=0.1)


def test_a_holiday_that_no_calendar_names_is_noticed_by_its_morning(network):
    site = network()
    assert site.load(commuting(site, 16 + 8 / 24, [16])).table()["n0"][1] < 170
    assert site.table()["n0"][25] == pytest.approx(390, rel=0.15)


def test_totals_of_overlapping_shifts_are_unbiased_where_medians_are_zero(network):
    shifts = (Shift("a", "05:00"), Shift("b", "08:00"), Shift("c", "22:00", 12))
    site = network(shifts=shifts)
    site.load(np.random.default_rng(0).poisson(0.25, (21 * 24, 30)))
    totals = site.job("volumes").totals("shift")
    assert site.table().to_numpy().mean() < 0.02
    assert totals.groupby("name")["forecast"].mean().tolist() == pytest.approx([2, 2, 3], rel=0.1)
    assert totals["lead"].unique().tolist() == [6, 9, 23, 30, 33]


def test_shifts_that_do_not_overlap_are_staffed_for_their_mean(network):
    site = network(volumes={"rate_per_person": 0.1}).load(np.random.default_rng(0).poisson(0.25, (21 * 24, 30)))
    assert site.job("volumes").totals("shift")["headcount"].median() == 3


def test_intervals_cover_right_after_a_backfill(network):
    site = network(volumes={"horizon": 744})
    values = site.counts(14 + 31, nodes=30)
    site.load(values[: 14 * 24])
    low, high = (site.table(end)[[f"n{node}" for node in range(30)]].to_numpy() for end in ("low", "high"))
    is_covered = (low <= values[14 * 24 :]) & (values[14 * 24 :] <= high)
    assert 0.76 < is_covered[:48].mean() < 0.85
    assert is_covered[48:].mean() > 0.76
    totals = site.job("volumes").totals("shift").query("lead < 41")
    actual = [values[14 * 24 + row.lead - 1 :][:8, int(row.series[1:])].sum() for row in totals.itertuples()]
    assert 0.68 < ((totals["low"] <= actual) & (actual <= totals["high"])).mean() < 0.92


def test_a_lead_does_not_depend_on_the_horizon(network):
    short, long = (network(volumes={"horizon": horizon}) for horizon in (1, 100))
    values = short.counts(6.3)
    assert short.load(values).table().equals(long.load(values).table()[:1])


def test_no_feature_sees_its_origin_or_later(network):
    values = network().counts(12).astype(np.float32)
    changed = values.copy()
    changed[10 * 24 + 9 :] *= 5
    hours, leads = np.repeat(np.arange(10), 3), np.tile([1, 24, 40], 10)
    plain = [
        Panel(period=HOURS, names="abcdef", start=0, end=288, source=ArraySource(0, one)) for one in (values, changed)
    ]
    ours, theirs = (
        HindcastDay(VolumePanel.of(panel, Covariates()), 10).features(240 + hours, leads) for panel in plain
    )
    assert np.array_equal(ours.base, theirs.base)
    for name, column in (ours.regressors | ours.conditions).items():
        assert np.array_equal(column, (theirs.regressors | theirs.conditions)[name]), name


@pytest.mark.parametrize("model", ["naive", "blend", "boosted", "forest"])
def test_each_named_model_serves_and_survives_a_restart(network, model):
    site = network(models={"volumes": model})
    site.load(site.counts(7)).train()
    assert site.publish("node-forecasts")[0]["model"].startswith(model)
    before = site.table()
    assert before["n0"][:24].to_numpy() == pytest.approx(site.rates(1)[:, 0], rel=0.25)
    site.restart()
    assert site.table().equals(before)


def test_nothing_is_learnt_from_the_holdout(network):
    parts = []
    for factor in (1, 3):
        site = network()
        values = site.counts(7.25)
        values[-36:] *= factor
        training_set = site.load(values).job("volumes").training_set("volumes")
        assert training_set.holdout == site.time(len(values) - 36).timestamp()
        parts.append(training_set.fit("boosted", 1))
    assert parts[0] == parts[1]


def test_a_model_fitted_to_a_constant_stays_bounded_and_recovers(network):
    site = network(models={"volumes": "boosted"})
    site.load(np.full((545, 2), 100.0)).train()
    assert site.publish("node-forecasts")[0]["forecast"] == [100] * 48
    assert len(site.send("volumes", [{"node": "n0", "time": site.at(545), "volume": "NaN"}])) == 1
    site.send("volumes", [{"node": "n0", "time": site.at(545), "volume": 1e12}])
    site.load(np.array([[np.nan, 9e11]]), 545)
    assert site.table("high").max().max() < 200
    for first in range(546, 594, 12):
        assert site.load(np.full((12, 2), 150.0), first).table("high").max().max() < 400
    assert site.table().to_numpy() == pytest.approx(150, rel=0.1)


def test_work_that_comes_ship_by_ship_is_forecast_from_the_latest_hours(network):
    site = network()
    is_working = np.isin(np.arange(58), [0, 11, 12, *range(29, 44), *range(50, 58)])[:, None]
    values = np.random.default_rng(0).poisson(25, (58, 6)) * is_working
    for end in range(26, 59, 4):
        table = site.load(values[:end]).table()
        assert table.max().max() <= 2 * values.max()
        assert end not in (38, 42) or table.loc[1].mean() == pytest.approx(25, rel=0.35)
    hours = site.forecasts()
    assert (hours.loc[hours["high"] > 3, "mean"] > 0.1).all()


def test_days_known_only_as_totals_get_an_interval_as_wide_as_their_noise(network):
    site = network()
    totals = np.random.default_rng(0).normal(1000, 100, (29, 100)).round()
    days = [
        {"node": f"n{node:02}", "time": site.at(24 * day)[:10], "volume": volume}
        for (day, node), volume in np.ndenumerate(totals[:-1])
    ]
    site.send("volumes", days)
    tomorrow = site.job("volumes").totals("day").query("lead == 1")
    assert 0.7 < ((tomorrow["low"] <= totals[-1]) & (totals[-1] <= tomorrow["high"])).mean() < 0.97
    assert (tomorrow["high"] - tomorrow["low"]).mean() < 500
