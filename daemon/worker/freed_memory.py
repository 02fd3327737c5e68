"""Gives freed memory back to the system, since malloc keeps whatever lies between blocks that are still in use."""

import time

import pyarrow as pa

# The worker is at work when it has used more than this share of a core since the last look.
_WORKING_SHARE = 0.2
# By then the last step's outputs are freed too, and a backlog does not pay for page faults at each pause.
_RESTING_SECONDS = 1.5


class FreedMemory:
    def __init__(self) -> None:
        self._looked = time.monotonic(), time.process_time()
        self._worked_at: float | None = None

    def release_after_work(self) -> None:
        (then, used), now = self._looked, time.monotonic()
        self._looked = now, time.process_time()
        if self._looked[1] - used > _WORKING_SHARE * (now - then):
            self._worked_at = now
        elif self._worked_at and now > self._worked_at + _RESTING_SECONDS:
            pa.system_memory_pool().release_unused()
            self._looked, self._worked_at = (time.monotonic(), time.process_time()), None
