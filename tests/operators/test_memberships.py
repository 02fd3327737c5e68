"""Which nodes a group has, and that no group comes to lie within itself."""

from itertools import permutations

import pytest
from quaycast.operators.history.groups import members

from tests.support.sites import Bench


def send(site, *pairs, **fields):
    return site.send("groups", [{"node": node, "group": group} | fields for node, group in pairs])


def groups(site, nodes=()):
    return members(site.site.history.facts["groups"].read(), nodes)


def test_a_node_counts_once_however_many_ways_it_is_in_a_group():
    site = Bench(jobs=[])
    pairs = [("b", "north"), ("a", "north"), ("b", "cold"), ("north", "all"), ("group:cold", "group:all"), ("a", "all")]
    assert send(site, *pairs, ("group:empty", "all")) == []
    assert groups(site) == {"all": ["a", "b"], "cold": ["b"], "north": ["a", "b"]}


def test_a_group_may_be_named_after_a_node():
    site = Bench(jobs=[])
    assert send(site, ("Berlin", "Berlin"), ("Potsdam", "Berlin"), ("Berlin", "hubs")) == []
    assert groups(site, ["Berlin", "Potsdam"]) == {"Berlin": ["Berlin", "Potsdam"], "hubs": ["Berlin"]}


@pytest.mark.parametrize("cycle", list(permutations([("x", "y"), ("group:y", "z"), ("z", "x")])))
@pytest.mark.parametrize("at_once", [True, False])
def test_the_record_that_closes_a_cycle_is_rejected_in_any_order(cycle, at_once):
    site, batches = Bench(jobs=[]), [cycle] if at_once else [[pair] for pair in cycle]
    send(site, ("a", "x"), ("b", "y"), ("c", "z"))
    (found,) = [found for batch in batches for found in send(site, *batch)]
    assert all(words in found.reason for words in ("cycle", "'x' in 'y'", "'y' in 'z'", "'z' in 'x'"))
    assert f'"node":"{cycle[-1][0]}"' in found.content.decode()
    assert groups(site)[cycle[-1][0].removeprefix("group:")] == ["a", "b", "c"]


def test_a_group_cannot_be_in_itself_and_a_withdrawal_lets_two_change_places():
    site = Bench(jobs=[])
    assert "'x' in 'x'" in send(site, ("group:x", "x"))[0].reason
    send(site, ("a", "x"), ("b", "y"), ("x", "y"))
    assert site.send("groups", [{"node": "y", "group": "x"}, {"node": "x", "group": "y", "deleted": True}]) == []
    assert groups(site) == {"x": ["a", "b"], "y": ["b"]}
