"""CSV, with any of the usual separators."""

import csv
import io
import re
from itertools import islice, repeat

import numpy as np
import pandas as pd

from ..errors import UserError
from .cells import tidied
from .headers import TOP_ROWS, likeness, under_headings
from .source import Reading
from .table import Table, each
from .unpacking import MAX_COLUMNS, check_size

_SEPARATORS = ",;\t|"


def read_delimited(name: str, text: str, reading: Reading) -> Table:
    check_size(name, rows=(count := text.count("\n") + (not text.endswith("\n"))))
    data = text.encode(errors="replace")

    def lines(first: int, most: int) -> list[str]:
        return [line.decode().removesuffix("\n") for line in islice(io.BytesIO(data), first, first + most)]

    check_size(name, line=len(max(io.BytesIO(data), key=len, default=b"").decode().removesuffix("\n")))
    top = [line for line in lines(0, 10 * TOP_ROWS) if line.strip()][:TOP_ROWS]
    separator = max(_SEPARATORS, key=lambda separator: _fitness(top, separator, reading))
    # Room for the longest row, so that one with too many cells can be named and the others still read.
    width = max(map(bytes.count, io.BytesIO(data), repeat(ord(separator))), default=0) + 1
    check_size(name, rows=count, columns=width)
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{separator * width}\n".encode() + data),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        place = re.search(r"(?:row|line) (\d+)", str(error))
        near = f" near line {place[1]}" if place else ""
        raise UserError(f"{name} cannot be read as CSV: a quotation mark{near} is not closed on its line.") from None
    grid = frame.to_numpy().T[:, 1:]
    numbers = np.arange(1, len(frame))
    if len(numbers) < count:
        breaks = np.sum([each(column, lambda cell: cell.count("\n"), int) for column in grid], axis=0)
        numbers += np.cumsum(breaks) - breaks
    table = Table(name, numbers, {}, separator)
    if line := under_headings(table, [tidied(column) for column in grid], reading):
        _refuse_overflow(table, _cells("\n".join(lines(line - 1, TOP_ROWS + 1)), separator))
    return table


def _cells(text: str, separator: str) -> list[str]:
    """Of the first row."""
    try:
        return next(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _fitness(top: list[str], separator: str, reading: Reading) -> tuple[int, int]:
    rows = [_cells(line, separator)[:MAX_COLUMNS] for line in top]
    known = max((likeness(row, reading)[0] for row in rows if len(row) > 1), default=0)
    return known, sum(map(len, rows))


def _refuse_overflow(table: Table, headings: list[str]) -> None:
    """A separator inside a value, as in an unquoted 1,234, moves every later cell under the wrong heading."""
    beyond = list(table.columns)[len(headings) :]
    is_long = np.zeros(len(table), bool)
    for name in beyond:
        is_long |= table.columns[name] != ""
    reason = (
        f"it has more cells than the {len(headings)} headings; put a value that holds {table.separator!r} in quotes"
    )
    table.refuse(is_long, lambda _: reason)
    for name in beyond:
        del table.columns[name]
