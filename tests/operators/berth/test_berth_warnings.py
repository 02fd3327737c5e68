"""Conflicts, stoppages and silences, what would help, and what an estimate says of itself."""

import json
from datetime import datetime

import numpy as np
import pytest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.berth.remarks import unused_fields

from benchmarks.berth.line_up import busan_conflicts
from benchmarks.berth.pauses import minutes_stood, raised, tianjin
from tests.support.sites import NOW, Bench

MINUTE, HOUR, DAY = 60, 3600, 86400
# By the norms, they stay 20 and 6 hours.
A = {"call": "A", "berth": "B1", "discharge_moves": 900, "load_moves": 900, "cranes": 4, "arrival": NOW}
B = {"call": "B", "berth": "B1", "discharge_moves": 100, "load_moves": 100, "cranes": 2}
B |= {"planned_arrival": NOW + 7 * HOUR, "planned_departure": NOW + 13 * HOUR}
CRANES = ("Q1", "Q2", "Q3", "Q4")


def instant(text):
    return datetime.fromisoformat(text).timestamp()


def say(bench, *calls):
    """What is then published, by its kind or else `times`, and its subject."""
    assert not bench.send("calls", list(calls))
    return {(one.get("kind", "times"), one.get("subject", one.get("call"))): one for one in bench.publish()}


def work(bench, minutes, cranes=CRANES, call="A"):
    """Lets each crane make a move every two minutes, and returns the warnings on the way, each with its minute."""
    told = []
    for minute in range(10, minutes + 1, 10):
        moves = [
            {"time": time, "container": f"{crane} {time}", "call": call, "quay_crane": crane}
            for crane in cranes
            for time in range(bench.now + 2 * MINUTE, bench.now + 11 * MINUTE, 2 * MINUTE)
        ]
        bench.wait(10 * MINUTE)
        assert not (moves and bench.send("moves", moves))
        told += [warning | {"minute": minute} for warning in bench.publish("warnings")]
    return told


def tally(bench, kind):
    return bench.site.runners["berth"].start().track_record.tallies[kind].score(kind)


def test_a_ship_berths_after_the_one_in_its_place_has_left_on_time(bench):
    said = say(bench, A | {"planned_departure": NOW + 24 * HOUR}, B)
    a, b, conflict = said["times", "A"], said["times", "B"], said["conflict", "B"]
    assert ("overrun", "A") not in said
    assert instant(b["expected_berthing"]) == instant(a["departure"]) + 30 * MINUTE
    assert (b["blocked_by"], b["wait_hours"], b["drivers"]["wait"]) == ("A", 13.5, 13.5)
    assert instant(b["departure"]) == pytest.approx(instant(b["expected_berthing"]) + 6 * HOUR, abs=HOUR)
    assert (conflict["severity"], conflict["to"], conflict["expected_peak"]) == ("alert", b["expected_berthing"], 13.5)
    assert conflict["why"][1] == "Call A is there, and is expected to leave at 20:00 on 01 Jan."

    rows = bench.job("berth").forecasts().set_index("series")
    assert rows.loc["B", ["expected_berthing", "wait_hours", "blocked_by"]].tolist() == [
        instant(b["arrival"]),
        13.5,
        "A",
    ]
    shown = [instant(b["departure_quantiles"][level]) for level in ("0.1", "0.5", "0.9")]
    assert rows.loc["B", ["departure_low", "departure", "departure_high"]].tolist() == shown

    assert say(bench, B | {"berth": "B2"})["conflict", "B"]["status"] == "cleared"


def test_a_conflict_between_plans_is_a_notice_ten_days_ahead(bench):
    first = A | {"arrival": None, "planned_arrival": NOW + 10 * DAY}
    said = say(bench, first, B | {"planned_arrival": NOW + 10 * DAY + HOUR, "planned_departure": None})
    assert (said["conflict", "B"]["severity"], said["conflict", "B"]["lead_hours"]) == ("notice", 241)


def test_a_ship_has_one_departure_in_its_result_and_its_warnings(bench):
    say(bench, A | {"planned_departure": NOW + 8 * HOUR}, B)
    departures = set()
    for _ in range(8):
        work(bench, 20)
        [a, b] = bench.job("berth").view()["calls"]
        warnings = {(warning.kind, warning.subject): warning for warning in bench.site.open_warnings()}
        assert a["departure"] == warnings["overrun", "A"].end == warnings["conflict", "B"].details["blocking_departure"]
        assert b["departure"] == warnings["overrun", "B"].end
        departures.add(a["departure"])
    assert len(departures) > 3


