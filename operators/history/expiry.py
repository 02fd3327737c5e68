"""Lets go of what is past its retention. Hours go into their days first, and events and covariates follow the days."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import ALL_TIME, Calendar, Span
from ..core.settings import Retention
from ..records.kinds import KINDS, Kind
from .admission import ZONE_REACH, Admission
from .days import TOTALS, Days
from .facts import Facts, anchors_of
from .limits import Limits
from .retention import RetentionMarks
from .spelling import in_force, is_period
from .vintages import Vintages

log = logging.getLogger(__name__)

# Compressed, and set by hand. Past these the oldest make way, since refusing the newest would stop the forecasts.
MAX_DAYS_BYTES, MAX_COVARIATES_BYTES = 256 * 2**20, 64 * 2**20

_VOLUMES = KINDS["volumes"]
_TOO_OLD = "it is older than the site's retained history, which starts at"


@dataclass(frozen=True)
class Expiry:
    site: str
    kept: Retention
    calendar: Calendar
    marks: RetentionMarks
    facts: dict[str, Facts]
    vintages: Vintages
    days: Days
    limits: Limits
    # Is told the kind and the span of what now reads differently.
    report: Callable[[str, Span | None], None]

    def refuse_expired(self, kind: Kind, admission: Admission) -> None:
        if kind.name == "routes":
            return
        oldest, rows = self._oldest(TOTALS if kind is _VOLUMES else kind), admission.rows
        if (is_old := _has_ended(rows, oldest) if kind.name == "events" else anchors_of(kind, rows) < oldest).any():
            admission.refuse(is_old, f"{_TOO_OLD} {self.calendar.text(oldest)}")
        if kind is _VOLUMES and (is_late := admission.rows["time"].to_numpy() < self._oldest(kind)).any():
            is_late[is_late] = self.days.is_counted(admission.rows.filter(is_late))
            advice = "and its day's total already counts that time; send a total to correct the day"
            admission.refuse(is_late, f"{_TOO_OLD} {self.calendar.text(self._oldest(kind))} for hours, {advice}")

    def without_expired(self, volumes: pa.Table) -> pa.Table:
        """Those that would expire at once go straight to their days, so that years of them are quick to add."""
        if (is_live := in_force(volumes)).any():
            self.marks.advance(_VOLUMES, volumes, is_live)
        times = volumes["time"].to_numpy()
        if self.marks.is_paused(_VOLUMES) or not (is_old := times < self._oldest(_VOLUMES)).any():
            return volumes
        old = volumes.filter(is_old & (times >= self._oldest(TOTALS) - ZONE_REACH))
        self.report("volumes", self.days.note(old))
        if hours := old.filter(is_period(old, "hour")):
            self.report("volumes", Span(pc.min(hours["time"]).as_py(), pc.max(hours["time"]).as_py()))
        self.limits.note("volumes", old, old.slice(0, 0))
        self.expire(_VOLUMES, hours)
        return volumes.filter(~is_old)

    def expire(self, kind: Kind, late_hours: pa.Table | None = None) -> None:
        if not kind.anchors or self.marks.is_paused(kind):
            return
        oldest, facts = self._oldest(kind), self.facts[kind.name]
        if kind is _VOLUMES:
            self.days.roll_up(oldest, late_hours)
        # However old a route plan is, the next one is measured against it.
        if has_dropped := facts.drop_before(oldest, keep_blocks=int(kind.name == "routes")):
            self.limits.forget_before(kind.name, oldest)
        if facts is self.vintages:
            self._keep_within(facts, MAX_COVARIATES_BYTES, "covariates")
        if kind is _VOLUMES and (has_dropped or late_hours is not None):
            self._expire_with_days()

    def _oldest(self, kind: Kind) -> int:
        return self.marks.oldest(kind, self.kept)

    def _expire_with_days(self) -> None:
        oldest = self._oldest(TOTALS)
        self.days.drop_before(oldest)
        self._keep_within(self.days, MAX_DAYS_BYTES, "days' totals")
        if self.facts["events"].drop_rows(lambda rows: _has_ended(rows, oldest)):
            self.report("events", ALL_TIME)
        self.expire(self.vintages.kind)
        self.report("covariates", self.vintages.thin_before(self._oldest(_VOLUMES)))

    def _keep_within(self, blocks: Facts | Days, most_bytes: int, what: str) -> None:
        while blocks.stored_bytes() > most_bytes and len(starts := blocks.starts()) > 1:
            blocks.drop_before(starts[1])
            facts = self.site, most_bytes >> 20, what, self.calendar.text(starts[1])
            log.warning("Site %r has over %d MiB of %s, and drops those before %s", *facts)


def _has_ended(events: pa.Table, instant: int) -> np.ndarray:
    return pc.fill_null(pc.less(events["to"], instant), False).to_numpy()
