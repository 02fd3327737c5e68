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
# The accepted chance that a day's few records all lie on one of those by accident.
_FALSE_COARSENESS = 0.001
# A node that reports at fewer times of the day than this may simply be open only then.
_LEAST_TIMES = 3


class IdlePeriods(NamedTuple):
    """Nodes run along the last axis."""

    # By period of the week, counted from a Thursday as all periods are.
    is_shut: Flags
    # By day, for the days judged: the node was due to report and did not, so nothing is known of that day.
    is_silent: Flags
    # By day too, that its records came at a coarser step than the period; and by node, that all of them did.
    is_coarse_day: Flags
    is_coarse: Flags

    @classmethod
    def only_shut(cls, is_shut: Flags) -> "IdlePeriods":
        none = np.zeros((0, is_shut.shape[1]), bool)
        return cls(is_shut, none, none, np.zeros(is_shut.shape[1], bool))

    def at(self, slots: Ints, nodes: Ints | slice, first_day: int) -> tuple[Flags, Flags]:
        """Slots by nodes: where they are shut, and where records are too coarse. `first_day` is the first judged."""
        is_shut = self.is_shut[:, nodes][slots % len(self.is_shut)]
        days, is_coarse = slots // (len(self.is_shut) // 7) - first_day, np.zeros_like(is_shut)
        is_judged = (days >= 0) & (days < len(self.is_silent))
        is_shut[is_judged] &= ~self.is_silent[:, nodes][days[is_judged]]
        is_coarse[is_judged] = self.is_coarse_day[:, nodes][days[is_judged]]
        return is_shut, is_coarse

    def shut_days(self) -> Flags:
        """By weekday, from Thursday."""
        return np.asarray(self.is_shut.reshape(7, len(self.is_shut) // 7, -1).all(axis=1))


def idle_periods(has_record: Flags, first_day: int, period: Period, can_be_shut: bool) -> IdlePeriods:
    """From whole weeks of periods by nodes, which start on `first_day`."""
    per_day, nodes = period.per_day, has_record.shape[1]
    days = len(has_record) // per_day
    by_day = has_record.reshape(days, per_day, nodes)
    is_coarse_day = _is_coarse(by_day.swapaxes(0, 1), period)
    is_coarse = _is_coarse(by_day.sum(axis=0), period) & (by_day.any(axis=0).sum(axis=0) >= _LEAST_TIMES)
    has_record = (by_day := by_day & ~is_coarse_day[:, None]).reshape(has_record.shape)
    rows, (first, after) = np.arange(len(has_record), dtype=np.int32)[:, None], _span_of(by_day)
    is_in_span = (first <= rows) & (rows < after)
    records, chances = (
        np.roll(
            flags.reshape(len(flags) // (7 * per_day), 7, per_day, nodes).sum(axis=0, dtype=np.int16),
            first_day % 7,
            axis=0,
        )
        for flags in (has_record, is_in_span)
    )
    daily = _always_absent(records.sum(axis=0), chances.sum(axis=0), _LEAST_DAYS)
    weekly = _always_absent(records.reshape(7 * per_day, nodes), chances.reshape(7 * per_day, nodes), _LEAST_WEEKS)
    is_shut = (weekly | np.tile(daily, (7, 1))) & can_be_shut
    is_due = ~np.asarray(is_shut.reshape(7, per_day, nodes).all(axis=1))[(first_day + np.arange(days)) % 7]
    is_silent = is_due & ~by_day.any(axis=1)
    return IdlePeriods(is_shut, is_silent, is_coarse_day, is_coarse)


def _span_of(by_day: Flags) -> tuple[Ints, Ints]:
    """Each node's first period with a record, and the one after its last. Both are 0 for a node with none."""
    (days, per_day, count), is_heard = by_day.shape, np.asarray(by_day.any(axis=1))
    nodes, first_day, last_day = np.arange(count), is_heard.argmax(axis=0), days - 1 - is_heard[::-1].argmax(axis=0)
    first = first_day * per_day + by_day[first_day, :, nodes].argmax(axis=1)
    after = (last_day + 1) * per_day - by_day[last_day, ::-1, nodes].argmax(axis=1)
    return first.astype(np.int32), (after * is_heard.any(axis=0)).astype(np.int32)


def _always_absent(records: Ints, chances: Ints, least: int) -> Flags:
    """A binomial test with Bonferroni's correction, at the rate at which the node's other periods lack a record."""
    expected = (chances * (records > 0)).sum(axis=0)
    missing = (expected - records.sum(axis=0) + 1) / (expected + 2)
    return (records == 0) & (chances >= least) & (len(records) * missing**chances < _FALSE_CLOSURE)


def _is_coarse(records: Flags | Ints, period: Period) -> Flags:
    """From their counts by period of the day: whether records lie on a coarser grid by more than chance."""
    count, is_coarse = records.sum(axis=0), np.zeros(records.shape[1:], bool)
    for grid in (grid for grid in _GRIDS if grid > period.seconds):
        is_on_grid = records[np.arange(0, DAY, grid) // period.seconds].sum(axis=0) == count
        is_coarse |= is_on_grid & ((period.seconds / grid) ** count < _FALSE_COARSENESS)
    return is_coarse
