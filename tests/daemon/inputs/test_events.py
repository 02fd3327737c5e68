"""`[[inputs]]` for events: filters, paths, times, versions, deletes and partial updates."""

import random
from datetime import UTC, datetime

import pytest
from prometheus_client import REGISTRY
from quaycast.daemon.errors import UserError
from quaycast.operators.core.settings import Retention, SiteSettings
from quaycast.operators.core.site import Site
from quaycast.state.export import read_export, write_export

from tests.support.events import Feed, iso
from tests.support.sites import NOW

HOUR, DAY = 3600, 86400
PAST = NOW - 10 * DAY
UPDATES = 'kind = "calls"\npartial = true\nversion = "v"\ndelete_when = { op = "delete" }\n'
MOVE = {"id": "m", "container": "C", "time": PAST}


def wall(seconds):
    return iso(seconds).removesuffix("+00:00")


def test_filters_and_several_tables_share_out_one_topic():
    feed = Feed("""kind = "calls"
partial = true
where = { type = "berthed", terminal = ["T1", 2] }
unless = { "flags.test" = true }
fields = { call = ["visit.id", "visit.ref", "$key"], arrival = "at" }
[[inputs]]
topic = "theirs"
kind = "calls"
partial = true
where = { type = "sailed" }
fields = { call = "visit.id", departure = "at" }
[[inputs]]
topic = "theirs"
kind = "moves"
records = "lifts"
where = { type = "lifts" }
""")
    berthed = {"type": "berthed", "terminal": "T1", "at": PAST}
    events = [
        {"type": "sailed", "visit": {"id": "a"}, "at": PAST + HOUR},
        berthed | {"visit": {"id": "a", "ref": "other"}},
        berthed | {"visit": {"id": "", "ref": "b"}, "terminal": "2"},
        berthed,
        berthed | {"visit": {"id": "elsewhere"}, "terminal": "T3"},
        berthed | {"visit": {"id": "trial"}, "flags": {"test": True}},
        {"type": "lifts", "lifts": [MOVE, {"id": "no time", "container": "C"}]},
    ]
    counter = ("quaycast_passed_over_total", {"topic": "theirs"})
    before = REGISTRY.get_sample_value(*counter) or 0
    assert feed.take(*events, key=b"c") == ["`time` is missing"]
    assert REGISTRY.get_sample_value(*counter) == before + 2
    calls = [{"call": name, "arrival": PAST} for name in "abc"]
    assert feed.stored() == [calls[0] | {"departure": PAST + HOUR}, *calls[1:]]
    assert feed.stored("moves") == [MOVE]


@pytest.mark.parametrize(
    ("table", "time", "expected"),
    [
        *(("", PAST * 10**power, PAST) for power in (0, 3, 6, 9)),
        ("", str(PAST * 10**9), PAST),
        ('time_unit = { time = "us" }', PAST * 10**6, PAST),
        ('time_unit = "days"', PAST // DAY, PAST - 9 * HOUR),
        ('time_zone = "Asia/Shanghai"', wall(PAST), PAST - 8 * HOUR),
        ('time_zone = "Asia/Shanghai"', iso(PAST), PAST),
        ('time_zone = "Asia/Shanghai"', PAST, PAST),
        ('time_zone = "Asia/Shanghai"\nlocal_epochs = true', PAST * 1000, PAST - 8 * HOUR),
        ("local_epochs = true", PAST * 1000, PAST - 9 * HOUR),
        ('time_format = "%y-%b-%d %H%M"\ntime_zone = "UTC"', "25-Dec-22 0130", PAST + 5400),
        ('time_format = "%Y%m%d%H%M%S"', 20251222090000, PAST),
    ],
)
def test_a_times_unit_and_zone(table, time, expected):
    feed = Feed(
        f'kind = "moves"\nfields = {{ time = "at" }}\n{table}', site_settings=SiteSettings(timezone="Asia/Seoul")
    )
    assert feed.take({"container": "C", "at": time}) == []
    assert feed.stored("moves")[0]["time"] == expected


@pytest.mark.parametrize(
    ("table", "record", "reason"),
    [
        ('time_unit = "us"', {"time": PAST * 1000}, "check `time_unit`"),
        ('time_unit = "s"', {"time": PAST * 10**9}, "`time`: 1766361600000000000 is out of range"),
        ("", {"time": 2**63 - 1}, "is not a time in epoch"),
        ("", {"time": 639_019_584_000_000_000}, "is not a time in epoch"),
        ("", {"time": 20251222090000}, "is not a time in epoch"),
        ('time_zone = "Europe/Paris"', {"time": "2025-10-26T02:00"}, "skip or repeat"),
        ('version = "v"', {"time": PAST}, "no version at `v`"),
        ('version = "v"', {"time": PAST, "v": {"major": 1}}, "its version is not"),
    ],
)
def test_a_record_that_cannot_be_mapped_says_why_and_costs_no_other(table, record, reason):
    feed = Feed(f'kind = "volumes"\nconstants = {{ node = "a" }}\n{table}')
    (said,) = feed.take([record | {"volume": 1}, {"time": iso(PAST), "volume": 2, "v": 1}])
    assert reason in said
    assert [row["volume"] for row in feed.stored("volumes")] == [2]


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ('kind = "moves"\npartial = true', "only calls can be `partial`"),
        ('kind = "moves"\nmapping = "dcsa"', "gives calls, not moves"),
        ('kind = "calls"\nmapping = "debezium"', "set `time_zone`"),
        ('kind = "calls"\ntime_zone = "Rotterdam"', "is not a time zone"),
        ('kind = "calls"\ntime_unit = { berth = "s" }', "none of the times of calls"),
    ],
)
def test_a_wrong_table_is_refused(table, reason):
    with pytest.raises(UserError, match=reason):
        Feed(table)


