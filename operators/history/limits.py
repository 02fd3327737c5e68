"""Limits on what one site may hold, so that a faulty producer cannot exhaust a worker."""

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..periods import DAY
from .admission import Admission
from .facts import Facts
from .store import Store

MAX_NODES = 50_000
MAX_EQUIPMENT = 10_000
MAX_UNDATED_RECORDS = 200_000

_NAMED = {
    "volumes": (("node",), MAX_NODES, "nodes"),
    "moves": (("quay_crane", "vehicle", "yard_crane", "block"), MAX_EQUIPMENT, "cranes, vehicles and blocks"),
}
_WEEK = 7 * DAY


class Limits:
    def __init__(self, store: Store) -> None:
        self._store = store
        # By kind, the last week in which each name was seen. Weeks keep the rewrites rare.
        self._rosters = {kind: store.read(kind, dict[str, int], {}) for kind in _NAMED}

    def enforce(self, admission: Admission, facts: Facts) -> None:
        if facts.kind.name in _NAMED:
            self._limit_names(admission, facts.kind.name)
        elif facts.kind.identity and not facts.kind.anchors:
            self._limit_records(admission, facts)

    def forget_before(self, kind: str, instant: int) -> None:
        if kind in self._rosters:
            self._rosters[kind] = {name: week for name, week in self._rosters[kind].items() if week >= instant // _WEEK}
            self._store.write(kind, self._rosters[kind])

    def _limit_names(self, admission: Admission, kind: str) -> None:
        columns, limit, noun = _NAMED[kind]
        roster, latest = self._rosters[kind], pc.max(admission.rows["time"]).as_py()
        if latest is None:
            return
        week, is_changed = latest // _WEEK, False
        for column in columns:
            excess = []
            for name in pc.unique(admission.rows[column]).drop_null().to_numpy(zero_copy_only=False):
                if name not in roster and len(roster) >= limit:
                    excess.append(name)
                elif roster.get(name, week - 1) < week:
                    roster[name], is_changed = week, True
            if excess:
                is_excess = pc.is_in(admission.rows[column], pa.array(excess)).to_numpy()
                admission.refuse(is_excess, f"`{column}` is new, and a site may have at most {limit:,} {noun}")
        if is_changed:
            self._store.write(kind, roster)

    def _limit_records(self, admission: Admission, facts: Facts) -> None:
        identity = facts.kind.identity
        held = [block.select(identity) for block in facts.versions()]
        count = sum(map(len, held))
        if count + len(admission.rows) > MAX_UNDATED_RECORDS:
            keys = pa.concat_tables([*held, admission.rows.select(identity)]).to_pandas()
            numbers = keys.groupby(list(identity), sort=False, dropna=False).ngroup().to_numpy()
            reason = f"a site may hold at most {MAX_UNDATED_RECORDS:,} {facts.kind.name} records"
            admission.refuse(np.asarray(numbers[count:] >= MAX_UNDATED_RECORDS), reason)
