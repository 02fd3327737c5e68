from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast.operators.core.periods import DAY, WINDOW
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.forecasting.base import Model
from quaycast.operators.jobs.catalogue import JOBS
from quaycast.operators.papers.handling_complexity.classes import classify
from quaycast.operators.papers.handling_complexity.series import NETWORKS

from tests.operators.complexity.driving import START, as_of, bench_with, deliver, move, of, steady, text


def regimes(*cranes):
    """Ninety windows that take turns among these numbers of cranes, each with a few vehicles left blank."""
    windows = (enumerate(steady(1, cranes[n % len(cranes)], first=n)) for n in range(90))
    return [m | {"vehicle": None} if k < n % 5 else m for n, window in enumerate(windows) for k, m in window]


@pytest.mark.parametrize(
    ("cranes", "names"), [((4, 4, 14), ["low", "low", "high"]), ((12, 2, 6), ["high", "low", "medium"])]
)
def test_the_papers_silhouette_finds_the_regimes_and_load_names_them(cranes, names):
    bench = bench_with(regimes(*cranes), models={"classes": "k-lightgbm"})
    bench.train()
    results = of(bench.publish())
    assert [each["class"] for each in results] == names * 30
    assert {(each["provisional"], each["class_model"]) for each in results} == {(False, "k-lightgbm@1")}


def test_the_default_classes_follow_the_regimes():
    bench = bench_with(regimes(12, 2, 6))
    bench.train()
    results = of(bench.publish())
    assert [each["class"] for each in results] == ["high", "low", "medium"] * 30
    assert {each["class_model"] for each in results} == {"k-medoids@1"}


@pytest.fixture(scope="module")
def learnt(terminal):
    training_set = bench_with(as_of(terminal, 4 * DAY)[0]).job("complexity").training_set("classes")
    return training_set.windows, training_set.fit("k-medoids", 1)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 10), st.integers(1, 60))
def test_no_further_move_makes_a_window_easier(learnt, seed, cranes, vehicles):
    """Window n holds the first 5 n moves of one random log."""
    drawn = np.random.default_rng(seed).integers(0, [cranes, vehicles, 3 * cranes], (150, 3)).tolist()
    moves = [
        move(window * WINDOW + n, f"{window}-{n}", f"Q{crane}", f"V{vehicle}", yard_crane=f"Y{yard}")
        for window in range(1, 31)
        for n, (crane, vehicle, yard) in enumerate(drawn[: 5 * window])
    ]
    measures = bench_with(moves).job("complexity").actuals(0)["actual"].to_numpy().reshape(30, 2, 4)
    for place, network in enumerate(NETWORKS):
        for artifact in ({}, learnt[1]):
            assert (np.diff(classify(artifact, network, measures[:, place])) >= 0).all()


def test_each_class_is_used_and_high_is_not_commonplace(learnt):
    windows, artifact = learnt
    for place, network in enumerate(NETWORKS):
        classes = classify(artifact, network, windows["measures"][windows["cranes"][:, place] > 0, place])
        low, medium, high = np.bincount(classes)[1:] / len(classes)
        assert min(low, medium) >= 0.2
        assert 0.1 <= high <= 0.35


def test_the_papers_classes_serve_until_the_default_has_challenged_them(terminal):
    bench = bench_with(as_of(terminal, 3 * DAY)[0], challengers={"classes": ("k-lightgbm",)})
    bench.train()
    bench.settings = SiteSettings(challengers={"complexity": ()})
    bench.restart()
    assert of(bench.publish())[-1]["class_model"] == "k-lightgbm@1"
    deliver(bench, as_of(terminal, 4 * DAY)[0])
    bench.train()
    assert of(bench.publish())[-1]["class_model"] == "k-medoids@2"


@pytest.mark.parametrize(("blank", "known"), [("yard_crane", "quay"), ("quay_crane", "yard")])
def test_a_network_whose_cranes_are_never_named_is_unknown_and_not_idle(blank, known):
    bench = bench_with([each | {blank: None} for each in steady(6, cranes=1) + steady(2, cranes=1, first=9)])
    job = bench.job("complexity")
    assert {each["network"] for each in bench.publish("complexity")} == job.view()["networks"].keys() == {known}
    for rows in (job.forecasts(), job.actuals(0)):
        assert {name.partition(".")[0] for name in rows["series"]} == {known}
    (remark,) = JOBS["complexity"].assumptions(job.view())
    assert f"no {blank}" in remark


def test_a_busy_quay_whose_moves_lose_their_yard_cranes_has_no_idle_yard():
    bench = bench_with(steady(3) + [each | {"yard_crane": None} for each in steady(2, first=3)])
    assert [each["time"] for each in of(bench.publish(), "yard")] == [text(n * WINDOW) for n in range(3)]


