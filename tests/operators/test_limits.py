import math
import random

import msgspec
import pytest
from msgspec import inspect
from quaycast.daemon.errors import UserError
from quaycast.daemon.settings import Settings
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.history import limits, withdrawals

from tests.support.sites import T0, Bench, volumes

RECORDS = {
    "volumes": lambda name: {"node": name, "time": T0, "volume": 1},
    "moves": lambda name: {"id": name, "container": "c", "time": T0, "vehicle": name},
    "capacities": lambda name: {"node": name, "capacity": 1},
    "events": lambda name: {"name": name, "from": T0, "to": T0},
    "throughput": lambda name: {"flow": name, "month": "2020-01", "teu": 1},
    "indicators": lambda name: {"name": name, "month": "2020-01", "value": 1},
}
every_kind = pytest.mark.parametrize("kind", RECORDS)


@pytest.fixture
def limit_to(monkeypatch):
    def set_limits(count):
        monkeypatch.setattr(limits, "MAX_UNDATED_RECORDS", count)
        for kind, (columns, _, noun) in list(limits._NAMED.items()):
            monkeypatch.setitem(limits._NAMED, kind, (columns, count, noun))

    return set_limits


def records(kind, names):
    """A capital withdraws the record of its small letter."""
    return [RECORDS[kind](name.lower()) | {"deleted": name.isupper()} for name in names]


def names_held(site, kind):
    column = next(name for name, value in RECORDS[kind]("x").items() if value == "x")
    return "".join(sorted(site.site.history.facts[kind].read()[column].to_pylist()))


@every_kind
@pytest.mark.parametrize("batches", ["ab A c", "ab Ac", "abAc", "XYZ bc", "aA dD eE bc", "aAdDeEbc"])
@pytest.mark.parametrize("restarts", [False, True])
def test_what_is_withdrawn_leaves_room(limit_to, kind, batches, restarts):
    limit_to(2)
    site = Bench(jobs=[])
    for batch in batches.split():
        assert site.send(kind, records(kind, batch)) == []
        if restarts:
            site.restart()
    (rejection,) = site.send(kind, records(kind, "zbW"))
    assert "at most 2" in rejection.reason
    assert names_held(site, kind) == "bc"


def test_a_node_counts_until_its_last_record_is_withdrawn(limit_to):
    limit_to(1)
    site = Bench(jobs=[])
    site.send("volumes", volumes("test", [0, 100], "a"))
    for hour, refused in ((100, 1), (0, 0)):
        site.send("volumes", volumes("test", [hour], "a")[0] | {"deleted": True})
        assert len(site.send("volumes", volumes("test", [1], "b"))) == refused


@every_kind
def test_a_site_stored_past_a_limit_keeps_and_revises_all_that_it_has(limit_to, kind):
    site = Bench(jobs=[])
    site.send(kind, records(kind, "abcd"))
    limit_to(2)
    # Format 1 has no list of flows.
    site.site.store.put("history/limits/throughput", None)
    site.restart()
    assert [found.origin.place for found in site.send(kind, records(kind, "abcde"))] == [4]
    assert names_held(site, kind) == "abcd"


def test_a_site_has_at_most_a_thousand_flows():
    (rejection,) = Bench(jobs=[]).send("throughput", [RECORDS["throughput"](number) for number in range(1001)])
    assert rejection.reason == "`flow` is new, and a site may have at most 1,000 flows"


@every_kind
def test_withdrawals_are_bounded_and_no_old_version_comes_back(monkeypatch, kind):
    monkeypatch.setattr(withdrawals, "MAX_WITHDRAWALS", 4)
    site, chance, names = Bench(jobs=[]), random.Random(1), "abcdefghijklmnop"
    site.send(kind, records(kind, "z"), offset=0)
    for offset, name in enumerate(names, 100):
        assert site.send(kind, records(kind, name + name.upper()), offset) == []
        assert sum(map(len, site.site.history.facts[kind].versions())) <= 5
        if chance.random() < 0.3:
            site.restart()
    rejections = site.send(kind, records(kind, names + "z"), offset=1)
    assert names_held(site, kind) == "z"
    assert 12 <= len(rejections) < 16
    assert "withdrawals" in rejections[0].reason
    assert site.send(kind, records(kind, "a"), offset=200) == []
    assert names_held(site, kind) == "az"


def test_a_forgotten_withdrawal_takes_the_other_spellings_of_its_record_with_it(monkeypatch):
    monkeypatch.setattr(withdrawals, "MAX_WITHDRAWALS", 2)
    site = Bench(jobs=[])
    site.send("volumes", {"node": "a", "time": "2023-11-15T00:00", "volume": 1})
    site.send("volumes", records("volumes", "ABCD"))
    site.send("volumes", {"node": "e", "time": "2023-11-15T00:00", "volume": 1})
    site.send("volumes", {"node": "e", "time": "2023-11-15T00:00", "deleted": True})
    site.send("volumes", records("volumes", "FGH"))
    site.send("sites", {"timezone": "Europe/London"})
    assert names_held(site, "volumes") == ""


def numeric_settings(shape=None, path=()):
    """(path, bounds, whether it is a list) of each number that a site's settings hold."""
    shape = shape or inspect.type_info(SiteSettings)
    if isinstance(shape, inspect.StructType):
        for field in shape.fields:
            yield from numeric_settings(field.type, (*path, field.name))
    elif isinstance(shape, inspect.Metadata | inspect.UnionType):
        for inner in shape.types if isinstance(shape, inspect.UnionType) else [shape.type]:
            yield from numeric_settings(inner, path)
    elif isinstance(shape, inspect.IntType | inspect.FloatType):
        yield path, shape


def nested(path, value):
    return {path[0]: nested(path[1:], value)} if path else value


@pytest.mark.parametrize("path", [path for path, _ in numeric_settings()], ids=".".join)
def test_every_numeric_setting_refuses_what_is_endless_by_name(path):
    for value in (2**63 - 1, -(2**63), 10**30, math.inf, -math.inf, math.nan, "inf", "nan", 1e300):
        with pytest.raises(UserError, match=rf"`{'.'.join(path)}`"):
            Settings(defaults=nested(path, value)).of_site("any")


def test_a_site_forecasts_with_its_periods_and_counts_at_their_largest():
    fields = msgspec.to_builtins(SiteSettings(training=False))
    for path, bounds in numeric_settings():
        if path[-1] != "horizon" and bounds.le is not None:
            (fields if len(path) == 1 else fields[path[0]])[path[-1]] = bounds.le
    site = Bench(msgspec.convert(fields, SiteSettings), now=T0 + 50 * 3600)
    moves = [{"time": T0 + 600 * n, "container": n, "quay_crane": "Q", "call": "c"} for n in range(300)]
    call = {"call": "c", "arrival": T0, "discharge_moves": 400, "load_moves": 0}
    for _ in range(2):
        assert site.send("volumes", volumes("test", range(50))) + site.send("moves", moves) == []
        assert site.send("calls", call) == []
        site.wait(1)
    assert {"a", "b", "c"} <= {result.get("node") or result.get("call") for result in site.publish()}
