"""Days' totals outlive the hours, and every hour counts in exactly one of them."""

import random
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from quaycast.operators.core.inspection import describe_history
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import Retention, SiteSettings
from quaycast.operators.history import expiry

from tests.support.sites import T0, Bench

D0 = T0 // DAY


def bench(zone="UTC", **days):
    return Bench(SiteSettings(timezone=zone, retention_days=Retention(**{"volumes": 3} | days)), jobs=[])


def hours(numbers, nodes="a", volume=1):
    return [{"node": node, "time": T0 + int(hour * HOUR), "volume": volume} for hour in numbers for node in nodes]


def total(day, volume, **fields):
    return {
        "node": "a",
        "time": datetime.fromtimestamp(T0 + day * DAY, ZoneInfo("UTC")).date().isoformat(),
        "volume": volume,
    } | fields


def days(site, *span):
    return {
        (r["node"], r["day"] - D0): (r["volume"], r["hours"]) for r in site.site.history.days.read(*span).to_pylist()
    }


def retained(site):
    return len(site.site.history.facts["volumes"].read())


@pytest.mark.parametrize("seed", range(12))
def test_each_day_sums_its_hours_in_any_zone_order_and_batches(seed):
    chance = random.Random(seed)
    zone = chance.choice(["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati"])
    site, step = bench(zone), chance.choice([1, 0.5])
    # The span has the autumn's change of clocks.
    records = [row for row in hours([step * n - 600 for n in range(int(600 / step))], "ab") if chance.random() < 0.9]
    expected, known = Counter(), {}
    for row in records:
        row["volume"] = chance.randrange(100)
        moment = datetime.fromtimestamp(row["time"], ZoneInfo(zone))
        key = row["node"], moment.toordinal() - datetime(1970, 1, 1).toordinal() - D0
        expected[key] += row["volume"]
        known.setdefault(key, set()).add((moment.hour, moment.fold))
    if seed % 2:
        chance.shuffle(records)
    size = chance.choice([97, len(records)])
    for start in range(0, len(records), size):
        assert site.send("volumes", records[start : start + size]) == []
        # A duplicate is ignored or rejected, and a read leaves nothing stale behind.
        site.send("volumes", chance.sample(records[: start + size], 3))
        days(site)
        if chance.random() < 0.2:
            site.restart()
    assert days(site) == {key: (volume, len(known[key])) for key, volume in expected.items()}
    assert retained(site) <= 2 * 78 / step
    assert set(days(site, D0 - 20, D0 - 18)) == {(node, day) for node in "ab" for day in (-20, -19)}


def test_a_backfill_keeps_the_last_version_of_each_hour_and_a_withdrawn_one_never_comes_back():
    site = bench()
    site.send("volumes", hours([0, 1, 2]))
    gone = hours([2])[0] | {"deleted": True}
    assert site.send("volumes", [*hours([0], volume=5), *hours([0], volume=7), gone, *hours([999])]) == []
    assert days(site)["a", 0] == (8, 2)
    assert all("already counts" in found.reason for found in site.send("volumes", hours([0, 2])))
    assert days(site)["a", 0] == (8, 2)


def test_a_total_that_was_sent_wins_and_can_be_corrected_and_withdrawn_years_later():
    site = bench()
    site.send("volumes", [*hours(range(24)), total(0, 100), *hours([700 * 24])])
    assert days(site)["a", 0] == (100, None)
    assert site.send("volumes", [total(0, 110), total(-1000, 3, id=1), total(-1000, 4, id=2)], offset=9) == []
    site.send("volumes", total(0, 105), offset=8)
    site.restart()
    assert days(site, D0 - 1000, D0 + 1) == {("a", -1000): (7, None), ("a", 0): (110, None)}
    site.send("volumes", total(0, None, deleted=True), offset=10)
    assert days(site)["a", 0] == (24, 24)


