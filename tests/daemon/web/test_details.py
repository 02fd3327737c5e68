"""What can be looked up, beyond the caps of a status."""

import json
from urllib.parse import urlencode

import pytest
from msgspec.structs import replace
from quaycast.daemon.settings import Settings
from quaycast.daemon.web.curves import MOST_SERIES
from quaycast.daemon.web.local import serve_sites
from quaycast.daemon.web.ranking import ranked

from tests.daemon.web.support import Partition, overloaded, peaking
from tests.support.deployment import http_get
from tests.support.sites import NOW


@pytest.fixture
def page():
    with serve_sites(Settings(), port=0) as page:
        page.get = lambda route, **query: json.loads(http_get(f"{page.url}api/{route}?{urlencode(query)}")[1])
        yield page


def test_every_node_and_warning_of_a_large_site_is_answered_as_it_was_published(page):
    nodes, partition = [f"n{number}" for number in range(MOST_SERIES + 50)], Partition()
    partition.send("volumes", peaking(nodes, days=3))
    partition.send("capacities", [{"node": node, "capacity": 300} for node in nodes])
    partition.settle()
    page.show(partition.state.sites["test"], NOW)
    published = {message["node"]: message for message in partition.results("node-forecasts")}
    assert {line["name"] for line in page.get("listing", site="test", job="volumes")["series"]} == set(nodes)
    curves = page.get("status", site="test")["jobs"]["volumes"]["curves"]["series"]
    for node in sorted(set(nodes) - {series["name"] for series in curves})[::10]:
        curve, series = (page.get(route, site="test", series=node) for route in ("forecast", "series"))
        assert all(curve[name] == published[node][name] for name in ("times", "forecast", "low", "probability"))
        assert series["tables"]["day"]["forecast"] == [day["forecast"] for day in published[node]["days"]]
    parts = [page.get("warnings", offset=offset, limit=300) for offset in (0, 300)]
    assert len({warning["key"] for part in parts for warning in part["warnings"]}) == parts[0]["count"] == 500
    before = page.shown["test"][0].details
    partition.send("capacities", [{"node": "n0", "capacity": 900}])
    partition.settle()
    page.show(partition.state.sites["test"], NOW)
    assert sum(page.shown["test"][0].details[name] != before[name] for name in ("volumes/0", "volumes/1")) == 1
    assert "whole number" in page.get("warnings", limit=-1)["error"]


def test_a_warning_is_shown_with_the_current_forecasts_figures(page):
    partition = overloaded()
    site = partition.state.sites["test"]
    partition.send("volumes", [record | {"volume": 1.04 * record["volume"]} for record in peaking(["hub"])])
    partition.settle()
    page.show(site, NOW)
    shown, curve = page.get("warnings")["warnings"][0], page.get("forecast", site="test", series="hub")
    told = next(warning for warning in site.open_warnings() if warning.key == shown["key"])
    assert told.expected_peak != shown["expected_peak"] == curve["forecast"][curve["times"].index(shown["from"])]


def test_a_likely_overload_comes_before_an_unlikely_or_unusual_one():
    first = next(warning for warning in overloaded().state.sites["test"].open_warnings() if warning.subject == "hub")
    sooner = replace(first, start="2026-01-01T01:00:00+00:00")
    others = [
        replace(sooner, subject="peak", severity="notice", details={}),
        replace(sooner, subject="unlikely", probability=0.15),
        replace(sooner, subject="unusual", details={"unusual": True}),
    ]
    order = [warning["subject"] for warning in ranked({"equipment": others, "volumes": [first]})]
    assert order == ["hub", "unusual", "unlikely", "peak"]


def test_details_are_written_only_when_they_change_and_go_with_their_site(monkeypatch):
    partition, commits = Partition(), []
    keep = partition._keep
    monkeypatch.setattr(partition, "_keep", lambda commit: (commits.append(commit), keep(commit)))

    def written():
        partition.settle(2)
        found = {name for commit in commits for name in commit.details.get("test", ())}
        cleared = any("test" in commit.cleared for commit in commits)
        commits.clear()
        return found, cleared

    partition.send("volumes", peaking("ab"))
    assert written() == ({"volumes/listing", "volumes/0", "warnings"}, True)
    partition.send("volumes", [{"node": "a", "time": NOW, "volume": 1}])
    assert written() == (set(), False)
    partition.restart()
    assert written() == ({"volumes/listing", "volumes/0", "warnings"}, True)
    partition.command("test", "drop")
    assert written() == (set(), True)
