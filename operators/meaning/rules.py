"""The table of rules, in the order in which they apply."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from .findings import FIGURES, Finding, SiteRecords
from .names import REFERENCES, unknown_names
from .spacing import incomplete_periods, longer_periods, period_ends
from .strays import stray_dates
from .values import counters, placeholder_values


class Rule(NamedTuple):
    kinds: tuple[str, ...]
    # Takes the records, a kind, and whether the user has said that the fault is there.
    find: Callable[[SiteRecords, str, bool], Iterator[Finding]]


RULES = {
    "placeholders": Rule((*FIGURES, "calls"), placeholder_values),
    "stray-dates": Rule((*FIGURES, "moves", "calls"), stray_dates),
    "spacing": Rule(("volumes", "throughput"), longer_periods),
    "counters": Rule(("volumes", "throughput"), counters),
    "period-ends": Rule(("volumes",), period_ends),
    "incomplete": Rule(("volumes", "moves", "throughput"), incomplete_periods),
    "names": Rule(tuple(REFERENCES), unknown_names),
}


def findings(
    records: SiteRecords, told: Collection[str] = (), skipped: Collection[str] = ()
) -> Iterator[tuple[str, str, Finding]]:
    """Each with its rule and kind. What the caller puts right in `records` is seen by all that follows."""
    for name, rule in RULES.items():
        for kind in rule.kinds if name not in skipped else ():
            if len(records.tables.get(kind, ())):
                yield from ((name, kind, finding) for finding in rule.find(records, kind, name in told))
