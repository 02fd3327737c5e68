from dataclasses import replace

import numpy as np
import pytest
from quaycast.operators.core.periods import DAY, WINDOW
from quaycast.operators.forecasting.base import Model
from quaycast.operators.papers.handling_complexity.classes import classify
from quaycast.operators.papers.handling_complexity.series import NETWORKS

from tests.operators.complexity.driving import as_of, bench_with, deliver, of, steady, text


def regimes(*cranes):
    """Ninety windows that take turns among these numbers of cranes, each with a few vehicles left blank."""
    windows = (enumerate(steady(1, cranes[n % len(cranes)], first=n)) for n in range(90))
    return [m | {"vehicle": None} if k < n % 5 else m for n, window in enumerate(windows) for k, m in window]


@pytest.mark.parametrize(
    ("cranes", "names"), [((4, 4, 14), ["low", "low", "high"]), ((12, 2, 6), ["high", "low", "medium"])]
)
def test_the_silhouette_finds_the_regimes_and_load_names_them(cranes, names):
    bench = bench_with(regimes(*cranes))
    bench.train()
    results = of(bench.publish())
    assert [each["class"] for each in results] == names * 30
    assert {(each["provisional"], each["class_model"]) for each in results} == {(False, "k-lightgbm@1")}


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
    assert all(each["provisional"] for each in of(results, "yard"))


@pytest.mark.parametrize("part", [slice(10, None), slice(-15)])
def test_retraining_on_nearly_the_same_history_keeps_the_classes(terminal, part):
    training_set = bench_with(as_of(terminal, 6 * DAY)[0]).job("complexity").training_set("classes")
    earlier = replace(training_set, windows=training_set.windows[part])
    before = Model("k-lightgbm", 1, int(earlier.windows["time"][-1]) + WINDOW, earlier.fit("k-lightgbm", 1))
    after = Model("k-lightgbm", artifact=replace(training_set, serving=before).fit("k-lightgbm", 1))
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
    assert "05:40" in raised["why"][-1]

    news = []
    for window, cranes in enumerate([14, 14, 14, 1], start=12):
        deliver(bench, steady(1, cranes, first=window, call="A"))
        bench.restart()
        news += [each for each in bench.publish("warnings") if each["subject"] == "quay"]
    assert {each["key"] for each in news} == {raised["key"]}
    assert (news[0]["status"], news[-1]["status"]) == ("changed", "cleared")


def test_a_quiet_quay_raises_no_warning():
    assert bench_with(steady(12)).publish("warnings") == []
