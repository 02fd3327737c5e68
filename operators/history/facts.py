"""The winning version of every record of one kind, in compressed blocks of time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.arrow import pc, split
from ..core.periods import ALL_TIME, Seconds, Span
from ..records.columns import BOOKKEEPING, stored_schema
from ..records.decode import Provenance
from ..records.kinds import Kind
from ..records.upgrade import is_outdated, may_be_outdated, upgraded
from .id_index import IdIndex
from .pages import Pages
from .spelling import ASIDE, in_force, is_aside, with_column, without_blanks
from .store import Store
from .versions import identity_numbers, latest_versions, sent_by

# The columns that say whether a row is in force.
_STATUS_COLUMNS = ("deleted", ASIDE)


def anchors_of(kind: Kind, rows: pa.Table) -> Seconds:
    """Each row's place in time. One without a time, such as a withdrawal by id, goes where it was sent."""
    if not kind.anchors:
        return np.zeros(len(rows), np.int64)
    return pc.coalesce(*(rows[name] for name in kind.anchors), rows["appended"]).to_numpy()


def _with_status(columns: Sequence[str] | None) -> set[str] | None:
    return None if columns is None else {*columns, *_STATUS_COLUMNS}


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


class _CutPage(NamedTuple):
    earlier: pa.Table | None
    # The rows that a merge must weigh against its own.
    rivals: pa.Table
    later: pa.Table | None


