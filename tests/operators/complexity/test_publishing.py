import json
import random

import pytest
from quaycast.operators.core.periods import DAY, HOUR, WINDOW
from quaycast.operators.core.settings import Retention
from quaycast.operators.jobs.complexity.view import MOST_EDGES, MOST_NODES

from tests.operators.complexity.driving import START, as_of, beat, bench_with, content, deliver, move, of, steady, text
from tests.support.sites import Bench


def times(results):
    return [result["time"] for result in of(results)]


def test_ten_moves_and_silence_are_published_once_the_grace_ends():
    bench = Bench(jobs=["complexity"])
    bench.send("moves", steady(1, cranes=1))
    bench.wait(10)
    assert bench.publish() == []
    bench.wait()
    assert times(bench.publish()) == [text(0)]
    bench.wait(DAY)
    assert bench.publish() == []


def test_a_backfill_publishes_every_window_and_only_the_newest_forecasts():
    results = of(bench_with(steady(2) + steady(1, first=4)).publish())
    assert [(each["time"], each["class"], len(each["forecast"])) for each in results] == [
        (text(n * WINDOW), name, 6 * (n == 4)) for n, name in enumerate(["low", "low", "idle", "idle", "low"])
    ]
    assert [window["time"] for window in results[-1]["forecast"]] == [text(n * WINDOW) for n in range(5, 11)]
    assert all(each["provisional"] for each in results)


def test_heartbeats_make_quiet_windows_idle_at_once():
    bench = bench_with(steady(1))
    bench.publish()
    beat(bench, 3 * WINDOW)
    assert [(each["time"], each["class"]) for each in of(bench.publish())] == [
        (text(WINDOW), "idle"),
        (text(2 * WINDOW), "idle"),
    ]


@pytest.mark.parametrize("restart", [False, True])
def test_late_moves_corrections_and_withdrawals_reissue_only_their_windows(restart):
    bench = bench_with(steady(12))
    before = {each["key"]: each for each in of(bench.publish())}

    def reissued(*moves):
        deliver(bench, list(moves))
        bench.site.update(bench.now)
        if restart:
            bench.restart()
        results = [each for each in of(bench.publish()) if not each["forecast"]]
        assert all(each["revision"] > before[each["key"]]["revision"] for each in results)
        return [(each["time"], each["nodes"]) for each in results]

    assert reissued(move(WINDOW, "a", vehicle="X"), move(9 * WINDOW, "b", vehicle="X")) == [
        (text(WINDOW), 13),
        (text(9 * WINDOW), 13),
    ]
    assert reissued(move(3 * WINDOW, "a", vehicle="X")) == [(text(WINDOW), 12), (text(3 * WINDOW), 13)]
    assert reissued(*({"id": each["id"], "deleted": True} for each in steady(1))) == [(text(0), 0)]
    assert reissued(*steady(1, first=5)) == []


def test_withdrawing_everything_idles_the_windows_and_clears_the_warning():
    moves = steady(3, cranes=16)
    bench = bench_with(moves)
    assert {each["status"] for each in bench.publish("warnings")} == {"raised"}
    deliver(bench, [{"id": each["id"], "deleted": True} for each in moves])
    results = bench.publish()
    assert [each["class"] for each in of(results)] == ["idle"] * 3
    assert {each["status"] for each in results if "status" in each} == {"cleared"}
    assert bench.job("complexity").forecasts().empty
    assert bench.job("complexity").view() == {}


@pytest.mark.parametrize("days", [40, 300])
def test_a_long_gap_is_no_flood(days):
    bench = bench_with(steady(1))
    bench.publish()
    deliver(bench, steady(1, first=days * 72))
    published = times(bench.publish())
    assert published[-1] == text(days * DAY)
    assert len(published) <= 7 * 72 + 1
    beat(bench, 350 * DAY)
    assert len(times(bench.publish())) <= 7 * 72 + 1


