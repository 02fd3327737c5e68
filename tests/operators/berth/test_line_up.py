"""The line-up by itself, as any job may ask for it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast.operators.lineup.line_up import line_up
from quaycast.operators.lineup.queueing import DRAWS

from tests.support.sites import NOW, Bench

HOUR, DAY = 3600, 86400
# Stays 12 hours by the norms.
SHIP = {"discharge_moves": 500, "load_moves": 500, "cranes": 4}
HERE = SHIP | {"call": "A", "arrival": NOW}
NEXT = SHIP | {"call": "B", "planned_arrival": NOW + 2 * HOUR}
B1 = {"berth": "B1"}


def lined_up(*calls):
    bench = Bench(jobs=["berth"])
    assert not bench.send("calls", list(calls))
    return {ship.call: ship for ship in line_up(bench.job("berth").context, bench.now)}


def past(count, every, late=lambda number: 0, **fields):
    """Calls of 12 hours at B1, so many hours apart, which berthed `late` hours after their plans."""
    arrivals = [NOW - 2 * DAY - (count - number) * every * HOUR for number in range(count)]
    return [
        SHIP
        | {"call": f"P{number}", "berth": "B1", "arrival": arrival, "departure": arrival + 12 * HOUR}
        | {"planned_arrival": arrival - late(number) * HOUR, **fields}
        for number, arrival in enumerate(arrivals)
    ]


def test_a_wait_is_passed_down_the_queue():
    ships = lined_up(HERE | B1, NEXT | B1, NEXT | B1 | {"call": "C", "planned_arrival": NOW + 16 * HOUR})
    a, b, c = ships.values()
    assert [ship.blocked_by for ship in (a, b, c)] == [None, "A", "B"]
    assert (b.berthings > a.departures).all()
    assert (c.berthings > b.departures).all()
    assert np.median(c.departures) == pytest.approx(NOW + 37 * HOUR, abs=1.5 * HOUR)
    assert (a.berthings.tolist(), a.lifts_left, b.lifts_left) == ([NOW] * DRAWS, 1000, 1000)


@pytest.mark.parametrize(
    ("here", "coming", "waits"),
    [
        (B1, {"berth": "B2"}, False),
        ({}, {}, False),
        (B1 | {"position_from": 0, "position_to": 200}, B1 | {"position_from": 200, "position_to": 400}, False),
        (
            B1 | {"position_from": 0, "position_to": 200},
            {"berth": "B2", "position_from": 390, "position_to": 190},
            True,
        ),
        ({"position_from": 0, "length": 300}, {"position_to": 450, "length": 200}, True),
        ({"position_from": 0, "length": 300}, {"position_to": 550, "length": 200}, False),
        (B1 | {"position_from": 0, "position_to": 200}, B1, True),
    ],
)
def test_positions_decide_where_both_ships_have_them_and_otherwise_names(here, coming, waits):
    assert lined_up(HERE | here, NEXT | coming)["B"].blocked_by == ("A" if waits else None)


def test_a_name_holds_as_many_ships_and_metres_as_it_has_held():
    shared, here = past(30, every=8, length=200), HERE | B1 | {"length": 200}
    assert lined_up(*shared, here, NEXT | B1 | {"length": 200})["B"].blocked_by is None
    assert lined_up(*shared, here, NEXT | B1 | {"length": 380})["B"].blocked_by == "A"
    leaves_first = here | {"call": "first", "arrival": NOW - 4 * HOUR}
    assert lined_up(*shared, here, leaves_first, NEXT | B1)["B"].blocked_by == "first"


def test_one_wrong_record_adds_no_room():
    calls = past(100, every=20)
    calls[50]["departure"] += 12 * HOUR
    assert lined_up(*calls, HERE | B1, NEXT | B1)["B"].blocked_by == "A"


def test_lateness_is_learnt_and_an_overdue_ship_is_one_of_the_late():
    calls = past(100, every=30, late=lambda number: 10 * (number % 4 == 0))
    due = lined_up(*calls, NEXT | B1)["B"].berthings - NEXT["planned_arrival"]
    assert (np.median(due), np.quantile(due, 0.8)) == (0, 10 * HOUR)
    overdue = lined_up(*calls, NEXT | B1 | {"planned_arrival": NOW - 3 * HOUR})["B"]
    assert overdue.berths_at() == NOW + 7 * HOUR


def test_a_wait_for_the_berth_is_not_taken_for_lateness():
    calls = past(60, every=40)
    followers = [
        call
        | {"call": f"F{number}", "planned_arrival": call["arrival"] + 4 * HOUR}
        | {"arrival": call["departure"] + 2 * HOUR, "departure": call["departure"] + 14 * HOUR}
        for number, call in enumerate(calls)
    ]
    assert lined_up(*calls, *followers, NEXT | B1)["B"].berths_at(89) == NEXT["planned_arrival"]
    a, b = lined_up(*calls, *followers, HERE | B1, NEXT | B1).values()
    assert np.median(b.berthings - a.departures) == pytest.approx(2 * HOUR)


def test_a_change_at_another_berth_leaves_the_draws_alone():
    other = NEXT | {"call": "0", "berth": "B2", "planned_arrival": NOW + HOUR}
    base, changed = lined_up(HERE | B1, NEXT | B1), lined_up(other, HERE | B1, NEXT | B1)
    waits = [ships["B"].berthings - ships["A"].departures for ships in (base, changed)]
    np.testing.assert_allclose(*waits)
    assert np.corrcoef(base["B"].departures, changed["B"].departures)[0, 1] > 0.99


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(-5, 40), st.integers(0, 500), st.integers(50, 400)), min_size=2, max_size=6))
def test_no_two_ships_ever_lie_in_the_same_place(plans):
    calls = [
        SHIP | {"call": f"C{number}", "planned_arrival": NOW + hours * HOUR, "position_from": bow, "length": length}
        for number, (hours, bow, length) in enumerate(plans)
    ]
    ships = lined_up(*calls)
    for one in calls:
        ship = ships[one["call"]]
        assert (ship.berthings >= max(NOW, one["planned_arrival"])).all()
        for other in calls:
            if other is not one and 0 <= other["position_from"] - one["position_from"] < one["length"]:
                rival = ships[other["call"]]
                assert ((ship.departures <= rival.berthings) | (rival.departures <= ship.berthings)).all()
