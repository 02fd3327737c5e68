"""Bounded caches of work that depends only on what a panel holds, so no entry can become wrong."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from typing import Any, Protocol, TypeVar

import numpy as np
from cachetools import LRUCache


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=Sized)


class Memo:
    """Keeps what was last used, up to a number of bytes."""

    def __init__(self, most_bytes: int) -> None:
        self._kept: LRUCache[Hashable, tuple[Any, int]] = LRUCache(most_bytes, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key in self._kept:
                return self._kept[key][0]
        made = make()
        with self._lock:
            if (size := made.nbytes) <= self._kept.maxsize:
                self._kept[key] = made, size
        return made


_SHARED: ContextVar[Memo | None] = ContextVar("shared", default=None)


@contextmanager
def sharing(memo: Memo) -> Iterator[None]:
    """Within it, all models share their fits and features through that memo, or through one that is in use already."""
    token = _SHARED.set(_SHARED.get() or memo)
    try:
        yield
    finally:
        _SHARED.reset(token)


def shared(key_of: Callable[[], Hashable], make: Callable[[], T]) -> T:
    return memo.get(key_of(), make) if (memo := _SHARED.get()) else make()


def digest(*arrays: np.ndarray) -> bytes:
    whole = sha256()
    for values in arrays:
        whole.update(repr(values.shape).encode())
        whole.update(np.ascontiguousarray(values).data)
    return whole.digest()