def test_expired_windows_are_forgotten_and_not_reissued():
    bench = bench_with(steady(1), retention_days=Retention(moves=1), training=False)
    published = times(bench.publish())
    for step in range(1, 12):
        deliver(bench, steady(1, first=step * 36))
        bench.restart()
        published += times(bench.publish())
    assert published == [text(n * WINDOW) for n in range(11 * 36 + 1)]
    assert sum("/published/" in name for name in bench.site.store.fields) <= 3


def test_order_batching_and_restarts_change_nothing(terminal):
    moves, calls = as_of(terminal, 2 * DAY)
    at_once = content(bench_with(moves, calls, training=False).publish("complexity"))
    shuffled = random.Random(0).sample(moves, len(moves))
    bench, final = bench_with(moves[:500], training=False), {}
    for part in range(5):
        final |= {each["key"]: each for each in content(bench.publish("complexity"))}
        deliver(bench, shuffled[part::5] + shuffled[:50])
        bench.send("calls", calls[part::5])
        if part == 2:
            bench.restart()
    final |= {each["key"]: each for each in content(bench.publish("complexity"))}
    assert [final[each["key"]] for each in at_once[-2:]] == at_once[-2:]
    ahead = {"forecast": [], "model": None, "drivers": []}
    assert {key: each | ahead for key, each in final.items()} == {each["key"]: each | ahead for each in at_once}
    bench.restart()
    assert bench.publish() == []


def test_windows_follow_a_clock_that_is_off_the_hour():
    bench = bench_with(steady(2), timezone="Asia/Kathmandu")
    assert times(bench.publish()) == [f"2025-01-06T{clock}:00+05:45" for clock in ("05:40", "06:00", "06:20")]
    deliver(bench, [{"id": each["id"], "deleted": True} for each in steady(2) if each["time"] < text(15 * 60)])
    assert of(bench.publish())[0]["class"] == "idle"


def test_the_view_rolls_by_the_minute_and_publishes_nothing():
    bench = bench_with(steady(1))
    bench.now = START + 2 * WINDOW + 5
    bench.send("moves", steady(1, cranes=3, first=1))
    bench.site.complete_until(bench.now, {"moves": bench.now})
    bench.publish()
    view = bench.job("complexity").view()
    assert (view["live"], view["to"], view["networks"]["quay"]["tasks"]) == (True, text(2 * WINDOW), 30)
    bench.now += 10 * 60
    assert bench.publish() == []
    view = bench.job("complexity").view()
    assert (view["to"], view["networks"]["quay"]["tasks"]) == (text(2 * WINDOW + 600), 15)
    assert len(view["networks"]["yard"]["forecast"]) == 6

    bench.now += 3 * HOUR
    view = bench.job("complexity").view()
    assert (view["live"], view["to"], view["networks"]["quay"]["tasks"]) == (False, text(WINDOW + 19 * 60), 30)
    assert bench.job("complexity").wake_at is None


def test_moves_of_the_present_minute_recompute_nothing_and_late_ones_show_at_once():
    bench = bench_with(steady(1))
    bench.now = START + WINDOW + 5 * 60
    job = bench.job("complexity")
    view, outlook = job.view(), job.forecasts()
    bench.send("moves", [move(WINDOW + 5 * 60, "now")])
    assert bench.job("complexity").view() is view
    bench.send("moves", [move(WINDOW + 60, "late")])
    assert bench.job("complexity").view()["networks"]["quay"]["tasks"] == view["networks"]["quay"]["tasks"] + 1
    assert job.forecasts() is outlook


def test_the_view_of_a_huge_network_is_bounded():
    view = bench_with([move(n % 1000, n, f"Q{n % 40}", f"V{n % 899}") for n in range(4000)]).job("complexity").view()
    graph = json.loads(json.dumps(view))["networks"]["quay"]["graph"]
    names = {node["name"] for node in graph["nodes"]}
    assert (len(names), len(graph["edges"]), graph["complete"]) == (MOST_NODES, MOST_EDGES, False)
    assert names >= {f"Q{n}" for n in range(40)} | {edge[end] for edge in graph["edges"] for end in ("from", "to")}