@pytest.mark.parametrize(("leaves", "berths", "is_true"), [(20, 20.5, 1), (5, 7, 0), (5, 20, 0)])
def test_a_conflict_came_true_if_the_ship_berthed_late_and_as_soon_as_it_could(bench, leaves, berths, is_true):
    say(bench, A, B)
    bench.wait(int(berths * HOUR))
    say(bench, A | {"departure": NOW + leaves * HOUR}, B | {"arrival": bench.now})
    score = tally(bench, "conflict")
    assert (score.warnings, score.precision, score.incidents) == (1, is_true, is_true)


@pytest.mark.parametrize(("hours", "is_true"), [(20, 1), (8, 0)])
def test_an_overrun_is_judged_by_the_departure(bench, hours, is_true):
    call = A | {"planned_departure": NOW + 8 * HOUR}
    say(bench, call)
    bench.wait(hours * HOUR)
    say(bench, call | {"departure": bench.now})
    score = tally(bench, "overrun")
    assert (score.warnings, score.precision, score.incidents) == (1, is_true, is_true)


def test_the_cranes_advised_are_the_fewest_that_hold_the_plan(bench):
    plan = A | {"arrival": None, "planned_arrival": NOW + DAY, "planned_departure": NOW + DAY + 15 * HOUR, "cranes": 3}
    said = say(bench, plan)
    assert said["times", "A"]["cranes_needed"] == 6
    assert said["overrun", "A"]["why"][-1] == "6 cranes would hold the planned departure."
    leaves = [instant(say(bench, plan | {"cranes": cranes})["times", "A"]["departure"]) for cranes in (5, 6)]
    assert leaves[0] > plan["planned_departure"] >= leaves[1]
    short = say(bench, plan | {"length": 170})
    assert short["overrun", "A"]["why"][-1] == "More cranes would not hold the planned departure."


def test_a_crane_that_stops_is_reported_until_it_goes_on_and_is_then_judged(bench):
    say(bench, A)
    assert work(bench, 120) == []
    [stoppage] = work(bench, 90, CRANES[1:])
    assert [stoppage[name] for name in ("kind", "subject", "severity", "minute")] == ["stoppage", "Q1", "notice", 40]
    assert (instant(stoppage["from"]), stoppage["details"]["call"]) == (NOW + 2 * HOUR, "A")
    bench.restart()
    assert bench.publish("warnings") == []
    assert [(warning["key"], warning["status"]) for warning in work(bench, 20)] == [(stoppage["key"], "cleared")]
    say(bench, A | {"departure": bench.now})
    assert (tally(bench, "stoppage").precision, tally(bench, "stoppage").recall) == (1, 1)


@pytest.mark.parametrize("reason", ["pause", "its share is done", "relieved", "another ship"])
def test_a_crane_may_stop_for_an_ordinary_reason(bench, reason):
    say(bench, A | ({"load_moves": 0} if reason == "its share is done" else {}))
    told = work(bench, 340 if reason == "its share is done" else 60)
    if reason == "another ship":
        bench.send("moves", [{"time": bench.now + 5 * MINUTE, "container": "K", "quay_crane": "Q1", "call": "Z"}])
    told += work(bench, 20 if reason == "pause" else 60, (*CRANES[1:], *["Q5"] * (reason == "relieved")))
    assert told + work(bench, 10) == []


def test_a_pause_is_ordinary_where_many_cranes_make_one_as_long(bench):
    say(bench, A)
    for cranes in (CRANES, CRANES[1:], CRANES[:1], CRANES):
        work(bench, 60, cranes)
    [stoppage] = work(bench, 90, CRANES[1:])
    assert stoppage["minute"] == 70


def test_a_silent_feed_is_reported_as_such_and_makes_no_ship_late(bench):
    say(bench, A)
    work(bench, 600)
    [before] = bench.job("berth").view()["calls"]
    leaves = int(instant(before["departure"]))
    said = say(
        bench, A | {"planned_departure": leaves}, B | {"planned_arrival": leaves + HOUR, "planned_departure": None}
    )
    assert {kind for kind, _ in said} == {"times"}

    silence, *renewals = work(bench, 240, cranes=())
    assert (silence["kind"], silence["severity"], silence["minute"]) == ("silence", "notice", 20)
    assert "silent since 10:00 on 01 Jan" in silence["why"][0]
    assert {warning["key"] for warning in renewals} == {silence["key"]}
    assert bench.job("berth").view()["calls"][0]["departure"] == before["departure"]

    # Long past its time, with no departure on record, a ship is still no reason to wake anyone.
    assert {warning["severity"] for warning in work(bench, 400, cranes=())} == {"notice"}
    resumed = work(bench, 10, CRANES[:1])
    assert ("silence", "cleared") in [(warning["kind"], warning["status"]) for warning in resumed]
    assert "stoppage" not in [warning["kind"] for warning in resumed]


