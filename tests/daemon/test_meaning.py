"""Valid records that together mean something else: each is put right, said, or stops the command."""

import warnings
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from quaycast.daemon import notebook
from quaycast.daemon.errors import UserError
from quaycast.daemon.files.reader import Reading
from quaycast.daemon.kafka.feeding import in_time_order
from quaycast.daemon.offline.inputs import Inputs
from quaycast.daemon.offline.notes import Reporter
from quaycast.daemon.settings import Settings
from quaycast.daemon.simulator.demo_sites import demo_sites
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.terminal import simulate_terminal

NODES = ("SC1", "SC10", "Zürich")


def volumes(step="h", days=9, nodes=NODES, seed=0, start="2024-03-01"):
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=days), freq=step, inclusive="left")
    shape = 400 + 250 * np.sin(2 * np.pi * times.hour.to_numpy() / 24)
    chance = np.random.default_rng(seed)
    rows = [pd.DataFrame({"node": node, "time": times, "volume": chance.poisson(shape)}) for node in nodes]
    return pd.concat(rows, ignore_index=True)


def throughput(count=48):
    teu = np.random.default_rng(0).normal(90_000, 5000, count).round()
    return pd.DataFrame({"month": pd.date_range("2019-07", periods=count, freq="MS"), "teu": teu})


@cache
def _terminal():
    return simulate_terminal(1, datetime(2024, 3, 1, tzinfo=UTC), 3)


def moves():
    rows = pd.DataFrame(_terminal()["moves"])
    return rows.assign(time=pd.to_datetime(rows["time"]).dt.tz_localize(None))


def calls():
    arrivals = pd.date_range("2024-01-01 06:00", periods=60, freq="19h")
    times = {"arrival": arrivals.astype(str), "departure": (arrivals + pd.Timedelta("14h")).astype(str)}
    figures = {"discharge_moves": 400 + np.arange(60), "load_moves": 500, "cranes": 3}
    return pd.DataFrame({"call": [f"C{number}" for number in range(60)], **times, **figures})


def covariates():
    return volumes(nodes=["SC1"]).rename(columns={"volume": "value"}).assign(name="orders")


def changed(rows, row, **fields):
    rows = rows.copy()
    for name, value in fields.items():
        rows.loc[rows.index[row], name] = value(rows[name].iloc[row]) if callable(value) else value
    return rows


def read(*data, timezone=None, absent=None, is_fed=False, **options):
    reporter, stated = Reporter(*[lambda _: None] * 3), {"timezone": timezone, "absent": absent}
    return Inputs(data, Reading(**options), Settings(), stated, reporter, is_fed)


def said(inputs):
    return "\n".join(inputs.notes)


def held(inputs, kind, site="default"):
    rows = inputs.recording.sites[site][kind].to_pandas()
    return rows.assign(time=pd.to_datetime(rows["time"], unit="s")) if "time" in rows else rows


