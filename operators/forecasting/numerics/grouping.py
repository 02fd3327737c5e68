"""Grouping of whole numbers that are never negative, by plain sorts, which NumPy does fastest."""

import numpy as np

from .arrays import Ints

# Keys whose range is less than this many times their number are looked up in a table instead.
_DENSE = 8


def stable_order(keys: Ints) -> Ints:
    """As a stable `argsort`, but by sorting each key with its position in its low bits."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    tagged = keys << bits
    tagged |= np.arange(len(keys))
    tagged.sort()
    tagged &= 2**bits - 1
    return tagged


def unpaired(keys: Ints, bits: int) -> tuple[Ints, Ints]:
    """The two numbers in `high << bits | low`. Dividing would take several times as long."""
    return keys >> bits, keys & (2**bits - 1)


def opens_run(ordered: Ints) -> np.ndarray:
    """Whether each key differs from the one before."""
    opens = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=opens[1:])
    return opens


def distinct(keys: Ints) -> Ints:
    keys = np.sort(keys)
    return keys.compress(opens_run(keys))


def grouped(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them."""
    if (size := int(keys.max(initial=0)) + 1) < _DENSE * len(keys):
        is_used = np.zeros(size, bool)
        is_used[keys] = True
        found, places = np.flatnonzero(is_used), np.empty(size, np.int64)
        places[found] = np.arange(len(found))
        return found, places[keys]
    order = stable_order(keys)
    ordered, places = keys[order], np.empty(len(keys), np.int64)
    is_first = opens_run(ordered)
    found, is_first[:1] = ordered.compress(is_first), False
    places[order] = np.cumsum(is_first, out=ordered)
    return found, places


def runs(lengths: Ints) -> tuple[Ints, Ints]:
    """For runs of these lengths laid end to end: each element's run, and its place in that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]
