"""Independent work on several cores, where the caller has them to spare. NumPy works outside the interpreter's lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each thread has working arrays of its own, and more threads would mostly wait for the lock.
_MOST_THREADS = 4

_CORES = ContextVar("cores", default=1)


@contextmanager
def on_cores(cores: int) -> Iterator[None]:
    token = _CORES.set(min(cores, _MOST_THREADS))
    try:
        yield
    finally:
        _CORES.reset(token)


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """As `map`. Work that is itself side by side gets no further threads."""
    items = list(items)
    if (threads := min(_CORES.get(), len(items))) <= 1:
        return list(map(work, items))
    with on_cores(1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda context, item: context.run(work, item), [copy_context() for _ in items], items))
