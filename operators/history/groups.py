"""Groups of nodes. A member is a group if it is written `group:NAME`, or has the name of another group."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
import pyarrow as pa

from ..records.types import GROUP_PREFIX
from .admission import Admission
from .facts import Facts
from .spelling import in_force
from .versions import latest_versions

# Each search for a cycle reads all the groups, so a batch gets only this many.
_MOST_CYCLES = 20


def members(rows: pa.Table, nodes: Collection[str] = ()) -> dict[str, list[str]]:
    """Each group's nodes, sorted and once each, with those of the groups within it. Its name has no prefix.

    A member that has the name of one of `nodes` is that node, even if a group has the name too.
    """
    pairs, known = _pairs(rows), set(nodes)
    own: dict[str, set[str]] = {group: set() for _, group in pairs}
    inner: dict[str, set[str]] = {group: set() for group in own}
    for member, group in pairs:
        if member not in known and (name := _inner_group(member, group, own)):
            inner[group].add(name)
        elif not member.startswith(GROUP_PREFIX):
            own[group].add(member)
    return {group: sorted(set().union(*(own[name] for name in _within(group, inner)))) for group in sorted(own)}


def refuse_cycles(admission: Admission, facts: Facts) -> None:
    """Of the records that would put a group within itself, refuses the last that is not stored yet."""
    stored = facts.read(columns=["node", "group"])
    both = pa.concat_tables([*facts.versions(), admission.rows], promote_options="default")
    winners = both.take(latest_versions(facts.kind, both)[0])
    pairs, accepted = _pairs(winners.filter(in_force(winners))), set(_pairs(stored))
    groups = {group for _, group in pairs}
    # By (inner group, outer group), the new records that say so, oldest first. A stored one leaves none to refuse.
    links: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for member, group in pairs:
        if name := _inner_group(member, group, groups):
            links[name, group] += [] if (member, group) in accepted else [(member, group)]
    age = {link: place for place, link in enumerate(links)}

    def refuse(records: Iterable[tuple[str, str]], reason: str) -> None:
        refused = set(records)
        is_named = np.array([pair in refused for pair in _pairs(admission.rows)], bool)
        admission.refuse(is_named & in_force(admission.rows), reason)

    for _ in range(_MOST_CYCLES):
        if not (cycle := _cycle_in(links)):
            return
        last = max(pairwise(cycle), key=lambda link: (bool(links[link]), age[link]))
        refuse(links.pop(last), f"it would make a cycle of groups: {' in '.join(map(repr, cycle))}")
    refuse((pair for records in links.values() for pair in records), "the groups sent with it make many cycles")


def _pairs(rows: pa.Table) -> list[tuple[str, str]]:
    return list(zip(rows["node"].to_pylist(), rows["group"].to_pylist(), strict=True))


def _inner_group(member: str, group: str, groups: Collection[str]) -> str | None:
    # A region may be named after its hub.
    name = member.removeprefix(GROUP_PREFIX)
    return name if name in groups and member != group else None


def _within(group: str, inner: dict[str, set[str]]) -> set[str]:
    found, waiting = {group}, [group]
    while waiting:
        fresh = inner[waiting.pop()] - found
        found |= fresh
        waiting += fresh
    return found


def _cycle_in(links: Iterable[tuple[str, str]]) -> list[str]:
    """Each group is in the next, and the last is the first."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for inner, outer in links:
        sorter.add(outer, inner)
    try:
        sorter.prepare()
    except CycleError as error:
        return error.args[1]
    return []
