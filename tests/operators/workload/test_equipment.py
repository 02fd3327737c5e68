import numpy as np
import pytest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.volumes.equipment import EQUIPMENT_TASK
from quaycast.operators.jobs.volumes.settings import VolumeSettings

from benchmarks.complexity.logs import SIMULATION_START, ZONE
from benchmarks.complexity.workload import backtested, quay_ratios, tianjin_with_calls, tianjin_without_calls
from tests.operators.complexity.driving import text
from tests.operators.workload.driving import PACE, berthed, landside, past_calls, plan, terminal, worked


def means(bench):
    return bench.job("equipment").forecasts().pivot(index="lead", columns="series", values="mean")


def two_berths(*more):
    """N has had the cranes Q1 and Q2 and the block B1, and S has had Q3, Q4 and B2."""
    moves, calls = past_calls(5)
    moves += worked("S0", 7, 8, cranes=("Q3", "Q4"), block="B2")
    calls.append(berthed("S0", 6.5, 16 * PACE, departure=text(15.5 * HOUR), berth="S"))
    return moves, [*calls, *more]


def test_a_due_ships_lifts_go_to_the_cranes_and_blocks_of_its_berth():
    sums = means(terminal(*two_berths(plan("A", 5 * 24 + 12, 400, berth="S")), hour=5 * 24, job="equipment")).sum()
    assert [sums.filter(like=kind).sum() for kind in ("crane:", "block:")] == pytest.approx([400, 400], rel=0.03)
    assert min(sums["crane:Q3"] + sums["crane:Q4"], sums["block:B2"]) > 300


def test_a_ship_at_work_keeps_its_cranes_until_its_moves_run_out():
    moves, calls = two_berths(berthed("A", 5 * 24 - 0.5, 400, berth="N"))
    bench = terminal(moves + worked("A", 5 * 24, 4, cranes=("Q2", "Q3")), calls, job="equipment")
    table, first = means(bench), bench.job("equipment").forecasts().query("lead == 1").set_index("series")
    assert first.loc[["crane:Q2", "crane:Q3"], "forecast"].tolist() == pytest.approx([PACE, PACE], rel=0.25)
    assert first.loc[["crane:Q1", "crane:Q4"], "high"].tolist() == [0, 0]
    assert table.filter(like="crane:").sum().sum() == pytest.approx(200, abs=2)
    assert table.loc[12:].sum().sum() == 0


def test_cranes_that_no_call_needs_are_idle_and_raise_no_warning():
    bench = terminal(*past_calls(5), hour=5 * 24, job="equipment")
    assert means(bench).sum().sum() == 0
    assert bench.publish("warnings") == []


def test_the_gate_and_the_rail_are_series_whatever_the_period_of_volumes():
    moves = landside("delivery", dict.fromkeys(range(72), 12)) + landside("Rail Load", {10: 30, 34: 30, 58: 30})
    table = means(terminal(moves, job="equipment", volumes=VolumeSettings(period="1d")))
    assert (list(table), len(table)) == (["block:G", "gate", "rail"], 48)
    assert table.loc[11].tolist() == pytest.approx([42, 12, 30], rel=0.1)


def test_a_stated_capacity_that_a_due_ship_will_pass_is_an_alert():
    bench = terminal(*two_berths(plan("A", 5 * 24 + 6, 400, berth="N")), hour=5 * 24, job="equipment")
    bench.send("capacities", [{"node": "block:B1", "capacity": 25}])
    (warning,) = [each for each in bench.publish("warnings") if each["subject"] == "block:B1"]
    assert warning["severity"] == "alert"
    assert text((5 * 24 + 6) * HOUR) <= warning["from"] < text((5 * 24 + 10) * HOUR)
    assert warning["expected_peak"] > warning["threshold"] == 25


def test_a_warning_whose_peak_is_likely_short_of_the_capacity_says_so():
    calls = two_berths(plan("A", 5 * 24 + 6, 400, berth="N"))
    bench = terminal(*calls, hour=5 * 24, job="equipment", volumes=VolumeSettings(warn_probability=0.1))
    bench.send("capacities", [{"node": "block:B1", "capacity": 85}])
    (warning,) = bench.publish("warnings")
    assert warning["expected_peak"] < 85
    assert warning["why"][0].startswith(f"a {warning['probability']:.0%} chance of reaching a capacity of 85")


def test_a_crane_that_is_closed_has_no_moves():
    bench = terminal(*two_berths(plan("A", 5 * 24 + 6, 400, berth="N")), hour=5 * 24, job="equipment")
    closure = {"name": "repair", "node": "crane:Q1", "from": text(120 * HOUR), "to": text(200 * HOUR), "factor": 0}
    assert bench.send("events", [closure]) == []
    sums = means(bench).sum()
    assert sums["crane:Q1"] == 0 < 150 < sums["crane:Q2"]


def test_quantiles_chances_and_totals_agree():
    job = terminal(*two_berths(plan("A", 5 * 24 + 6, 400)), hour=5 * 24, job="equipment").job("equipment")
    history = job.training_set("equipment").history
    forecast = EQUIPMENT_TASK.create("workload").predict({}, history, history.covariates, 24)
    quantiles = np.array([forecast.quantile(level) for level in np.arange(0.0025, 1, 0.005)])
    assert (np.diff(quantiles, axis=0) >= 0).all()
    assert quantiles.mean(axis=0) == pytest.approx(forecast.mean, abs=0.3)
    assert (quantiles.round() >= 20).mean(axis=0) == pytest.approx(forecast.exceedance(np.array(20.0)), abs=0.01)
    mean, low, high = forecast.total(slice(0, 24))
    assert ((low < mean) & (mean < high) & (high < quantiles[180].sum(axis=0) + mean)).all()


@pytest.mark.parametrize("name", EQUIPMENT_TASK.names)
def test_every_model_can_be_chosen(name):
    bench = terminal(simulate_terminal(3, SIMULATION_START, 6, 2)["moves"], job="equipment", models={"equipment": name})
    bench.train()
    assert {each["model"].partition("@")[0] for each in bench.publish("node-forecasts")} == {name}


def test_a_baseline_that_has_won_stands_aside_while_a_call_is_open():
    bench = terminal(past_calls(9)[0], job="equipment")
    bench.train()
    assert bench.job("equipment").model_label() in EQUIPMENT_TASK.baselines
    bench.send("calls", [plan("A", 9 * 24 + 20, 100)])
    assert bench.job("equipment").model_label() == "workload"


@pytest.mark.slow
def test_on_a_real_log_the_cranes_add_up_to_what_the_calls_leave(real_data, monkeypatch):
    monkeypatch.setenv("QUAYCAST_DATA", str(real_data))
    log = tianjin_with_calls()
    playback = Playback("site", log.tables, SiteSettings(timezone=ZONE.key), ["equipment"])
    playback.advance(log.first_origin + 29 * HOUR)
    rows = playback.site.runners["equipment"].start().job.forecasts()
    assert rows.loc[rows["series"].str.startswith("crane:"), "mean"].sum() == pytest.approx(243, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("log_of", "most"), [(tianjin_with_calls, 0.5), (tianjin_without_calls, 0.8)])
def test_the_quays_next_twelve_hours_on_a_real_log(real_data, monkeypatch, log_of, most):
    monkeypatch.setenv("QUAYCAST_DATA", str(real_data))
    assert quay_ratios(log := log_of(), backtested(log, "equipment", 2)[0])[-1] <= most
