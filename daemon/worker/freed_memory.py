"""Gives freed memory back to the system, since malloc keeps whatever lies between blocks that are still in use."""

import time

import psutil
import pyarrow as pa

# The worker is at rest when it has used less than this share of a core since the last look.
_RESTING_SHARE = 0.2
# Less growth than this is not worth the page faults of taking it again.
_LEAST_GROWTH_BYTES = 16 * 2**20


class FreedMemory:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._looked = time.monotonic(), time.process_time()
        self._resident = self._process.memory_info().rss

    def release_if_resting(self) -> None:
        (then, used), self._looked = self._looked, (time.monotonic(), time.process_time())
        is_resting = self._looked[1] - used < _RESTING_SHARE * (self._looked[0] - then)
        if is_resting and self._process.memory_info().rss > self._resident + _LEAST_GROWTH_BYTES:
            pa.system_memory_pool().release_unused()
            self._resident = self._process.memory_info().rss
