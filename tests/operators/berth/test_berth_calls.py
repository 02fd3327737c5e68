"""A call's life, from its plan to its last word, and the warnings on the way."""

import json
from datetime import datetime
from itertools import groupby
from random import Random

import numpy as np
import pytest
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.forecasting.models.handling_rates import quay
from quaycast.operators.forecasting.models.handling_rates.calls import Calls

from benchmarks.speed.heavy_sites import open_calls
from tests.support.sites import NOW, Bench

HOUR, DAY = 3600, 86400
# Stays 12 hours at the terminal of the `history` fixture, where no ship has shared this berth.
SHIP = {"call": "X", "discharge_moves": 500, "load_moves": 500, "berth": "N1", "vessel": "NEW"}


def instant(text):
    return datetime.fromisoformat(text).timestamp()


def say(bench, *calls, topic="berth-times"):
    assert not bench.send("calls", list(calls))
    return bench.publish(topic)


def of_kind(kind, warnings):
    return [warning for warning in warnings if warning.get("kind") == kind]


def work(bench, count, hours, **fields):
    """Sends that many moves of four cranes, evenly over the hours that then pass."""
    start = bench.now
    bench.wait(int(hours * HOUR))
    times = [start + int((n + 1) * hours * HOUR / count) for n in range(count)]
    moves = [
        {"time": time, "container": f"K{n}", "call": "X", "kind": "load", "quay_crane": f"Q{n % 4}"} | fields
        for n, time in enumerate(times)
    ]
    assert not bench.send("moves", moves)


@pytest.fixture
def terminal(bench, history):
    assert say(bench, *history(60), topic=None) == []
    return bench


def test_a_plan_is_issued_revised_and_withdrawn(terminal):
    plan = SHIP | {"planned_arrival": NOW + DAY}
    [first] = say(terminal, plan)
    assert (first["status"], first["model"]) == ("planned", "rates")
    assert first["stay_hours"] == pytest.approx(12, abs=0.8)
    assert instant(first["departure"]) == pytest.approx(NOW + DAY + first["stay_hours"] * HOUR)
    quantiles = list(first["stay_quantiles"].values())
    assert quantiles == sorted(set(quantiles))
    assert say(terminal, plan) == []

    [revised] = say(terminal, plan | {"load_moves": 1000})
    assert revised["stay_hours"] > first["stay_hours"] + 3
    assert (revised["key"], revised["revision"] > first["revision"]) == (first["key"], True)

    terminal.send("calls", [{"call": "X", "deleted": True}])
    terminal.restart()
    [last] = terminal.publish()
    assert (last["key"], last["status"], last["stay_hours"]) == (first["key"], "withdrawn", None)


def test_a_departure_is_final_across_a_restart_and_can_be_corrected(terminal):
    call = SHIP | {"arrival": NOW - 5 * HOUR}
    assert [result["status"] for result in say(terminal, call)] == ["at_berth"]
    terminal.restart()
    [final] = say(terminal, call | {"departure": NOW})
    assert (final["status"], final["stay_hours"]) == ("departed", 5)
    terminal.restart()
    assert terminal.publish() == []
    assert [result["stay_hours"] for result in say(terminal, call | {"departure": NOW - HOUR})] == [4]
    assert terminal.site.runners["berth"].start().live_scores.leads[1].count == 1


def test_the_only_call_can_be_withdrawn(bench):
    [first] = say(bench, SHIP)
    assert first["departure"] is None
    assert 5 < first["stay_hours"] < 30
    assert [result["status"] for result in say(bench, {"call": "X", "deleted": True})] == ["withdrawn"]


def test_planned_times_are_never_outcomes(terminal):
    times = [NOW - 20 * DAY + n * HOUR for n in range(30)]
    say(terminal, *(SHIP | {"call": t, "planned_arrival": t, "planned_departure": t + 90 * HOUR} for t in times))
    [result] = say(terminal, SHIP | {"arrival": NOW})
    assert result["stay_hours"] == pytest.approx(12, abs=0.8)
    assert len(terminal.job("berth").actuals(0)) == 60


