"""A call may come before its move counts."""

from datetime import UTC, datetime

import pandas as pd
import pytest
from quaycast import forecast
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.operators.workload.driving import past_calls, plan, terminal, text
from tests.support.sites import NOW, Bench

HOUR, DAY = 3600, 86400


def test_it_says_what_it_lacks_until_it_has_it_or_is_withdrawn_or_lapses():
    bench = Bench(jobs=["berth"])
    calls = [{"call": name, "planned_arrival": NOW + DAY, "load_moves": 100} for name in "abc"]
    assert bench.send("calls", calls) == []
    bench.wait()
    said = bench.publish("berth-times")
    assert [(each["status"], each["stay_hours"]) for each in said] == [("uncounted", 16)] * 3
    assert said[0]["unused"] == {
        "call": "until it has discharge_moves, it stays as planned, or else as long as is typical"
    }
    bench.send("calls", [calls[0] | {"discharge_moves": 0}, {"call": "b", "deleted": True}])
    assert {each["call"]: each["status"] for each in bench.publish("berth-times")} == {"a": "planned", "b": "withdrawn"}
    bench.wait(9 * DAY)
    bench.send("calls", [{"call": "d", "arrival": bench.now}])
    assert {each["call"]: each["status"] for each in bench.publish("berth-times")}["c"] == "lapsed"


@pytest.mark.parametrize("job", ["berth", "complexity"])
def test_it_changes_nothing_that_is_learnt_or_needs_counts(job):
    log = simulate_terminal(1, datetime.fromtimestamp(NOW - 3 * DAY, UTC), 3, quay_cranes=3)
    uncounted = [
        {"call": "left", "arrival": NOW - 50 * HOUR, "departure": NOW - 10 * HOUR},
        {"call": "here", "arrival": NOW - 5 * HOUR, "load_moves": 10},
        {"call": "due", "planned_arrival": NOW + HOUR, "planned_departure": NOW + 2 * HOUR},
    ]
    forecasts = []
    for more in ([], uncounted):
        bench = Bench(jobs=[job])
        assert bench.send("calls", log["calls"] + more) + bench.send("moves", log["moves"]) == []
        bench.wait()
        assert bench.publish()
        rows = bench.job(job).forecasts()
        forecasts.append(rows[~rows["series"].isin(["here", "due"])].reset_index(drop=True))
    assert len(forecasts[0])
    pd.testing.assert_frame_equal(*forecasts)


@pytest.mark.parametrize(
    ("window", "past", "hours"), [({"planned_departure": NOW + 30 * HOUR}, 0, 30), ({}, 0, 16), ({}, 9, 40)]
)
def test_it_holds_its_berth_for_its_window_or_a_typical_stay(window, past, hours):
    bench = Bench(jobs=["berth"])
    earlier = [
        {"call": f"p{n}", "arrival": NOW - 2 * DAY * n, "departure": NOW - 2 * DAY * n + 40 * HOUR}
        for n in range(1, past + 1)
    ]
    here = {"call": "A", "berth": "N", "planned_arrival": NOW, "arrival": NOW} | window
    due = {"call": "B", "berth": "N", "planned_arrival": NOW + 4 * HOUR, "discharge_moves": 100, "load_moves": 100}
    assert bench.send("calls", [*earlier, here, due]) == []
    said = {one.get("kind") or one["call"]: one for one in bench.publish()}
    assert (said["A"]["stay_hours"], said["B"]["blocked_by"], said["conflict"]["subject"]) == (hours, "A", "B")
    assert said["B"]["wait_hours"] == pytest.approx(hours - 4, abs=1)
    before = bench.job("berth").forecasts()
    bench.restart()
    pd.testing.assert_frame_equal(bench.job("berth").forecasts(), before)


def test_a_file_may_leave_the_counts_blank():
    calls = pd.DataFrame({"call": ["A", "B"], "berth": "N", "discharge_moves": [None, 100], "load_moves": [None, 100]})
    calls["planned_arrival"] = ["2025-03-03T06:00", "2025-03-03T13:00"]
    calls["planned_departure"] = ["2025-03-04T02:00", "2025-03-03T20:00"]
    with pytest.warns(UserWarning, match="until it has discharge_moves and load_moves"):
        rows = forecast(calls).set_index("series")
    assert (rows.loc["A", "forecast"], rows.loc["B", "blocked_by"]) == (20, "A")


def test_its_shifts_are_not_idle():
    moves, calls = past_calls(5)
    due = plan("X", 126.5, None, planned_departure=text(135.5 * HOUR))
    rows = terminal(moves, [*calls, due], hour=120).job("workload").forecasts()
    # Each earlier ship had 400 lifts in as long a stay.
    assert rows.loc[rows["series"] == "lifts", "forecast"].sum() == pytest.approx(400, rel=0.05)


def test_a_silence_is_reported_while_it_is_being_worked():
    bench = Bench(jobs=["berth"])
    bench.send("calls", [{"call": "A", "arrival": NOW - 5 * HOUR}])
    times = range(NOW - 4 * HOUR, NOW + 1, 120)
    bench.send("moves", [{"time": time, "container": str(time), "call": "A", "quay_crane": "Q"} for time in times])
    bench.wait(20 * 60)
    assert [one["kind"] for one in bench.publish("warnings")] == ["silence"]
