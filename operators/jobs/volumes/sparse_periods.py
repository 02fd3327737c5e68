"""A table of periods by nodes that takes memory only for the days on which each node has reported."""

from collections.abc import Iterator

import numpy as np

from ...forecasting.numerics.arrays import Flags, Floats, Ints

NEVER = 2**40


class _Block:
    """Its last column is always blank, and stands for every node that it does not hold."""

    def __init__(self, size: int) -> None:
        self.nodes: Ints = np.empty(0, np.intp)
        self.values = np.full((size, 1), np.nan)
        self.in_parts = np.zeros((size, 1), bool)
        self._firsts: Ints | None = None

    def columns(self, nodes: Ints, count: int) -> Ints:
        places = np.full(count, -1)
        places[self.nodes] = np.arange(len(self.nodes))
        return places[nodes]

    def keep(self, columns: Ints, nodes: Ints) -> None:
        columns = np.append(columns, -1)
        self.values, self.in_parts = self.values.take(columns, axis=1), self.in_parts.take(columns, axis=1)
        self.nodes, self._firsts = nodes, None

    def add(self, rows: Ints, nodes: Ints, amounts: Floats, is_part: Flags, count: int) -> None:
        columns = self.columns(nodes, count)
        if (columns < 0).any():
            held = np.union1d(self.nodes, nodes[columns < 0])
            self.keep(self.columns(held, count), held)
            columns = self.columns(nodes, count)
        add_at(self.values, rows, columns, amounts)
        self.in_parts[rows[is_part], columns[is_part]] = True
        self._firsts = None

    def clear(self, rows: slice) -> None:
        self.values[rows], self.in_parts[rows], self._firsts = np.nan, False, None

    def firsts(self) -> Ints:
        if self._firsts is None:
            is_reported = ~np.isnan(self.values[:, :-1])
            self._firsts = np.where(is_reported.any(axis=0), is_reported.argmax(axis=0), NEVER)
        return self._firsts


class SparsePeriods:
    """Periods are counted from 1970, and nodes from zero. A period without a record is NaN."""

    def __init__(self, per_day: int) -> None:
        self.nodes, self._size = 0, per_day
        self._blocks: dict[int, _Block] = {}

    def add(self, periods: Ints, nodes: Ints, amounts: Floats, is_part: Flags) -> None:
        keys, rows = np.divmod(periods, self._size)
        for key in range(keys.min(initial=NEVER), keys.max(initial=-NEVER) + 1):
            if (is_in := keys == key).any():
                block = self._blocks.get(key) or self._blocks.setdefault(key, _Block(self._size))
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
            held = block.values[rows].take(block.columns(nodes, self.nodes), axis=1)
            values[key * self._size + rows.start - start :][: len(held)] = held
        return values

    def first_periods(self) -> Ints:
        """Of each node, or `NEVER`."""
        firsts = np.full(self.nodes, NEVER)
        for key, block in self._blocks.items():
            rows = block.firsts()
            np.minimum.at(firsts, block.nodes, np.where(rows < NEVER, key * self._size + rows, NEVER))
        return firsts

    def has_reported(self, start: int, end: int) -> Flags:
        flags = np.zeros(self.nodes, bool)
        for _, block, rows in self._between(start, end):
            is_whole = rows == slice(0, self._size)
            is_found = block.firsts() < NEVER if is_whole else ~np.isnan(block.values[rows, :-1]).all(axis=0)
            flags[block.nodes[is_found]] = True
        return flags

    def has_parts(self, start: int, end: int) -> Flags:
        """Whether any of a node's periods has come in parts, and so may have more to come."""
        flags = np.zeros(self.nodes, bool)
        for _, block, rows in self._between(start, end):
            flags[block.nodes[block.in_parts[rows, :-1].any(axis=0)]] = True
        return flags

    def _between(self, start: int, end: int) -> Iterator[tuple[int, _Block, slice]]:
        first, last = start // self._size, (end - 1) // self._size
        for key, block in self._blocks.items():
            if first <= key <= last and start < end:
                yield key, block, slice(max(start - key * self._size, 0), min(end - key * self._size, self._size))


def add_at(table: Floats, rows: Ints, columns: Ints, amounts: Floats) -> None:
    """Adds in place, with NaN taken as zero in the cells that get anything."""
    cells, flat = rows * table.shape[1] + columns, table.reshape(-1)
    flat[cells[np.isnan(flat[cells])]] = 0
    np.add.at(flat, cells, amounts)
