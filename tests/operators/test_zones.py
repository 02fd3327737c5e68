"""No change of settings but a shorter retention costs a fact, and a zone may reach a site before or after its data."""

import json
import logging
import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from quaycast.operators.core.inspection import as_stored, describe_history
from quaycast.operators.core.periods import DAY, HOUR, WINDOW
from quaycast.operators.core.settings import Retention, SiteSettings
from quaycast.operators.history import held, limits
from quaycast.operators.records.decode import decode_messages
from quaycast.operators.records.kinds import KINDS

from tests.support.sites import NOW, Bench

SHANGHAI, LONDON, NEW_YORK = "Asia/Shanghai", "Europe/London", "America/New_York"
# Santiago's clocks change at midnight, Lord Howe's by half an hour, and Chicago's at New York's readings.
ZONES = [
    *("UTC", SHANGHAI, LONDON, NEW_YORK, "America/Chicago", "America/Santiago"),
    *("Asia/Kathmandu", "Australia/Lord_Howe", "Pacific/Kiritimati", "Pacific/Pago_Pago"),
]
CLOCK_CHANGES = ["2024-03-10", "2024-03-31", "2024-04-07", "2024-09-08", "2024-10-06", "2024-10-27", "2024-11-03"]


def bench(now=NOW, **settings):
    return Bench(SiteSettings(**settings), jobs=[], now=now)


def restart(site, **settings):
    site.settings = SiteSettings(**settings)
    site.restart()


