"""Scenarios, rosters, reasons and comparisons, used as a planner uses them."""

import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from quaycast import backtest, forecast
from quaycast.daemon.commands import app
from quaycast.daemon.errors import UserError
from quaycast.operators.forecasting.registry import SEASONAL_NAIVE
from typer.testing import CliRunner

# Four weeks from a Monday, so the forecast starts on Monday 31 March.
HOURS = pd.date_range("2025-03-03", periods=28 * 24, freq="h")
SIZES = {"A": 400, "B": 200, "C": 100}
QUICK = {"model": "blend", "absent": "missing"}
TUESDAY = {"from": "2025-04-01", "to": "2025-04-01"}
pytestmark = pytest.mark.filterwarnings("ignore::quaycast.daemon.notebook.DataWarning")


@cache
def volumes():
    shape = 1 + 0.6 * np.sin((HOURS.hour.to_numpy() - 8) * np.pi / 12)
    counts = np.random.default_rng(0).poisson(shape[:, None] * list(SIZES.values()))
    return pd.DataFrame(counts, HOURS.rename("time"), pd.Index(SIZES, name="node")).stack().reset_index(name="volume")


def table(*rows):
    return pd.DataFrame(rows)


def days(*data, **options):
    rows = forecast(volumes(), *data, by="day", horizon="3d", **QUICK | options)
    return rows.set_index(["series", rows["time"].dt.day_name().str[:3]])


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    volumes().to_csv("volumes.csv", index=False)


@pytest.mark.parametrize("content", ["", "name,from,to,node,factor\n"])
def test_an_empty_scenario_differs_by_nothing(content):
    Path("none.csv").write_text(content)
    rows, plain = (forecast("volumes.csv", model="boosted", scenario=each) for each in ("none.csv", None))
    assert (rows["difference"] == 0).all()
    assert rows.attrs["overloads"] == []
    pd.testing.assert_frame_equal(rows[plain.columns], plain)


def test_a_closures_volume_goes_elsewhere_and_overloads_the_receiver():
    closure = table({"name": "flood", **TUESDAY, "node": "A", "factor": 0, "send_to": "B"})
    rows = days(table({"node": "B", "capacity": 500}, {"node": "A", "capacity": 600}), scenario=closure)
    assert rows.loc[("A", "Tue"), "forecast"] == 0
    assert rows.loc[("B", "Tue"), "difference"] == pytest.approx(rows.loc[("A", "Tue"), "base"], rel=0.01)
    assert (rows.drop([("A", "Tue"), ("B", "Tue")])["difference"] == 0).all()
    assert rows.loc[rows["overload"] != "", "overload"].to_dict() == {("A", "Tue"): "goes", ("B", "Tue"): "appears"}
    assert {(one["series"], one["change"]) for one in rows.attrs["overloads"]} == {("A", "goes"), ("B", "appears")}


def test_a_factor_and_a_figure_set_by_hand():
    campaign = table({"name": "campaign", **TUESDAY, "node": "A", "factor": 1.2})
    contract = table({"name": "contract", **TUESDAY, "node": "C", "volume": 5000})
    groups = table(*({"node": node, "group": "all"} for node in SIZES))
    rows = days(groups, scenario=[campaign, contract]).xs("Tue", level=1)
    assert rows.loc["A", "forecast"] == pytest.approx(1.2 * rows.loc["A", "base"], rel=1e-3)
    assert rows.loc["C", "forecast"] == pytest.approx(5000, rel=1e-3)
    assert rows.loc["group:all", "difference"] == pytest.approx(rows.loc[list(SIZES), "difference"].sum())


def test_a_scenarios_capacity_replaces_the_bases_whatever_their_dates():
    table({"node": "A", "capacity": 500, "valid_from": "2025-03-10"}).to_csv("capacities.csv", index=False)
    table({"node": "A", "capacity": 900}, {"node": "Z", "capacity": 1}).to_csv("more.csv", index=False)
    done = run("forecast volumes.csv capacities.csv --scenario more.csv --model blend --out rows.csv")
    assert [line.split()[:3] for line in done.stdout.splitlines()[2:]] == [["A", "load-capacity", "goes"]] * 2
    assert "names Z" in done.stderr
    assert set(pd.read_csv("rows.csv").query("series == 'A'")["overload"].dropna()) == {"goes"}


