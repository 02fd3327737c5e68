import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast import backtest, forecast
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.warnings import chance_text
from quaycast.operators.jobs.workload.settings import WorkloadSettings
from quaycast.operators.records.types import Shift

from benchmarks.complexity.logs import SIMULATION_START
from tests.operators.complexity.driving import START, beat, content, deliver, text
from tests.operators.workload.driving import PACE, berthed, landside, past_calls, plan, terminal, worked


def shifts_of(bench):
    (result,) = bench.publish("workload")
    return result["shifts"]


def total(shifts, name="lifts"):
    return sum(shift[name]["forecast"] for shift in shifts)


def test_a_due_ship_fills_its_shifts_and_no_others():
    moves, calls = past_calls(4)
    shifts = shifts_of(terminal(moves, [*calls, plan("A", 4 * 24 + 14.5, 600, cranes=4, berth="N")], hour=4 * 24 + 6))
    assert [shift["name"] for shift in shifts] == ["early", "late", "night"] * 2
    early, late, *_, last = shifts
    assert total(shifts) == pytest.approx(600, rel=0.05)
    assert max(early["lifts"]["forecast"], last["lifts"]["forecast"]) < 30 < 350 < late["lifts"]["forecast"]
    assert late["calls"] == [{"call": "A", "lifts": late["lifts"]["forecast"]}]
    assert (late["gangs"]["high"], late["gangs"]["available"], late["gangs"]["stated"]) == (4, 2, False)
    assert late["gangs"]["probability"] > 0.8
    assert late["vehicles"]["forecast"] == pytest.approx(5 * late["gangs"]["forecast"], rel=0.1)
    assert late["yard_cranes"]["low"] <= 8 < late["yard_cranes"]["high"]


def test_a_ship_that_must_wait_for_its_berth_brings_its_lifts_later():
    def early_lifts(berth):
        calls = [berthed("A", 0, 1500, berth="N"), plan("B", 6, 300, berth=berth)]
        first = shifts_of(terminal(worked("A", 0, 6), calls))[0]
        return sum(call["lifts"] for call in first["calls"] if call["call"] == "B")

    assert early_lifts("N") == 0 < 100 < early_lifts("S")


@pytest.mark.parametrize("named", ["A", None])
def test_only_the_lifts_that_are_left_are_expected_whether_or_not_moves_name_their_call(named):
    assert total(shifts_of(terminal(worked(named, 0, 6), [berthed("A", 0, 500)]))) == pytest.approx(200, abs=1)


def test_a_ship_that_has_passed_its_count_is_taken_to_go_on():
    assert shifts_of(terminal(worked("A", 0, 6), [berthed("A", 0, 100)]))[0]["lifts"]["forecast"] > 200


def test_a_log_of_discharges_alone_is_forecast_as_such():
    moves, calls = past_calls(4)
    calls = [call | {"load_moves": 400} for call in (*calls, plan("A", 4 * 24 + 7, 400))]
    assert total(shifts_of(terminal(moves, calls, hour=4 * 24 + 6))) == pytest.approx(400, rel=0.05)


def test_without_calls_the_quay_keeps_its_usual_rhythm():
    shifts = shifts_of(terminal(past_calls(6)[0], hour=6 * 24 + 6))
    assert total(shifts) == pytest.approx(800, rel=0.25)
    assert shifts[3]["lifts"]["forecast"] > 4 * shifts[5]["lifts"]["forecast"]


def test_the_gate_and_the_trains_follow_their_own_week():
    days = range(19)
    gate = landside("Receival", {24 * day + hour: 20 for day in days if day % 7 < 5 for hour in range(8, 12)})
    rail = landside("RLOD", {24 * day + 16: 40 for day in days})
    # From a Saturday morning to Monday's early shift.
    shifts = shifts_of(terminal(gate + rail, hour=19 * 24 + 6, workload=WorkloadSettings(horizon=49)))
    assert max(shift["gate"]["forecast"] for shift in shifts[:6]) < 8
    assert shifts[6]["gate"]["low"] < 80 < shifts[6]["gate"]["high"] < 110
    assert [round(shift["rail"]["forecast"], -1) for shift in shifts[:3]] == [0, 40, 0]


def test_what_the_log_never_names_is_unknown():
    moves = [move | {"vehicle": None, "yard_crane": None} for move in worked("A", 0, 6)]
    bench = terminal(moves)
    assert {name for name, value in shifts_of(bench)[0].items() if value is None} == {
        *("vehicles", "yard_cranes", "gate", "rail")
    }
    assert set(bench.job("workload").forecasts()["series"]) == {"lifts", "gangs"}


