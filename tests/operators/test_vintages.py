"""A site keeps the vintages of a covariate that an origin can use, and no others."""

import random

import pytest
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import Retention, SiteSettings
from quaycast.operators.history import limits

from tests.support.sites import T0, Bench


def rain(known, value, time=T0 + DAY, **fields):
    return {"name": "rain", "time": time, "value": value, "known_from": known and T0 + known} | fields


def stored(site):
    rows = site.site.history.facts["covariates"].read().to_pylist()
    return [(row["known_from"] and row["known_from"] - T0, row["value"]) for row in rows]


def as_of(vintages, origin):
    return max(((known, value) for known, value in vintages if known <= origin), default=(0, None))[1]


@pytest.mark.parametrize("seed", range(8))
def test_every_origin_sees_what_it_would_have_seen_among_all_vintages(seed):
    chance, site = random.Random(seed), Bench(SiteSettings(timezone="Asia/Kolkata"), jobs=[])
    vintages = [(known, chance.choice([1, 1, 1, 2])) for known in sorted(chance.sample(range(60, DAY, 60), 120))]
    for start in range(0, 120, 8):
        assert site.send("covariates", [rain(*vintage) for vintage in vintages[start : start + 8]]) == []
    origins = [*range(HOUR // 2, 18 * HOUR, HOUR), *range(19 * HOUR, DAY + HOUR, 300)]
    assert [as_of(stored(site), origin) for origin in origins] == [as_of(vintages, origin) for origin in origins]
    assert sum(known < 17 * HOUR for known, _ in stored(site)) <= 18


def test_a_value_without_known_from_is_known_when_it_was_sent_and_repeats_do_not_pile_up():
    site = Bench(jobs=[], now=T0 + 5)
    for _ in range(20):
        site.send("covariates", rain(None, 1))
        site.now += HOUR
    assert stored(site) == [(5, 1), (19 * HOUR + 5, 1)]
    site.send("covariates", rain(3 * HOUR, 7))
    assert as_of(stored(site), DAY) == 1


def test_vintages_far_ahead_or_long_after_are_few():
    site = Bench(jobs=[])
    site.send("covariates", [rain(hour * HOUR, hour, T0 + 9 * DAY) for hour in (*range(1, 49), *range(400, 500))])
    assert [value for _, value in stored(site)] == [24, 48, 400, 499]


def test_once_its_hours_expire_a_time_keeps_a_vintage_for_each_day():
    site = Bench(SiteSettings(retention_days=Retention(volumes=3)), jobs=[])
    site.send("covariates", [rain(hour * HOUR, hour, T0 + 2 * DAY) for hour in range(1, 49)])
    site.send("volumes", [{"node": "a", "time": T0 + day * DAY, "volume": 1} for day in (0, 4)])
    assert len(stored(site)) == 48
    site.send("volumes", {"node": "a", "time": T0 + 20 * DAY, "volume": 1})
    assert stored(site) == [(DAY, 24), (2 * DAY, 48)]


def test_a_withdrawal_takes_one_vintage_or_all_that_were_sent_before_it():
    site = Bench(jobs=[])
    site.send("covariates", [rain(HOUR, 1), rain(2 * HOUR, 2), rain(HOUR, 5, node="a")], offset=1)
    site.send("covariates", rain(2 * HOUR, None, deleted=True), offset=2)
    assert stored(site) == [(HOUR, 5), (HOUR, 1)]
    site.send("covariates", rain(None, None, deleted=True), offset=4)
    site.send("covariates", rain(3 * HOUR, 3), offset=3)
    site.send("covariates", rain(4 * HOUR, 4), offset=5)
    assert stored(site) == [(HOUR, 5), (4 * HOUR, 4)]


def test_covariates_past_a_limit_are_rejected_and_the_rest_are_kept(monkeypatch):
    site = Bench(jobs=[])
    (found,) = site.send("covariates", [rain(1, 1, name=f"n{number}") for number in range(limits.MAX_COVARIATES + 1)])
    assert "at most 100 covariates" in found.reason
    assert "two years ahead" in site.send("covariates", rain(1, 1, "2100-01-01", name="n0"))[0].reason
    monkeypatch.setattr(limits, "MAX_WEEKLY_VINTAGES", 101)
    times = (T0 + DAY, T0 + DAY + 1, T0 + DAY + 2, T0 + 30 * DAY)
    (found,) = site.send("covariates", [rain(1, 2, time, name="n0") for time in times])
    assert (found.origin.place, "for one week" in found.reason, len(stored(site))) == (2, True, 102)
