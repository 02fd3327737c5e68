"""Weeks and months ahead, as a planner asks for them. A node handles 10,000 a day with 3% noise, unless said."""

import warnings

import numpy as np
import pandas as pd
import pytest
from quaycast import DataWarning, backtest, forecast
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.models.long_range.forecaster import DailyForecaster
from quaycast.operators.forecasting.panel import DAYS, ArraySource, Panel
from quaycast.operators.forecasting.volume_panel import VolumePanel
from quaycast.operators.jobs.volumes.cadence import training_sample

SHAPE = 1 + 0.6 * np.sin(np.arange(24) * np.pi / 12)
BOTH = pytest.mark.parametrize("hourly", [False, True], ids=["days", "hours"])
pytestmark = pytest.mark.filterwarnings("ignore::quaycast.DataWarning")


def history(factors, hourly=False, end="2024-06-10", node="a", seed=1):
    rng, days = np.random.default_rng(seed), pd.date_range(end=end, periods=len(factors))
    volumes = 10_000 * np.asarray(factors, float) * (1 + 0.03 * rng.standard_normal(len(days)))
    if not hourly:
        return pd.DataFrame({"node": node, "time": days.strftime("%Y-%m-%d"), "volume": volumes.round()})
    hours = pd.date_range(days[0], periods=24 * len(days), freq="h")
    return pd.DataFrame({"node": node, "time": hours, "volume": rng.poisson((volumes[:, None] * SHAPE / 24).ravel())})


def days_ahead(*data, horizon="31d", node="a", **options):
    rows = forecast(*data, horizon=horizon, by="day", model="blend", **options)
    rows = rows[rows["series"] == node]
    return rows.set_index(rows["time"].dt.strftime("%m-%d"))[["forecast", "low", "high"]] / 10_000


def event(name, day, **more):
    return pd.DataFrame([{"name": name, "from": day, "to": day, **more}])


@BOTH
@pytest.mark.parametrize("last", [[2, 2], [0], [0.4, 0.4]], ids=["sale", "outage", "slump"])
def test_a_short_break_fades_and_the_interval_allows_for_both(hourly, last):
    with pytest.warns(DataWarning, match="suddenly (risen|fallen) at 'a'"):
        days = days_ahead(history([1] * 70 + last, hourly))
    assert days["forecast"].iloc[-1] == pytest.approx(1, abs=0.15)
    assert days["low"].iloc[-1] < 1.02 < days["high"].iloc[-1] + 0.04
    assert days["low"].iloc[1] <= 1.05 * min(last[0], 1)
    assert days["high"].iloc[1] >= 0.95 * max(last[0], 1)


@BOTH
def test_a_break_that_has_lasted_three_weeks_is_the_new_level(hourly):
    days = days_ahead(history([1] * 70 + [2] * 21, hourly))
    assert days["forecast"].to_numpy() == pytest.approx(2, rel=0.06)
    assert days["low"].min() > 1.7


def test_the_recovery_from_a_break_is_no_break():
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        days = days_ahead(history([1] * 70 + [0.5] * 5 + [1] * 6))
    assert days["forecast"].to_numpy() == pytest.approx(1, rel=0.05)


def test_breaks_fade_sooner_where_they_have_always_passed():
    calm, used_to_it = ([1] * 120 + [2, 2] for _ in range(2))
    for first in (10, 23, 48, 57, 81, 100):
        used_to_it[first : first + 2] = [2, 2]
    assert days_ahead(history(used_to_it))["forecast"].iloc[2] < days_ahead(history(calm))["forecast"].iloc[2] - 0.1


@pytest.mark.usefixtures("real_data")
def test_the_sorting_networks_sale_does_not_become_its_month(real_data):
    days = pd.read_csv(real_data / "sorting-network/daily.csv", parse_dates=["Date"])
    rows = forecast(days[days["Date"] <= "2023-11-12"], horizon="18d", timezone="Asia/Shanghai")
    assert rows.loc[rows["time"].dt.day == 30, "forecast"].sum() == pytest.approx(688_746, rel=0.15)


