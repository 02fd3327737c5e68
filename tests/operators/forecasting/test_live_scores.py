"""Live scores follow revised facts, through the volumes job."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast.operators.core.inspection import describe_models
from quaycast.operators.core.periods import HOUR, MINUTE
from quaycast.operators.core.settings import SiteSettings

from tests.support.sites import T0, Bench

DAYS = 8


def record(hour, volume=100, minute=0):
    return {"node": "a", "time": T0 + hour * HOUR + minute * MINUTE, "volume": volume}


def started(minutes=(0,)):
    bench = Bench(SiteSettings(training=False), ["volumes"], now=T0 + 24 * DAYS * HOUR + HOUR)
    bench.send("volumes", [record(hour, 100 / len(minutes), at) for hour in range(24 * DAYS) for at in minutes])
    bench.wait()
    bench.publish()
    return bench


def live(bench, hour, volume=100):
    bench.send("volumes", record(24 * DAYS + hour, volume))
    bench.wait(HOUR)
    bench.publish()


def scores(bench):
    return describe_models(bench.site)[0]["scores"]


def test_parts_of_an_hour_that_come_after_it_has_closed_are_scored():
    bench = started(minutes=(0, 15, 30, 45))
    for hour in range(24 * DAYS, 24 * DAYS + 6):
        bench.send("volumes", [record(hour, 25, minute) for minute in (0, 15, 30)])
        bench.wait(HOUR / 2)
        bench.publish()
        assert bench.job("volumes").watermark == T0 + (hour + 1) * HOUR
        bench.send("volumes", record(hour, 25, 45))
        bench.wait(HOUR / 2)
        bench.publish()
    # Each forecast was first issued while the hour before it still lacked a quarter.
    assert scores(bench)[0]["wape"] < 0.1
    assert bench.site.runners["volumes"].start().live_scores.leads[1].actual == pytest.approx(600, rel=0.02)


@settings(max_examples=6)
@given(st.integers(1, 60), st.booleans(), st.booleans())
def test_a_corrected_or_withdrawn_typo_leaves_the_scores(hours_later, is_withdrawn, is_restarted):
    bench = started()
    live(bench, 0, 100_000)
    assert scores(bench)[0]["wape"] > 0.99
    for hour in range(1, hours_later, 6):
        live(bench, hour)
    if is_restarted:
        bench.restart()
    bench.send("volumes", record(24 * DAYS) | {"deleted": is_withdrawn})
    bench.publish()
    live_scores = bench.site.runners["volumes"].start().live_scores
    assert all(sums.actual <= 100 * sums.count + 1e-6 for sums in live_scores.leads.values())
    assert all(sums.signed_error > -1000 for sums in live_scores.leads.values())


def test_periods_too_old_to_revise_keep_their_scores_and_free_their_forecasts():
    bench = started()
    for hour in range(3):
        live(bench, hour, 110)
    before = scores(bench)[0]
    bench.now += 9 * 24 * HOUR
    live(bench, 9 * 24)
    bench.restart()
    assert scores(bench)[0] == before
    assert sum("/scores/issued/" in name for name in bench.site.store.fields) == 3
