import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.core.inspection import describe_history
from quaycast.operators.core.periods import DAY, HOUR, WINDOW
from quaycast.operators.core.settings import Retention, SiteSettings
from quaycast.operators.history import limits

from tests.support.sites import NOW, Bench

T0 = 1_700_006_400  # A midnight, UTC.


def bench(now=NOW, **settings):
    return Bench(SiteSettings(**settings), jobs=[], now=now)


def stored(site, kind, *columns):
    return [tuple(row.values()) for row in site.site.history.facts[kind].read(columns=columns).to_pylist()]


def local_times(site, kind):
    return [site.site.history.calendar.text(time) for (time,) in stored(site, kind, "time")]


def volume(hour, value=1, node="a"):
    return {"node": node, "time": T0 + hour * HOUR, "volume": value}


moves = st.fixed_dictionaries(
    {
        "id": st.sampled_from([None, "1", "2", "3"]),
        "container": st.sampled_from("xy"),
        "time": st.sampled_from([T0, T0 + 1, T0 + DAY]),
        "vehicle": st.sampled_from("uvw"),
        "deleted": st.booleans(),
    }
)


@given(st.lists(moves, min_size=1, max_size=12), st.randoms(use_true_random=False))
def test_the_last_version_sent_wins_however_versions_are_delivered(versions, chance):
    site, deliveries = bench(), [*enumerate(versions)] * 2
    chance.shuffle(deliveries)
    for offset, move in deliveries:
        site.send("moves", move, offset)
        if chance.random() < 0.2:
            site.restart()
    last = {move["id"] or (move["container"], move["time"]): move for move in versions}
    expected = [(m["time"], m["id"], m["container"], m["vehicle"]) for m in last.values() if not m["deleted"]]
    assert sorted(stored(site, "moves", "time", "id", "container", "vehicle"), key=str) == sorted(expected, key=str)


def test_order_and_batching_leave_the_same_history():
    records = [volume(hour, hour, node) for hour in range(60) for node in "abc"]
    at_once, piecemeal = bench(), bench()
    at_once.send("volumes", records)
    for record in random.Random(1).sample(records * 2, 2 * len(records)):
        piecemeal.send("volumes", record)
    (ours,), (theirs,) = describe_history(at_once.site), describe_history(piecemeal.site)
    assert (ours["records"], ours["digest"]) == (180, theirs["digest"])
    assert stored(piecemeal, "volumes", "time", "node") == sorted((r["time"], r["node"]) for r in records)


def test_a_withdrawal_by_id_alone_also_beats_a_version_that_it_overtook():
    site = bench()
    site.send("moves", {"id": "m", "deleted": True}, offset=9)
    site.send("moves", {"id": "m", "time": T0, "container": "c"}, offset=3)
    assert stored(site, "moves", "id") == []


def test_a_commit_writes_what_changed_and_not_the_history():
    site = bench()
    site.send("volumes", [volume(hour) for hour in range(2000)])
    site.site.store.take_writes()
    site.send("volumes", volume(1000, 5))
    assert sum("/facts/" in name for name in site.site.store.take_writes()) == 1


def test_a_days_total_does_not_overwrite_midnight():
    site = bench(timezone="Asia/Kolkata")
    site.send(
        "volumes", [{"node": "a", "time": t, "volume": v} for t, v in (("2024-01-01T00:00", 1), ("2024-01-01", 90))]
    )
    assert stored(site, "volumes", "period", "volume") == [("day", 90), ("hour", 1)]


def test_the_future_is_set_aside_but_plans_are_not():
    site = bench()
    rejections = site.send("volumes", [volume(0), volume(0) | {"time": NOW + DAY}, volume(0) | {"time": "2099-01-01"}])
    assert [r.reason for r in rejections] == ["`time` is in the future (the site's time zone is UTC)"] * 2
    site.restart()
    assert stored(site, "volumes", "time") == [(T0,)]
    assert site.send("routes", {"valid_from": "2099-01-01", "routes": []}) == []


def test_retention_counts_back_from_the_newest_record():
    site = bench(retention_days=Retention(volumes=2))
    assert site.send("volumes", [volume(hour) for hour in range(0, 240, 24)]) == []
    assert stored(site, "volumes", "time") == [(T0 + day * DAY,) for day in (7, 8, 9)]
    assert "older than the site's retained history" in site.send("volumes", volume(0))[0].reason


def test_the_last_route_plan_before_the_retained_history_is_kept():
    site = bench(retention_days=Retention(routes=10))
    site.send("routes", [{"valid_from": T0 + day * DAY, "routes": []} for day in (0, 5, 100)])
    assert stored(site, "routes", "valid_from") == [(T0 + 5 * DAY,), (T0 + 100 * DAY,)]