def test_a_route_plan_without_a_date_applies_from_the_origin():
    before = table(
        {"origin": "A", "destination": "B", "volume": 4800}, {"origin": "A", "destination": "C", "volume": 2400}
    )
    rows = days(before, scenario=table({"origin": "A", "destination": "C"})).xs("Mon", level=1)
    assert rows["difference"].to_dict() == pytest.approx({"A": 0, "B": -4800, "C": 4800}, abs=300)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (table({"site": "elsewhere", "node": "A", "capacity": 1}), "the site 'elsewhere'"),
        (table({"colour": "red"}), "has the columns colour"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_a_scenario_that_cannot_apply_is_refused(scenario, message):
    with pytest.raises((UserError, OSError), match=message):
        forecast(volumes(), scenario=scenario)


@pytest.fixture
def calls():
    """A is at the berth until about 20:00, and B is due there at 12:00."""
    start, ship = pd.Timestamp("2025-03-01"), {"berth": "B1", "discharge_moves": 600, "load_moves": 600}
    past = [
        ship | {"call": f"c{n}", "cranes": cranes, "arrival": at, "departure": at + pd.Timedelta(hours=36 / cranes)}
        for n, at in enumerate(pd.date_range(end=start - pd.Timedelta(days=1), periods=60))
        for cranes in [2 + n % 3]
    ]
    here = ship | {"call": "A", "cranes": 3, "arrival": start + pd.Timedelta(hours=8)}
    return table(*past, here, ship | {"call": "B", "cranes": 3, "planned_arrival": start + pd.Timedelta(hours=12)})


def test_calls_show_their_turn_at_the_berth(calls):
    a, b = (row for _, row in forecast(calls).iterrows())
    assert (b["blocked_by"], b["wait_hours"]) == ("A", pytest.approx(8, abs=2))
    assert a["departure"] <= b["expected_berthing"] < b["departure_low"] < b["departure"] < b["departure_high"]
    calls.to_csv("calls.csv", index=False)
    assert f"{b['departure']:%Y-%m-%d %H:%M}" in run("forecast calls.csv").stdout
    run("forecast calls.csv --out rows.csv")
    assert pd.read_csv("rows.csv")["expected_berthing"].iloc[1] == b["expected_berthing"].isoformat()


@pytest.mark.parametrize(
    "change", [{"berth": "B2"}, {"planned_arrival": "2025-03-02 12:00"}, {"arrival": "2025-03-02 12:00"}]
)
def test_a_call_that_is_moved_no_longer_waits(calls, change):
    rows = forecast(calls, scenario=table({"call": "B"} | change))
    a, b = (row for _, row in rows.iterrows())
    assert (b["wait_hours"], b["base_wait_hours"] > 5, a["departure_difference"]) == (0, True, 0)
    assert ("conflict", "goes") in {(one["kind"], one["change"]) for one in rows.attrs["overloads"]}


def test_more_cranes_on_one_ship_bring_the_next_one_forward(calls):
    rows = forecast(calls, scenario=table({"call": "A", "cranes": 4}))
    assert rows["departure_difference"].tolist() == pytest.approx([-3, -3], abs=1.5)
    gone = forecast(calls, scenario=table({"call": "B", "deleted": True})).set_index("series").loc["B"]
    assert np.isnan(gone["forecast"])
    assert gone["base"] > 0


def alongside():
    """A has had three cranes for six hours, and will overrun. B is due behind it."""
    a = {"call": "A", "planned_arrival": "2025-03-03 06:00", "planned_departure": "2025-03-04 01:00", "cranes": 3}
    b = {"call": "B", "planned_arrival": "2025-03-03 13:00", "planned_departure": "2025-03-03 20:00"}
    calls = table(a | {"arrival": "2025-03-03 06:00", "discharge_moves": 1800}, b | {"discharge_moves": 400})
    times = pd.date_range("2025-03-03 06:30", "2025-03-03 12:00", freq="48s", inclusive="left")
    moves = pd.DataFrame({"time": times, "container": range(len(times)), "call": "A", "kind": "discharge"})
    return calls.assign(berth="B1", load_moves=0), moves.assign(quay_crane=[f"Q{n % 3}" for n in moves.index])


@pytest.mark.parametrize("cranes", [2, 3, 6])
def test_other_cranes_on_a_ship_at_work_change_all_that_is_left_of_its_stay(cranes):
    change = table({"call": "A", "cranes": cranes})
    a = forecast(*alongside(), job="berth", scenario=change).iloc[0]
    assert a["forecast"] - 6 == pytest.approx((a["base"] - 6) * 3 / cranes, rel=0.1)
    shifts = forecast(*alongside(), job="workload", scenario=change).query("lead == 1").set_index("series")
    assert shifts.loc["gangs", "forecast"] == pytest.approx(cranes, abs=0.3)
    assert shifts.loc["lifts", "forecast"] == pytest.approx(8 * 25 * cranes, rel=0.2)


@pytest.mark.parametrize("field", ["arrival", "planned_arrival"])
def test_a_ship_that_is_put_off_past_its_window_takes_the_window_along(field):
    rows = forecast(alongside()[0], scenario=table({"call": "B", field: "2025-03-05 13:00"}))
    b = rows.iloc[1]
    assert (f"{b['expected_berthing']:%d %H:%M}", b["wait_hours"], b["difference"]) == ("05 13:00", 0, 0)


def parts_of(rows):
    return rows.loc[:, "level":].select_dtypes(float)


@pytest.mark.parametrize("options", [{}, {"by": "day"}, {"by": "shift"}, {"period": "1d"}, {"model": SEASONAL_NAIVE}])
def test_parts_add_up_to_the_mean(options):
    groups = table({"node": "A", "group": "north"}, {"node": "B", "group": "north"})
    sale = table({"name": "sale", **TUESDAY, "factor": 1.3})
    rows = forecast(volumes(), groups, sale, explain=True, **QUICK | options)
    assert parts_of(rows).sum(axis=1).to_numpy() == pytest.approx(rows["mean"].to_numpy(), abs=1e-5)
    assert ("other_model" in rows) == ("model" in options)
    north, *nodes = (parts_of(rows[rows["series"] == name]).to_numpy() for name in ("group:north", "A", "B"))
    assert north == pytest.approx(sum(nodes), abs=1e-5)


def test_an_event_that_was_seen_before_is_credited_with_its_size():
    rows = volumes().copy()
    dates = ["2025-03-11", "2025-03-20", "2025-04-01"]
    rows.loc[rows["time"].dt.strftime("%F").isin(dates), "volume"] *= 2
    sales = table(*({"name": "sale", "from": date, "to": date} for date in dates))
    found = forecast(rows, sales, by="day", explain=True, **QUICK).pivot(index="time", columns="series", values="event")
    assert found.to_numpy() == pytest.approx(24 * np.array([[0, 0, 0], list(SIZES.values())]), rel=0.1)


def test_a_covariate_is_credited_with_its_size():
    hours = pd.date_range(end="2025-04-01 23:00", periods=122 * 24, freq="h")
    rng = np.random.default_rng(1)
    is_on = np.append(rng.random(120) < 0.3, [0, 1]).repeat(24)
    promotion = pd.DataFrame({"name": "promotion", "time": hours, "value": is_on})
    rows = pd.concat(
        pd.DataFrame({"node": node, "time": hours, "volume": rng.poisson(size * (1 + 0.5 * is_on))})[:-48]
        for node, size in SIZES.items()
    )
    found = forecast(rows, promotion, by="day", explain=True, **QUICK)
    off, on = found.pivot(index="time", columns="series", values="covariate:promotion").to_numpy()
    assert on - off == pytest.approx(0.5 * 24 * np.array(list(SIZES.values())), rel=0.1)


def test_a_roster_under_a_scenario():
    Path("staff.toml").write_text("[defaults]\nvolumes.rate_per_person = 25\n")
    busy = table({"name": "sale", "from": "2025-03-31", "to": "2025-04-02", "node": "A", "factor": 2})
    rows = forecast(volumes(), roster=True, scenario=busy, config="staff.toml", **QUICK).set_index("series")
    assert rows.loc["A", "people"].to_numpy() == pytest.approx(2 * rows.loc["A", "base"].to_numpy(), abs=1)
    assert (rows.loc["B", "difference"] == 0).all()
    run("forecast volumes.csv --roster --config staff.toml --model blend --out roster.csv")
    assert pd.read_csv("roster.csv")["people"].tolist() == rows["base"].tolist()


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ("", {}, "volumes.rate_per_person"),
        ("volumes.rate_per_person = 9", {"by": "day"}, "neither --by"),
        ("volumes.rate_per_person = 9", {"period": "1d"}, "shorter one"),
        ("volumes.rate_per_person = 9\nshifts = []", {}, "`shifts`"),
    ],
)
def test_a_roster_that_cannot_be_made_says_why(settings, options, message):
    Path("staff.toml").write_text(f"[defaults]\n{settings}\n")
    with pytest.raises(UserError, match=message):
        forecast(volumes(), roster=True, config="staff.toml", **QUICK | options)


