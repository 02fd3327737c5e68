"""Work on a large site's arrays, a slice at a time, so that its temporary copies stay small."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# A megabyte in single precision, which also suits a processor's cache.
CELLS_AT_ONCE = 250_000


def slices(count: int, cells_each: int) -> list[slice]:
    """Runs that cover `count` items of that size. An ordinary site needs only one."""
    step = max(CELLS_AT_ONCE // max(cells_each, 1), 1)
    return [slice(first, min(first + step, count)) for first in range(0, max(count, 1), step)]


def as_slice(places: np.ndarray | slice) -> np.ndarray | slice:
    """Consecutive places as a slice, which takes a view of an array instead of a copy."""
    if isinstance(places, slice) or not len(places) or places[0] < 0 or (np.diff(places) != 1).any():
        return places
    return slice(int(places[0]), int(places[-1]) + 1)


def node_slices(values: np.ndarray) -> list[slice]:
    return slices(values.shape[-1], values[..., :1].size)


def gathered(work: Callable[[slice], Any], parts: Sequence[slice], axis: int = -1) -> Any:
    """The array, or each of the tuple of arrays, that `work` gives for the parts, joined along the axis."""
    if len(parts) == 1:
        return work(parts[0])
    wholes: list[np.ndarray] = []
    found = None
    for part in parts:
        found = work(part)
        pieces = found if isinstance(found, tuple) else (found,)
        # Filled as the pieces come, since `concatenate` would hold everything twice.
        wholes = wholes or [_widened(piece, parts[-1].stop, axis) for piece in pieces]
        for whole, piece in zip(wholes, pieces, strict=True):
            whole.swapaxes(0, axis)[part] = piece.swapaxes(0, axis)
    return tuple(wholes) if isinstance(found, tuple) else wholes[0]


def by_nodes(work: Callable[..., Any], *arrays: np.ndarray) -> Any:
    """As `work(*arrays)`, for work that treats each node by itself. The first array is the largest."""
    return gathered(lambda nodes: work(*(values[..., nodes] for values in arrays)), node_slices(arrays[0]))


def remembering(work: Callable[[slice], T]) -> Callable[[slice], T]:
    """Keeps the last slice's result. So a site of one slice is worked out once, and a larger one in each pass."""
    last = lru_cache(1)(lambda start, stop: work(slice(start, stop)))
    return lambda part: last(part.start, part.stop)


def _widened(piece: np.ndarray, size: int, axis: int) -> np.ndarray:
    shape = list(piece.shape)
    shape[axis] = size
    return np.empty(shape, piece.dtype)