def test_a_route_plan_in_parts_counts_only_when_whole():
    def part(number, of):
        return {"valid_from": T0, "part": number, "parts": of, "routes": [{"origin": number, "destination": of}]}

    site, seen = bench(), []
    for record in (part(2, 3), part(1, 3), part(3, 3), part(1, 1)):
        site.send("routes", record)
        seen.append([[route["origin"] for route in routes] for (routes,) in stored(site, "routes", "routes")])
    assert seen == [[], [], [["1", "2", "3"]], [["1"]]]


def test_settings_that_trail_their_data_give_the_same_history():
    records = [
        {"node": "a", "time": time, "volume": 1} for time in ("2024-01-01 08:00", "2024-01-02T08:00Z", "2024-01-03")
    ]
    ahead, behind = bench(), bench()
    ahead.send("sites", {"timezone": "Asia/Kolkata"})
    ahead.send("volumes", records)
    behind.send("volumes", records)
    behind.send("sites", {"timezone": "Asia/Kolkata"})
    expected = ["2024-01-01T08:00:00+05:30", "2024-01-02T13:30:00+05:30", "2024-01-03T00:00:00+05:30"]
    assert local_times(ahead, "volumes") == local_times(behind, "volumes") == expected


def test_the_hour_that_clocks_repeat_is_placed_by_when_it_was_sent():
    first = 1_729_987_200  # 01:00 BST, 27 October 2024
    site, record = bench(now=first + HOUR + 60, timezone="Europe/London"), {"node": "a", "time": "2024-10-27 01:00"}
    site.send("volumes", record | {"volume": 1})
    site.wait(HOUR)
    site.send("volumes", record | {"volume": 2})
    assert stored(site, "volumes", "time", "volume") == [(first, 1), (first + HOUR, 2)]
    site.wait(DAY)
    site.send("volumes", record | {"volume": 3})
    assert "happens twice" in site.site.caught_up(site.now)[0].reason


def test_the_hour_that_clocks_skip_does_not_overwrite_the_next():
    site = bench(timezone="Europe/London")
    site.send("volumes", [{"node": "a", "time": f"2024-03-31 0{h}:00", "volume": h} for h in (2, 1)])
    assert "does not exist" in site.site.caught_up(site.now)[0].reason
    assert stored(site, "volumes", "volume") == [(2,)]


def test_past_a_limit_new_names_are_refused_and_known_ones_go_on(monkeypatch):
    monkeypatch.setitem(limits._NAMED, "volumes", (("node",), 2, "nodes"))
    monkeypatch.setattr(limits, "MAX_UNDATED_RECORDS", 2)
    site = bench()
    for kind, record in (("volumes", volume(0)), ("capacities", {"capacity": 1})):
        assert site.send(kind, [record | {"node": node} for node in "ab"]) == []
        site.restart()
        (rejection,) = site.send(kind, [record | {"node": node} for node in "ca"])
        assert "at most 2" in rejection.reason
        assert stored(site, kind, "node") == [("a",), ("b",)]


class TestClosing:
    @staticmethod
    def closed(site, kind="moves", period=WINDOW):
        until = site.site.history.closing.until(kind, period)
        return until and until - T0

    @pytest.fixture
    def site(self):
        site = bench()
        site.send("moves", [{"time": T0 + 1500 + n, "container": n} for n in range(10)])
        return site

    def test_nothing_closes_until_the_site_has_caught_up(self, site):
        site.site.caught_up(site.now - 1)
        assert self.closed(site) is None
        site.wait(0)
        assert self.closed(site) == WINDOW

    def test_quiet_closes_the_last_period_and_invents_no_later_one(self, site):
        site.wait(DAY)
        assert (self.closed(site), self.closed(site, period=HOUR)) == (2 * WINDOW, HOUR)

    def test_quiet_does_not_close_a_period_that_is_still_running(self):
        site = bench(now=T0 + 60)
        site.send("moves", {"time": T0 + 30, "container": "c"})
        site.wait(600)
        assert self.closed(site) == 0
        site.wait(660)
        assert self.closed(site) == WINDOW

    def test_a_heartbeat_closes_idle_periods_at_once(self, site):
        site.send("heartbeats", {"complete_until": T0 + 5 * WINDOW})
        site.wait(0)
        assert self.closed(site) == 5 * WINDOW

    def test_a_late_record_or_a_restart_reopens_nothing(self, site):
        site.wait(DAY)
        site.send("moves", {"time": T0, "container": "late"})
        site.restart()
        site.wait(0)
        assert self.closed(site) == 2 * WINDOW

    def test_an_hour_closes_once_the_next_is_reported_but_not_by_a_days_total(self):
        site = bench()
        site.send("volumes", [volume(3), {"node": "a", "time": "2023-11-20", "volume": 1}])
        site.wait(0)
        assert self.closed(site, "volumes", HOUR) == 3 * HOUR