def test_a_late_ship_is_not_expected_to_have_berthed(terminal):
    say(terminal, SHIP | {"planned_arrival": NOW + HOUR})
    terminal.wait(20 * HOUR)
    [result] = terminal.publish()
    assert instant(result["arrival"]) >= terminal.now


def test_slow_work_raises_a_warning_that_names_the_next_call(terminal):
    call = SHIP | {"arrival": NOW, "planned_departure": NOW + 13 * HOUR}
    others = [
        SHIP | {"call": name, "berth": berth, "planned_arrival": NOW + hours * HOUR}
        for name, berth, hours in (("elsewhere", "B2", 13), ("next", "N1", 14), ("later", "N1", 40))
    ]
    assert say(terminal, call, *others, topic="warnings") == []
    work(terminal, 300, hours=8)
    [warning] = of_kind("overrun", terminal.publish("warnings"))
    assert (warning["subject"], warning["status"], warning["severity"]) == ("X", "raised", "alert")
    assert warning["details"]["next_call"] == "next"
    assert instant(warning["to"]) > NOW + 18 * HOUR
    shown = json.loads(json.dumps(terminal.job("berth").view()))["calls"][0]
    assert (shown["call"], shown["progress"], shown["departure"]) == ("X", 0.3, warning["to"])

    terminal.restart()
    assert terminal.publish() == []
    [cleared] = of_kind("overrun", say(terminal, call | {"departure": terminal.now}, topic="warnings"))
    assert (cleared["key"], cleared["status"]) == (warning["key"], "cleared")


def test_an_alert_does_not_flap_as_the_departure_wavers_around_the_next_arrival(terminal):
    call = SHIP | {"arrival": NOW, "planned_departure": NOW + 6 * HOUR}
    say(terminal, SHIP | {"call": "next", "planned_arrival": NOW + 12 * HOUR})
    severities = []
    for moves in (450, 560, 450, 560, 250):
        warnings = say(terminal, call | {"load_moves": moves}, topic="warnings")
        severities += [warning["severity"] for warning in of_kind("overrun", warnings)]
    assert [severity for severity, _ in groupby(severities)] == ["notice", "alert", "notice"]


def test_a_late_ship_keeps_its_place_in_the_queue(terminal):
    here = SHIP | {"arrival": NOW, "planned_departure": NOW + 6 * HOUR}
    late = SHIP | {"call": "late", "planned_arrival": NOW - HOUR}
    terminal.wait(600)
    due = SHIP | {"call": "due", "planned_arrival": NOW + 900}
    [warning] = of_kind("overrun", say(terminal, here, late, due, topic="warnings"))
    assert warning["details"]["next_call"] == "late"


def test_fast_work_brings_the_departure_forward(terminal):
    say(terminal, SHIP | {"arrival": NOW})
    work(terminal, 800, hours=5)
    [result] = terminal.publish()
    assert (result["basis"], result["progress"]["moves_done"]) == ("moves", 800)
    assert 6 < result["stay_hours"] < 8.5
    work(terminal, 200, hours=1)
    [result] = terminal.publish()
    assert 6 < result["stay_hours"] < 7.5


def test_gate_moves_are_no_progress(terminal):
    say(terminal, SHIP | {"arrival": NOW})
    work(terminal, 300, hours=3, kind="receival", quay_crane=None)
    assert terminal.publish() == []


def test_overlap_is_no_warning_at_a_berth_that_ships_share(terminal):
    here = SHIP | {"berth": "B1", "arrival": NOW - HOUR, "planned_departure": NOW + 14 * HOUR}
    due = SHIP | {"berth": "B1", "call": "Z", "planned_arrival": NOW + HOUR}
    assert say(terminal, here, due, topic="warnings") == []
    [overrun] = say(terminal, here | {"planned_departure": NOW}, topic="warnings")
    assert (overrun["kind"], overrun["severity"]) == ("overrun", "notice")


