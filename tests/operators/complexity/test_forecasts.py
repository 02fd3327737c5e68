import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.daemon.offline.backtest import backtest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.periods import DAY, HOUR, WINDOW
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.forecasting.base import Forecaster
from quaycast.operators.forecasting.distribution import Forecast
from quaycast.operators.forecasting.registry import PLUGINS
from quaycast.operators.jobs.complexity.training import COMPLEXITY_TASK
from quaycast.operators.papers.handling_complexity.series import SERIES

from benchmarks.complexity.logs import relative_rmse, tianjin
from tests.operators.complexity.driving import MEASURED, START, as_of, bench_with, deliver, move, of, steady, text


def backtested(records, since, every):
    playback = Playback(
        "test", record_rows(records, "test").sites["test"], SiteSettings(training=False), ["complexity"]
    )
    return backtest(playback, "complexity", START + since, every).dropna(subset="actual")


def newest(bench, network="quay"):
    return of(bench.publish(), network)[-1]


def nodes_ahead(result):
    return [window["nodes"]["forecast"] for window in result["forecast"]]


def assert_possible(result, cranes):
    assert len(result["forecast"]) == 6
    for window in result["forecast"]:
        assert all(0 <= window[name]["low"] <= window[name]["forecast"] <= window[name]["high"] for name in MEASURED)
        assert window["clustering"]["high"] <= 1
        assert window["communities"]["high"] <= cranes
        assert window["communities"]["forecast"] <= window["nodes"]["forecast"]
        assert sum(window["probabilities"].values()) == pytest.approx(1, abs=1e-3)
        assert window["probabilities"][window["class"]] == max(window["probabilities"].values())


def call(moves, **more):
    return {"call": "A", "arrival": text(-HOUR), "discharge_moves": moves, "load_moves": 0, "cranes": 2, **more}


def test_it_beats_persistence_and_calls_help(terminal):
    def share(rows):
        errors = rows[["forecast", "baseline"]].sub(rows["actual"], axis=0).pow(2).groupby(rows["series"]).mean()
        return np.sqrt(errors["forecast"] / errors["baseline"]).mean()

    rows = backtested(terminal, DAY, every=5)
    assert share(rows) < 0.8
    assert share(rows) < share(backtested({"moves": terminal["moves"]}, DAY, every=5)) - 0.03 < 0.95
    assert 0.7 < rows["actual"].between(rows["low"], rows["high"]).mean() < 0.92


