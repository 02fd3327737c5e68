"""What a speed benchmark returns, and how it times."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Ratio(NamedTuple):
    """Seconds for the same work, by quaycast and by a peer, in one run."""

    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    target: float
    note: str = ""


class Figure(NamedTuple):
    """A measurement that has no peer."""

    work: str
    value: str


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Of this process, over all its threads; the least of the repeats."""

    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(repeats))