@BOTH
@pytest.mark.parametrize("end", ["2024-11-10", "2024-11-28"])
def test_an_event_does_what_it_did_a_year_ago(hourly, end):
    days = pd.date_range(end=end, periods=400)
    events = pd.concat([event("black friday", day) for day in ("2023-11-24", "2024-11-29")])
    ahead = days_ahead(history(1 + 1.5 * (days == "2023-11-24"), hourly, end), events)["forecast"]
    assert ahead[["11-29", "11-30"]].tolist() == pytest.approx([2.5, 1], rel=0.1)


@BOTH
@pytest.mark.parametrize(
    "is_peak",
    [
        lambda days: days.month == 12,
        lambda days: days.is_month_end | days.is_month_start,
        lambda days: days.is_quarter_end,
        lambda days: (days.month == 11) & (days.day == 11),
        lambda days: (days - pd.Timestamp(0)).days % 10 == 3,
        lambda days: (days - pd.Timestamp(0)).days % 14 < 7,
        lambda days: (days.dayofweek == 0) & (days.day <= 7),
    ],
    ids=["december", "month end", "quarter end", "singles day", "ten days", "alternate weeks", "first monday"],
)
def test_a_rhythm_that_history_has_repeated_comes_again(hourly, is_peak):
    past, ahead = pd.date_range("2021-08-01", "2024-11-05"), pd.date_range("2024-11-06", periods=63)
    days = days_ahead(history(1 + 0.8 * is_peak(past), hourly, past[-1]), horizon="63d")
    assert days["forecast"].to_numpy() == pytest.approx(1 + 0.8 * is_peak(ahead), rel=0.1)


def test_an_accident_of_last_year_does_not_come_again():
    days = pd.date_range(end="2024-06-10", periods=500)
    ahead = days_ahead(history(1 - days.isin(pd.date_range("2023-06-20", periods=3))))
    assert ahead["forecast"].to_numpy() == pytest.approx(1, rel=0.06)


@pytest.mark.parametrize("growth", [1, 1.01, 0.995])
def test_steady_change_is_carried_on_and_covered_in_every_week(growth):
    covered, totals, past = [], [], 150
    for seed in range(30):
        noise = 1 + 0.03 * np.random.default_rng(seed).standard_normal((past + 28, 1))
        values = 10_000 * growth ** np.arange(past + 28)[:, None] * noise
        panel = Panel(period=DAYS, names=["a"], start=19_000, end=19_000 + past, source=ArraySource(19_000, values))
        said, came = DailyForecaster().predict({}, panel, Covariates(per_day=1), 28), values[past:]
        low, high = said.interval()
        covered.append(((low <= came) & (came <= high)).reshape(4, 7).mean(axis=1))
        _, low, high = said.total(slice(7, 14))
        totals.append(low <= came[7:14].sum() <= high)
    assert np.mean(covered, axis=0) == pytest.approx(0.8, abs=0.09)
    assert np.mean(totals) == pytest.approx(0.8, abs=0.15)


@BOTH
def test_each_node_keeps_its_own_habit_on_a_holiday_that_it_has_not_seen(hourly):
    days = pd.date_range("2024-02-01", "2024-05-03")
    shut = days.isin(pd.to_datetime(["2024-03-29", "2024-04-01", "2024-05-01"]))
    both = pd.concat([history(1 - shut, hourly, days[-1]), history(1 + 0 * shut, hourly, days[-1], "b", 2)])
    ascension = [days_ahead(both, country="DE", node=node)["forecast"][["05-08", "05-09"]].tolist() for node in "ab"]
    assert ascension == [pytest.approx([1, 0], abs=0.06), pytest.approx([1, 1], abs=0.06)]


def test_each_holiday_and_the_day_after_it_is_learnt_by_name():
    days = pd.date_range("2022-10-01", "2024-10-05")
    factors = pd.Series(1.0, days)
    factors[["2022-11-24", "2023-11-23"]], factors[["2022-11-25", "2023-11-24"]] = 0.1, 2
    ahead = days_ahead(history(factors, end=days[-1]), horizon="9w", country="US")["forecast"]
    assert ahead[["11-11", "11-28", "11-29", "11-30"]].tolist() == pytest.approx([1, 0.1, 2, 1], abs=0.12)