def test_a_late_total_is_reported_to_the_jobs():
    site = bench()
    site.send("volumes", hours([700 * 24]))
    noticed = []
    site.site._notice = noticed.append
    site.send("volumes", total(0, 1))
    site.send("volumes", hours([30]))
    assert noticed == [{"volumes": (T0, T0)}, {"volumes": (T0 + 30 * HOUR,) * 2}]


def test_totals_events_and_covariates_are_kept_five_years():
    site = bench()
    for day in (-1900, -1800):
        site.send("events", {"name": "sale", "from": T0 + day * DAY, "to": T0 + day * DAY + HOUR})
        site.send("covariates", {"name": "rain", "time": T0 + day * DAY, "value": 1})
        site.send("volumes", [total(day, 1), *hours([24 * day], "b")])
    site.send("volumes", hours([0]))
    assert set(days(site)) == {("a", -1800), ("b", -1800), ("a", 0)}
    assert [len(site.site.history.facts[kind].read()) for kind in ("events", "covariates")] == [1, 1]
    assert "older than the site's retained history" in site.send("volumes", total(-1900, 1))[0].reason


def test_a_longer_retention_of_volumes_loses_nothing():
    site = bench(volumes=4000)
    site.send("events", {"name": "sale", "from": T0 - 3000 * DAY, "to": T0 - 2999 * DAY})
    site.send("volumes", [total(-3000, 5), *hours([-24 * 4100, -24 * 2000, 0])])
    assert (retained(site), len(days(site)), len(site.site.history.facts["events"].read())) == (3, 3, 1)


def test_hours_that_are_fed_again_under_a_longer_retention_count_once():
    site = bench()
    site.send("volumes", hours(range(240)))
    before = days(site)
    for kept, count in ((30, 241), (1, 31)):
        site.settings = SiteSettings(retention_days=Retention(volumes=kept))
        site.restart()
        site.send("volumes", [*hours(range(240)), *hours([239], "b")])
        assert (retained(site), days(site)) == (count, before | {("b", 9): (1, 1)})


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Kolkata", "Pacific/Kiritimati"])
@pytest.mark.parametrize("has_offsets", [True, False])
def test_a_change_of_zone_leaves_rolled_up_days_as_they_were_cut(zone, has_offsets):
    def spelt(numbers):
        text = "%Y-%m-%dT%H:%M" + "Z" * has_offsets
        return [
            row | {"time": datetime.fromtimestamp(row["time"], ZoneInfo("UTC")).strftime(text)}
            for row in hours(numbers)
        ]

    site = bench()
    site.send("volumes", [total(-9, 50), *spelt(range(250))])
    rolled = days(site, D0 - 9, D0 + 8)
    site.send("sites", {"timezone": zone})
    for end in (250, 600):
        site.send("volumes", spelt(range(end)))
        site.restart()
        assert days(site, D0 - 9, D0 + 8) == rolled
        assert [sum(column) for column in zip(*days(site, D0).values(), strict=True)] == [end, end]


def test_a_site_takes_over_another_copys_days_and_counts_none_twice():
    exported, live, whole = bench(), bench(), bench()
    exported.send("volumes", hours(range(300)))
    live.send("volumes", [total(-50, 9), *hours(range(210, 700))])
    whole.send("volumes", [total(-50, 9), *hours(range(700))])
    exported.site.take_over(live.site, exported.now)
    assert days(exported) == days(whole)
    for site in (exported, whole):
        site.send("volumes", hours([700]))
    described = [
        {row["kind"]: (row["records"], row["digest"]) for row in describe_history(one.site)}
        for one in (exported, whole)
    ]
    assert described[0] == described[1]
    assert described[0]["days"][0] == 27


def test_past_their_limit_the_oldest_days_make_way(monkeypatch, caplog):
    monkeypatch.setattr(expiry, "MAX_DAYS_BYTES", 10_000)
    site = bench()
    site.send("volumes", hours(range(0, 400 * 24, 24)))
    assert 0 < site.site.history.days.stored_bytes() <= 10_000
    assert ("a", 390) in days(site)
    assert "drops those before" in caplog.text