def test_hours_in_no_shift_are_pointed_out():
    Path("staff.toml").write_text('[defaults]\nvolumes.rate_per_person = 9\nshifts = [{name = "day", start = "08:00"}]')
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        forecast(volumes(), roster=True, config="staff.toml", **QUICK)
    assert any("no shift" in str(warning.message) for warning in said)


def cross_validation(actuals, step, cutoffs, leads):
    """As Nixtla gives it: a perfect model with an interval, and one that is a tenth too high."""
    rows = actuals.rename(columns={"node": "unique_id", "time": "ds", "volume": "y"})
    rows = pd.concat(
        rows[rows["ds"].between(cutoff + step, cutoff + leads * step)].assign(cutoff=cutoff)
        for cutoff in pd.to_datetime(cutoffs)
    )
    ends = {"Exact-lo-80": rows["y"] - 1, "Exact-hi-80": rows["y"] + 1, "Exact-lo-95": 0}
    return rows.assign(Exact=rows["y"], **ends, High=1.1 * rows["y"])


def test_a_nixtla_table_is_scored_on_the_rows_that_both_have():
    theirs = cross_validation(volumes(), pd.Timedelta(hours=1), ["2025-03-28 23:00", "2025-03-20 23:00"], 6)
    theirs.to_csv("cv.csv")
    done = run("backtest volumes.csv --from 2025-03-28 --every 1d --model blend --compare cv.csv --out scores")
    assert "Exact: 18 of its 36 forecasts match" in done.stderr
    compared = json.loads(Path("scores/scores.json").read_text())["volumes"]["compared"]
    assert {name: (own["count"], own["wape"], own["coverage"]) for name, own in compared.items()} == {
        "Exact": (18, 0, 100),
        "High": (18, 10, None),
    }
    same = pd.read_csv("scores/forecasts.csv").dropna(subset="compared:High")
    assert set(same["origin"]) == {"2025-03-29T00:00:00+00:00"}
    assert compared["High"]["quaycast"]["mae"] == pytest.approx((same["forecast"] - same["actual"]).abs().mean(), 1e-3)