@BOTH
@pytest.mark.parametrize("name", ["undisclosed promotion", "Competitor depot closure"])
def test_an_events_name_alone_closes_nothing(hourly, name):
    days = days_ahead(history([1] * 30, hourly), event(name, "2024-06-12"), horizon="3d")
    assert days["forecast"].to_numpy() == pytest.approx(1, rel=0.05)


@BOTH
@pytest.mark.parametrize("day", ["06-12", "06-30"])
def test_what_is_stated_for_an_event_is_met_exactly(hourly, day):
    both = pd.concat([history([1] * 30, hourly), history([0.5] * 30, hourly, node="b", seed=2)])

    def totals(**stated):
        events = [event("plan", f"2024-{day}", node="a", **stated)] if stated else []
        rows = forecast(both, *events, horizon="3w", by="day", model="blend")
        return rows.loc[rows["time"].dt.strftime("%m-%d") == day, "forecast"].to_numpy()

    a, b = totals()
    assert totals(factor=1.2) == pytest.approx([1.2 * a, b], abs=1)
    assert totals(volume=1234) == pytest.approx([1234, b], abs=1)
    assert totals(factor=0, send_to="b") == pytest.approx([0, a + b], abs=1)


@BOTH
def test_a_stated_event_of_the_past_leaves_the_level_alone(hourly):
    campaign = pd.DataFrame([{"name": "campaign", "from": "2024-05-22", "to": "2024-06-12", "factor": 1.5}])
    days = days_ahead(history([1] * 40 + [1.5] * 20, hourly), campaign, horizon="4d")
    assert days["forecast"].tolist() == pytest.approx([1.5, 1.5, 1, 1], rel=0.05)


def test_a_volume_stated_for_a_day_that_is_always_shut_is_forecast():
    days = history([1] * 60).loc[lambda rows: pd.to_datetime(rows["time"]).dt.dayofweek < 5]
    ahead = days_ahead(days, event("extra", "2024-06-15", node="a", volume=3000), horizon="1w")["forecast"]
    assert ahead[["06-15", "06-16"]].tolist() == pytest.approx([0.3, 0])


@pytest.mark.parametrize(("hours", "ago"), [(720, 1), (720, 30), (120, 10), (48, 20), (50, 3), (49, 1), (130, 1)])
def test_one_lone_reading_among_zeros_does_not_come_back(hours, ago):
    volumes = np.where(np.arange(hours) == hours - ago, 500, 0)
    rows = forecast(
        pd.DataFrame({"node": "a", "time": pd.date_range("2024-05-01", periods=hours, freq="h"), "volume": volumes}),
        horizon="1w",
    )
    assert (rows["low"] == 0).all()
    assert rows["forecast"].max() < 25


def test_hours_shifts_days_and_weeks_agree_far_ahead():
    past = history([1] * 40, hourly=True, end="2024-06-09")
    hours, *totals = (forecast(past, horizon="13w", by=by, model="blend") for by in ("hour", "shift", "day", "week"))
    shifts, days, weeks = totals
    assert days["forecast"].tolist() == pytest.approx(hours["mean"].to_numpy().reshape(-1, 24).sum(axis=1), abs=0.2)
    assert weeks["forecast"].tolist() == pytest.approx(days["forecast"].to_numpy().reshape(-1, 7).sum(axis=1), abs=1)
    assert shifts["forecast"].iloc[-3] == pytest.approx(hours["mean"].iloc[-26:-18].sum(), abs=0.2)
    spreads = [((rows["high"] - rows["low"]) / rows["mean"]).iloc[-7:].mean() for rows in (hours, shifts, days, weeks)]
    assert spreads == sorted(spreads, reverse=True)