@pytest.mark.parametrize(
    "versions",
    [
        (0, 9, "10", 10.25, 10.5, 2**64),
        ("v9", "v10", "v11"),
        ("0000002a:00000f10", "0000002b:00000010"),
        ("2025-01-01T12:00:00+08:00", "2025-01-01T05:00:00Z", "2025-01-01T05:00:00.25Z"),
    ],
)
@pytest.mark.parametrize("at_once", [False, True])
def test_the_highest_version_of_a_whole_record_wins(versions, at_once):
    feed = Feed('kind = "moves"\nversion = "v"')
    for place, version in enumerate(versions):
        older = [MOVE | {"v": each, "time": PAST - DAY} for each in versions[:place]]
        messages = [MOVE | {"v": version, "time": PAST + place * HOUR}, *older]
        for fetch in [messages] if at_once else [[each] for each in messages]:
            assert feed.take(*fetch) == []
        assert [move["time"] for move in feed.stored("moves")] == [PAST + place * HOUR]
        feed.restart()


def test_tombstones_withdraw_by_their_key_only_where_that_is_asked_for():
    for table, key in (("", b"m"), ('fields = { id = "pk.id" }', b'{"pk": {"id": "m"}}')):
        feed = Feed(f'kind = "moves"\ntombstones = "delete"\n{table}')
        assert feed.take(MOVE | {"pk": {"id": "m"}}) == []
        assert "has no key" in feed.take(None)[0]
        assert feed.stored("moves") == [MOVE]
        assert (feed.take(None, key=key), feed.stored("moves")) == ([], [])
    assert "set `tombstones`" in Feed('kind = "moves"\nversion = "v"').take(None, key=b"m")[0]


@pytest.mark.parametrize(("table", "left"), [("", {"berth": "B1"}), ("null_clears = true", {})])
def test_a_null_clears_a_field_only_where_that_is_asked_for(table, left):
    feed = Feed(UPDATES + table)
    feed.take({"call": "a", "v": 2, "berth": None}, {"call": "a", "v": 1, "berth": "B1", "cranes": 3})
    assert feed.stored() == [{"call": "a", "cranes": 3} | left]


def test_our_own_topic_replaces_the_whole_call_and_a_repeat_does_not_undo_that():
    feed, first = Feed(UPDATES), {"call": "a", "v": 1, "berth": "B1", "cranes": 3}
    feed.take(first)
    feed.send("calls", {"call": "a", "berth": "B2"})
    feed.now += HOUR
    feed.take(first)
    assert feed.stored() == [{"call": "a", "berth": "B2"}]
    feed.take({"call": "a", "v": 2, "cranes": 4})
    assert feed.stored() == [{"call": "a", "berth": "B2", "cranes": 4}]


def test_of_equal_versions_the_one_first_sent_last_wins():
    feed = Feed(UPDATES)
    for berth in ("B2", "B1", "B2"):
        feed.take({"call": "a", "v": 1, "berth": berth})
    assert feed.stored() == [{"call": "a", "berth": "B1"}]


@pytest.mark.parametrize("never", [0, -1, "9999-12-31T23:59:59", *(253_402_300_799 * 10**power for power in (0, 3, 6))])
def test_a_placeholder_is_no_time(never):
    feed = Feed(UPDATES + 'time_zone = "UTC"')
    assert feed.take({"call": "a", "v": 1, "arrival": PAST, "departure": never}) == []
    assert feed.stored() == [{"call": "a", "arrival": PAST}]


