"""Keeps sites from all working at once, which would add up their memory and make each as late as the last."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    """Admits `width` at a time, in order of arrival. One that stays past `seconds` goes on, and no longer counts.

    Those that overstay share the processor, so the time grows with their number. With a cap on it, a starved worker
    would admit more than it finishes.
    """

    def __init__(self, width: int, seconds: float) -> None:
        self._width, self._seconds = width, seconds
        # For each that is inside, when it stops counting.
        self._deadlines: list[float] = []
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    @property
    def has_line(self) -> bool:
        return bool(self._line)

    @contextmanager
    def admitted(self) -> Iterator[None]:
        with self._changed:
            self._line.append(ticket := object())
            while len(counted := self._counted()) >= self._width or self._line[0] is not ticket:
                self._changed.wait(min(counted) - time.monotonic() if self._line[0] is ticket else None)
            self._line.popleft()
            seconds = self._seconds * (1 + len(self._deadlines) - len(counted))
            self._deadlines.append(deadline := time.monotonic() + seconds)
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._deadlines.remove(deadline)
                self._changed.notify_all()

    def _counted(self) -> list[float]:
        return [deadline for deadline in self._deadlines if deadline > time.monotonic()]
