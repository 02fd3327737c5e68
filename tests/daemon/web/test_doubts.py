"""The check of meaning at a running site."""

import pytest
from quaycast.daemon.web import catalogue
from quaycast.daemon.web.status_builder import LONGEST_REST
from quaycast.operators.core.periods import DAY, HOUR

from tests.daemon.web.support import Partition, overloaded, peaking, values
from tests.support.sites import NOW


def doubted(partition):
    partition.settle(LONGEST_REST)
    counts = values(partition.metrics(), catalogue.SITE_DOUBTED, "rule")
    return {rule: count for rule, count in counts.items() if count}


def test_a_name_that_matches_nothing_is_counted_until_it_is_withdrawn(caplog):
    partition = overloaded()
    assert doubted(partition) == {}
    partition.send("capacities", [{"node": "Depot", "capacity": 5}])
    assert doubted(partition) == {"names": 1}
    (status,) = partition.statuses.sites.values()
    assert "'Depot'" in status.doubts[0].text
    assert caplog.text.count("'Depot'") == 1
    partition.send("capacities", [{"node": "Depot", "deleted": True}])
    assert doubted(partition) == {}


def counter():
    hours = range(100)
    return [{"node": "hub", "time": NOW - (100 - n) * HOUR, "volume": 100 * n + 30 * (n % 3)} for n in hours]


@pytest.mark.parametrize(
    ("rule", "kind", "records", "count"),
    [
        ("counters", "volumes", counter(), 100),
        ("placeholders", "volumes", [*peaking(["hub"])[:-1], {"node": "hub", "time": NOW - HOUR, "volume": 99999}], 1),
        ("stray-dates", "volumes", [*peaking(["hub"], NOW - 366 * DAY), *peaking(["hub"])[-1:]], 1),
        ("spacing", "throughput", [{"month": f"2020-{month:02}", "teu": 900} for month in (1, 4, 7, 10)], 3),
    ],
)
def test_each_rule_counts_what_it_doubts(rule, kind, records, count):
    partition = Partition(NOW)
    partition.send(kind, records)
    assert doubted(partition) == {rule: count}


def test_a_placeholder_for_a_departure_leaves_the_call_open():
    partition = Partition(NOW)
    call = {"arrival": NOW - HOUR, "discharge_moves": 500, "load_moves": 500}
    nothings = ("1900-01-01T00:00:00", "0001-01-01T00:00:00Z", "9999-12-31", 0)
    partition.send("calls", [call | {"call": number, "departure": time} for number, time in enumerate(nothings)])
    partition.settle()
    assert list(values(partition.metrics(), catalogue.CALLS_OPEN, "site").values()) == [4]
