import json

import pytest
from quaycast.operators import fleet as fleet_module
from quaycast.operators.fleet import Command, Fleet
from quaycast.operators.records.decode import decode_messages
from quaycast.operators.records.kinds import KINDS
from quaycast.operators.settings import SiteSettings
from quaycast.operators.site import Site
from quaycast.operators.warnings import WarningResult

from tests.support.sites import NOW

VOLUME = {"node": "a", "time": 1_700_000_000, "volume": 1}


def open_fleet(own=None, stored=None, refused=None):
    return Fleet(own or {}, stored or {}, refused or {}, lambda _: SiteSettings(), NOW)


def add(fleet, site, kind, record, offset):
    decoded = decode_messages(KINDS[kind], kind, 0, [(NOW * 1000, offset, json.dumps(record).encode())], site)
    rejections = fleet.add(site, {kind: decoded.sites[site]}, offset, NOW) if fleet.wants(site, offset) else []
    fleet.offset = offset + 1
    return rejections


def warning(site, key, revision=0):
    fields = dict.fromkeys(("subject", "start", "end", "valid_until"), "") | {"threshold": 1.0, "expected_peak": 2.0}
    return WarningResult(
        site=site,
        key=key,
        revision=revision,
        kind="load",
        severity="alert",
        lead_hours=1,
        probability=1,
        why=[],
        **fields,
    )


def news(messages):
    return {message.key: json.loads(message.value)["status"] for message in messages}


def test_indicators_for_all_sites_reach_those_before_and_after_them():
    fleet = open_fleet()
    add(fleet, "early", "volumes", VOLUME, 0)
    add(fleet, "*", "indicators", {"month": "2020-01", "name": "trade", "value": 1}, 1)
    add(fleet, "late", "volumes", VOLUME, 2)
    assert [len(fleet.sites[name].history.facts["indicators"].read()) for name in ("early", "late")] == [1, 1]


def test_a_site_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(fleet_module, "MAX_SITES_PER_PARTITION", 1)
    fleet = open_fleet()
    assert add(fleet, "a", "volumes", VOLUME, 0) == []
    assert "at most 1 sites" in add(fleet, "b", "volumes", VOLUME, 1)[0].reason


def test_a_site_that_cannot_store_is_set_aside_and_replayed_once_it_opens(monkeypatch):
    fleet = open_fleet()
    add(fleet, "a", "volumes", VOLUME, 0)
    stored = dict(fleet.sites["a"].store.fields)
    fleet.take_writes()
    with monkeypatch.context() as patched:
        patched.setattr(Site, "add", lambda *_: 1 / 0)
        add(fleet, "a", "volumes", VOLUME | {"node": "b"}, 1)
    add(fleet, "neighbour", "volumes", VOLUME, 2)
    assert list(fleet.take_writes()[1]) == ["neighbour"]
    reopened = open_fleet(fleet.store.fields, {"a": stored, "neighbour": fleet.sites["neighbour"].store.fields})
    assert (reopened.offset, reopened.wants("a", 1), reopened.wants("neighbour", 2)) == (1, True, False)


def test_dropping_a_site_clears_its_warnings_and_a_replay_does_not_bring_it_back():
    fleet = open_fleet()
    add(fleet, "a", "volumes", VOLUME, 0)
    fleet.sites["a"].runners["volumes"].warnings.replace_all([warning("a", "open")])
    fleet.obey("a", Command("id", "drop"), 1, lambda: None, NOW)
    assert news(fleet.take_farewells()) == {"open": "cleared"}
    assert (fleet.wants("a", 0), fleet.wants("a", 2)) == (False, True)


@pytest.mark.parametrize("site", ["a", "lost"])
def test_after_lost_state_consumers_are_told_what_they_have_wrong(site):
    fleet = open_fleet()
    add(fleet, "a", "volumes", VOLUME, 0)
    fleet.sites["a"].runners["volumes"].warnings.replace_all([warning("a", "known"), warning("a", "untold")])
    ahead_of_our_clock = NOW * 1000 + 999
    messages = fleet.correct_warnings([warning("a", "known", 5), warning(site, "forgotten", ahead_of_our_clock)], NOW)
    assert news(messages) == {"forgotten": "cleared", "untold": "raised"}
    assert json.loads(next(m.value for m in messages if m.key == "forgotten"))["revision"] > ahead_of_our_clock
