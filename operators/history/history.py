"""A site's whole history: takes batches of any kind, and applies its clock, limits and retention."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..periods import ALL_TIME, DAY, Calendar, Span
from ..records.decode import Rejection
from ..records.kinds import KINDS, Kind
from ..settings import SiteSettings
from .admission import Admission, as_clock_readings
from .closing import Closing
from .facts import Facts, anchors_of
from .limits import Limits
from .route_plans import RoutePlans
from .store import Store

Changes = dict[str, Span]


class History:
    def __init__(self, site: str, defaults: SiteSettings, store: Store, now: float) -> None:
        self._site, self._defaults, self._store = site, defaults, store
        self._open(now)
        self.settings = self._overridden()
        self.calendar = Calendar(store.read("timezone", str, self.settings.timezone))
        store.write("timezone", self.calendar.zone.key)

    def add(self, kind: Kind, rows: pa.Table, now: float) -> tuple[Changes, list[Rejection]]:
        admission = Admission(self._site, kind, rows, self.calendar)
        admission.place_local_times()
        admission.refuse_impossible_times(self.settings.future_seconds)
        if (oldest := self._oldest_kept(kind)) is not None and kind.name != "routes":
            reason = f"it is older than the site's retained history, which starts at {self.calendar.text(oldest)}"
            admission.refuse(anchors_of(kind, admission.rows) < oldest, reason)
        self._limits.enforce(admission, self.facts[kind.name])
        changes: Changes = {}
        if len(admission.rows):
            if span := self.facts[kind.name].merge(admission.rows):
                changes[kind.name] = span
            self._advance(kind, admission.rows, now)
        if "sites" in changes:
            self.settings = self._overridden()
        return changes, admission.rejections

    def follow_timezone(self, now: float) -> list[Rejection] | None:
        """Places all history again if the zone has changed, as when a `sites` record trails its data."""
        if self.settings.timezone == self.calendar.zone.key:
            return None
        old = list(self.as_sent())
        self.calendar = Calendar(self.settings.timezone)
        self._store.clear()
        self._store.write("timezone", self.settings.timezone)
        self._open(now)
        return [rejection for kind, rows in old for rejection in self.add(kind, rows, now)[1]]

    def as_sent(self, kinds: Iterable[str] = KINDS) -> Iterator[tuple[Kind, pa.Table]]:
        """Every stored version, oldest first, in the form that `add` takes."""
        for facts in map(self.facts.__getitem__, kinds):
            for rows in facts.versions():
                yield facts.kind, as_clock_readings(facts.kind, rows, self.calendar)

    def newest(self, kind: str) -> int | None:
        """The time of the newest record of a kind that has one. A plan counts from when it was sent."""
        return self._newest.get(kind)

    def _open(self, now: float) -> None:
        self.facts = {
            name: (RoutePlans if name == "routes" else Facts)(kind, self._store.within(f"facts/{name}"))
            for name, kind in KINDS.items()
        }
        self.closing = Closing(self._store.within("closing"), now)
        self._limits = Limits(self._store.within("limits"))
        self._newest = self._store.read("newest", dict[str, int], {})

    def _overridden(self) -> SiteSettings:
        stated = next(iter(self.facts["sites"].read().to_pylist()), {})
        fields = msgspec.to_builtins(self._defaults) | {k: v for k, v in stated.items() if v is not None}
        return msgspec.convert(fields, SiteSettings)

    def _oldest_kept(self, kind: Kind) -> int | None:
        if kind.name not in self._newest:
            return None
        oldest = self._newest[kind.name] - getattr(self.settings.retention_days, kind.name) * DAY
        return oldest - oldest % kind.block_seconds

    def _advance(self, kind: Kind, rows: pa.Table, now: float) -> None:
        """Moves the marks that closing and retention count from."""
        is_live = ~rows["deleted"].to_numpy()
        if not is_live.any():
            return
        if kind.name == "heartbeats":
            self.closing.saw(kind.name, pc.max(rows["complete_until"].filter(is_live)).as_py(), now)
        if not kind.anchors:
            return
        anchors = anchors_of(kind, rows)
        closes = is_live & pc.equal(rows["period"], "hour").to_numpy() if kind.name == "volumes" else is_live
        if kind.name in ("volumes", "moves") and closes.any():
            self.closing.saw(kind.name, int(anchors[closes].max()), now)
        newest = int(np.minimum(anchors, rows["appended"].to_numpy())[is_live].max())
        if newest > self._newest.get(kind.name, ALL_TIME.first):
            self._newest[kind.name] = newest
            self._store.write("newest", self._newest)
        oldest = self._oldest_kept(kind) or ALL_TIME.first
        # However old a route plan is, the next one is measured against it.
        if self.facts[kind.name].drop_before(oldest, keep_blocks=int(kind.name == "routes")):
            self._limits.forget_before(kind.name, oldest)
