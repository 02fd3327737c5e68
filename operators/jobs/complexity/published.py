"""What has been published of each window, so that a window is published once, and again only when it changes."""

import numpy as np
from numpy.typing import NDArray

from ...core.periods import DAY, WINDOW
from ...forecasting.models.workload.panel import WINDOWS_A_DAY, Records
from ...forecasting.numerics.arrays import Ints
from ...forecasting.numerics.grouping import distinct, opens_run, runs
from ...history.store import Store
from ...papers.handling_complexity.series import NETWORKS
from .window_cache import WindowCache
from .windows import PUBLISHED_FIELDS

# After this long without a move, idle windows are published only while they are the newest.
IDLE_PUBLISHED = 7 * DAY
_UNPUBLISHED = -1
# 2^64 over the golden ratio, the multiplier of Fibonacci hashing.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class PublishedWindows:
    """A page of digests for each day, kept as long as that day's moves are."""

    def __init__(self, store: Store, timezone: str) -> None:
        self._store = store.within("published")
        # In another zone every window has another key.
        if store.read("timezone", str, "") != timezone:
            self._store.clear()
            store.write("timezone", timezone)
        self._pages = {
            int(day): np.frombuffer(self._store.get(day) or b"", "<i8").reshape(WINDOWS_A_DAY, -1).copy()
            for day in self._store.names()
        }

    def take_news(self, cache: WindowCache) -> tuple[Records, NDArray[np.bool_]]:
        """The windows that differ from what was published, and in which networks. They now count as published."""
        for day in [day for day in self._pages if (day + 1) * DAY <= cache.since]:
            del self._pages[day]
            self._store.put(str(day), None)
        times = self._due(cache)
        rows = cache.at(times)
        days, slots = np.divmod(times // WINDOW, WINDOWS_A_DAY)
        all_digests = _digests(rows)
        is_news = np.zeros(all_digests.shape, bool)
        starts = np.flatnonzero(opens_run(days)).tolist()
        for start, end in zip(starts, [*starts[1:], len(days)], strict=False):
            day, digests = int(days[start]), all_digests[start:end]
            page = self._pages.setdefault(day, np.full((WINDOWS_A_DAY, len(NETWORKS)), _UNPUBLISHED, "<i8"))
            is_news[start:end] = page[slots[start:end]] != digests
            if is_news[start:end].any():
                page[slots[start:end]] = digests
                self._store.put(str(day), page.tobytes())
        return rows[is_news.any(axis=1)], is_news[is_news.any(axis=1)]

    def _due(self, cache: WindowCache) -> Ints:
        """Busy windows, the idle ones after them, and those published as busy whose moves may since have gone."""
        busy, phase = cache.windows["time"], cache.until % WINDOW
        run, step = runs(np.minimum(np.diff(busy, append=cache.until), IDLE_PUBLISHED) // WINDOW)
        said = [day * DAY + np.flatnonzero(page.max(axis=1) > 0) * WINDOW + phase for day, page in self._pages.items()]
        times = distinct(np.concatenate([busy[run] + step * WINDOW, *said]))
        return times[(times >= cache.since) & (times < cache.until)]


def _digests(rows: Records) -> NDArray[np.int64]:
    """By window and network, a hash of all that a message says but for the class. Zero where it is idle."""
    fields = [rows[name].view(np.uint64) for name in PUBLISHED_FIELDS]
    words = np.concatenate([field.reshape(len(rows), len(NETWORKS), field[:1, 0].size) for field in fields], axis=2)
    digests = np.zeros(words.shape[:2], np.uint64)
    for word in np.moveaxis(words, 2, 0):
        digests = (digests ^ word) * _MIXER
        digests ^= digests >> np.uint64(32)
    return np.where(rows["cranes"] > 0, (digests >> np.uint64(2)).astype(np.int64) + 1, 0)
