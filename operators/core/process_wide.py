"""Settings that belong to the whole process, made safe for jobs that run on several threads at once."""

import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class SharedContext:
    """Entered by the first thread to come, and left by the last to go.

    Otherwise a thread would undo the setting under another, which would then restore it for good.
    """

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make, self._stack = make, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()


IGNORING_WARNINGS = SharedContext(lambda: warnings.catch_warnings(action="ignore"))
