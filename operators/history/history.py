"""A site's whole history: takes batches of any kind, and applies its clock, limits and retention."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec
import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import ALL_TIME, Calendar, Span
from ..core.settings import Assumed, SiteSettings
from ..records.decode import Provenance, Rejection
from ..records.kinds import KINDS, Kind
from ..records.upgrade import upgraded
from .admission import Admission
from .call_updates import MergedCalls
from .closing import DAY_TOTALS, PeriodCloser
from .days import Days
from .expiry import Expiry
from .facts import Facts
from .groups import refuse_cycles
from .held import HeldRows, HoldReason
from .limits import Limits
from .retention import RetentionMarks
from .route_plans import RoutePlans
from .spelling import as_sent, in_force, is_period, times_of
from .store import Store
from .versions import origin_of
from .vintages import Vintages
from .withdrawals import Withdrawals

log = logging.getLogger(__name__)

Changes = dict[str, Span]
Batches = Iterator[tuple[Kind, pa.Table]]


class History:
    """Opens in the zone that it was stored in, until `follow_settings`."""

    def __init__(self, site: str, defaults: SiteSettings, store: Store, now: float) -> None:
        self._site, self._defaults, self._store = site, defaults, store
        self._held = HeldRows(store.within("held"))
        self._retention = RetentionMarks(store)
        self._withdrawals = Withdrawals(store.within("withdrawals"))
        self._changes: Changes = {}
        self.calendar = Calendar(store.read("timezone", str, str(defaults.timezone)))
        self._open(now)
        self.settings = self._overridden(self.calendar.zone.key)
        store.write("timezone", self.calendar.zone.key)

    def add(self, kind: Kind, rows: pa.Table, now: float) -> tuple[Changes, list[Rejection]]:
        """A row that only the site's zone speaks against is neither stored nor rejected until `judge_doubted`."""
        rows = upgraded(kind, rows)
        rejections = self._add_settings(rows, now) if kind.name == "sites" else self._admit(kind, rows, now)
        return self._take_changes(), rejections

    def judge_doubted(self, to: float) -> tuple[Changes, list[Rejection]]:
        """All that was sent before the wall time `to` has been added, and so has any zone that came before."""
        self._held.take("replaced", to)
        doubted = self._held.take("doubted", to)
        rejections = [found for kind, rows in doubted for found in self._admit(kind, rows, to, is_final=True)]
        return self._take_changes(), rejections

    def follow_settings(self, now: float) -> Changes:
        self._follow_zone(now)
        return self._take_changes()

    def take_over(self, other: "History", now: float) -> Changes:
        """Adds another copy's facts as they are, and takes what it holds back."""
        for kind, rows in other._as_sent_beyond(self):
            if kind.name == "sites":
                self._add_settings(rows, now)
            else:
                self._restore(kind, rows, now)
        self._restore_totals(_as_sent([other.days.sent], other.calendar))
        self._note("volumes", self.days.take_sums(other.days))
        for why in ("doubted", "rejected"):
            for kind, rows in other._held.take(why):
                self._held.put(why, kind, rows, now)
        return self._take_changes()

    def as_sent(self, kinds: Iterable[str] = KINDS) -> Batches:
        """Every stored version, oldest first, in the form that `add` takes."""
        return _as_sent([self.facts[kind] for kind in kinds], self.calendar)

    def newest(self, kind: str) -> int | None:
        """The time of the newest record of a kind that has one. A plan counts from when it was sent."""
        return self._retention.newest.get(kind)

    def names(self) -> dict[str, list[str]]:
        """By kind: the nodes, the machines and blocks, and the groups."""
        return {kind: self._limits.names(kind) for kind in ("volumes", "moves", "groups")}

    def _as_sent_beyond(self, copy: "History") -> Batches:
        """Leaves out what the copy plainly has too, which is nearly all if it is a recent export."""
        for name, facts in self.facts.items():
            is_same_zone = copy.calendar.zone.key == self.calendar.zone.key
            for rows in facts.versions_beyond(copy.facts[name]) if is_same_zone else facts.versions():
                yield facts.kind, as_sent(facts.kind, rows, self.calendar)

    def _open(self, now: float) -> None:
        self.facts, vintages = _facts_in(self._store, self.calendar)
        self.days = Days(self._store.within("days"), self.facts["volumes"], self.calendar)
        self.closing = PeriodCloser(self._store.within("closing"), now)
        self._limits = Limits(self._store.within("limits"), self.facts)
        parts = self._retention, self.facts, vintages, self.days, self._limits
        self._expiry = Expiry(self._site, self._defaults.retention_days, self.calendar, *parts, self._note)

    def _note(self, kind: str, changed: Span | None) -> None:
        if changed:
            self._changes[kind] = changed.joined(self._changes.get(kind, changed))

    def _take_changes(self) -> Changes:
        changes, self._changes = self._changes, {}
        return changes

    def _overridden(self, unstated_zone: str) -> SiteSettings:
        stated = next(iter(self.facts["sites"].read().to_pylist()), {})
        fields = msgspec.to_builtins(self._defaults)
        if self._defaults.timezone is Assumed.ZONE:
            fields["timezone"] = unstated_zone
        return msgspec.convert(fields | {k: v for k, v in stated.items() if v is not None}, SiteSettings)

    def _is_zone_known(self) -> bool:
        is_default = self._defaults.timezone is Assumed.ZONE and self.calendar.zone.key == Assumed.ZONE
        return not is_default or bool(self._store.read("zone_origin", list[Provenance], []))

    def _add_settings(self, rows: pa.Table, now: float) -> list[Rejection]:
        """The last record to state a zone counts even if one that states none has overtaken it."""
        stored = [origin for origin, _ in _zones_in(self.facts["sites"].versions())]
        known = max(stored + self._store.read("zone_origin", list[Provenance], []), default=None)
        origin, zone = max(_zones_in([rows]), default=(None, ""))
        if origin is None or (known and origin <= known):
            origin, zone = None, self.calendar.zone.key
        self._store.write("zone_origin", [last] if (last := origin or known) else [])
        self._merge(KINDS["sites"], rows, now)
        self.settings = self._overridden(zone)
        if not self._follow_zone(now, origin.sent if origin and zone == self.settings.timezone else None):
            return []
        return [found for kind, doubted in self._held.take("doubted") for found in self._admit(kind, doubted, now)]

    def _follow_zone(self, now: float, stated_at: int | None = None) -> bool:
        """Places all history again if the zone has changed.

        Rows sent after `stated_at` overtook the zone's record, and get the checks that they should have had.
        """
        before, zone = self.calendar, self.settings.timezone
        if zone == before.zone.key:
            if self._is_zone_known():
                self._held.take("rejected")
            return False
        snapshot = self._store.snapshot()
        old, _ = _facts_in(snapshot, before)
        old_totals = Days(snapshot.within("days"), old["volumes"], before).sent
        self.days.leave_zone()
        for part in ("facts", "closing"):
            self._store.within(part).clear()
        self._store.write("timezone", zone)
        self.calendar = Calendar(zone)
        self._retention.start_over()
        self._open(now)
        self._restore_totals(_as_sent([old_totals], before))
        has_earlier_facts = False
        for kind, rows in chain(_as_sent(old.values(), before), self._held.take("replaced")):
            is_early = np.ones(len(rows), bool) if stated_at is None else rows["sent"].to_numpy() <= stated_at
            has_earlier_facts |= kind.name != "sites" and bool(is_early.any())
            self._restore(kind, rows.filter(is_early), now)
            self._check_again(kind, rows.filter(~is_early), now)
        if has_earlier_facts:
            self._retention.pause()
        for kind, rows in self._held.take("rejected"):
            self._admit(kind, rows, now, is_final=True)
        for kind in KINDS.values():
            self._expiry.expire(kind)
        self._changes = dict.fromkeys(KINDS, ALL_TIME)
        log.log(
            logging.WARNING if has_earlier_facts else logging.INFO,
            "The time zone of site %r changes from %s to %s, and its times without an offset are read anew",
            *(self._site, before.zone.key, zone),
        )
        return True

    def _restore(self, kind: Kind, rows: pa.Table, now: float) -> None:
        admission = Admission(self._site, kind, rows, self.calendar)
        admission.place_accepted()
        self._merge(kind, admission.rows, now, is_restored=True)

    def _restore_totals(self, batches: Batches) -> None:
        for kind, rows in batches:
            admission = Admission(self._site, kind, rows, self.calendar)
            admission.place_accepted()
            self._note("volumes", self.days.note(admission.rows))

    def _check_again(self, kind: Kind, rows: pa.Table, now: float) -> None:
        if len(rows):
            admission = self._checked(kind, rows, now, is_final=False)
            self._merge(kind, admission.rows, now)
            # What fails whatever the zone was accepted under other settings, and stays.
            stays = {found.origin for found in admission.rejections}
            origins = map(origin_of, rows.to_pylist()) if stays else ()
            self._restore(kind, rows.take(np.flatnonzero([origin in stays for origin in origins])), now)

    def _checked(self, kind: Kind, rows: pa.Table, now: float, is_final: bool) -> Admission:
        admission = Admission(self._site, kind, rows, self.calendar, is_final)
        admission.place_local_times()
        admission.refuse_impossible_times(self.settings.future_seconds)
        for doubted in admission.doubted:
            if not is_final or not self._is_zone_known():
                self._hold("rejected" if is_final else "doubted", kind, doubted, now)
        return admission

    def _admit(self, kind: Kind, rows: pa.Table, now: float, is_final: bool = False) -> list[Rejection]:
        admission = self._checked(kind, rows, now, is_final or self._held.is_full)
        self._expiry.refuse_expired(kind, admission)
        self._withdrawals.refuse_forgotten(admission, self.facts[kind.name])
        if kind.name == "groups":
            refuse_cycles(admission, self.facts["groups"])
        withdrawn = pc.sum(admission.rows["deleted"]).as_py()
        if self._limits.may_exceed(kind.name, admission.rows):
            self._merge(kind, admission.rows.filter(pc.field("deleted")), now)
            admission.rows = admission.rows.filter(~pc.field("deleted"))
            self._limits.enforce(kind.name, admission)
        retained = self._expiry.without_expired(admission.rows) if kind.name == "volumes" else admission.rows
        self._merge(kind, retained, now)
        if withdrawn and self._withdrawals.bound(self.facts[kind.name], withdrawn, now):
            # Nothing would now stop a change of zone from bringing these back.
            self._held.take("replaced")
        if in_force(admission.rows).any():
            self._expiry.expire(kind)
        return admission.rejections

    def _hold(self, why: HoldReason, kind: Kind, rows: pa.Table, now: float) -> None:
        self._held.put(why, kind, as_sent(kind, rows, self.calendar), now)

    def _merge(self, kind: Kind, rows: pa.Table, now: float, is_restored: bool = False) -> None:
        if not len(rows):
            return
        span, losers = self.facts[kind.name].merge(rows)
        self._note(kind.name, span)
        if kind.name == "volumes":
            self._note(kind.name, self.days.note(rows))
        if len(losers) and any(table["local"].to_numpy().any() for table in (rows, losers)):
            self._hold("replaced", kind, losers, now)
        self._limits.note(kind.name, rows, losers)
        is_live = in_force(rows)
        if kind.anchors and is_live.any():
            self._retention.advance(kind, rows, is_live)
        is_total = is_period(rows, "day")
        if (is_live & is_total).any():
            days = np.minimum(times_of(rows, kind.observed[0]), rows["appended"].to_numpy())
            self.closing.saw(DAY_TOTALS, int(days[is_live & is_total].max()), now)
        closes = is_live & ~is_total
        if kind.name in ("volumes", "moves", "heartbeats") and closes.any():
            times = times_of(rows, kind.observed[0])
            # A zone that puts stored rows in the future must not close periods that are yet to come.
            times = np.minimum(times, rows["appended"].to_numpy()) if is_restored else times
            self.closing.saw(kind.name, int(times[closes].max()), now)


def _facts_in(store: Store, calendar: Calendar) -> tuple[dict[str, Facts], Vintages]:
    vintages = Vintages(store, calendar)
    routes = RoutePlans(KINDS["routes"], store.within("facts/routes"))
    own = {facts.kind.name: facts for facts in (vintages, routes, MergedCalls(store.within("facts/calls"), calendar))}
    return {
        name: own[name] if name in own else Facts(kind, store.within(f"facts/{name}")) for name, kind in KINDS.items()
    }, vintages


def _as_sent(kinds: Iterable[Facts], calendar: Calendar) -> Batches:
    return ((facts.kind, as_sent(facts.kind, rows, calendar)) for facts in kinds for rows in facts.versions())


def _zones_in(tables: Iterable[pa.Table]) -> Iterator[tuple[Provenance, str]]:
    rows = (row for table in tables for row in table.to_pylist())
    return ((origin_of(row), row["timezone"]) for row in rows if row["timezone"] and not row["deleted"])
