"""Rows that are not facts in the site's zone, kept as they were sent in case the zone turns out to be another."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import pyarrow as pa

from ..core.arrow import pack, unpack
from ..records.kinds import KINDS, Kind
from ..records.upgrade import upgraded
from .store import Store

# For each site. Both sizes were set by hand.
MAX_HELD_BYTES = 32 * 2**20
# Rejected rows join the last such batch while it is this small, since a batch has an overhead of its own.
_SMALL_BYTES = 2**15

# `doubted` rows failed a check, and are judged once the site has caught up.
# `rejected` rows failed it again at a site whose zone nobody had stated, and wait for the first that is.
# `replaced` rows lost to a version that another zone might refuse or place elsewhere, and go once it has caught up.
HoldReason = Literal["doubted", "rejected", "replaced"]


class _HeldBatch(NamedTuple):
    number: int
    kind: str
    # The wall time at which it came.
    since: float


class HeldRows:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sizes: dict[str, dict[_HeldBatch, int]] = {"rejected": {}, "replaced": {}, "doubted": {}}
        self._count = self._bytes = 0
        for name in sorted(store.names()):
            number, reason, kind, since = name.split()
            self._count = int(number)
            size = self._sizes[reason][_HeldBatch(self._count, kind, float(since))] = len(store.get(name) or b"")
            self._bytes += size

    @property
    def is_full(self) -> bool:
        """Whether doubted rows alone fill it, since the others make way."""
        return self._bytes > MAX_HELD_BYTES

    def put(self, reason: HoldReason, kind: Kind, rows: pa.Table, now: float) -> None:
        if reason == "rejected":
            last = next((batch for batch in reversed(self._sizes[reason]) if batch.kind == kind.name), None)
            if last and self._sizes[reason][last] < _SMALL_BYTES:
                rows = pa.concat_tables(
                    [upgraded(kind, unpack(self._pop(reason, last))), rows], promote_options="default"
                )
        self._count += 1
        batch, data = _HeldBatch(self._count, kind.name, float(now)), pack(rows)
        self._store.put(_name(reason, batch), data)
        self._sizes[reason][batch] = len(data)
        self._bytes += len(data)
        for spare in ("rejected", "replaced"):
            while self.is_full and self._sizes[spare]:
                self._pop(spare, next(iter(self._sizes[spare])))

    def take(self, reason: HoldReason, until: float = float("inf")) -> Iterator[tuple[Kind, pa.Table]]:
        """Removes the batches that came by `until` at once, and decodes them one at a time."""
        taken = [(batch.kind, self._pop(reason, batch)) for batch in list(self._sizes[reason]) if batch.since <= until]
        return ((KINDS[kind], upgraded(KINDS[kind], unpack(data))) for kind, data in taken)

    def _pop(self, reason: HoldReason, batch: _HeldBatch) -> bytes:
        data = self._store.get(_name(reason, batch)) or b""
        self._store.put(_name(reason, batch), None)
        self._bytes -= self._sizes[reason].pop(batch)
        return data


def _name(reason: HoldReason, batch: _HeldBatch) -> str:
    return f"{batch.number:012} {reason} {batch.kind} {batch.since!r}"
