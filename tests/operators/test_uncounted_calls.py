"""A call may come before its move counts."""

from datetime import UTC, datetime

import pandas as pd
import pytest
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.sites import NOW, Bench

HOUR, DAY = 3600, 86400


def test_it_says_what_it_lacks_until_it_has_it_or_is_withdrawn_or_lapses():
    bench = Bench(jobs=["berth"])
    calls = [{"call": name, "planned_arrival": NOW + DAY, "load_moves": 100} for name in "abc"]
    assert bench.send("calls", calls) == []
    bench.wait()
    said = bench.publish("berth-times")
    assert [(each["status"], each["stay_hours"]) for each in said] == [("uncounted", None)] * 3
    assert said[0]["unused"] == {"call": "it has no estimate until it has discharge_moves"}
    bench.send("calls", [calls[0] | {"discharge_moves": 0}, {"call": "b", "deleted": True}])
    assert {each["call"]: each["status"] for each in bench.publish("berth-times")} == {"a": "planned", "b": "withdrawn"}
    bench.wait(9 * DAY)
    assert {each["call"]: each["status"] for each in bench.publish("berth-times")}["c"] == "lapsed"


@pytest.mark.parametrize("job", ["berth", "complexity", "workload"])
def test_it_never_passes_for_a_ship_with_no_work(job):
    terminal = simulate_terminal(1, datetime.fromtimestamp(NOW - 3 * DAY, UTC), 3, quay_cranes=3)
    uncounted = [
        {"call": "left", "arrival": NOW - 50 * HOUR, "departure": NOW - 10 * HOUR},
        {"call": "here", "arrival": NOW - 5 * HOUR, "load_moves": 10},
        {"call": "due", "planned_arrival": NOW + HOUR, "planned_departure": NOW + 2 * HOUR},
    ]
    forecasts = []
    for more in ([], uncounted):
        bench = Bench(jobs=[job])
        assert bench.send("calls", terminal["calls"] + more) + bench.send("moves", terminal["moves"]) == []
        bench.wait()
        assert bench.publish()
        forecasts.append(bench.job(job).forecasts())
    assert len(forecasts[0])
    pd.testing.assert_frame_equal(*forecasts)
