"""What the models learn, and that their answers depend on the stored facts alone."""

import pickle
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast.daemon.offline.backtest import backtest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.settings import Retention, SiteSettings
from quaycast.operators.forecasting.metrics import score
from quaycast.operators.forecasting.models.handling_rates.calls import Calls
from quaycast.operators.forecasting.models.handling_rates.quay import Discharges
from quaycast.operators.jobs.berth.settings import BerthSettings
from quaycast.operators.jobs.berth.training import holdout_of

from benchmarks.berth.busan import playback_of, read_calls
from benchmarks.berth.in_call import estimates_along_calls, summarise
from tests.support.sites import NOW, Bench

HOUR, DAY = 3600, 86400
SHIP = {"call": "X", "arrival": NOW, "discharge_moves": 500, "load_moves": 500}


def stay_of(bench, **fields):
    bench.send("calls", [SHIP | fields])
    return bench.job("berth").forecasts().set_index("series").loc["X", "forecast"]


def assert_as_if_restarted(bench):
    before = bench.job("berth").forecasts()
    afresh = Bench(bench.settings, bench.jobs, bench.now)
    afresh.site = bench.site
    afresh.restart()
    pd.testing.assert_frame_equal(before, afresh.job("berth").forecasts(), check_exact=True)
    return before


def test_ten_calls_teach_the_pace_of_a_site(bench, history):
    slow = [call | {"departure": 2 * call["departure"] - call["arrival"]} for call in history(10)]
    bench.send("calls", slow)
    assert stay_of(bench) == pytest.approx(24, rel=0.12)


def test_a_slow_service_is_learnt_and_a_stranger_is_ordinary(bench, history):
    bench.send("calls", history(200, slow_service=1.4))
    usual, slow = stay_of(bench, service="S1", vessel="new"), stay_of(bench, service="S0", vessel="new")
    assert usual == pytest.approx(12, abs=0.8)
    assert slow > 1.25 * usual
    assert usual <= stay_of(bench) < slow


def test_wild_calls_do_not_spoil_the_rest(bench, history):
    calls = history(100)
    calls[-1] |= {"load_moves": 9e11, "cranes": 9e11}
    calls[-2] |= {"arrival": NOW - 900 * DAY}
    bench.send("calls", calls)
    assert stay_of(bench) == pytest.approx(12, abs=1.2)


@pytest.mark.parametrize("model", ["naive", "rates", "lightgbm", "elm"])
def test_each_model_serves_and_survives_a_restart(model, history):
    bench = Bench(SiteSettings(models={"berth": model}, berth=BerthSettings(swarm_rounds=10)), ["berth"])
    bench.send("calls", [*history(320), SHIP | {"gross_tonnage": 30_000}])
    assert pickle.loads(pickle.dumps(bench.job("berth").training_set("berth"))).holdout < NOW
    bench.train()
    [result] = bench.publish()
    assert result["model"].partition("@")[0] == model
    assert result["stay_hours"] == pytest.approx(12, abs=1)
    assert_as_if_restarted(bench)


def test_a_backtest_knows_no_later_departure_and_its_intervals_cover(history):
    def forecasts(calls):
        tables = record_rows({"calls": calls}, "s").sites["s"]
        return backtest(Playback("s", tables, SiteSettings(), ["berth"]), "berth", calls[-60]["arrival"])

    calls = history(150)
    cut = calls[-30]["arrival"]
    delayed = [call | {"departure": call["departure"] + 9 * HOUR * (call["departure"] > cut)} for call in calls]
    plain, altered = forecasts(calls), forecasts(delayed)
    is_same = (plain[["forecast", "low", "high"]] == altered[["forecast", "low", "high"]]).all(axis=1)
    assert is_same[plain["origin"] <= cut].all()
    assert not is_same.all()
    assert 0.68 < plain["actual"].between(plain["low"], plain["high"]).mean() < 0.92


def test_expired_history_is_forgotten(history):
    bench = Bench(SiteSettings(retention_days=Retention(calls=20)), ["berth"])
    calls = history(240, slow_service=1.5)
    for first in range(0, len(calls), 30):
        bench.send("calls", calls[first : first + 30])
        bench.publish()
    stay_of(bench, service="S0")
    assert_as_if_restarted(bench)
    assert len(bench.job("berth").actuals(0)) < 160


@given(st.lists(st.integers(0, 400 * DAY), min_size=70, max_size=260), st.integers(0, 500 * DAY))
def test_the_holdout_never_moves_back(departures, another):
    before, after = (holdout_of(np.sort(np.array(times, float))) for times in (departures, [*departures, another]))
    assert before is None or after >= before


