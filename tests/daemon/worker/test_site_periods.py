import pytest
from quaycast.operators.core.inspection import describe_models

from tests.support.sites import T0

# By site: its period's length, the periods of history, and what else its records say.
SITES = {"metro": (600, 4 * 144, {}), "post": (86400, 35, {"period": "day"})}


def records(site, rows):
    seconds, _, more = SITES[site]
    return [
        {"site": site, "node": node, "time": T0 + seconds * row, "volume": seconds / 6 + row % 5} | more
        for row in rows
        for node in "ab"
    ]


def test_a_ten_minute_site_and_a_daily_one_get_forecasts_warnings_and_live_scores(deployment):
    deployment.configure(sites__metro__volumes__period="10min", sites__post__volumes__period="1d")
    deployment.create_topics()
    deployment.send("capacities", [[{"site": site, "node": "a", "capacity": 300} for site in SITES]])
    deployment.send("volumes", [records(site, range(count)) for site, (_, count, _) in SITES.items()])
    deployment.start_worker()
    forecasts = deployment.wait_for("node-forecasts", lambda found: {one["site"] for one in found} == set(SITES))
    by_site = {one["site"]: one for one in forecasts}
    assert [(by_site[site]["period"], len(by_site[site]["times"])) for site in SITES] == [("10min", 288), ("1d", 28)]
    assert [by_site[site]["forecast"][0] for site in SITES] == pytest.approx([102, 14_402], rel=0.04)
    limits = {("metro", 50), ("post", 7200)}
    deployment.wait_for("warnings", lambda found: limits <= {(one["site"], one["threshold"]) for one in found})

    deployment.send("volumes", [records(site, [count]) for site, (_, count, _) in SITES.items()])
    deployment.wait_for("node-forecasts", lambda found: len({(one["site"], one["origin"]) for one in found}) == 4)
    for site in SITES:
        (task,) = describe_models(deployment.site(site))
        assert task["scores"][0]["lead"] == 1
        assert task["scores"][0]["wape"] < 0.05
