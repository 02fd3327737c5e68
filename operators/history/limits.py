"""Limits on what one site may hold, so that a faulty producer cannot exhaust a worker. Only records in force count."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import ALL_TIME, DAY
from .admission import Admission
from .facts import Facts, MergePreview
from .spelling import in_force
from .store import Store

# The limits were set by hand.
MAX_NODES = 50_000
MAX_EQUIPMENT = 10_000
MAX_FLOWS = 1_000
MAX_COVARIATES = 100
MAX_GROUPS = 1_000
MAX_UNDATED_RECORDS = 200_000
# For the times of one week, which is a block that each new value rewrites.
MAX_WEEKLY_VINTAGES = 1_000_000

# By kind: the columns that hold names, the limit on distinct names, and what they name.
_NAMED = {
    "volumes": (("node",), MAX_NODES, "nodes"),
    "moves": (("quay_crane", "vehicle", "yard_crane", "block"), MAX_EQUIPMENT, "cranes, vehicles and blocks"),
    "throughput": (("flow",), MAX_FLOWS, "flows"),
    "covariates": (("name",), MAX_COVARIATES, "covariates"),
    "groups": (("group",), MAX_GROUPS, "groups"),
}
_WEEK = 7 * DAY


class Limits:
    def __init__(self, store: Store, facts: dict[str, Facts]) -> None:
        self._store, self._facts = store, facts
        # By kind, the last week in which each name was seen. Weeks keep the rewrites rare.
        self._last_seen = {kind: store.read(kind, dict[str, int], {}) for kind in _NAMED}
        # Names whose records may all have been withdrawn or replaced. They are looked for only when room is short.
        self._maybe_gone = {kind: set(known) for kind, known in self._last_seen.items()}

    def may_exceed(self, kind: str, rows: pa.Table) -> bool:
        """Whether these rows may pass a limit, unless withdrawals have made room."""
        return (
            self._may_exceed_records(kind, rows)
            or self._may_exceed_names(kind, rows)
            or bool(self._full_weeks(kind, rows))
        )

    def enforce(self, kind: str, admission: Admission) -> None:
        """For rows that withdraw nothing."""
        if self._may_exceed_records(kind, admission.rows):
            self._limit_records(kind, admission)
        if self._may_exceed_names(kind, admission.rows):
            self._limit_names(kind, admission)
        for week, room in self._full_weeks(kind, admission.rows).items():
            self._limit_week(admission, week, room)

    def note(self, kind: str, rows: pa.Table, losers: pa.Table) -> None:
        """Follows a merge."""
        if kind not in _NAMED:
            return
        known = self._names_seen(kind)
        week = (pc.max(rows["time"]).as_py() or 0) // _WEEK if "time" in rows.column_names else 0
        if seen := {name: week for name in _names(kind, rows) if known.get(name, week - 1) < week}:
            known |= seen
            self._store.write(kind, known)
        self._maybe_gone[kind].update(_names(kind, losers))

    def names(self, kind: str) -> list[str]:
        """Those of the retained records, and perhaps some that were withdrawn."""
        return list(self._names_seen(kind))

    def forget_before(self, kind: str, instant: int) -> None:
        if kind in self._last_seen:
            self._keep(kind, [name for name, week in self._last_seen[kind].items() if week >= instant // _WEEK])

    def _names_seen(self, kind: str) -> dict[str, int]:
        if kind == "throughput" and not self._last_seen[kind]:
            # Format 1 kept no list of flows.
            self._last_seen[kind] = {name: 0 for rows in self._facts[kind].versions() for name in _names(kind, rows)}
        return self._last_seen[kind]

    def _keep(self, kind: str, names: Iterable[str]) -> None:
        self._last_seen[kind] = {name: self._last_seen[kind][name] for name in names}
        self._maybe_gone[kind] &= self._last_seen[kind].keys()
        self._store.write(kind, self._last_seen[kind])

    def _may_exceed_names(self, kind: str, rows: pa.Table) -> bool:
        if kind not in _NAMED:
            return False
        known, (columns, limit, _) = self._names_seen(kind), _NAMED[kind]
        if len(known) + len(rows) * len(columns) <= limit:
            return False
        return sum(name not in known for name in _names(kind, rows)) > max(0, limit - len(known))

    def _limit_names(self, kind: str, admission: Admission) -> None:
        columns, limit, noun = _NAMED[kind]
        self._drop_withdrawn(kind)
        taken, counts = set(self._last_seen[kind]), self._facts[kind].preview(admission.rows).ends_in_force
        for column in columns:
            fresh = [name for name in _distinct(admission.rows[column].filter(counts)) if name not in taken]
            room = max(0, limit - len(taken))
            taken.update(fresh[:room])
            is_excess = counts & pc.is_in(admission.rows[column], pa.array(fresh[room:], pa.string())).to_numpy()
            admission.refuse(is_excess, f"`{column}` is new, and a site may have at most {limit:,} {noun}")
            counts = counts[~is_excess]

    def _drop_withdrawn(self, kind: str) -> None:
        missing, self._maybe_gone[kind] = self._maybe_gone[kind], set()
        blocks = self._facts[kind].newest_pages(_NAMED[kind][0])
        while missing and (rows := next(blocks, None)) is not None:
            missing.difference_update(_names(kind, rows))
        if missing:
            self._keep(kind, [name for name in self._last_seen[kind] if name not in missing])

    def _may_exceed_records(self, kind: str, rows: pa.Table) -> bool:
        facts = self._facts[kind]
        is_undated = bool(facts.kind.identity) and not facts.kind.anchors
        return is_undated and len(rows) > 0 and _count(facts) + len(rows) > MAX_UNDATED_RECORDS

    def _limit_records(self, kind: str, admission: Admission) -> None:
        preview = self._facts[kind].preview(admission.rows)
        room = max(0, MAX_UNDATED_RECORDS - _count(self._facts[kind]))
        reason = f"a site may hold at most {MAX_UNDATED_RECORDS:,} {kind} records"
        admission.refuse(_is_past(preview, room), reason)

    def _full_weeks(self, kind: str, rows: pa.Table) -> dict[int, int]:
        """The room that is left in each week that these covariates may overfill."""
        if kind != "covariates":
            return {}
        weeks, counts = np.unique(rows["time"].to_numpy() // _WEEK, return_counts=True)
        stored = (_count(self._facts[kind], week * _WEEK, (week + 1) * _WEEK) for week in weeks.tolist())
        rooms = (max(0, MAX_WEEKLY_VINTAGES - count) for count in stored)
        return {week: room for week, room, count in zip(weeks.tolist(), rooms, counts, strict=True) if count > room}

    def _limit_week(self, admission: Admission, week: int, room: int) -> None:
        is_excess = admission.rows["time"].to_numpy() // _WEEK == week
        preview = self._facts["covariates"].preview(admission.rows.filter(is_excess))
        is_excess[is_excess] = _is_past(preview, room)
        admission.refuse(is_excess, f"a site may hold at most {MAX_WEEKLY_VINTAGES:,} covariates' values for one week")


def _is_past(preview: MergePreview, room: int) -> np.ndarray:
    fresh = np.unique(preview.identity[preview.ends_in_force & ~preview.was_in_force])
    return np.isin(preview.identity, fresh[room:])


def _count(facts: Facts, since: int = ALL_TIME.first, until: int = ALL_TIME.last) -> int:
    return sum(int(in_force(rows).sum()) for rows in facts.versions([], since=since, until=until))


def _names(kind: str, rows: pa.Table) -> dict[str, None]:
    """Those of the rows in force, each once and in order."""
    is_live = in_force(rows)
    named = (rows[column] if is_live.all() else rows[column].filter(is_live) for column in _NAMED[kind][0])
    return dict.fromkeys(name for names in named for name in _distinct(names))


def _distinct(names: pa.ChunkedArray) -> list[str]:
    return pc.unique(names).drop_null().to_numpy(zero_copy_only=False).tolist()