def forecast(*data, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rows = notebook.forecast(*data, **options)
    return rows, "\n".join(str(one.message) for one in caught if one.category is notebook.DataWarning)


def quick(*data, **options):
    return forecast(*data, model="blend", horizon=3, **options)


@pytest.mark.parametrize("years", [1, -1, -20])
@pytest.mark.parametrize(
    ("kind", "make", "column"),
    [
        ("volumes", volumes, "time"),
        ("volumes", lambda: volumes("D", 60), "time"),
        ("moves", moves, "time"),
        ("throughput", lambda: throughput(11), "month"),
    ],
)
def test_a_row_with_a_mistyped_year_is_left_out_by_its_line(kind, make, column, years):
    rows = make()
    inputs = read(changed(rows, 5, **{column: lambda time: time + pd.DateOffset(years=years)}))
    assert "line 6: " in said(inputs)
    assert "mistyped" in said(inputs)
    assert held(inputs, kind)["offset"].tolist() == [line for line in range(1, len(rows) + 1) if line != 6]


def test_a_late_row_does_not_move_the_forecast():
    late = changed(volumes(), 30, time=lambda time: time + pd.DateOffset(years=1))
    rows, told = quick(late)
    pd.testing.assert_frame_equal(rows, quick(volumes().drop(30))[0])
    assert "2025-03-02 06:00 lies 357 days after the rest of the volumes" in told
    assert len(held(read(late, keep=["stray-dates"]), "volumes")) == len(late)


def test_a_call_that_leaves_a_year_late_is_left_out():
    inputs = read(changed(calls(), 20, departure=lambda text: "2025" + text[4:]))
    assert "line 21: " in said(inputs)
    assert "C20" not in set(held(inputs, "calls")["call"])


def test_a_stray_covariate_is_named_and_kept():
    inputs = read(volumes(), changed(covariates(), 3, time=pd.Timestamp("2025-03-01")))
    assert "DataFrame 2, line 4: 2025-03-01 00:00 lies" in said(inputs)
    assert len(held(inputs, "covariates")) == len(covariates())


def test_a_whole_day_far_ahead_may_be_real_and_stops_the_command():
    rows = pd.concat([volumes(days=20), volumes(days=1, start="2025-03-21")])
    with pytest.raises(UserError, match=r"--fix stray-dates .* --keep stray-dates"):
        read(rows)
    assert len(held(read(rows, fix=["stray-dates"]), "volumes")) == len(volumes(days=20))


@pytest.mark.parametrize("spelling", [str.lower, lambda name: name.replace("C", "C 0"), lambda name: name + "."])
def test_other_spellings_of_a_node_are_put_right_in_every_kind(spelling):
    one, ten = spelling("SC1"), spelling("SC10")
    inputs = read(
        volumes(),
        pd.DataFrame({"node": [one, "zurich"], "capacity": 500}),
        pd.DataFrame(
            [{"name": "x", "from": "2024-03-10", "to": "2024-03-10", "node": one, "factor": 0, "send_to": ten}]
        ),
        pd.DataFrame({"origin": [one], "destination": ten}),
        pd.DataFrame({"node": [one, ten], "group": "north"}),
        covariates().assign(node=one),
    )
    assert held(inputs, "capacities")["node"].tolist() == ["SC1", "Zürich"]
    assert held(inputs, "events")[["node", "send_to"]].to_numpy().tolist() == [["SC1", "SC10"]]
    assert list(held(inputs, "routes")["routes"][0]) == [{"origin": "SC1", "destination": "SC10", "volume": None}]
    assert held(inputs, "groups")["node"].tolist() == ["SC1", "SC10"]
    assert set(held(inputs, "covariates")["node"]) == {"SC1"}
    assert said(inputs).count(f"{one!r} as 'SC1'") == 5


CLOSURE = {"name": "strike", "from": "2024-03-10", "to": "2024-03-10", "factor": 0}


@pytest.mark.parametrize(
    "rows",
    [
        [{"node": "Zurch", "capacity": 5}],
        [{"node": "SC1", "capacity": 5}, {"node": "Zürch", "capacity": 5}],
        [CLOSURE | {"node": "Zürch"}],
        [CLOSURE | {"node": "SC1", "send_to": "Zürch"}],
        [{"origin": "Zürch", "destination": "Bern"}],
        [{"node": "Zürch", "group": "north"}],
        [{"name": "rain", "time": "2024-03-02 08:00", "value": 1, "node": "Zürch"}],
    ],
)
def test_a_name_that_matches_nothing_stops_the_command(rows):
    with pytest.raises(UserError, match=r"'Z.rch'.*--keep names"):
        read(volumes(), pd.DataFrame(rows))
    assert "rch" not in said(read(volumes(), pd.DataFrame(rows), keep=["names"]))
    assert "rch" not in said(read(volumes(), pd.DataFrame(rows), is_fed=True))


def test_a_list_that_covers_more_nodes_than_the_history_gets_a_note():
    capacities = pd.DataFrame({"node": ["SC1", "SC11", "group:north"], "capacity": 5})
    inputs = read(volumes(), capacities, pd.DataFrame({"node": ["SC1"], "group": "north"}))
    assert "line 2: the capacities name 'SC11'" in said(inputs)


def test_a_node_that_a_plan_opens_may_have_a_capacity():
    plan, capacity = (
        pd.DataFrame({"origin": ["SC1"], "destination": "Bern"}),
        pd.DataFrame({"node": ["Bern"], "capacity": 5}),
    )
    (note,) = doubts(read(volumes(), plan, capacity))
    assert "the routes name 'Bern'" in note


def test_a_scenarios_names_are_checked_against_its_base():
    rows, told = quick(volumes(), scenario=pd.DataFrame([CLOSURE | {"node": "sc 1"}]))
    assert rows.groupby("series")["forecast"].sum().astype(bool).to_dict() == {
        "SC1": False,
        "SC10": True,
        "Zürich": True,
    }
    assert "'sc 1' as 'SC1'" in told
    assert "no forecast to change" not in told
    with pytest.raises(UserError, match=r"'Zürch' \(perhaps 'Zürich'\)"):
        quick(volumes(), scenario=pd.DataFrame([CLOSURE | {"node": "SC1", "send_to": "Zürch"}]))


def test_capacities_without_the_volumes_site_join_it():
    capacities, east = pd.DataFrame({"node": ["SC1"], "capacity": 5}), volumes().assign(site="east")
    for rows in (capacities, capacities.assign(site="East")):
        inputs = read(east, rows)
        assert inputs.site_names == ["east"]
        assert held(inputs, "capacities", "east")["node"].tolist() == ["SC1"]
        assert "are taken for those of 'east'" in said(inputs)
    with pytest.raises(UserError, match="FILE:site=NAME"):
        read(east, volumes().assign(site="west"), capacities)
    with pytest.raises(UserError, match="Add --site east"):
        read(volumes(), capacities.assign(site="east"))


@pytest.mark.parametrize(("stride", "noun"), [(3, "quarters"), (6, "half years"), (12, "years")])
def test_longer_periods_are_not_taken_for_months(stride, noun):
    with pytest.raises(UserError, match=f"totals of {noun}"):
        read(throughput()[::stride])


@pytest.mark.parametrize(
    "columns",
    [
        {"month": ["2023-Q1", "2023-Q2"], "teu": 5},
        {"Date": pd.period_range("2023", periods=2, freq="Q"), "TEU": 5},
        {"Period": ["Q1 2023", "Q2 2023"], "TEU": 5},
        {"Year": 2023, "Quarter": [1, 2], "TEU": 5},
        {"Year": [2022, 2023], "Q1": 5, "Q2": 5, "Q3": 5, "Q4": 5},
    ],
)
def test_a_table_that_names_quarters_is_told_so(columns):
    with pytest.raises(UserError, match="quarters"):
        read(pd.DataFrame(columns))


def test_a_few_weeks_are_not_taken_for_days():
    with pytest.raises(UserError, match="7 days apart"):
        read(volumes("7D", 35))


def test_quarters_before_months_are_found_too():
    with pytest.raises(UserError, match="quarters"):
        read(pd.concat([throughput()[:24:3], throughput()[24:]]))


def test_one_nodes_weeks_among_days_get_a_note():
    rows = pd.concat([volumes("D", 100), volumes("7D", 100, ["weekly"])])
    assert "'weekly' are 1 week apart, yet each counts as a day's" in said(read(rows))


@pytest.mark.parametrize("is_wide", [True, False])
@pytest.mark.parametrize(
    ("label", "option"),
    [("{1}", "end"), ("{0}", "start"), ("FY{1}", "end"), ("{0}/{2}", None), ("FY {0}-{1}", None)],
)
def test_fiscal_years_put_each_month_in_its_own_year(label, option, is_wide):
    rows = throughput()
    years = [label.format(year, year + 1, year - 1999) for year in 2019 + np.arange(48) // 12]
    sheet = pd.DataFrame({"Year": years, "Month": rows["month"].dt.strftime("%b"), "TEU": rows["teu"]})
    if is_wide:
        sheet = sheet.pivot_table("TEU", "Year", "Month", sort=False).reset_index()
    if option:
        with pytest.raises(UserError, match=r"from July.*--fiscal-year end"):
            read(sheet)
    for order in (1, -1):
        found = held(read(sheet[::order], fiscal_year=option), "throughput").sort_values("month")
        assert found["month"].tolist() == list(range(49 * 12 + 6, 53 * 12 + 6))
        assert found["teu"].tolist() == rows["teu"].tolist()


@pytest.mark.parametrize("step", ["15min", "h"])
def test_times_at_the_ends_of_periods_are_moved_to_their_starts(step):
    rows = volumes(step)
    ends = rows.assign(time=rows["time"] + pd.tseries.frequencies.to_offset(step))
    spelt = (ends["time"] - pd.Timedelta("1s")).dt.strftime("%Y-%m-%d ") + ends["time"].dt.strftime("%H:%M")
    for inputs in (
        read(ends, fix=["period-ends"]),
        read(ends.rename(columns={"time": "Interval End"})),
        read(ends.assign(time=spelt.str.replace(" 00:00", " 24:00"))),
    ):
        assert held(inputs, "volumes")["time"].tolist() == rows["time"].tolist()
        assert len(inputs.notes) == 1
    if step == "h":
        assert "--fix period-ends" in said(read(ends))
    else:
        with pytest.raises(UserError, match="--fix period-ends"):
            read(ends)


@pytest.mark.parametrize("last", ["09:00", "09:15", "09:30"])
def test_an_hour_that_the_rows_stop_in_is_forecast_and_not_learnt_from(last):
    rows = volumes("15min")
    found, told = quick(rows[rows["time"] <= f"2024-03-09 {last}"])
    whole, _ = quick(rows[rows["time"] < "2024-03-09 09:00"])
    pd.testing.assert_frame_equal(found, whole)
    assert f"the volumes end at 2024-03-09 {last}" in told


def test_a_site_that_closes_within_an_hour_every_day_has_a_whole_last_hour():
    rows = volumes("15min")
    assert not read(rows[rows["time"].dt.strftime("%H:%M") <= "21:15"]).recording.cuts


def test_one_nodes_unfinished_hour_is_unknown():
    inputs = read(volumes("15min")[:-2])
    assert held(inputs, "volumes").groupby("node")["time"].max().dt.hour.tolist() == [23, 23, 22]


def test_a_window_that_the_moves_stop_in_is_not_learnt_from():
    rows = moves()
    busiest = rows["time"].dt.floor("20min")[len(rows) // 2 :].mode()[0]
    found, told = forecast(rows[rows["time"] < busiest + pd.Timedelta("5min")], job="complexity")
    assert set(found["origin"]) == {busiest.tz_localize("UTC")}
    assert "cannot be whole" in told


def test_an_hour_that_the_moves_stop_in_is_not_learnt_from_though_its_last_window_is():
    times = pd.date_range("2024-03-01", "2024-03-01 08:19", freq="min")
    rows = pd.DataFrame({"time": times, "container": range(len(times)), "quay_crane": "Q1", "vehicle": "A1"})
    for job, origin in (("equipment", "08:00"), ("complexity", "08:20")):
        found, told = forecast(rows, job=job)
        assert set(found["origin"].dt.strftime("%H:%M")) == {origin}
        assert ("cannot be whole" in told) == (job == "equipment")


@pytest.mark.parametrize(
    ("kind", "rows", "figure"),
    [
        ("volumes", volumes("D", 40, ["SC1"]), "volume"),
        ("volumes", volumes(nodes=["SC1"]), "volume"),
        ("throughput", throughput(), "teu"),
    ],
)
def test_a_last_period_far_below_its_like_is_named(kind, rows, figure):
    rows = changed(rows, -1, **{figure: lambda whole: whole // 4})
    assert "--fix incomplete leaves it out" in said(read(rows))
    assert len(held(read(rows, fix=["incomplete"]), kind)) == len(rows) - 1


def test_the_month_that_is_still_running_is_left_out():
    rows = changed(throughput(), -1, teu=60_000)
    rows["month"] = pd.date_range(end=datetime.now(UTC).date(), periods=len(rows), freq="MS")
    assert len(held(read(rows), "throughput")) == len(rows) - 1


@pytest.mark.parametrize("resets", [None, "D", "W"])
def test_a_counter_stops_the_command_and_can_be_differenced(resets):
    rows = volumes()
    by = [rows["node"], *([rows["time"].dt.to_period(resets)] if resets else [])]
    counted = rows.assign(volume=rows.groupby(by)["volume"].cumsum() + (0 if resets else 4_000_000))
    counted.loc[rows["node"] == "SC1", "volume"] = rows["volume"]
    with pytest.raises(UserError, match=r"'SC10', 'Zürich' only rise.*--fix counters"):
        read(counted)
    expected = rows[(rows["node"] == "SC1") | (rows["time"] > "2024-03-01")]
    assert held(read(counted, fix=["counters"]), "volumes")["volume"].tolist() == expected["volume"].tolist()
    fed = read(counted, fix=["counters"], is_fed=True)
    sent = [fields for *_, fields in in_time_order(fed.recording, fed.sources)]
    expected = expected.sort_values(["time", "node"])
    assert [(one["time"], one["volume"]) for one in sent] == [
        (time.isoformat(), volume) for time, volume in zip(expected["time"], expected["volume"], strict=True)
    ]


def test_a_year_to_date_is_a_counter():
    rows = throughput()
    to_date = rows.assign(teu=rows.groupby(rows["month"].dt.year)["teu"].cumsum())
    with pytest.raises(UserError, match="--fix counters"):
        read(to_date)
    assert held(read(to_date, fix=["counters"]), "throughput")["teu"].tolist() == rows["teu"][1:].tolist()


def test_steady_growth_and_a_daily_ramp_are_no_counters():
    rows = volumes()
    assert not said(read(rows.assign(volume=10 + 7 * rows["time"].dt.hour)))
    assert not said(read(throughput().assign(teu=(1000 * 1.02 ** np.arange(48)).round())))
    assert not said(read(throughput().assign(teu=lambda rows: rows["teu"] / 100 + 300 * np.arange(48) + 50_000)))


@pytest.mark.parametrize(
    "nothing",
    [
        "1900-01-01",
        "1900-01-01 00:00:00",
        "30.12.1899",
        "0001-01-01T00:00:00",
        "12/31/9999",
        "0000-00-00",
        "1970-01-01",
        "0",
    ],
)
def test_a_placeholder_for_a_departure_leaves_the_call_open(nothing):
    inputs = read(changed(calls(), -1, departure=nothing))
    assert held(inputs, "calls")["departure"].isna().tolist() == [False] * 59 + [True]
    assert inputs.notes == [f"DataFrame 1: `departure` {nothing!r} is read as not known (line 60)."]


@pytest.mark.parametrize("nothing", [9999, 999_999, 65535, 2**31 - 1])
def test_a_placeholder_for_a_figure_is_unknown(nothing):
    assert nothing not in held(read(changed(volumes(), 9, volume=nothing)), "volumes")["volume"].tolist()
    inputs = read(volumes(), changed(covariates(), 9, value=-9999), changed(calls(), 3, cranes=nothing))
    assert held(inputs, "covariates")["value"].min() > 0
    assert held(inputs, "calls")["cranes"].isna().sum() == 1


def test_nines_within_a_series_range_are_figures():
    assert not said(read(changed(volumes(), 9, volume=999)))


def test_zeros_for_the_months_to_come_are_unknown():
    rows = throughput()
    rows.loc[44:, "teu"] = 0
    assert len(held(read(rows), "throughput")) == 44


@pytest.mark.parametrize(
    ("zone", "taken"),
    [("Asia/Shanghai", "Etc/GMT-8"), ("Asia/Kolkata", "Asia/Kolkata"), ("US/Eastern", "America/New_York")],
)
def test_times_with_offsets_are_forecast_on_their_own_clock(zone, taken):
    rows = volumes(days=11, nodes=["SC1"])
    rows["time"] = rows["time"].dt.tz_localize("UTC").dt.tz_convert(ZoneInfo(zone))
    found, told = quick(rows.astype({"time": str}))
    assert str(found["time"].dt.tz) == taken
    assert f"those of {taken}" in told
    typed, told = quick(rows)
    assert (str(typed["time"].dt.tz), told) == (zone, "")
    assert typed["forecast"].tolist() == found["forecast"].tolist()
    assert read(rows, timezone="UTC").settings.of_site("default").timezone == "UTC"
    assert "timezone" not in read(rows, is_fed=True).settings.as_site_record("default")


def test_what_a_job_passes_over_is_a_warning():
    assert "The yard is unknown" in forecast(moves().drop(columns="yard_crane")[:3000], job="complexity")[1]


def test_a_rule_that_does_not_exist_is_refused():
    with pytest.raises(UserError, match="--fix counter is not one of placeholders"):
        read(volumes(), fix=["counter"])


def doubts(inputs):
    notes = [note for note in inputs.notes if "--keep" in note or "fiscal" in note or "not known" in note]
    return [*notes, *inputs.recording.cuts.items()]


@pytest.mark.parametrize("seed", range(8))
def test_ordinary_exports_get_no_note_wherever_they_start_and_end(seed):
    chance = np.random.default_rng(seed)
    rows = pd.DataFrame(simulate_parcels(seed, datetime(2024, 3, 1, tzinfo=UTC), 20, 4)["volumes"])
    first, last = np.sort(chance.choice(rows["time"].unique(), 2))
    rows = rows[rows["time"].between(first, last)]
    assert not doubts(read(rows.sample(frac=chance.choice([1, 0.3]), random_state=seed)))


def test_the_demos_records_get_no_stop_and_no_note():
    for _, settings, records in demo_sites():
        assert not doubts(read(*(pd.DataFrame(rows) for rows in records.values() if rows), timezone=settings.timezone))


CLEAN = {
    "sorting-network/hourly.csv sorting-network/daily.csv sorting-network/routes-before.csv "
    "sorting-network/routes-after.csv:valid_from=2023-12-01": {},
    "bengaluru-metro/august.csv bengaluru-metro/september.csv bengaluru-metro/routes.csv": {},
    "jersey-city-bikes/hourly.csv jersey-city-bikes/routes.csv": {},
    "ports/throughput.csv ports/indicators.csv": {},
    "washington-bikes/hourly.csv": {"covariates": ["temperature", "humidity", "wind", "rain"]},
    "as-saved/busan_portmis_container_2006_2019.csv": {"duplicates": "sum"},
}


@pytest.mark.slow
def test_no_real_file_gets_a_stop_or_a_note(real_data):
    files = [str(path.relative_to(real_data)) for path in sorted(real_data.glob("*/*"))]
    alone = [name for name in files if "routes" not in name and "indicators" not in name]
    assert len(alone) >= 15
    found = {
        names: doubts(read(*(f"{real_data}/{name}" for name in names.split()), **options))
        for names, options in (dict.fromkeys(alone, {}) | CLEAN).items()  # noqa: RUF024
    }
    assert {names: notes for names, notes in found.items() if notes} == {}