def test_leads_past_two_days_stay_the_same_all_day():
    past = history([1] * 70, hourly=True)
    early, late = (forecast(past[:end], horizon="1w", model="blend").set_index("time") for end in (-20, -9))
    far = late.index[48:].intersection(early.index)
    pd.testing.assert_frame_equal(*(rows.loc[far, ["forecast", "low", "high"]] for rows in (early, late)))


@pytest.mark.parametrize("by", ["hour", "shift", "day", "week"])
def test_far_hours_and_their_totals_are_covered(by):
    past = pd.concat([history([1] * 118, True, "2024-06-09", f"n{seed}", seed) for seed in range(12)])
    rows = backtest(past, since="2024-05-13", every="4w", horizon="4w", by=by, model="blend").forecasts
    assert rows["actual"].between(rows["low"], rows["high"]).mean() == pytest.approx(
        0.8, abs=0.12 if by == "week" else 0.06
    )


def test_a_history_that_repeats_exactly_trains_and_forecasts():
    hours = pd.date_range("2024-01-01", periods=24 * 70, freq="h")
    for rows in (history([1] * 70, True).assign(volume=100 + hours.hour), history([1] * 200).assign(volume=500)):
        said = forecast(rows, horizon="3d", model="boosted")["forecast"]
        assert said.to_numpy() == pytest.approx(rows["volume"].to_numpy()[: len(said)], rel=0.02)


def test_a_young_node_is_unsure_of_next_year():
    days = days_ahead(pd.concat([history([1] * 6), history([1] * 400, node="b")]), horizon="52w")
    assert days["high"].iloc[-1] - days["low"].iloc[-1] > 0.4


def test_a_weekend_is_found_in_noisy_short_periods():
    times = pd.date_range("2025-03-08", "2025-03-28 23:55", freq="5min")
    rates = np.array([8, 8, 8, 8, 8, 6.4, 5.6])[times.dayofweek] * SHAPE[times.hour]
    rows = pd.concat(
        pd.DataFrame({"node": node, "time": times, "volume": np.random.default_rng(seed).poisson(rates)})
        for seed, node in enumerate("abc")
    )
    days = days_ahead(rows, horizon="2d", period="5min")
    assert 10_000 * days["forecast"].to_numpy() == pytest.approx([288 * 6.4, 288 * 5.6], rel=0.08)


def test_an_old_site_made_afresh_gives_the_same_forecasts(network):
    site = network(country="DE", volumes={"horizon": 72}, training=False)
    values = site.counts(92, nodes=2)
    flags = [
        {"name": "x", "time": site.at(24 * day), "value": day * 7 % 5, "known_from": "1970-01-01T00:00:00Z"}
        for day in range(99)
    ]
    assert not site.send("covariates", flags)
    site.load(values[: 90 * 24]).publish()
    for day in (90, 91):
        site.load(values[24 * day : 24 * day + 24], 24 * day).publish()
    before = site.forecasts()
    site.restart()
    pd.testing.assert_frame_equal(site.forecasts(), before, check_exact=True)


@pytest.mark.parametrize(("days", "nodes"), [(100, 150), (700, 100), (1825, 64)])
def test_a_longer_history_is_judged_on_fewer_nodes(days, nodes):
    names, source = [str(node) for node in range(200)], ArraySource(0, np.ones((days, 200)))
    panel = Panel(period=DAYS, names=names, start=0, end=days, source=source)
    assert training_sample(VolumePanel.of(panel, Covariates(per_day=1))).nodes == nodes


@pytest.mark.parametrize("age", [10, 11, 12, 43, 44, 45])
def test_a_young_node_has_no_trend_from_its_first_change(age):
    values = np.random.default_rng(0).poisson(100, (200, 40)).astype(np.float32)
    values[:-age, 20:] = np.nan
    panel = Panel(period=DAYS, names=list(map(str, range(40))), start=0, end=200, source=ArraySource(0, values))
    parts = DailyForecaster().predict({}, panel, Covariates(per_day=1), 28).parts()
    assert np.abs(parts["trend"][-1, 20:]).mean() < 0.5