def test_a_replay_shows_a_silence():
    moves = [{"time": NOW + minute * MINUTE, "container": f"K{minute}", "call": "A"} for minute in range(119)]
    tables = record_rows({"calls": [A | {"departure": NOW + 20 * HOUR}], "moves": moves}, "s").sites["s"]
    playback = Playback("s", tables, SiteSettings(), ["berth"])
    messages = [message for step in playback.steps().tolist() for message in playback.publish(step)]
    warnings = [json.loads(message.value) for message in messages if message.topic == "warnings"]
    assert [(one["kind"], one["status"]) for one in warnings] == [("silence", "raised"), ("silence", "cleared")]


def test_a_feed_is_missed_only_while_a_ship_has_work(bench):
    say(bench, A | {"discharge_moves": 60, "load_moves": 62})
    assert work(bench, 60) + work(bench, 60, cranes=()) == []
    say(bench, A | {"departure": bench.now}, A | {"call": "C", "arrival": bench.now})
    [silence] = work(bench, 130, cranes=())
    assert (silence["minute"], silence["details"]) == (120, {"calls": ["C"]})


def test_a_daily_break_is_learnt(bench):
    silences = []
    for day in range(4):
        call = A | {"call": f"C{day}", "arrival": bench.now}
        say(bench, call)
        told = [warning for cranes in (CRANES, (), CRANES) for warning in work(bench, 40, cranes, call["call"])]
        silences.append(sum(warning["status"] == "raised" for warning in told))
        say(bench, call | {"departure": bench.now})
        bench.wait(DAY - 2 * HOUR)
    assert silences == [1, 1, 1, 0]


@pytest.mark.parametrize(("moves", "hours"), [(143, 15.6), (40, 30), (600, 2)])
def test_one_odd_call_does_not_set_the_pace_of_a_new_site(bench, moves, hours):
    odd = {"call": "odd", "discharge_moves": moves, "load_moves": 0, "arrival": NOW - 2 * DAY}
    large = {"call": "X", "discharge_moves": 2183, "load_moves": 0, "arrival": NOW}
    stays = say(bench, odd | {"departure": int(odd["arrival"] + hours * HOUR)}, large)["times", "X"]["stay_quantiles"]
    assert stays["0.1"] < 24.2 < stays["0.9"]
    assert 24.2 * 2 / 3 < stays["0.5"] < 30


def test_an_estimate_names_what_moved_it_and_what_it_could_not_use(bench, history):
    weather = np.random.default_rng(0).integers(1, 10, 200).tolist()
    calls = [
        call | {"weather": bad, "yard_cranes": 8, "departure": call["departure"] + bad * HOUR}
        for call, bad in zip(history(200), weather, strict=True)
    ]
    ship = {"call": "X", "arrival": NOW, "discharge_moves": 500, "load_moves": 500}
    plain = say(bench, *calls, ship)["times", "X"]
    given = {"weather": 9, "vehicles": 30, "yard_cranes": 4, "load_40": 10, "position_from": 0}
    stormy = say(bench, ship | given)["times", "X"]
    assert (plain["unused"], "weather" in plain["drivers"]) == ({}, False)
    assert stormy["drivers"]["weather"] == pytest.approx(4, abs=1)
    assert sum(stormy["drivers"].values()) == pytest.approx(stormy["stay_hours"], abs=0.3)
    assert stormy["unused"] == {
        "vehicles": "this site's past calls lack it",
        "yard_cranes": "it has not varied in this site's past calls",
        "load_40": "it needs discharge_40 too",
        "position_from": "it needs the other end, or the length",
    }
    assert any(line.startswith("`vehicles` was given") for line in unused_fields(bench.job("berth").view()))


def test_the_naive_model_claims_no_driver_that_it_lacks(history):
    bench = Bench(SiteSettings(models={"berth": "naive"}), ["berth"])
    result = say(bench, *history(40), A)["times", "A"]
    assert (set(result["drivers"]), list(result["unused"])) == ({"norms", "model"}, ["cranes"])


@pytest.mark.slow
def test_real_short_pauses_raise_no_stoppage_and_real_plans_few_conflicts(real_data, monkeypatch):
    monkeypatch.setenv("QUAYCAST_DATA", str(real_data))
    log = tianjin()
    assert min(minutes_stood(log, warning) for warning in raised(log) if warning["kind"] == "stoppage") > 90
    assert busan_conflicts() < 0.05
