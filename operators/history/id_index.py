"""Which page holds each lasting id, so that a correction finds a record wherever in time it lay."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.periods import Seconds
from ..records.types import MAX_NAME_LENGTH

# One for each byte of the longest id in UTF-8. Hashes are never stored, so these need not be the same next time.
_MULTIPLIERS = np.random.default_rng().integers(2**64, size=4 * MAX_NAME_LENGTH, dtype=np.uint64)
# Ids are hashed this many at a time, since each of their bytes then takes several words.
_IDS_A_PASS = 4096


class _Run(NamedTuple):
    # In order, and each once.
    hashes: NDArray[np.uint64]
    pages: Seconds


class IdIndex:
    """Sorted runs of hashes, each over twice as long as the next (Bentley and Saxe's logarithmic method).

    It may also name a page that an id has left, which costs only a reading of that page.
    """

    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def add(self, ids: pa.ChunkedArray, pages: Seconds) -> None:
        run = _sorted(_hashes(ids), pages[ids.is_valid().to_numpy()])
        while self._runs and len(self._runs[-1].hashes) <= 2 * len(run.hashes):
            older = self._runs.pop()
            run = _sorted(np.append(older.hashes, run.hashes), np.append(older.pages, run.pages))
        self._keep([*self._runs, run])

    def pages_of(self, ids: pa.ChunkedArray) -> set[int]:
        wanted, found = np.sort(_hashes(ids)), set()
        for hashes, pages in self._runs:
            places = np.searchsorted(hashes[:-1], wanted)
            found.update(pages[places[hashes[places] == wanted]].tolist())
        return found

    def forget_until(self, page: int) -> None:
        """That page's ids, and those of all before it."""
        self._keep([_Run(hashes[pages > page], pages[pages > page]) for hashes, pages in self._runs])

    def _keep(self, runs: list[_Run]) -> None:
        self._runs = [run for run in runs if len(run.hashes)]


def _sorted(hashes: NDArray[np.uint64], pages: Seconds) -> _Run:
    """Of equal hashes, the last stays."""
    order = np.argsort(hashes, kind="stable")
    hashes, is_last = hashes[order], np.ones(len(order), bool)
    is_last[:-1] = hashes[1:] != hashes[:-1]
    return _Run(hashes[is_last], pages[order[is_last]])


def _hashes(ids: pa.ChunkedArray) -> NDArray[np.uint64]:
    """Of those that are not null, by multilinear hashing (Carter and Wegman)."""
    given, hashes = ids.drop_null().combine_chunks(), [np.empty(0, np.uint64)]
    for first in range(0, len(given), _IDS_A_PASS):
        some = given[first : first + _IDS_A_PASS]
        _, offsets, data = some.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(some) + 1, 4 * some.offset).astype(np.intp)
        places = np.arange(bounds[0], bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
        # Plus one, so that a zero byte counts too.
        terms = np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]] + np.uint64(1)
        sums = np.zeros(len(terms) + 1, np.uint64)
        np.cumsum(terms * _MULTIPLIERS.take(places, mode="wrap"), out=sums[1:])
        hashes.append(np.diff(sums[bounds - bounds[0]]))
    return np.concatenate(hashes)
