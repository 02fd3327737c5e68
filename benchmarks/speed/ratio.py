"""What a speed benchmark returns, and how it times."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple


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


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, which inherits no memory or warm caches."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
