"""The simulated terminal that the line-up is scored on."""

from itertools import pairwise

from benchmarks.berth.congested import HOUR, WEEK, simulate_congestion


def test_the_berths_are_nearly_full_and_hold_one_ship_each():
    terminal = simulate_congestion(0, weeks=4, berths=1)
    calls = terminal.calls
    assert all(before["departure"] < after["arrival"] for before, after in pairwise(calls))
    assert sum(call["departure"] - call["arrival"] for call in calls) > 0.7 * 4 * WEEK
    assert sum(wait > 1 for wait in terminal.waits.values()) > len(calls) / 3
    assert sum(terminal.at_anchor[call["call"]] > call["planned_arrival"] + 3 * HOUR for call in calls) > len(calls) / 5
    assert len(terminal.moves) == sum(call["discharge_moves"] + call["load_moves"] for call in calls)
