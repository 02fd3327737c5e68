"""How far back a site's history reaches, counted from its newest record of each kind."""

import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import ALL_TIME, DAY
from ..core.settings import Retention
from ..records.columns import CARRIED
from ..records.kinds import Kind
from .admission import ZONE_REACH
from .days import TOTALS
from .facts import anchors_of
from .store import Store


class RetentionMarks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.newest = store.read("newest", dict[str, int], {})
        # By kind, the mark that must be reached before anything expires again.
        self._paused_until = store.read("expiry_paused", dict[str, int], {})

    def oldest(self, kind: Kind, days: Retention) -> int:
        """Days' totals, events and covariates are all kept from one instant, which follows the newest volume."""
        is_long = kind is TOTALS or kind.name in ("events", "covariates")
        mark = "volumes" if is_long else kind.name
        if mark not in self.newest:
            return ALL_TIME.first
        oldest = self.newest[mark] - (max(days.days, days.volumes) if is_long else getattr(days, mark)) * DAY
        return oldest - oldest % (TOTALS if is_long else kind).block_seconds

    def advance(self, kind: Kind, rows: pa.Table, is_live: np.ndarray) -> None:
        if CARRIED in rows.column_names:
            # An update without a time may be of a call from long ago.
            is_dated = pc.is_valid(pc.coalesce(*(rows[name] for name in kind.anchors)))
            is_live = is_live & pc.or_(is_dated, rows[CARRIED].is_null()).to_numpy()
        times = np.minimum(anchors_of(kind, rows), rows["appended"].to_numpy())
        newest = int(times[is_live].max(initial=ALL_TIME.first))
        if newest > self.newest.get(kind.name, ALL_TIME.first):
            self.newest[kind.name] = newest
            self._store.write("newest", self.newest)

    def start_over(self) -> None:
        self.newest = {}
        self._store.put("newest", None)

    def pause(self) -> None:
        """A change of zone moves records and marks unevenly, which must not make the oldest expire early."""
        self._paused_until = {kind: newest + ZONE_REACH for kind, newest in self.newest.items()}
        self._store.write("expiry_paused", self._paused_until)

    def is_paused(self, kind: Kind) -> bool:
        return self.newest.get(kind.name, 0) < self._paused_until.get(kind.name, ALL_TIME.first)