@pytest.mark.parametrize("options", [{"period": "1d"}, {"by": "day"}, {}])
def test_a_nixtla_table_of_days(options):
    daily = volumes().groupby(["node", volumes()["time"].dt.floor("D")])["volume"].sum().reset_index()
    theirs = cross_validation(daily, pd.Timedelta(days=1), ["2025-03-27"], 2)
    history = volumes() if options else daily.assign(time=daily["time"].dt.strftime("%F"))
    options |= {"since": "2025-03-28", "every": "1d", "horizon": "2d", "timezone": "Europe/Berlin"}
    found = backtest(history, compare=theirs, **QUICK | options).scores["volumes"]["compared"]["Exact"]
    assert (found["count"], found["wape"]) == (6, 0)


def test_a_nixtla_table_of_months_labelled_by_their_ends():
    ends = pd.date_range("2020-01-31", periods=48, freq="ME")
    months = pd.DataFrame({"month": ends.strftime("%Y-%m"), "teu": 1000 + np.arange(48) * 7 % 50})
    theirs = pd.DataFrame(
        {"unique_id": "total", "ds": ends[45:], "cutoff": ends[44], "Exact": months["teu"][45:].array}
    )
    found = backtest(months, since="2023-10", model="naive", compare=theirs).scores["throughput"]["compared"]["Exact"]
    assert (found["count"], found["wape"]) == (3, 0)