def instant(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def reading(time, zone="UTC"):
    return datetime.fromtimestamp(time, ZoneInfo(zone)).replace(tzinfo=None).isoformat()


def history(site):
    return {kind: facts.read().to_pylist() for kind, facts in site.site.history.facts.items() if kind != "sites"}


def counts(site):
    return {kind: len(rows) for kind, rows in history(site).items() if rows}


def zone_of(site):
    return site.site.history.calendar.zone.key


def catch_up(site):
    site.now += 1
    return site.site.caught_up(site.now)


def live_hour(now, zone):
    """What a site sends as an hour ends, by kind and without offsets."""
    start, move = reading(now - HOUR, zone), reading(now - 5, zone)
    return {
        "volumes": {"node": "a", "time": start, "volume": now % 97},
        "moves": {"container": "c", "time": move},
        "calls": {"call": now, "arrival": start, "departure": move, "discharge_moves": 1, "load_moves": 1},
        "heartbeats": {"complete_until": move},
    }


def fed_live(zone=SHANGHAI, hours=12, now=NOW, **settings):
    site = bench(now, timezone=zone, **settings)
    for _ in range(hours):
        site.wait(HOUR)
        for kind, record in live_hour(site.now, zone).items():
            assert site.send(kind, record) == []
    return site


class TestAZoneThatNobodyStates:
    def test_is_kept_after_a_restart_without_the_setting(self):
        site = fed_live()
        before = dict(site.site.store.fields)
        restart(site)
        assert (zone_of(site), site.site.history.settings.timezone) == (SHANGHAI, SHANGHAI)
        assert site.site.store.fields == before

    @pytest.mark.parametrize("later", [{"country": "CN"}, {"deleted": True}])
    @pytest.mark.parametrize("batches", [[[0], [1]], [[1], [0]], [[0, 1]]])
    def test_is_kept_when_a_later_record_leaves_it_out(self, later, batches):
        site, records = bench(), [{"timezone": SHANGHAI}, later]
        for batch in batches:
            site.send("sites", [records[number] for number in batch], offset=batch[0])
            site.restart()
        assert zone_of(site) == SHANGHAI

    def test_gives_way_to_utc_once_that_is_stated(self):
        site = fed_live()
        restart(site, timezone="UTC")
        assert zone_of(site) == "UTC"

    def test_is_the_last_one_that_applied(self):
        site = bench(timezone=LONDON)
        site.send("sites", {"timezone": SHANGHAI})
        site.send("sites", {"deleted": True})
        restart(site)
        site.send("sites", {"country": "GB"})
        assert zone_of(site) == LONDON


class TestAChangeOfZone:
    @pytest.mark.parametrize("zone", ["UTC", "Pacific/Pago_Pago", "Pacific/Kiritimati"])
    def test_hides_nothing_is_logged_and_moves_no_mark_into_the_future(self, zone, caplog):
        site = fed_live(hours=50, retention_days=Retention(1, 1, 1, 1))
        before, had = history(site), counts(site)
        with caplog.at_level(logging.WARNING):
            restart(site, timezone=zone, retention_days=Retention(1, 1, 1, 1), future_seconds=0)
        assert f"from {SHANGHAI} to {zone}" in caplog.text
        site.wait(600)
        assert counts(site) == had
        stored = site.site.history
        marks = [stored.closing.until(*stream) for stream in (("volumes", HOUR), ("moves", WINDOW), ("moves", HOUR))]
        assert max(*marks, *map(stored.newest, ("volumes", "moves", "calls"))) <= site.now
        restart(site, timezone=SHANGHAI, retention_days=Retention(1, 1, 1, 1))
        assert history(site) == before

    @pytest.mark.parametrize("zone", ["UTC", LONDON])
    @pytest.mark.parametrize("job", ["volumes", "throughput"])
    def test_leaves_days_and_months_forecast(self, zone, job):
        site = Bench(SiteSettings(timezone=SHANGHAI), jobs=[job])
        days = [reading(NOW - back * DAY)[:10] for back in range(2, 400)]
        site.send("volumes", [{"node": "a", "time": day, "period": "day", "volume": 50} for day in days[:20]])
        site.send("throughput", [{"flow": "a", "month": day[:7], "teu": 50} for day in days[40::31]])
        site.wait()
        assert site.publish()
        site.send("sites", {"timezone": zone})
        site.wait()
        assert zone_of(site) == zone
        assert set(site.job(job).forecasts()["forecast"].round(-1)) == {50}

    def test_does_not_bring_expiry_forward(self):
        site = bench(timezone="UTC", retention_days=Retention(volumes=1))
        newest = {"node": "b", "time": NOW - HOUR, "volume": 1}
        site.send("volumes", [{"node": "a", "time": reading(NOW - DAY), "volume": 1}, newest])
        restart(site, timezone="Pacific/Kiritimati", retention_days=Retention(volumes=1))
        site.send("volumes", newest)
        assert counts(site) == {"volumes": 2}
        site.wait(5 * DAY)
        site.send("volumes", newest | {"time": site.now})
        assert counts(site) == {"volumes": 1}

    def test_keeps_both_passes_of_a_repeated_hour_through_zones_that_merge_them(self):
        site = fed_live("America/Chicago", 6, instant("2024-11-03T04:00"))
        before = history(site)
        for zone in (NEW_YORK, "UTC", SHANGHAI, "America/Chicago"):
            restart(site, timezone=zone)
        assert (history(site), counts(site)["volumes"]) == (before, 6)

    def test_sets_aside_a_skipped_hour_and_says_so(self):
        site = bench(timezone="UTC")
        site.send("volumes", [{"node": "a", "time": f"2024-03-31 0{hour}:00", "volume": hour} for hour in (2, 1)])
        restart(site, timezone=LONDON)
        (described,) = describe_history(site.site)
        assert [row["volume"] for row in history(site)["volumes"]] == [2]
        assert (described["records"], described["set_aside"]) == (1, 1)

    def test_is_not_made_by_looking(self):
        site = fed_live()
        looked_at = as_stored("test", SiteSettings(timezone="UTC"), dict(site.site.store.fields))
        assert looked_at.store.take_writes() == {}
        assert describe_history(looked_at) == describe_history(site.site)

    def test_costs_no_fact_when_an_export_is_imported_afterwards(self):
        site, imported = fed_live(), bench(timezone="UTC", future_seconds=0)
        restart(site, timezone="UTC")
        imported.site.take_over(site.site, site.now)
        assert history(imported) == history(site)


def awkward_record(chance, day):
    """Times around a change of the clocks, in every spelling, and so few that they often collide."""

    def time():
        moment = day + chance.choice([-8, -1, 0, 0, 1, 1, 1.5, 2, 2, 2.25, 3, 6, 24]) * HOUR
        return chance.choice([reading(moment), reading(moment), reading(moment)[:10], moment])

    amount, name = chance.randrange(1000), chance.choice("ab")
    kind, record = chance.choice(
        [
            *[("volumes", {"node": "a", "time": time(), "volume": amount})] * 3,
            ("volumes", {"node": "a", "time": time(), "volume": amount, "period": "day"}),
            ("moves", {"id": chance.choice([None, name]), "container": "c", "time": time(), "vehicle": amount}),
            ("calls", {"call": name, "arrival": time(), "departure": time(), "discharge_moves": 1, "load_moves": 1}),
            ("events", {"name": "sale", "from": time(), "to": time()}),
            ("capacities", {"node": "a", "valid_from": time(), "capacity": amount}),
            ("routes", {"valid_from": time(), "routes": [{"origin": name, "destination": amount}]}),
            ("throughput", {"month": reading(day + chance.choice([0, DAY]))[:7], "flow": name, "teu": amount}),
            ("indicators", {"month": "2024-01", "name": name, "value": amount, "published": time()}),
        ]
    )
    return kind, record | {"deleted": chance.random() < 0.15}


def awkward_messages(chance, count):
    """(kind, rows), sent one after another through such a day."""
    day = instant(chance.choice(CLOCK_CHANGES))
    for offset, hours in enumerate(sorted(chance.uniform(-2, 40) for _ in range(count))):
        kind, record = awkward_record(chance, day)
        yield kind, rows_of(kind, record, day + int(hours * HOUR), offset)


def rows_of(kind, record, sent, offset=0):
    message = (sent * 1000, offset, json.dumps(record).encode())
    return decode_messages(KINDS[kind], kind, 0, [message], "test").sites["test"]


@pytest.mark.parametrize("seed", range(20))
def test_after_any_changes_of_settings_their_return_gives_the_same_history(seed, monkeypatch):
    chance = random.Random(seed)
    home = chance.choice(ZONES)
    site = bench(timezone=home, retention_days=Retention(3, 3, 3, 3))
    for kind, rows in awkward_messages(chance, 60):
        site.site.add(kind, rows, site.now)
    catch_up(site)
    before = history(site)
    monkeypatch.setattr(limits, "MAX_UNDATED_RECORDS", 1)
    monkeypatch.setitem(limits._NAMED, "volumes", (("node",), 0, "nodes"))
    for _ in range(5):
        stated = chance.choice([{}, {"timezone": chance.choice(ZONES)}, {"timezone": chance.choice(ZONES)}])
        if chance.random() < 0.5:
            days = Retention(*[chance.choice([3, 400])] * 4)
            restart(site, **stated, future_seconds=chance.choice([0, 600]), retention_days=days, absent="zero")
        else:
            assert site.send("sites", stated or chance.choice([{"country": "NL"}, {"deleted": True}])) == []
        assert catch_up(site) == []
    site.send("sites", {"timezone": home})
    assert history(site) == before


class TestAZoneThatTrailsItsData:
    @pytest.mark.parametrize("seed", range(20))
    def test_gives_the_same_history_and_rejections_in_any_order(self, seed):
        chance = random.Random(seed)
        zone = ("sites", rows_of("sites", {"timezone": chance.choice(ZONES)}, instant("2024-01-01")))
        settings = chance.choice([{}, {"timezone": chance.choice(ZONES)}])
        messages, outcomes = list(awkward_messages(chance, 50)), []
        for place in (0, chance.randrange(50), 50):
            site, rejections = bench(**settings), []
            for kind, rows in [*messages[:place], zone, *messages[place:]]:
                rejections += site.site.add(kind, rows, site.now)
                if chance.random() < 0.05:
                    site.restart()
            rejections += catch_up(site)
            outcomes.append((history(site), sorted(found.origin for found in rejections)))
        assert outcomes[1] == outcomes[0]
        assert outcomes[2] == outcomes[0]

    def test_a_time_that_is_still_in_the_future_is_rejected_once_when_the_site_has_caught_up(self):
        site = bench()
        assert site.send("volumes", {"node": "a", "time": reading(NOW + 9 * HOUR), "volume": 1}) == []
        assert site.site.caught_up(NOW - 1) == []
        assert site.send("sites", {"timezone": SHANGHAI}) == []
        site.restart()
        assert [found.reason for found in catch_up(site)] == [
            f"`time` is in the future (the site's time zone is {SHANGHAI})"
        ]
        site.restart()
        assert (catch_up(site), counts(site)) == ([], {})

    def test_a_zone_that_is_sent_long_afterwards_brings_back_what_was_rejected(self):
        site = bench()
        for _ in range(3):
            site.wait(HOUR)
            for kind, record in live_hour(site.now, SHANGHAI).items():
                site.send(kind, record)
            assert len(site.site.caught_up(site.now)) == 4
        site.send("sites", {"timezone": SHANGHAI})
        assert history(site) == history(fed_live(hours=3))

    def test_a_month_that_has_begun_only_in_the_sites_zone_is_kept(self):
        site = bench(NOW - HOUR)
        assert site.send("throughput", {"month": "2026-01", "teu": 1}) == []
        site.send("sites", {"timezone": SHANGHAI})
        assert (catch_up(site), counts(site)) == ([], {"throughput": 1})

    def test_what_waits_is_bounded_and_the_rest_is_rejected_at_once(self, monkeypatch):
        monkeypatch.setattr(held, "MAX_HELD_BYTES", 10_000)
        site, early = bench(), []
        for number in range(40):
            early += site.send("volumes", {"node": number, "time": reading(NOW + HOUR), "volume": 1})
        assert sum(map(len, site.site.store.fields.values())) < 15_000
        assert sorted(found.origin.offset for found in early + catch_up(site)) == list(range(40))
