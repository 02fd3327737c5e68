"""The winning version of every record of one kind, in compressed blocks of time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.arrow import pack, pc, split, unpack
from ..core.periods import ALL_TIME, Seconds, Span
from ..records.columns import BOOKKEEPING, stored_schema
from ..records.decode import Provenance
from ..records.kinds import Kind
from ..records.upgrade import is_outdated, upgraded
from .spelling import ASIDE, in_force, is_aside, with_column, without_blanks
from .store import Store
from .versions import identity_numbers, latest_versions, sent_by

# Live feeds revise the newest block or two, so those are also kept decoded.
_DECODED_BLOCKS = 2
# A block is kept decoded only if its buffers are at most this many times its size, plus these bytes.
_MOST_BUFFER_RATIO, _BUFFER_SLACK = 4, 2**16
# The columns that say whether a row is in force.
_STATUS_COLUMNS = ("deleted", ASIDE)


def anchors_of(kind: Kind, rows: pa.Table) -> Seconds:
    """Each row's place in time. One without a time, such as a withdrawal by id, goes where it was sent."""
    if not kind.anchors:
        return np.zeros(len(rows), np.int64)
    return pc.coalesce(*(rows[name] for name in kind.anchors), rows["appended"]).to_numpy()


class MergeResult(NamedTuple):
    # The time that now reads differently, if any does.
    span: Span | None
    # The versions that have lost, whether they were stored or new.
    losers: pa.Table


class MergePreview(NamedTuple):
    """What a merge would do to each row's identity."""

    # Equal for equal identities, and rising in the order in which they first appear.
    identity: np.ndarray
    was_stored: np.ndarray
    was_in_force: np.ndarray
    ends_in_force: np.ndarray


