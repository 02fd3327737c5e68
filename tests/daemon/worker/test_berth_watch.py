"""The line-up and its warnings by the wall clock, with a real Redis and a broker."""

import time
from datetime import datetime

from tests.support.deployment import latest

MINUTE, HOUR = 60, 3600
CRANES = ("Q1", "Q2", "Q3", "Q4")


def worked(since, until, cranes=CRANES):
    """Each crane makes 25 moves an hour."""
    return [
        {"site": "quay", "time": at, "container": f"{crane} {at}", "call": "A", "quay_crane": crane}
        for at in range(since, until, 144)
        for crane in cranes
    ]


def standing(messages):
    return {one["kind"]: one for one in latest(messages).values() if one["status"] != "cleared"}


def test_a_silent_feed_is_reported_and_makes_no_ship_late_and_a_stopped_crane_is_told_apart(deployment):
    now = int(time.time())
    berthed, fell_silent = now - 10 * HOUR, now - 4 * HOUR
    # A needs 19 hours. Had its work stopped with the feed, it would need 23, and overrun.
    a = {"call": "A", "arrival": berthed, "planned_departure": berthed + 20 * HOUR, "discharge_moves": 1800}
    b = {"call": "B", "planned_arrival": now + HOUR, "discharge_moves": 400}
    deployment.create_topics()
    deployment.send(
        "calls", [[call | {"site": "quay", "berth": "B1", "load_moves": 0, "cranes": 4} for call in (a, b)]]
    )
    deployment.send("moves", [worked(berthed + 30 * MINUTE, fell_silent)])
    deployment.start_worker()

    warnings = standing(deployment.wait_for("warnings", lambda told: standing(told).keys() == {"silence", "conflict"}))
    assert (warnings["silence"]["severity"], warnings["silence"]["details"]) == ("notice", {"calls": ["A"]})
    assert (warnings["conflict"]["severity"], warnings["conflict"]["subject"]) == ("alert", "B")
    times = latest(deployment.wait_for("berth-times", lambda told: any(one["basis"] == "moves" for one in told)))
    assert datetime.fromisoformat(times["quay/A"]["departure"]).timestamp() < a["planned_departure"]
    assert times["quay/B"]["blocked_by"] == "A"
    assert "overrun" not in {one["kind"] for one in deployment.read("warnings")}

    missed = worked(fell_silent, now, CRANES[:3]) + worked(fell_silent, now - 3 * HOUR, CRANES[3:])
    deployment.send("moves", [missed])
    warnings = deployment.wait_for(
        "warnings", lambda told: standing(told).keys() & {"silence", "stoppage"} == {"stoppage"}
    )
    assert standing(warnings)["stoppage"]["subject"] == "Q4"