hours = st.integers(-120, 0).map(lambda count: NOW + count * HOUR)
amounts = st.sampled_from([0, 1, 8, 400, 9e11])
any_call = st.fixed_dictionaries(
    {"call": st.sampled_from(["X", "Y/%", "C38", "C39"]), "discharge_moves": amounts, "load_moves": amounts},
    optional=dict.fromkeys(("arrival", "departure", "planned_departure"), hours)
    | {"planned_arrival": hours.map(lambda time: time + 2 * DAY), "cranes": amounts, "weather": amounts}
    | {"berth": st.sampled_from(["B1", ""]), "deleted": st.sampled_from([False, False, True])},
)
any_move = st.fixed_dictionaries(
    {"id": st.integers(0, 20), "container": st.just("K"), "time": hours, "call": st.sampled_from(["X", "C39"])},
    optional={"quay_crane": st.sampled_from(["Q1", "Q2"]), "kind": st.just("load"), "deleted": st.booleans()},
)
batches = st.tuples(st.just("calls"), st.lists(any_call, min_size=1, max_size=3)) | st.tuples(
    st.just("moves"), st.lists(any_move, min_size=1, max_size=15)
)


@settings(max_examples=30)
@given(st.sampled_from([0, 40]), st.lists(batches, min_size=3, max_size=7))
def test_any_revisions_end_as_a_fresh_job_would(history, known, steps):
    bench = Bench(jobs=["berth"])
    bench.send("calls", [*history(known), SHIP | {"arrival": NOW - 60 * HOUR, "load_moves": 8, "discharge_moves": 8}])
    for kind, records in steps:
        bench.send(kind, records)
        bench.publish()
    forecasts = assert_as_if_restarted(bench)
    assert (
        (forecasts["low"] > 0)
        & (forecasts["low"] <= forecasts["forecast"])
        & (forecasts["forecast"] <= forecasts["high"])
    ).all()


def test_other_ships_count_while_they_discharge_and_only_as_far_as_was_known(bench):
    # Five cranes take ten hours by the norms, and so five to discharge, at two thirds of a busy ship's pace.
    other = {"discharge_moves": 500, "load_moves": 500, "cranes": 5}
    unannounced = other | {"call": "unannounced", "arrival": NOW - 8 * HOUR}
    late = other | {"call": "late", "planned_arrival": NOW - 30 * HOUR, "arrival": NOW - HOUR}
    bench.send("calls", [SHIP | {"arrival": NOW - 31 * HOUR}, unannounced, late])
    calls = Calls.read(bench.site.history.facts["calls"])
    discharges, row = Discharges(calls, NOW - 2 * DAY), calls["call"].tolist().index("X")
    assert discharges.beside(row, NOW - 31 * HOUR, 1) == 0
    assert discharges.beside(row, NOW - 10 * HOUR, 10) == pytest.approx(2 / 3 * 5 / 10)
    assert discharges.beside(row, NOW - 5 * HOUR, 4) == pytest.approx(2 / 3 * 2 / 4)


@pytest.fixture(scope="module")
def simulated():
    start = datetime(2025, 1, 6, tzinfo=UTC)
    return start.timestamp(), simulate_terminal(5, start, days=14, quay_cranes=8)


def test_the_error_falls_as_a_ship_is_worked(simulated):
    start, records = simulated
    errors = summarise(estimates_along_calls(records, start + 6 * DAY, (0, 0.5, 0.9)))["mae"]
    assert errors[0.9] < errors[0.5] < errors[0]
    assert errors[0.9] < 0.5


def test_streamed_moves_end_as_a_fresh_job_would(simulated):
    start, records = simulated
    bench = Bench(SiteSettings(retention_days=Retention(moves=4)), ["berth"])
    playback = Playback("test", record_rows(records, "test").sites["test"], bench.settings, ["berth"])
    bench.site, leads = playback.site, set()
    for step, bench.now in enumerate(range(int(start + 5 * DAY), int(start + 12 * DAY), 5 * HOUR + 61)):
        playback.publish(bench.now)
        if step % 5 == 4:
            leads |= set(assert_as_if_restarted(bench)["lead"])
    assert leads >= {0, 2}


def test_the_naive_model_serves_where_it_is_plainly_best(history):
    bench = Bench(SiteSettings(berth=BerthSettings(swarm_rounds=10)), ["berth"])
    calls = [call | {"departure": call["arrival"] + 30 * 2 * call["load_moves"]} for call in history(240)]
    bench.send("calls", [*calls, SHIP])
    bench.train()
    [result] = bench.publish()
    assert (result["model"], result["stay_hours"]) == ("naive", 8.3)


@pytest.mark.parametrize(("use_plans", "name"), [(True, "plan"), (False, "naive")])
def test_plans_are_the_baseline_where_they_are_better_and_fair(history, use_plans, name):
    calls = [c | {"planned_arrival": c["arrival"], "planned_departure": c["departure"] + 60} for c in history(30)]
    settings = SiteSettings(berth=BerthSettings(use_planned_departure=use_plans))
    playback = Playback("s", record_rows({"calls": calls}, "s").sites["s"], settings, ["berth"])
    assert set(backtest(playback, "berth", calls[-10]["arrival"])["baseline_name"]) == {name}


@pytest.mark.slow
def test_the_accuracy_on_real_calls_holds(real_data, monkeypatch):
    monkeypatch.setenv("QUAYCAST_DATA", str(real_data))
    since = int(pd.Timestamp("2024-04-01", tz="Asia/Seoul").timestamp())
    scores = score(backtest(playback_of(read_calls()), "berth", since))
    assert scores["mae"] <= 2.64 * 1.01
    assert 76 <= scores["coverage"] <= 84