def test_the_future_changes_no_forecast(terminal):
    cut = 2 * DAY
    whole, _ = as_of(terminal, cut + 4 * HOUR)
    moves, calls = as_of(terminal, cut)
    changed = {"moves": moves + steady(9, cranes=5, first=cut // WINDOW), "calls": calls}
    one, other = (
        rows.loc[rows["origin"] <= START + cut, ["forecast", "low", "high"]]
        for rows in (backtested(records, cut - HOUR, 3) for records in (terminal | {"moves": whole}, changed))
    )
    assert len(one) == 2 * 48
    assert one.equals(other)


def test_a_ship_that_runs_out_of_moves_empties_the_quay():
    moves = steady(12, call="A")
    ending, going_on = (newest(bench_with(moves, [call(len(moves) + left)])) for left in (30, 900))
    assert nodes_ahead(ending)[0] > 8
    assert nodes_ahead(ending)[-1] < 4
    assert min(nodes_ahead(going_on)) > 10
    assert ending["forecast"][-1]["class"] == "idle"
    assert any("Call A should finish" in driver and "30" in driver for driver in ending["drivers"])


def test_the_first_ship_is_seen_to_end_though_the_quay_has_never_been_idle():
    moves = steady(60, call="A")
    ending, going_on = (newest(bench_with(moves, [call(len(moves) + left)]))["forecast"][-1] for left in (30, 900))
    assert (ending["class"], ending["nodes"]["low"]) == ("idle", 0)
    assert going_on["probabilities"]["idle"] == 0


def test_a_count_that_the_moves_have_passed_is_not_believed():
    assert min(nodes_ahead(newest(bench_with(steady(12, call="A"), [call(50)])))) > 9


def test_a_ship_that_has_berthed_fills_the_quay():
    moves, first = steady(12, call="A"), call(2000)
    berthed = call(900, call="B", arrival=text(12 * WINDOW - 60), cranes=3)
    alone, joined = (newest(bench_with(moves, calls)) for calls in ([first], [first, berthed]))
    assert nodes_ahead(joined)[-1] > nodes_ahead(alone)[-1] + 5
    assert any("Call B has berthed" in driver for driver in joined["drivers"])


def test_a_daily_break_is_learnt():
    moves = [each for each in steady(3 * 72 + 17, cranes=4) if not "06:00" <= each["time"][11:16] < "06:15"]
    result = newest(bench_with(moves, training=False))
    communities = [window["communities"]["forecast"] for window in result["forecast"]]
    assert communities[1] < min(communities[0], communities[2]) - 1
    assert any("06:00, at the change of shift" in driver for driver in result["drivers"])


instants = st.none() | st.integers(-2 * DAY, DAY).map(text)
amounts = st.sampled_from([0, 1, 40, 9e11])


@given(
    st.lists(
        st.tuples(st.integers(0, 8 * HOUR), st.sampled_from([None, "Q1", "Q2"]), st.sampled_from([None, "A", "B"])),
        min_size=1,
    ),
    st.lists(
        st.fixed_dictionaries(
            {"call": st.sampled_from("ABC"), "service": st.just("S"), "cranes": st.none() | amounts}
            | dict.fromkeys(("discharge_moves", "load_moves"), amounts)
            | dict.fromkeys(("planned_arrival", "arrival", "departure"), instants)
        )
    ),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_facts_give_possible_forecasts(drawn, calls):
    bench = bench_with([move(seconds, n, crane, call=name) for n, (seconds, crane, name) in enumerate(drawn)])
    bench.send("calls", calls)
    results = bench.publish("complexity")
    yard = of(results, "yard")[-1]
    if any(crane for _, crane, _ in drawn):
        assert_possible(of(results)[-1], cranes=2)
    assert_possible(yard, cranes=1)


@pytest.mark.parametrize("name", COMPLEXITY_TASK.names)
def test_a_chosen_model_serves_and_survives_a_restart(name, terminal):
    if name == "arima-lstm":
        pytest.importorskip("torch")
    # Without yard cranes, half of the series are all zeros.
    moves = [each | {"yard_crane": None} for each in as_of(terminal, 18 * HOUR)[0]]
    bench = bench_with(moves, models={"complexity": name})
    bench.train()
    result = newest(bench)
    assert result["model"].partition("@")[0] == name
    assert_possible(result, cranes=8)
    assert abs(nodes_ahead(result)[0] - result["nodes"]) < 12
    bench.restart()
    assert bench.publish() == []


def test_nothing_is_fitted_to_the_holdout_which_never_moves_back(terminal):
    bench = bench_with(as_of(terminal, 14 * HOUR)[0], models={"complexity": "arima"})
    training_set = pickle.loads(pickle.dumps(bench.job("complexity").training_set("complexity")))
    deliver(bench, [move(training_set.holdout - START + n, f"late {n}", f"Q{n}", f"V{n}") for n in range(30)])
    assert bench.job("complexity").training_set("complexity").fit("arima", 1) == training_set.fit("arima", 1)
    holdouts = [training_set.holdout]
    for window in range(42, 50):
        deliver(bench, steady(1, first=window))
        holdouts.append(bench.job("complexity").training_set("complexity").holdout)
    assert holdouts == sorted(holdouts)
    assert holdouts[-1] > holdouts[0]


def test_a_baseline_that_is_plainly_best_serves_and_is_named():
    cranes = np.random.default_rng(0).integers(1, 5, 72)
    moves = [each for window in range(5 * 72) for each in steady(1, cranes[window % 72], first=window)]
    bench = bench_with(moves, challengers={"complexity": ()})
    bench.train()
    result = newest(bench)
    assert result["model"] == "seasonal-naive"
    assert nodes_ahead(result) == (6 * cranes[:6]).tolist()
    assert_possible(result, cranes=4)
    rows = backtested({"moves": moves}, 4 * DAY, every=24)
    assert set(rows["baseline_name"]) == {"seasonal-naive"}


class Doubling(Forecaster):
    """Sure that the newest window will come again, or twice that, and of nothing between."""

    is_online = True

    def create(self):
        return self

    def predict(self, artifact, history, future, horizon):
        last = np.tile(history.values[-1], (horizon, 1))
        return Forecast(1.5 * last, {0.01: last, 0.49: last, 0.51: 2 * last, 0.99: 2 * last})


def test_a_plug_ins_own_quantiles_give_the_chances_of_the_classes(monkeypatch):
    monkeypatch.setitem(PLUGINS, "doubling", Doubling())
    window = newest(bench_with(steady(3, cranes=4), models={"complexity": "doubling"}))["forecast"][0]
    assert window["nodes"] == {"forecast": 36, "low": 24, "high": 48}
    # Half of the scenarios have each class, and a fifth of the chance goes to the present one.
    assert window["probabilities"] == pytest.approx({"idle": 0, "low": 0.6, "medium": 0.4, "high": 0}, abs=0.011)


def test_a_plug_in_is_asked_for_few_origins_in_a_challenge(monkeypatch):
    plugin, asked = Doubling(), []
    monkeypatch.setitem(PLUGINS, "doubling", plugin)
    monkeypatch.setattr(plugin, "predict", lambda *given: asked.append(given) or Doubling().predict(*given))
    (evaluation,) = bench_with(steady(5 * 72), challengers={"complexity": ("doubling",)}).train()
    assert evaluation.losses["doubling"] > evaluation.losses["workload"]
    assert len(asked) == 36


def test_an_earlier_panel_forecasts_as_the_job_did_then(terminal):
    later, then = (
        bench_with(*as_of(terminal, hours * HOUR), models={"complexity": "arima"}).job("complexity")
        for hours in (50, 40)
    )
    panel = then.training_set("complexity").history
    earlier = later.training_set("complexity").history.before(panel.end)
    one, other = (COMPLEXITY_TASK.create("workload").predict({}, each, each.covariates, 6) for each in (panel, earlier))
    assert one.mean.any()
    assert one.mean == pytest.approx(other.mean)


@pytest.mark.slow
def test_the_accuracy_on_a_real_log_holds(real_data, monkeypatch):
    monkeypatch.setenv("QUAYCAST_DATA", str(real_data))
    log = tianjin()
    rows = backtest(log.playback(), "complexity", log.first_origin, 1)
    points = rows.pivot(index=["origin", "lead"], columns="series", values="forecast")[list(SERIES)].to_numpy()
    times, series = log.series()
    first = int(np.searchsorted(times, log.first_origin))
    assert np.nanmean(relative_rmse(points.reshape(-1, 6, len(SERIES)), series, first)) <= 0.883 * 1.01
