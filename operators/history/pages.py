"""How one kind's rows lie in the store: in blocks of time, and a crowded block of volumes in several pages."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from ..core.arrow import pack, pack_whole, split
from ..core.periods import Seconds
from ..records.kinds import Kind
from .parquet import stored_rows, to_parquet
from .store import Store

# A page of volumes is cut past this size, which bounds what a new record rewrites.
MAX_PAGE_BYTES = 2**18
# Each page spells out its nodes' names, so one without ids has at least this many periods to share them.
_LEAST_PERIODS = 6
# Live feeds revise the newest page or two, so those are also kept decoded.
_DECODED_PAGES = 2
# A page is kept decoded only if its buffers are at most this many times its size, plus these bytes.
_MOST_BUFFER_RATIO, _BUFFER_SLACK = 4, 2**16


class Pages:
    """A page is known by its start, and reaches to the next page or the end of its block.

    Its field is `BLOCK`, or `BLOCK+SECONDS` if it starts within the block.
    """

    def __init__(self, kind: Kind, store: Store) -> None:
        self._store, self._size, self._are_volumes = store, kind.block_seconds, kind.name == "volumes"
        self._encode = {"volumes": to_parquet, "moves": pack_whole}.get(kind.name, pack)
        places = (name.partition("+") for name in store.names())
        self.starts = sorted(int(block) * self._size + int(seconds or 0) for block, _, seconds in places)
        self._decoded: dict[int, pa.Table] = {}

    def __contains__(self, page: int) -> bool:
        return bool(self.between(page, page + 1))

    def of(self, anchors: Seconds) -> Seconds:
        """The page that each of these times is in, or would begin."""
        blocks = anchors - anchors % self._size
        near = self.between(int(blocks.min()), int(anchors.max()) + 1) if len(anchors) else []
        if not (inner := [page for page in near if page % self._size]):
            return blocks
        return np.maximum(blocks, np.append(blocks.min(), inner)[np.searchsorted(inner, anchors, "right")])

    def between(self, since: int, until: int) -> list[int]:
        """Those that start in the span."""
        return self.starts[bisect_left(self.starts, since) : bisect_left(self.starts, until)]

    def end(self, page: int) -> int:
        following = bisect_right(self.starts, page)
        return min([page - page % self._size + self._size, *self.starts[following : following + 1]])

    def stored_bytes(self) -> int:
        return sum(self._store.size(self._name(page)) for page in self.starts)

    def data(self, page: int) -> bytes:
        return self._store.get(self._name(page)) or b""

    def read(self, page: int, columns: Collection[str] | None = None) -> pa.Table:
        return self._decoded[page] if page in self._decoded else stored_rows(self.data(page), columns)

    def write(self, page: int, rows: pa.Table) -> None:
        data = self._encode(rows)
        if self._are_volumes and len(data) > MAX_PAGE_BYTES and len(cuts := _cuts(rows, len(data))):
            for number, part in split(rows, np.searchsorted(cuts, rows["time"].to_numpy(), "right")):
                self.write(int(cuts[number - 1]) if number else page, part)
            return
        self._store.put(self._name(page), data)
        self._decoded.pop(page, None)
        if page not in self:
            insort(self.starts, page)
        # A slice of a backfill would keep the whole backfill in memory.
        if rows.get_total_buffer_size() <= _MOST_BUFFER_RATIO * rows.nbytes + _BUFFER_SLACK:
            self._decoded[page] = rows
        if len(self._decoded) > _DECODED_PAGES:
            del self._decoded[min(self._decoded)]

    def remove(self, page: int) -> None:
        self._store.put(self._name(page), None)
        self._decoded.pop(page, None)
        if page in self:
            self.starts.remove(page)

    def _name(self, page: int) -> str:
        block, seconds = divmod(page, self._size)
        return f"{block}+{seconds}" if seconds else str(block)


def _cuts(volumes: pa.Table, size: int) -> Seconds:
    """The times that part them into pages of about equal size."""
    times, count = volumes["time"].to_numpy(), size // MAX_PAGE_BYTES + 1
    if volumes["id"].null_count == len(volumes):
        count = min(count, len(np.unique(times)) // _LEAST_PERIODS)
    return np.setdiff1d(times[np.arange(1, count) * len(times) // max(count, 1)], times[0])