class Facts:
    def __init__(self, kind: Kind, store: Store) -> None:
        self.kind = kind
        self._schema = stored_schema(kind)
        self._values = [name for name in self._schema.names if name not in BOOKKEEPING]
        self._pages = pages = Pages(kind, store)
        self._ids: IdIndex | None = None
        # All pages are upgraded in one commit, so any one speaks for the rest.
        if pages.starts and may_be_outdated(kind) and is_outdated(kind, pages.read(pages.starts[0]).schema):
            for page in list(pages.starts):
                self._put(page, upgraded(kind, pages.read(page)))

    def __bool__(self) -> bool:
        return bool(self._pages.starts)

    def stored_bytes(self) -> int:
        return self._pages.stored_bytes()

    def read(
        self, since: int = ALL_TIME.first, until: int = ALL_TIME.last, columns: Sequence[str] | None = None
    ) -> pa.Table:
        """The records in force from `since` to before `until`, ordered by time and then by identity."""
        parts = list(self.scan(since, until, columns))
        return pa.concat_tables(parts) if parts else self._schema.empty_table().select(self._shown(columns))

    def scan(
        self, since: int = ALL_TIME.first, until: int = ALL_TIME.last, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """As `read`, a page at a time, for histories too large to hold decoded."""
        shown, pages, anchored = self._shown(columns), self._pages, self.kind.anchors
        for page in pages.between(since - since % self.kind.block_seconds, until) if anchored else list(pages.starts):
            if anchored and pages.end(page) <= since:
                continue
            is_cut = bool(anchored) and (page < since or pages.end(page) > until)
            rows = pages.read(page, {*shown, *_STATUS_COLUMNS, *((*anchored, "appended") if is_cut else ())})
            keep = in_force(rows)
            if is_cut:
                anchors = anchors_of(self.kind, rows)
                keep &= (anchors >= since) & (anchors < until)
            if keep.any():
                yield rows.select(shown) if keep.all() else rows.select(shown).filter(keep)

    def digest(self, since: int, until: int) -> int:
        """Changes with the records of the span. It holds for this process only."""
        pages = self._pages.between(since - since % self.kind.block_seconds, until)
        return hash(tuple(map(self._pages.data, pages)))

    def versions(
        self, columns: Sequence[str] | None = None, since: int = ALL_TIME.first, until: int = ALL_TIME.last
    ) -> Iterator[pa.Table]:
        """Every row of the blocks that start in the span, withdrawn and set aside too, with `columns` at least."""
        return (self._block(start, _with_status(columns)) for start in self.starts(since, until))

    def newest_pages(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """As `versions`, a page at a time from the newest back."""
        return (self._pages.read(page, _with_status(columns)) for page in self._pages.starts[::-1])

    def versions_beyond(self, other: "Facts") -> Iterator[pa.Table]:
        """Every row of the pages that the other does not have as they are."""
        pages = self._pages
        return (pages.read(page) for page in pages.starts if pages.data(page) != other._pages.data(page))

    def starts(self, since: int = ALL_TIME.first, until: int = ALL_TIME.last) -> list[int]:
        """When each stored block starts, in order, of those that start in the span."""
        size = self.kind.block_seconds
        pages = self._pages.between(since + -since % size, until + -until % size)
        return list(dict.fromkeys(page - page % size for page in pages))

    def merge(self, rows: pa.Table) -> MergeResult:
        """Stores the rows that win, and sets aside those that might win in another zone."""
        before, both = self._with_stored(rows)
        kept, aside = self._winners(both)
        anchors = anchors_of(self.kind, both)
        is_new = np.arange(len(both)) >= len(both) - len(rows)
        is_kept, ends_aside = np.zeros((2, len(both)), bool)
        is_kept[kept], ends_aside[kept] = True, aside
        # Rows that have just won, and rows that have just lost.
        moved = np.flatnonzero((is_new == is_kept) | (is_kept & (ends_aside != is_aside(both))))
        pages = self._pages.of(anchors)
        if aside.any():
            both = with_column(both, ASIDE, pa.array(ends_aside))
        kept = self._in_order(both, anchors, kept)
        after = dict(split(both.take(kept), pages[kept]))
        changed = []
        for page in np.unique(pages[moved]).tolist():
            earlier, old, later = before.get(page, (None, None, None))
            self._put(page, earlier, new := after.get(page), later)
            if old is None or new is None or not self._visible(old).equals(self._visible(new)):
                changed.append(page)
        if self.kind.lasting_id and self._ids:
            fresh = moved[is_new[moved]]
            self._ids.add(both[self.kind.lasting_id].take(fresh), pages[fresh])
        losers = both.take(np.flatnonzero(~is_kept))
        if not changed:
            return MergeResult(None, losers)
        times = anchors[moved[np.isin(pages[moved], changed)]]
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
        """Drops the rows that `choose` marks in each page that starts in the span. Returns whether there were any."""
        has_dropped = False
        for page in self._pages.between(since, until):
            if (is_gone := choose(rows := self._pages.read(page))).any():
                self._put(page, rows.filter(~is_gone))
                self._ids, has_dropped = None, True
        return has_dropped

    def drop_before(self, instant: int, keep_blocks: int = 0) -> bool:
        """Drops the blocks that end by `instant`, but for the newest `keep_blocks` of them."""
        expired = self._pages.between(ALL_TIME.first, instant - instant % self.kind.block_seconds)
        expired = expired[: max(0, len(expired) - keep_blocks)]
        for page in expired:
            self._pages.remove(page)
        if expired and self._ids:
            self._ids.forget_until(expired[-1])
        return bool(expired)

    def _winners(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        return latest_versions(self.kind, rows)

    def _shown(self, columns: Sequence[str] | None) -> list[str]:
        return list(columns) if columns else [name for name in self._values if name != "deleted"]

    def _block(self, start: int, columns: set[str] | None) -> pa.Table:
        pages = self._pages.between(start, start + self.kind.block_seconds)
        return pa.concat_tables([self._pages.read(page, columns) for page in pages], promote_options="default")

    def _put(self, page: int, *parts: pa.Table | None) -> None:
        if held := [rows for rows in parts if rows]:
            rows = without_blanks(self.kind, pa.concat_tables(held, promote_options="default"))
            self._pages.write(page, rows.combine_chunks())
        else:
            self._pages.remove(page)

    def _with_stored(self, rows: pa.Table) -> tuple[dict[int, _CutPage], pa.Table]:
        """The pages that may hold other versions of these rows, and those of their rows followed by these."""
        anchors = anchors_of(self.kind, rows)
        touched = {*np.unique(self._pages.of(anchors)).tolist(), *self._pages_holding(rows)}
        pages = {page: self._cut(self._pages.read(page), anchors) for page in sorted(touched) if page in self._pages}
        rivals = [page.rivals for page in pages.values()]
        return pages, pa.concat_tables([*rivals, rows], promote_options="default").combine_chunks()

    def _cut(self, page: pa.Table, anchors: Seconds) -> _CutPage:
        if self.kind.lasting_id or not self.kind.anchors:
            return _CutPage(None, page, None)
        # The time is a part of the identity, so only rows of the same times can be other versions.
        first, end = np.searchsorted(anchors_of(self.kind, page), [anchors.min(), anchors.max() + 1]).tolist()
        return _CutPage(page[:first], page[first:end], page[end:])

    def _in_order(self, rows: pa.Table, anchors: Seconds, positions: np.ndarray) -> np.ndarray:
        """By time, and then by identity."""
        keys = pa.table({"anchor": anchors, **{name: rows[name] for name in self.kind.identity}}).take(positions)
        return positions[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()]

    def _visible(self, rows: pa.Table) -> pa.Table:
        return (rows.filter(~is_aside(rows)) if ASIDE in rows.column_names else rows).select(self._values)

    def _pages_holding(self, rows: pa.Table) -> set[int]:
        """Where earlier versions of these rows lie, though their time may since have been corrected."""
        column = self.kind.lasting_id
        if column is None or rows[column].null_count == len(rows):
            return set()
        if self._ids is None:
            self._ids = IdIndex()
            for page in self._pages.starts:
                ids = self._pages.read(page, {column})[column]
                self._ids.add(ids, np.full(len(ids), page))
        return self._ids.pages_of(rows[column])