def test_our_own_backtest_and_a_plain_table_can_be_compared():
    volumes().replace({"node": {"A": "=A"}}).to_csv("volumes.csv", index=False)
    run("backtest volumes.csv --from 2025-03-29 --every 12 --model blend --timezone Asia/Tokyo --out first")
    plain = table({"node": "B", "time": "2025-03-29 13:00", "plan": 300})
    options = {"since": "2025-03-29", "every": 12, "timezone": "Asia/Tokyo"}
    scores = backtest("volumes.csv", compare=["first/forecasts.csv", plain], **QUICK | options).scores["volumes"]
    own = scores["compared"]["forecasts"]
    assert [own[name] for name in ("count", "wape", "coverage")] == [
        scores[name] for name in ("count", "wape", "coverage")
    ]
    assert scores["compared"]["plan"]["count"] == 2


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (
            table({"unique_id": "A", "ds": "2025-03-30 06:00", "cutoff": "2025-03-30 05:00", "M": 1}),
            "matches no.*05:00",
        ),
        (table({"unique_id": "A", "ds": "2025-03-30 06:00", "y": 1}), "a column for each model"),
        (table(*[{"node": "A", "time": "2025-03-30 06:00", "forecast": 1}] * 2), "two forecasts of A"),
        (table({"node": "A", "time": "soon", "forecast": 1}), "line 1.*'soon'"),
    ],
)
def test_forecasts_that_cannot_be_compared_say_why(theirs, message):
    with pytest.raises(UserError, match=message):
        backtest(volumes(), since="2025-03-30", every="1d", compare=theirs, **QUICK)


def test_a_new_hub_gets_what_the_old_one_loses():
    before = table(
        {"origin": "A", "destination": "B", "volume": 4800}, {"origin": "A", "destination": "C", "volume": 2400}
    )
    after = table(*({"origin": "A", "destination": hub, "valid_from": "2025-04-01"} for hub in ("New", "C")))
    groups = table(*({"node": node, "group": "hubs"} for node in ("B", "C", "New")))
    rows = days(before, groups, table({"node": "New", "capacity": 250}), scenario=after, explain=True)
    changes = rows["difference"].unstack()
    assert (changes["Mon"] == 0).all()
    assert changes["Tue"].to_dict() == pytest.approx(
        {"A": 0, "B": -4800, "C": 0, "New": 4800, "group:hubs": 0}, abs=150
    )
    new = rows.loc[("New", "Tue")]
    assert 1.2 * new["low"] < new["mean"] == pytest.approx(new["route_change"])
    assert (new["overload"], new["level"], new["event"]) == ("appears", 0, 0)
    hours = forecast(volumes(), before, after, **QUICK).pivot(index="lead", columns="series", values="mean")
    assert hours["New"][24:].to_numpy() == pytest.approx(hours["B"][:24].to_numpy(), rel=0.2)


def test_overloads_far_ahead_are_all_reported():
    sales = table(
        *({"name": "sale", "from": day, "to": day, "node": "C", "factor": 2} for day in ("2025-04-08", "2025-04-15"))
    )
    rows = forecast(volumes(), table({"node": "C", "capacity": 220}), scenario=sales, horizon="21d", **QUICK)
    assert [(one["from"][:10], one["change"]) for one in rows.attrs["overloads"]] == [
        ("2025-04-08", "appears"),
        ("2025-04-15", "appears"),
    ]


def test_a_plan_that_begins_at_the_origin_is_a_reason():
    before = table(
        {"origin": "A", "destination": "B", "volume": 4800}, {"origin": "A", "destination": "C", "volume": 2400}
    )
    rows = days(before, scenario=table({"origin": "A", "destination": "C"}), explain=True)
    assert rows["route_change"].to_numpy() == pytest.approx(rows["difference"].to_numpy(), abs=150)