@pytest.mark.parametrize("moves", [regimes(1, 5, 9)[:2000], steady(90)], ids=["short", "always the same"])
def test_without_enough_to_cluster_the_class_is_provisional(moves):
    bench = bench_with(moves)
    assert bench.train() == []
    assert all(each["provisional"] for each in bench.publish("complexity"))


def test_new_classes_reissue_no_old_window():
    bench = bench_with([each | {"yard_crane": None} for each in regimes(1, 2, 4)])
    bench.publish()
    bench.train()
    results = bench.publish("complexity")
    assert [(each["time"], each["class"], each["provisional"]) for each in of(results)] == [
        (text(89 * WINDOW), "high", False)
    ]


@pytest.mark.parametrize("name", ["k-medoids", "k-lightgbm"])
@pytest.mark.parametrize("part", [slice(10, None), slice(-15)])
def test_retraining_on_nearly_the_same_history_keeps_the_classes(terminal, part, name):
    training_set = bench_with(as_of(terminal, 6 * DAY)[0]).job("complexity").training_set("classes")
    earlier = replace(training_set, windows=training_set.windows[part])
    before = Model(name, 1, int(earlier.windows["time"][-1]) + WINDOW, earlier.fit(name, 1))
    after = Model(name, artifact=replace(training_set, serving=before).fit(name, 1))
    for place, network in enumerate(NETWORKS):
        busy = training_set.windows["measures"][training_set.windows["cranes"][:, place] > 0, place]
        assert len(set(classify(after.artifact, network, busy))) > 1
        assert np.mean(classify(before.artifact, network, busy) == classify(after.artifact, network, busy)) >= 0.9


def test_a_warning_is_raised_with_advice_kept_under_one_key_and_cleared():
    calls = [{"call": "A", "arrival": text(0), "discharge_moves": 12 * 140 + 440, "load_moves": 0, "cranes": 14}]
    bench = bench_with(steady(12, cranes=14, call="A"), calls)
    (raised,) = [each for each in bench.publish("warnings") if each["subject"] == "quay"]
    assert (raised["kind"], raised["status"], raised["from"]) == ("complexity", "raised", text(12 * WINDOW))
    assert raised["probability"] >= 0.6
    assert raised["details"]["busiest_cranes"] == ["Q0", "Q1", "Q2"]
    assert raised["details"]["room"][-1]["time"] == text(17 * WINDOW)
    assert all(room["time"] >= raised["to"] for room in raised["details"]["room"])
    first = raised["details"]["transfers"][0]
    assert (first["crane"], first["lifts"], first["from"]) == ("Q0", 5, raised["from"])
    assert first["to"] in [room["time"] for room in raised["details"]["room"]]
    assert f"move 5 lifts of Q0 to {first['to'][11:16]}" in raised["why"][-1]

    news = []
    for window, cranes in enumerate([14, 14, 14, 1], start=12):
        deliver(bench, steady(1, cranes, first=window, call="A"))
        bench.restart()
        news += [each for each in bench.publish("warnings") if each["subject"] == "quay"]
    assert {each["key"] for each in news} == {raised["key"]}
    assert (news[0]["status"], news[-1]["status"]) == ("changed", "cleared")


def test_advice_looks_past_the_horizon_for_room():
    calls = [{"call": "A", "arrival": text(0), "discharge_moves": 22 * 140, "load_moves": 0, "cranes": 14}]
    (raised,) = [
        w for w in bench_with(steady(12, cranes=14, call="A"), calls).publish("warnings") if w["subject"] == "quay"
    ]
    assert raised["to"] == text(18 * WINDOW)
    assert min(each["to"] for each in raised["details"]["transfers"]) >= text(20 * WINDOW)


def test_the_drivers_do_not_foretell_fewer_cranes_where_none_has_ever_left():
    assert "6 now, and about 6 expected" in of(bench_with(steady(200, cranes=6)).publish())[-1]["drivers"][0]


@pytest.mark.parametrize(("cranes", "expected"), [(14, True), (1, False)])
def test_a_warning_came_true_if_one_of_its_windows_was_high(cranes, expected):
    bench = bench_with(steady(12, cranes=14))
    bench.publish()
    warning = next(each for each in bench.site.open_warnings() if each.subject == "quay")
    assert bench.job("complexity").came_true(warning) is None
    deliver(bench, steady(1, 1, first=12) + steady(5, cranes, first=13))
    assert bench.job("complexity").came_true(warning) is expected
    began = [each.start for each in bench.job("complexity").incidents(START + 12 * WINDOW) if each.subject == "quay"]
    assert began == [START + 13 * WINDOW] * expected


def test_a_quiet_quay_raises_no_warning():
    assert bench_with(steady(12)).publish("warnings") == []