@pytest.mark.parametrize("by_record", [True, False])
def test_a_shortage_of_what_is_stated_is_an_alert_that_is_judged_after_its_shift(by_record):
    moves, calls = past_calls(4)
    due, stated = plan("A", 4 * 24 + 14.5, 600, cranes=4), WorkloadSettings(gangs=9 if by_record else 3)
    bench = terminal(moves, [*calls, due], hour=4 * 24 + 6, workload=stated)
    if by_record:
        assert bench.publish("warnings") == []
        roster = {"node": "gangs", "capacity": 3, "valid_from": text(4 * DAY + 14 * HOUR)}
        bench.send("capacities", [roster])
    raised = bench.publish("warnings")[0]
    assert (raised["subject"], raised["severity"], raised["threshold"]) == ("gangs", "alert", 3)
    assert (raised["from"], raised["lead_hours"]) == (text(4 * DAY + 14 * HOUR), 8)
    assert chance_text(raised["probability"]) in raised["why"][0]
    assert f"the 3 that it has: {raised['expected_peak']:g} expected" in raised["why"][0]
    assert raised["why"][1].startswith("call A brings")

    deliver(bench, worked("A", 4 * 24 + 15, 6, cranes=("Q1", "Q2", "Q3", "Q4")))
    beat(bench, 5 * DAY + 6 * HOUR)
    assert "cleared" in {each["status"] for each in bench.publish("warnings") if each["key"] == raised["key"]}
    tally = bench.site.runners["workload"].start().track_record.tallies["load-capacity"]
    assert (tally.came_true, tally.caught, tally.missed) == (1, 1, 0)


def test_shifts_follow_the_clock_when_it_changes():
    # Europe's clocks go forward on 30 March, which is 83 days on.
    bench = terminal(worked("A", 82 * 24, 6), timezone="Europe/Berlin", shifts=(Shift("night", "22:00"),))
    assert [(shift["time"][11:], shift["hours"]) for shift in shifts_of(bench)] == [
        ("22:00:00+01:00", 7),
        ("22:00:00+02:00", 8),
    ]


def test_a_late_move_and_a_restart_give_what_one_delivery_gives():
    moves, calls = past_calls(3)
    calls.append(plan("A", 3 * 24 + 7, 400))
    bench = terminal(moves[:100] + moves[300:], calls)
    before = bench.publish("workload")
    deliver(bench, moves[100:300])
    assert content(bench.publish("workload")) == content(terminal(moves, calls).publish("workload")) != content(before)
    bench.restart()
    assert bench.publish() == []


instants = st.none() | st.integers(-2 * DAY, DAY).map(text)
amounts = st.sampled_from([0, 1, 40, 9e11])
names = st.sampled_from([None, "A", "B"])


@settings(max_examples=40)
@given(
    st.lists(
        st.fixed_dictionaries(
            {"time": st.integers(0, 8 * HOUR).map(text), "container": st.just("c")}
            | dict.fromkeys(("quay_crane", "vehicle", "yard_crane", "block", "call"), names)
            | {"kind": st.sampled_from([None, "load", "delivery"])}
        ),
        min_size=1,
    ),
    st.lists(
        st.fixed_dictionaries(
            {"call": st.sampled_from("ABC"), "berth": names, "cranes": st.none() | amounts}
            | dict.fromkeys(("discharge_moves", "load_moves"), amounts)
            | dict.fromkeys(("planned_arrival", "arrival", "departure"), instants)
        )
    ),
    st.sampled_from(["workload", "equipment"]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_facts_give_possible_forecasts(moves, calls, job):
    bench = terminal(moves, job=job)
    bench.send("calls", calls)
    bench.publish()
    low, middle, high = bench.job(job).forecasts()[["low", "forecast", "high"]].to_numpy(float).T
    assert np.all((low >= 0) & (low <= middle) & (middle <= high) & np.isfinite(high))


def test_a_backtest_scores_whole_shifts_and_beats_last_weeks():
    tables = [pd.DataFrame(rows) for rows in simulate_terminal(3, SIMULATION_START, 9, 6).values()]
    options = {"job": "workload", "timezone": "Asia/Shanghai"}
    rows = backtest(*tables, since="2025-01-09", every=7, **options).forecasts.dropna(subset="actual")
    lifts = rows.loc[rows["series"] == "lifts"]
    assert (lifts["forecast"] - lifts["actual"]).abs().mean() < 0.75 * (
        lifts["baseline"] - lifts["actual"]
    ).abs().mean()
    assert 0.7 < rows["actual"].between(rows["low"], rows["high"]).mean() < 0.95
    assert len(forecast(*tables, **options).query("series == 'gangs'")) == 6
    assert len(forecast(*tables, by="shift", horizon="1d", **options).query("series == 'gangs'")) == 3


def test_actuals_are_those_of_shifts_that_have_ended():
    rows = terminal(worked("A", 6, 10)).job("workload").actuals(0)
    assert set(rows["time"]) == {START + 6 * HOUR}
    assert dict(zip(rows["series"], rows["actual"], strict=True)) == (
        {"lifts": 16 * PACE, "gangs": 2, "vehicles": 10, "yard_cranes": 4, "gate": 0, "rail": 0}
    )
