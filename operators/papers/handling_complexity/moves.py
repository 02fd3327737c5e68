"""Moves as arrays, with each name replaced by a number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...core.arrow import pc
from ...core.periods import Seconds
from ...forecasting.numerics.arrays import Ints

BLANK = -1
MOVE_COLUMNS = ("time", "quay_crane", "vehicle", "yard_crane", "block", "call", "twin")
_DIGITS = re.compile(r"([0-9]+)")


@dataclass(frozen=True)
class Categorical:
    """`codes` index `names`, which are in natural order, so that no result depends on which came first."""

    codes: Ints
    names: list[str]

    @classmethod
    def of(cls, values: pa.ChunkedArray, stated_order: Sequence[str] = ()) -> "Categorical":
        coded = pc.dictionary_encode(values.combine_chunks(), null_encoding="encode")
        found = [name or "" for name in coded.dictionary.to_pylist()]
        stated = {name: place for place, name in enumerate(stated_order)}
        names = sorted(filter(str.strip, found), key=lambda name: (stated.get(name, len(stated)), _natural(name), name))
        ranks = {name: rank for rank, name in enumerate(names)}
        recoded = np.array([ranks.get(name, BLANK) for name in found], np.int64)
        return cls(recoded.take(coded.indices.to_numpy()), names)


@dataclass(frozen=True)
class Moves:
    """In the order of history: by time, and then by identity."""

    time: Seconds
    quay_crane: Categorical
    vehicle: Categorical
    yard_crane: Categorical
    block: Categorical
    call: Categorical
    # What each move adds to its crane's work: a whole task, or half of one in a twin lift.
    task: NDArray[np.float64]

    @classmethod
    def of(cls, table: pa.Table, crane_order: Sequence[str] = ()) -> "Moves":
        return cls(
            table["time"].to_numpy(),
            Categorical.of(table["quay_crane"], crane_order),
            Categorical.of(table["vehicle"]),
            Categorical.of(table["yard_crane"]),
            Categorical.of(table["block"]),
            Categorical.of(table["call"]),
            np.where(pc.fill_null(table["twin"], False).to_numpy(), 0.5, 1.0),
        )


@lru_cache(maxsize=4096)
def _natural(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(_DIGITS.split(name))]
