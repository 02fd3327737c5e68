"""Keeps heavy sites from all working at once, which would add up their memory and gain no time."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    """Admits `width` at a time. One that stays longer than `seconds` goes on, and no longer counts."""

    def __init__(self, width: int, seconds: float) -> None:
        self._width, self._seconds = width, seconds
        self._entered_at: list[float] = []
        self._changed = threading.Condition()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        with self._changed:
            while len(counted := self._counted()) >= self._width:
                self._changed.wait(counted[0] + self._seconds - time.monotonic())
            self._entered_at.append(entered_at := time.monotonic())
        try:
            yield
        finally:
            with self._changed:
                self._entered_at.remove(entered_at)
                self._changed.notify_all()

    def _counted(self) -> list[float]:
        return [at for at in self._entered_at if at > time.monotonic() - self._seconds]