def test_a_plan_that_slips_past_its_end_waits_for_a_new_end():
    feed = Feed(UPDATES)
    feed.take({"call": "a", "v": 1, "planned_arrival": NOW, "planned_departure": NOW + DAY})
    assert feed.take({"call": "a", "v": 2, "planned_arrival": NOW + 2 * DAY}) == []
    assert feed.stored() == [{"call": "a", "planned_arrival": NOW + 2 * DAY}]


def test_an_update_without_a_time_does_not_make_a_backfill_expire():
    feed = Feed(UPDATES, site_settings=SiteSettings(retention_days=Retention(calls=60)))
    feed.take({"call": "a", "v": 1, "cranes": 3})
    assert feed.take({"call": "a", "v": 2, "arrival": NOW - 400 * DAY}) == []
    assert feed.stored() == [{"call": "a", "arrival": NOW - 400 * DAY, "cranes": 3}]


def test_an_update_that_overtakes_its_sites_zone_is_read_in_it():
    feed = Feed(UPDATES)
    feed.take({"call": "a", "v": 2, "arrival": wall(NOW + 7 * HOUR)}, {"call": "a", "v": 1, "berth": "B1"})
    assert feed.stored() == [{"call": "a", "berth": "B1"}]
    feed.send("sites", {"timezone": "Asia/Shanghai"})
    assert feed.stored() == [{"call": "a", "berth": "B1", "arrival": NOW - HOUR}]


def test_what_a_call_keeps_does_not_grow_with_its_updates():
    feed, sizes = Feed(UPDATES), []
    for start in (0, 300):
        feed.take(*({"call": "a", "v": min(v, 100), "cranes": v} for v in range(start, start + 300)))
        sizes.append(feed.site.history.facts["calls"].stored_bytes())
    assert sizes[1] < 1.02 * sizes[0]


def some_updates(chance):
    """Of three calls, in the order of their versions, with times in several blocks, and the calls that they leave."""
    updates, calls = [], {}
    for version in range(30):
        name, start = chance.choice("abc"), PAST - chance.randrange(100, 200) * DAY
        values = {
            "planned_arrival": start,
            "arrival": start + HOUR,
            "departure": PAST - chance.randrange(90) * DAY,
            "berth": f"B{version}",
            "load_moves": version,
        }
        fields = {each: chance.choice([values[each]] * 4 + [None]) for each in chance.sample(list(values), 2)}
        if chance.random() < 0.12:
            updates.append({"call": name, "v": version, "op": "delete"})
            calls.pop(name, None)
            continue
        calls[name] = calls.get(name, {"call": name}) | fields
        # A clock's reading in Shanghai, where the site ends up, or an instant.
        times = {
            each: chance.choice([wall(time + 8 * HOUR), time])
            for each, time in fields.items()
            if each.endswith(("arrival", "departure")) and time
        }
        updates.append({"call": name, "v": version} | fields | times)
    return updates, {name: {k: v for k, v in call.items() if v is not None} for name, call in calls.items()}


@pytest.mark.parametrize("seed", range(25))
def test_updates_merge_to_the_same_calls_in_any_order_with_any_repeats(seed, tmp_path):
    chance, feed = random.Random(seed), Feed(UPDATES + "null_clears = true")
    updates, expected = some_updates(chance)
    sent = updates + chance.choices(updates, k=20)
    messages = list(map(feed.message, chance.sample(sent, len(sent))))
    chance.shuffle(messages)
    while messages:
        size = chance.randint(1, 8)
        assert feed.read(messages[:size]) == []
        del messages[:size]
        match chance.randrange(6):
            case 0:
                feed.restart()
            case 1:
                feed.send("sites", {"timezone": chance.choice(["America/New_York", "Asia/Kathmandu", "UTC"])})
            case 2:
                write_export(tmp_path / "export.zip", [("test", feed.site.store.fields)])
                ((name, fields),) = read_export(tmp_path / "export.zip")
                earlier, feed.site = Site(name, feed.settings, NOW, fields, ()), Site(name, feed.settings, NOW, jobs=())
                feed.site.take_over(earlier, NOW)
            case 3:
                feed.wait(0)
    feed.send("sites", {"timezone": "Asia/Shanghai"})
    assert {call["call"]: call for call in feed.stored()} == expected


def test_a_reading_in_the_hour_that_clocks_repeat_keeps_its_place_through_later_updates():
    feed = Feed(UPDATES, site_settings=SiteSettings(timezone="Europe/Paris"))
    feed.now = second = int(datetime(2025, 10, 26, 1, 30, tzinfo=UTC).timestamp())
    feed.take({"call": "a", "v": 1, "arrival": "2025-10-26T02:30"})
    feed.now += DAY
    feed.take({"call": "a", "v": 2, "berth": "B1"})
    assert feed.stored()[0]["arrival"] == second