class Facts:
    def __init__(self, kind: Kind, store: Store) -> None:
        self.kind = kind
        self._store = store
        self._schema = stored_schema(kind)
        self._values = [name for name in self._schema.names if name not in BOOKKEEPING]
        self._blocks = set(map(int, store.names()))
        self._decoded: dict[int, pa.Table] = {}
        self._block_of_id: dict[int, int] | None = None
        # All blocks are upgraded in one commit, so any one speaks for the rest.
        if self._blocks and is_outdated(kind, pa.ipc.open_stream(store.get(str(min(self._blocks)))).schema):
            for block in sorted(self._blocks):
                self._put(block, upgraded(kind, self._block(block)))

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def stored_bytes(self) -> int:
        return sum(len(self._store.get(str(block)) or b"") for block in self._blocks)

    def read(
        self, since: int = ALL_TIME.first, until: int = ALL_TIME.last, columns: Sequence[str] | None = None
    ) -> pa.Table:
        """The records in force from `since` to before `until`, ordered by time and then by identity."""
        parts = list(self.scan(since, until, columns))
        return pa.concat_tables(parts) if parts else self._schema.empty_table().select(self._shown(columns))

    def scan(
        self, since: int = ALL_TIME.first, until: int = ALL_TIME.last, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """As `read`, a block at a time, for histories too large to hold decoded."""
        shown, size = self._shown(columns), self.kind.block_seconds
        for block in sorted(self._blocks):
            start = block * size
            if self.kind.anchors and (start + size <= since or start >= until):
                continue
            is_cut = bool(self.kind.anchors) and (start < since or start + size > until)
            rows = self._block(block, {*shown, *_STATUS_COLUMNS, *((*self.kind.anchors, "appended") if is_cut else ())})
            keep = in_force(rows)
            if is_cut:
                anchors = anchors_of(self.kind, rows)
                keep &= (anchors >= since) & (anchors < until)
            if keep.any():
                yield rows.select(shown) if keep.all() else rows.select(shown).filter(keep)

    def versions(
        self,
        columns: Sequence[str] | None = None,
        newest_first: bool = False,
        since: int = ALL_TIME.first,
        until: int = ALL_TIME.last,
    ) -> Iterator[pa.Table]:
        """Every row of the blocks that start in the span, withdrawn and set aside too, with `columns` at least."""
        wanted = None if columns is None else {*columns, *_STATUS_COLUMNS}
        return (self._block(block, wanted) for block in sorted(self._between(since, until), reverse=newest_first))

    def starts(self) -> list[int]:
        """When each stored block starts, in order."""
        return [block * self.kind.block_seconds for block in sorted(self._blocks)]

    def merge(self, rows: pa.Table) -> MergeResult:
        """Stores the rows that win, and sets aside those that might win in another zone."""
        size = self.kind.block_seconds
        before, both = self._with_stored(rows)
        kept, aside = self._winners(both)
        anchors = anchors_of(self.kind, both)
        is_new = np.arange(len(both)) >= len(both) - len(rows)
        is_kept, ends_aside = np.zeros((2, len(both)), bool)
        is_kept[kept], ends_aside[kept] = True, aside
        # Rows that have just won, and rows that have just lost.
        moved = np.flatnonzero((is_new == is_kept) | (is_kept & (ends_aside != is_aside(both))))
        moved_anchors = anchors[moved]
        if aside.any():
            both = with_column(both, ASIDE, pa.array(ends_aside))
        kept = self._in_order(both, anchors, kept)
        after = dict(split(both.take(kept), anchors[kept] // size))
        changed = []
        for block in np.unique(moved_anchors // size).tolist():
            old, new = before.get(block), after.get(block)
            self._put(block, new)
            if old is None or new is None or not self._visible(old).equals(self._visible(new)):
                changed.append(block)
        if self.kind.lasting_id and self._block_of_id is not None:
            fresh = moved[is_new[moved]]
            self._index(both[self.kind.lasting_id].take(fresh), anchors[fresh] // size)
        losers = both.take(np.flatnonzero(~is_kept))
        if not changed:
            return MergeResult(None, losers)
        times = moved_anchors[np.isin(moved_anchors // size, changed)]
        return MergeResult(Span(int(times.min()), int(times.max())) if self.kind.anchors else ALL_TIME, losers)

    def preview(self, rows: pa.Table) -> MergePreview:
        _, both = self._with_stored(rows)
        kept, aside = self._winners(both)
        numbers, stored, is_live = identity_numbers(self.kind, both), len(both) - len(rows), in_force(both)
        own = numbers[stored:]
        was_in_force = np.isin(own, numbers[:stored][is_live[:stored]])
        return MergePreview(own, own < stored, was_in_force, np.isin(own, numbers[kept[~aside & is_live[kept]]]))

    def forget_withdrawals(self, until: Provenance) -> None:
        """Drops those sent by then, with the versions that they had set aside."""

        def is_forgotten(rows: pa.Table) -> np.ndarray:
            if (is_gone := rows["deleted"].to_numpy() & sent_by(rows, until)).any():
                numbers = identity_numbers(self.kind, rows)
                is_gone |= np.isin(numbers, numbers[is_gone & ~is_aside(rows)])
            return is_gone

        self.drop_rows(is_forgotten)

    def drop_rows(
        self, choose: Callable[[pa.Table], np.ndarray], since: int = ALL_TIME.first, until: int = ALL_TIME.last
    ) -> bool:
        """Drops the rows that `choose` marks in each block that starts in the span. Returns whether there were any."""
        has_dropped = False
        for block in self._between(since, until):
            if (is_gone := choose(rows := self._block(block))).any():
                self._put(block, None if is_gone.all() else rows.filter(~is_gone))
                self._block_of_id, has_dropped = None, True
        return has_dropped

    def drop_before(self, instant: int, keep_blocks: int = 0) -> bool:
        """Drops the blocks that end by `instant`, but for the newest `keep_blocks` of them."""
        expired = sorted(block for block in self._blocks if block < instant // self.kind.block_seconds)
        expired = expired[: max(0, len(expired) - keep_blocks)]
        for block in expired:
            if self._block_of_id and self.kind.lasting_id:
                for name in self._block(block, {self.kind.lasting_id})[self.kind.lasting_id].to_pylist():
                    self._block_of_id.pop(hash(name), None)
            self._put(block, None)
        return bool(expired)

    def _winners(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        return latest_versions(self.kind, rows)

    def _between(self, since: int, until: int) -> list[int]:
        return [block for block in self._blocks if since <= block * self.kind.block_seconds < until]

    def _shown(self, columns: Sequence[str] | None) -> list[str]:
        return list(columns) if columns else [name for name in self._values if name != "deleted"]

    def _block(self, block: int, columns: set[str] | None = None) -> pa.Table:
        if block in self._decoded:
            return self._decoded[block]
        data = self._store.get(str(block)) or b""
        if columns is None:
            return unpack(data)
        names = pa.ipc.open_stream(data).schema.names
        return unpack(data, [place for place, name in enumerate(names) if name in columns])

    def _put(self, block: int, rows: pa.Table | None) -> None:
        rows = None if rows is None else without_blanks(self.kind, rows)
        self._store.put(str(block), None if rows is None else pack(rows))
        self._decoded.pop(block, None)
        if rows is None:
            self._blocks.discard(block)
            return
        self._blocks.add(block)
        # A slice of a backfill would keep the whole backfill in memory.
        if rows.get_total_buffer_size() <= _MOST_BUFFER_RATIO * rows.nbytes + _BUFFER_SLACK:
            self._decoded[block] = rows
        if len(self._decoded) > _DECODED_BLOCKS:
            del self._decoded[min(self._decoded)]

    def _with_stored(self, rows: pa.Table) -> tuple[dict[int, pa.Table], pa.Table]:
        """The blocks that may hold other versions of these rows, and their rows followed by these."""
        touched = set(np.unique(anchors_of(self.kind, rows) // self.kind.block_seconds).tolist())
        blocks = {block: self._block(block) for block in sorted((touched | self._blocks_holding(rows)) & self._blocks)}
        return blocks, pa.concat_tables([*blocks.values(), rows], promote_options="default").combine_chunks()

    def _in_order(self, rows: pa.Table, anchors: Seconds, positions: np.ndarray) -> np.ndarray:
        """By time, and then by identity."""
        keys = pa.table({"anchor": anchors, **{name: rows[name] for name in self.kind.identity}}).take(positions)
        return positions[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()]

    def _visible(self, rows: pa.Table) -> pa.Table:
        return (rows.filter(~is_aside(rows)) if ASIDE in rows.column_names else rows).select(self._values)

    def _blocks_holding(self, rows: pa.Table) -> set[int]:
        """Where earlier versions of these rows lie, though their time may since have been corrected."""
        column = self.kind.lasting_id
        if column is None or (self._block_of_id is None and rows[column].null_count == len(rows)):
            return set()
        if self._block_of_id is None:
            self._block_of_id = {}
            for block in self._blocks:
                ids = self._block(block, {column})[column]
                self._index(ids, np.full(len(ids), block))
        found = set(map(self._block_of_id.get, map(hash, rows[column].drop_null().to_numpy())))
        return {block for block in found if block is not None}

    def _index(self, ids: pa.ChunkedArray, blocks: np.ndarray) -> None:
        # Hashes take half the memory of the ids, and are never stored.
        assert self._block_of_id is not None
        hashes = map(hash, ids.drop_null().to_numpy())
        self._block_of_id.update(zip(hashes, blocks[pc.is_valid(ids).to_numpy()].tolist(), strict=True))