def test_a_group_that_only_the_scenario_defines_has_its_nodes_base():
    groups = table(*({"node": node, "group": "coast"} for node in "AB"))
    campaign = table({"name": "campaign", **TUESDAY, "node": "A", "factor": 2})
    rows = days(table({"node": "A", "capacity": 10**6}), scenario=[groups, campaign])
    figures = ["base", "difference"]
    sums = rows.loc["A", figures] + rows.loc["B", figures]
    pd.testing.assert_frame_equal(rows.loc["group:coast", figures], sums, atol=0.02)


@pytest.mark.parametrize(
    ("time", "by", "volume"), [("2025-04-01", "day", 5000), ("2025-04-01 10:00", None, 900), ("2025-03-31", "day", 0)]
)
def test_a_scenarios_volume_that_lies_ahead_is_a_figure_set_by_hand(time, by, volume):
    rows = forecast(volumes(), scenario=table({"node": "C", "time": time, "volume": volume}), by=by, **QUICK)
    (changed,) = rows.loc[rows["difference"] != 0].itertuples()
    assert (changed.series, changed.time) == ("C", pd.Timestamp(time, tz="UTC"))
    assert changed.mean == pytest.approx(volume, rel=1e-3)


@pytest.mark.parametrize(("by", "count"), [("day", 6), ("shift", 15)])
def test_other_forecasts_of_shorter_periods_are_summed_into_our_totals(by, count):
    # The last of their hours make no whole total.
    theirs = cross_validation(volumes(), pd.Timedelta(hours=1), ["2025-03-27 23:00"], 50)
    options = {"since": "2025-03-28", "every": "1d", "horizon": "3d", "by": by}
    compared = backtest(volumes(), compare=theirs, **QUICK | options).scores["volumes"]["compared"]
    assert [(own["count"], own["wape"], own["coverage"]) for own in compared.values()] == [
        (count, 0, None),
        (count, 10, None),
    ]


def test_other_forecasts_of_days_are_not_scored_against_midnights():
    theirs = table(*({"node": "A", "time": day, "plan": 9600} for day in ("2025-03-29", "2025-03-30")))
    with pytest.raises(UserError, match="add --by day"):
        backtest(volumes(), since="2025-03-29", every="1d", compare=theirs, **QUICK)


def test_a_site_of_days_does_not_keep_another_from_its_shifts():
    daily = table(*({"site": "days", "node": "D", "time": f"2025-03-{day}", "volume": 90} for day in range(10, 31)))
    sites = volumes().assign(site="hours"), daily
    with pytest.warns(UserWarning, match="days: This site is left out"):
        assert set(forecast(*sites, by="shift", **QUICK)["site"]) == {"hours"}
    with pytest.warns(UserWarning, match="days: This site is left out"):
        assert set(backtest(*sites, since="2025-03-30", every="1d", by="shift", **QUICK).forecasts["site"]) == {"hours"}


def test_a_new_hub_follows_its_donors_season_and_the_events_of_all_nodes():
    dates = pd.date_range("2022-01-01", "2025-10-31")
    counts = np.random.default_rng(0).poisson(np.where(dates.month == 12, 3600, 2000))
    history = pd.DataFrame({"node": "old", "time": dates.strftime("%F"), "volume": counts})
    before, after = (table({"origin": "depot", "destination": hub, "volume": 2000}) for hub in ("old", "new"))
    strike = table({"name": "strike", "from": "2025-11-12", "to": "2025-11-12", "factor": 0})
    rows = forecast(history, before, strike, scenario=after, period="1d", horizon="8w", keep="names", **QUICK)
    difference = rows.pivot(index="lead", columns="series", values="difference")
    assert (difference["new"][12], difference["old"][45] < -3000) == (0, True)
    assert difference["new"].tolist() == pytest.approx((-difference["old"]).tolist(), rel=0.03)


def test_a_member_may_be_a_group_under_its_bare_name():
    rows = days(table({"node": "A", "group": "coast"}), scenario=table({"node": "coast", "group": "all"}))
    assert rows.loc["group:all", "mean"].tolist() == rows.loc["A", "mean"].tolist()
