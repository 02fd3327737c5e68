"""A table of periods by nodes that holds only the days on which a node has reported, in as few bytes as are exact."""

from collections.abc import Iterator

import numpy as np

from ...forecasting.numerics.arrays import Flags, Floats, Ints
from ...forecasting.numerics.slicing import as_slice

NEVER = 2**40
# Narrower types than float64, each with what stands for NaN in it.
_BLANKS = {np.dtype(np.uint8): 2**8 - 1, np.dtype(np.uint16): 2**16 - 1, np.dtype(np.float32): np.nan}


class _Block:
    """Its last column is always blank, and stands for every node that it does not hold."""

    def __init__(self, size: int) -> None:
        self.nodes: Ints = np.empty(0, np.intp)
        self.in_parts: Flags | None = None
        self._values = np.full((size, 1), np.nan)
        self._firsts: Ints | None = None
        self._in_order: Ints | None = None

    def columns(self, nodes: Ints, count: int) -> Ints:
        if self._holds_all(count):
            return nodes
        places = np.full(count, -1)
        places[self.nodes] = np.arange(len(self.nodes))
        return places[nodes]

    def keep(self, columns: Ints, nodes: Ints) -> None:
        columns = np.append(columns, -1)
        self.in_parts = None if self.in_parts is None else self.in_parts.take(columns, axis=1)
        self._values, self.nodes, self._firsts = self._values.take(columns, axis=1), nodes, None

    def add(self, rows: Ints, nodes: Ints, amounts: Floats, is_part: Flags, count: int) -> None:
        columns = self.columns(nodes, count)
        if (columns < 0).any():
            held = np.flatnonzero(np.bincount(np.append(self.nodes, nodes)))
            self.keep(self.columns(held, count), held)
            columns = self.columns(nodes, count)
        if self._values.dtype != np.float64:
            self._values = _as_floats(self._values, np.empty(self._values.shape))
        add_at(self._values, rows, columns, amounts)
        if is_part.any():
            self.in_parts = np.zeros(self._values.shape, bool) if self.in_parts is None else self.in_parts
            self.in_parts[rows[is_part], columns[is_part]] = True
        self._firsts = None

    def narrow(self) -> None:
        """To the smallest type that holds every value exactly."""
        is_blank = np.isnan(self._values)
        for dtype, blank in _BLANKS.items():
            with np.errstate(invalid="ignore", over="ignore"):
                narrow = self._values.astype(dtype)
            if (((narrow == self._values) & (narrow != blank)) | is_blank).all():
                narrow[is_blank] = blank
                self._values = narrow
                return

    def clear(self, rows: slice) -> None:
        self._values[rows], self._firsts = _BLANKS.get(self._values.dtype, np.nan), None
        if self.in_parts is not None:
            self.in_parts[rows] = False

    def read(self, rows: slice, columns: Ints, into: Floats) -> None:
        _as_floats(self._values[rows, as_slice(columns)], into)

    def is_reported(self, rows: slice) -> Flags:
        return ~_is_blank(self._values[rows, :-1])

    def firsts(self) -> Ints:
        """Each node's first row with a record, or the number of rows."""
        if self._firsts is None:
            is_reported = self.is_reported(slice(None))
            firsts = np.where(is_reported.any(axis=0), is_reported.argmax(axis=0), len(is_reported))
            self._firsts = firsts.astype(np.int16)
        return self._firsts

    def _holds_all(self, count: int) -> bool:
        """Whether its columns are simply the nodes, as they are wherever every node reports every day."""
        if len(self.nodes) == count and self._in_order is not self.nodes and (self.nodes == np.arange(count)).all():
            self._in_order = self.nodes
        return len(self.nodes) == count and self._in_order is self.nodes


class SparsePeriods:
    """Periods are counted from 1970, and nodes from zero. A period without a record is NaN."""

    def __init__(self, per_day: int) -> None:
        self.nodes, self._size = 0, per_day
        self._blocks: dict[int, _Block] = {}
        # The block that was last added to, which alone may be wider than it need be.
        self._open: _Block | None = None

    def add(self, periods: Ints, nodes: Ints, amounts: Floats, is_part: Flags) -> None:
        keys, rows = np.divmod(periods, self._size)
        for key in range(keys.min(initial=NEVER), keys.max(initial=-NEVER) + 1):
            if (is_in := keys == key).any():
                block = self._blocks.get(key) or self._blocks.setdefault(key, _Block(self._size))
                if self._open and self._open is not block:
                    self._open.narrow()
                self._open = block
                block.add(rows[is_in], nodes[is_in], amounts[is_in], is_part[is_in], self.nodes)

    def clear(self, start: int, end: int) -> None:
        for key, block, rows in list(self._between(start, end)):
            if rows == slice(0, self._size):
                del self._blocks[key]
            else:
                block.clear(rows)

    def renumber(self, numbers: Ints) -> None:
        """Gives each node its new number, or drops it if that is -1."""
        self.nodes = int((numbers >= 0).sum())
        for block in self._blocks.values():
            block.nodes = numbers[block.nodes]
            if len(kept := np.flatnonzero(block.nodes >= 0)) < len(block.nodes):
                block.keep(kept, block.nodes[kept])

    def read(self, start: int, end: int, nodes: Ints, dtype: type[np.floating] = np.float64) -> Floats:
        values = np.full((max(end - start, 0), len(nodes)), np.nan, dtype)
        for key, block, rows in self._between(start, end):
            first = key * self._size - start
            block.read(rows, block.columns(nodes, self.nodes), values[first + rows.start : first + rows.stop])
        return values

    def first_periods(self) -> Ints:
        """Of each node, or `NEVER`."""
        firsts = np.full(self.nodes, NEVER)
        for key, block in self._blocks.items():
            rows = block.firsts().astype(np.int64)
            np.minimum.at(firsts, block.nodes, np.where(rows < self._size, key * self._size + rows, NEVER))
        return firsts

    def has_reported(self, start: int, end: int) -> Flags:
        flags = np.zeros(self.nodes, bool)
        for _, block, rows in self._between(start, end):
            is_whole = rows == slice(0, self._size)
            is_found = block.firsts() < self._size if is_whole else block.is_reported(rows).any(axis=0)
            flags[block.nodes[is_found]] = True
        return flags

    def has_parts(self, start: int, end: int) -> Flags:
        """Whether any of a node's periods has come in parts, and so may have more to come."""
        flags = np.zeros(self.nodes, bool)
        for _, block, rows in self._between(start, end):
            if block.in_parts is not None:
                flags[block.nodes[block.in_parts[rows, :-1].any(axis=0)]] = True
        return flags

    def _between(self, start: int, end: int) -> Iterator[tuple[int, _Block, slice]]:
        first, last = start // self._size, (end - 1) // self._size
        for key, block in self._blocks.items():
            if first <= key <= last and start < end:
                yield key, block, slice(max(start - key * self._size, 0), min(end - key * self._size, self._size))


def _is_blank(values: np.ndarray) -> Flags:
    return np.isnan(values) if values.dtype.kind == "f" else values == _BLANKS[values.dtype]


def _as_floats(values: np.ndarray, into: Floats) -> Floats:
    into[:] = values
    if values.dtype.kind != "f" and (is_blank := _is_blank(values)).any():
        into[is_blank] = np.nan
    return into


def add_at(table: Floats, rows: Ints, columns: Ints, amounts: Floats) -> None:
    """Adds in place, with NaN taken as zero in the cells that get anything."""
    cells, flat = rows * table.shape[1] + columns, table.reshape(-1)
    flat[cells[np.isnan(flat[cells])]] = 0
    np.add.at(flat, cells, amounts)
