"""What the pattern of a node's records says: when it is shut, and whether they are too coarse for the period."""

from typing import NamedTuple

import numpy as np

from ...core.periods import DAY, HOUR, MINUTE
from ...forecasting.numerics.arrays import Flags, Ints
from ...forecasting.panel import Period

# A period of the day must have been absent on this many days, and one of the week in this many weeks.
_LEAST_DAYS, _LEAST_WEEKS = 3, 2
# The accepted chance that a node whose records go missing at random is taken to be shut in some period.
_FALSE_CLOSURE = 0.05
# The lengths that records commonly have.
_GRIDS = (10 * MINUTE, 15 * MINUTE, 20 * MINUTE, 30 * MINUTE, HOUR)
# It takes this many records, at this many times of the day, all on one such grid to call them coarse.
_LEAST_RECORDS, _LEAST_TIMES = 24, 3


class IdlePeriods(NamedTuple):
    """Nodes run along the last axis."""

    # By period of the week, counted from a Thursday as all periods are.
    is_shut: Flags
    # By day, for the days judged: the node was due to report and did not, so nothing is known of that day.
    is_silent: Flags
    is_coarse: Flags

    def at(self, slots: Ints, nodes: Ints | slice, first_day: int) -> Flags:
        """Slots by nodes. `first_day` is the first that was judged."""
        is_shut = self.is_shut[:, nodes][slots % len(self.is_shut)]
        days = slots // (len(self.is_shut) // 7) - first_day
        is_judged = (days >= 0) & (days < len(self.is_silent))
        is_shut[is_judged] &= ~self.is_silent[:, nodes][days[is_judged]]
        return is_shut

    def shut_days(self) -> Flags:
        """By weekday, from Thursday."""
        return self.is_shut.reshape(7, len(self.is_shut) // 7, -1).all(axis=1)


def idle_periods(has_record: Flags, first_day: int, period: Period, can_be_shut: bool) -> IdlePeriods:
    """From whole weeks of periods by nodes, which start on `first_day`."""
    per_day, nodes = period.per_day, has_record.shape[1]
    is_in_span = np.maximum.accumulate(has_record) & np.maximum.accumulate(has_record[::-1])[::-1]
    records, chances = (
        np.roll(flags.reshape(len(flags) // (7 * per_day), 7, per_day, nodes).sum(axis=0), first_day % 7, axis=0)
        for flags in (has_record, is_in_span)
    )
    daily = _always_absent(records.sum(axis=0), chances.sum(axis=0), _LEAST_DAYS)
    weekly = _always_absent(records.reshape(7 * per_day, nodes), chances.reshape(7 * per_day, nodes), _LEAST_WEEKS)
    is_shut = (weekly | np.tile(daily, (7, 1))) & can_be_shut
    days = len(has_record) // per_day
    is_due = ~is_shut.reshape(7, per_day, nodes).all(axis=1)[(first_day + np.arange(days)) % 7]
    is_silent = is_due & ~has_record.reshape(days, per_day, nodes).any(axis=1)
    return IdlePeriods(is_shut, is_silent, _is_coarse(records.sum(axis=0), period))


def _always_absent(records: Ints, chances: Ints, least: int) -> Flags:
    """A binomial test with Bonferroni's correction, at the rate at which the node's other periods lack a record."""
    expected = (chances * (records > 0)).sum(axis=0)
    missing = (expected - records.sum(axis=0) + 1) / (expected + 2)
    return (records == 0) & (chances >= least) & (len(records) * missing**chances < _FALSE_CLOSURE)


def _is_coarse(records: Ints, period: Period) -> Flags:
    """From the count of records at each time of the day."""
    is_on_a_grid = np.zeros(records.shape[1], bool)
    for grid in (grid for grid in _GRIDS if grid > period.seconds):
        is_on_a_grid |= ~np.delete(records, np.arange(0, DAY, grid) // period.seconds, axis=0).any(axis=0)
    return is_on_a_grid & (records.sum(axis=0) >= _LEAST_RECORDS) & (np.count_nonzero(records, axis=0) >= _LEAST_TIMES)
