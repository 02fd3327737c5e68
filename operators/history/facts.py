"""The winning version of every record of one kind, in compressed blocks of time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from ..arrow import pack, pc, split, unpack
from ..periods import ALL_TIME, Seconds, Span
from ..records.columns import BOOKKEEPING, ORIGIN, stored_schema
from ..records.kinds import Kind
from .store import Store

# Live feeds revise the newest block or two, so those are also kept decoded.
_DECODED_BLOCKS = 2


def anchors_of(kind: Kind, rows: pa.Table) -> Seconds:
    """Each row's place in time. One without a time, such as a withdrawal by id, goes where it was sent."""
    if not kind.anchors:
        return np.zeros(len(rows), np.int64)
    return pc.coalesce(*(rows[name] for name in kind.anchors), rows["appended"]).to_numpy()


class Facts:
    def __init__(self, kind: Kind, store: Store) -> None:
        self.kind = kind
        self._store = store
        self._schema = stored_schema(kind)
        self._values = [name for name in self._schema.names if name not in BOOKKEEPING]
        self._blocks = set(map(int, store.names()))
        self._decoded: dict[int, pa.Table] = {}
        self._block_of_id: dict[int, int] | None = None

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
            rows = self._block(block, {*shown, "deleted", *((*self.kind.anchors, "appended") if is_cut else ())})
            keep = ~rows["deleted"].to_numpy()
            if is_cut:
                anchors = anchors_of(self.kind, rows)
                keep &= (anchors >= since) & (anchors < until)
            if keep.any():
                yield rows.select(shown) if keep.all() else rows.select(shown).filter(keep)

    def versions(self) -> Iterator[pa.Table]:
        """Every stored row with its origin, withdrawals included, a block at a time."""
        return (self._block(block) for block in sorted(self._blocks))

    def merge(self, rows: pa.Table) -> Span | None:
        """Stores the rows that win. Returns the time that now reads differently, if any does."""
        size = self.kind.block_seconds
        touched = set(np.unique(anchors_of(self.kind, rows) // size).tolist()) | self._blocks_holding(rows)
        before = {block: self._block(block) for block in sorted(touched & self._blocks)}
        both = pa.concat_tables([*before.values(), rows]).combine_chunks()
        winners = self._winners(both)
        anchors = anchors_of(self.kind, both)
        is_new = np.arange(len(both)) >= len(both) - len(rows)
        has_won = np.zeros(len(both), bool)
        has_won[winners] = True
        # Rows that have just won, and rows that have just lost.
        moved = np.flatnonzero(is_new == has_won)
        moved_anchors = anchors[moved]
        after = dict(split(both.take(winners), anchors[winners] // size))
        changed = []
        for block in np.unique(moved_anchors // size).tolist():
            old, new = before.get(block), after.get(block)
            self._put(block, new)
            if old is None or new is None or not old.select(self._values).equals(new.select(self._values)):
                changed.append(block)
        if self.kind.lasting_id and self._block_of_id is not None:
            fresh = moved[is_new[moved]]
            self._index(both[self.kind.lasting_id].take(fresh), anchors[fresh] // size)
        if not changed:
            return None
        times = moved_anchors[np.isin(moved_anchors // size, changed)]
        return Span(int(times.min()), int(times.max())) if self.kind.anchors else ALL_TIME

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

    def _shown(self, columns: Sequence[str] | None) -> list[str]:
        return list(columns) if columns else [name for name in self._values if name != "deleted"]

    def _block(self, block: int, columns: set[str] | None = None) -> pa.Table:
        if block in self._decoded:
            return self._decoded[block]
        positions = sorted(map(self._schema.get_field_index, columns)) if columns else None
        return unpack(self._store.get(str(block)) or b"", positions)

    def _put(self, block: int, rows: pa.Table | None) -> None:
        self._store.put(str(block), None if rows is None else pack(rows))
        self._decoded.pop(block, None)
        if rows is None:
            self._blocks.discard(block)
            return
        self._blocks.add(block)
        # A slice of a backfill would keep the whole backfill in memory.
        if rows.get_total_buffer_size() <= 4 * rows.nbytes + 2**16:
            self._decoded[block] = rows
        if len(self._decoded) > _DECODED_BLOCKS:
            del self._decoded[min(self._decoded)]

    def _winners(self, rows: pa.Table) -> np.ndarray:
        """The position of each identity's last version, ordered by time and then by identity."""
        oldest_first = pc.sort_indices(rows, [(name, "ascending") for name in ORIGIN.names]).to_numpy()
        if not self.kind.identity:
            return oldest_first[-1:].astype(np.intp)
        rank = np.empty(len(rows), np.intp)
        rank[oldest_first] = np.arange(len(rows))
        keys = {name: rows[name] for name in self.kind.identity}
        if self.kind.lasting_id and rows[self.kind.lasting_id].null_count < len(rows):
            has_id = pc.is_valid(rows[self.kind.lasting_id])
            for name in keys.keys() - {self.kind.lasting_id}:
                keys[name] = pc.if_else(has_id, pa.scalar(None, rows[name].type), rows[name])
        groups = pa.table({**keys, "rank": rank}).group_by(list(keys), use_threads=False)
        winners = oldest_first[groups.aggregate([("rank", "max")])["rank_max"].to_numpy()].astype(np.intp)
        order = rows.select(self.kind.identity).append_column("anchor", [anchors_of(self.kind, rows)])
        sort_keys = [(name, "ascending") for name in ("anchor", *self.kind.identity)]
        return winners[pc.sort_indices(order.take(winners), sort_keys).to_numpy()]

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