def test_an_overstay_warns_with_no_new_record_and_not_for_ever(terminal):
    say(terminal, SHIP | {"arrival": NOW, "planned_departure": NOW + 14 * HOUR})
    terminal.wait(16 * HOUR)
    result, warning = terminal.publish()
    assert (result["basis"], warning["status"]) == ("elapsed", "raised")
    assert min(map(instant, result["departure_quantiles"].values())) >= terminal.now
    terminal.wait(10 * DAY)
    assert [warning["status"] for warning in terminal.publish("warnings")] == ["cleared"]
    assert terminal.job("berth").wake_at is None
    lapsed, _ = say(terminal, SHIP | {"call": "Y", "arrival": terminal.now})
    assert (lapsed["call"], lapsed["status"]) == ("X", "lapsed")


def test_an_old_file_is_estimated_as_of_its_end_and_never_warns(history):
    bench = Bench(jobs=["berth"], now=NOW + 400 * DAY)
    forgotten = SHIP | {"call": "old", "arrival": NOW - 15 * DAY, "planned_departure": NOW - 14 * DAY}
    last = SHIP | {"arrival": NOW, "planned_departure": NOW + HOUR}
    [result] = say(bench, *history(60), forgotten, last, topic=None)
    assert (result["call"], result["basis"]) == ("X", "arrival")


def test_churn_leaves_the_memo_and_the_view_bounded():
    bench = Bench(SiteSettings(training=False), ["berth"])
    sizes = []
    for turn in range(3):
        names = [f"{turn}-{n}" for n in range(150)]
        say(bench, *(SHIP | {"call": name, "planned_arrival": NOW + DAY} for name in names))
        assert len(bench.job("berth").view()["calls"]) == 100
        assert len(say(bench, *({"call": name, "deleted": True} for name in names))) == 150
        sizes.append(sum(len(value) for name, value in bench.site.store.fields.items() if "/memo/" in name))
    assert sizes[0] == sizes[-1]


def test_calls_compared_a_few_at_a_time_get_the_same_estimates(monkeypatch):
    def published():
        bench = Bench(jobs=["berth"])
        for kind, records in open_calls(bench.now, 90):
            assert not bench.send(kind, records)
        return bench.publish()

    whole = published()
    monkeypatch.setattr(quay, "PAIRS_AT_ONCE", 500)
    assert published() == whole
    # The next call is the first that may wait for the ship, or else the next due at its berth.
    following = {each["subject"]: each["details"]["next_call"] for each in of_kind("overrun", whole)}
    assert [following[call] for call in ("c0", "c2", "c1", "c79", "c89")] == ["c5", "c17", "c11", "c89", None]


@pytest.mark.parametrize("seed", range(3))
def test_the_quay_that_a_call_finds_does_not_depend_on_which_calls_are_asked_about_with_it(seed):
    random, records, bench = Random(seed), [], Bench(jobs=[])
    for number in range(150):
        due = NOW - random.randrange(2 * DAY, 20 * DAY)
        record = {"call": f"c{number}", "berth": random.choice(["A", "B", None]), "planned_arrival": due}
        times = {"arrival": due + random.randrange(DAY), "departure": due + DAY + random.randrange(DAY)}
        record |= dict(list(times.items())[: random.randrange(3)])
        records.append(record | {"discharge_moves": random.randrange(3000), "load_moves": 100})
    assert not bench.send("calls", records)
    calls = Calls.read(bench.site.history.facts["calls"])
    alone = np.vstack([quay.quay_state(calls, calls.take([row]), calls.start[[row]]) for row in range(len(calls))])
    assert quay.quay_state(calls, calls, calls.start) == pytest.approx(alone, abs=2e-6)
    assert alone.std(axis=0).all()
