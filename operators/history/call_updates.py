"""Calls that come as updates, which are merged field by field: each field is a last-writer-wins register.

A merged call keeps the updates that still count, as they were sent, so it can be merged again in any zone.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import Calendar
from ..records.columns import BOOKKEEPING, CARRIED, SCALE, VERSION, stored_schema, time_columns, update_schema
from ..records.kinds import KINDS
from .admission import Admission
from .facts import Facts, MergeResult
from .spelling import UPDATES, as_sent, is_local, with_column
from .store import Store
from .versions import identity_numbers, origin_of

_CALLS = KINDS["calls"]
# Every update sets `deleted`. A whole record and a withdrawal also set all the rest, to null where they have nothing.
_FIELDS = [name for name in stored_schema(_CALLS).names if name not in BOOKKEEPING]
_ALWAYS_SET = ("call", "deleted")
_RANGES = (("arrival", "departure"), ("planned_arrival", "planned_departure"))
# So many updates with one version are remembered, to know their repeats. It bounds a version that never changes.
_MOST_TIES = 8

# A row of `update_schema`, without its nulls.
Update = dict[str, Any]


class MergedCalls(Facts):
    """A call that has only ever come whole and without a version is stored like any other record."""

    def __init__(self, store: Store, calendar: Calendar) -> None:
        super().__init__(_CALLS, store)
        self._calendar = calendar

    def merge(self, rows: pa.Table) -> MergeResult:
        _, both = self._with_stored(rows)
        marks = [
            pc.is_valid(both[name]).to_numpy() for name in (VERSION, CARRIED, UPDATES) if name in both.schema.names
        ]
        if not marks:
            return super().merge(rows)
        names = both["call"].filter(np.any(marks, axis=0))
        is_merged = pc.is_in(rows["call"], names)
        whole = rows.filter(pc.invert(is_merged))
        if len(whole) == len(rows):
            return super().merge(rows)
        by_call: dict[str, list[Update]] = defaultdict(list)
        sent = as_sent(_CALLS, both.filter(pc.is_in(both["call"], rows["call"].filter(is_merged))), self._calendar)
        for row in sent.to_pylist():
            by_call[row["call"]].append({name: value for name, value in row.items() if value is not None})
        merged = self._merged([_still_counting(updates) for updates in by_call.values()])
        return super().merge(pa.concat_tables([whole, merged], promote_options="default"))

    def _merged(self, calls: list[list[Update]]) -> pa.Table:
        """A row for each call's updates."""
        updates = pa.Table.from_pylist([update for call in calls for update in call], update_schema(_CALLS))
        admission = Admission("", _CALLS, updates, self._calendar)
        admission.place_accepted()
        placed = admission.rows
        # For each call and field, the row that sets it, or null.
        setters: list[dict[str, int]] = []
        first = 0
        for call in calls:
            setters.append({name: first + place for name, place in _setters(call).items()})
            first += len(call)
        rows = pa.Table.from_pylist(setters, pa.schema(dict.fromkeys(_FIELDS, pa.int64())))
        columns = {name: placed[name].take(rows[name]) for name in _FIELDS}
        # A plan's start often slips past its end before the end is revised.
        for start, end in _RANGES:
            is_reversed = pc.fill_null(pc.less(columns[end], columns[start]), False)
            columns[end] = pc.if_else(is_reversed, pa.scalar(None, pa.int64()), columns[end])
        newest = placed.take(np.cumsum([len(call) for call in calls]) - 1)
        merged = pa.table(columns | {name: newest[name] for name in BOOKKEEPING}, stored_schema(_CALLS))
        local = np.zeros(len(calls), np.uint8)
        for bit, name in enumerate(time_columns(_CALLS)):
            is_reading = pa.array(is_local(_CALLS, placed, name)).take(rows[name].combine_chunks())
            local |= pc.fill_null(is_reading, False).to_numpy(zero_copy_only=False).astype(np.uint8) << bit
        packed = pa.array(map(msgspec.msgpack.encode, calls), pa.binary())
        return with_column(merged, "local", pa.array(local)).append_column(UPDATES, packed)

    def _winners(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """A call that has just been merged takes in its stored row, whatever the origins of the two."""
        if UPDATES not in rows.column_names:
            return super()._winners(rows)
        numbers, positions = identity_numbers(_CALLS, rows), np.arange(len(rows))
        is_merged, last_merged = pc.is_valid(rows[UPDATES]).to_numpy(), np.zeros(len(rows), np.intp)
        np.maximum.at(last_merged, numbers[is_merged], positions[is_merged])
        left = positions[positions >= last_merged[numbers]]
        kept, aside = super()._winners(rows.take(left))
        return left[kept], aside


def _fields_set_by(update: Update) -> Iterable[str]:
    return {*_ALWAYS_SET, *update[CARRIED]} if CARRIED in update and not update["deleted"] else _FIELDS


def _highest(updates: list[Update]) -> dict[tuple[str, str | None], list[int]]:
    """By field and scale, the places of the updates that have the highest version."""
    found: dict[tuple[str, str | None], list[int]] = {}
    for place in sorted(range(len(updates)), key=lambda place: updates[place].get(VERSION, "")):
        scale, version = updates[place].get(SCALE), updates[place].get(VERSION)
        for name in _fields_set_by(updates[place]):
            tied = found.get((name, scale))
            if tied and version is not None and updates[tied[0]][VERSION] == version:
                tied.append(place)
            else:
                found[name, scale] = [place]
    return found


def _still_counting(updates: list[Update]) -> list[Update]:
    """In the order of their origins. A repeat counts from when it was first sent, so it undoes nothing since then."""
    distinct: dict[object, Update] = {}
    for update in sorted(updates, key=origin_of):
        content = sorted(pair for pair in update.items() if pair[0] == "local" or pair[0] not in BOOKKEEPING)
        distinct.setdefault(repr(content) if VERSION in update else origin_of(update), update)
    updates = list(distinct.values())
    kept = {place for tied in _highest(updates).values() for place in tied[-_MOST_TIES:]}
    return [updates[place] for place in sorted(kept)]


def _setters(updates: list[Update]) -> dict[str, int]:
    """Where versions are equal, or on different scales, the later origin wins."""
    found: dict[str, int] = {}
    for (name, _), tied in _highest(updates).items():
        found[name] = max(found.get(name, 0), tied[-1])
    return found
