"""Finds the row of headings among titles and notes, and names the columns by it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .source import Reading
from .table import Column, Table
from .vocabulary import key, known_keys

# The headings are looked for in this many rows.
TOP_ROWS = 40


def likeness(row: Sequence[str], reading: Reading) -> tuple[int, int, int]:
    """How much a row looks like the headings: the names that we know, then words, then filled cells."""
    stated = {key(part) for theirs in reading.columns.values() for part in (theirs, *theirs.split("+"))}
    filled = [cell for cell in row if cell]
    known = {name for name in map(key, filled) if len(name) > 1 or not name.isascii()} & (known_keys() | stated)
    return len(known), sum(cell[0].isalpha() for cell in filled), len(filled)


def under_headings(table: Table, grid: Sequence[Column], reading: Reading) -> int:
    """Fills the table with the grid's rows of data. Returns the line of the headings."""
    is_filled = np.zeros(len(table), bool)
    for column in grid:
        is_filled |= column != ""
    if not is_filled.any():
        return 0
    top = np.flatnonzero(is_filled)[:TOP_ROWS].tolist()
    rows = [[str(column[row]) for column in grid] for row in top]
    place = _place_of_headings(rows, reading)
    headings, line = rows[place], int(table.lines[top[place]])
    # A row right above with several cells names groups of columns; one with a single cell is a title.
    is_grouped = place > 0 and top[place - 1] == top[place] - 1 and sum(map(bool, rows[place - 1])) > 1
    names = unique_names(_with_groups(headings, rows[place - 1]) if is_grouped else headings)
    # Exports that were pasted together repeat their headings.
    is_heading = np.ones(len(table), bool)
    for column, heading in zip(grid, headings, strict=True):
        is_heading &= column == heading
    table.columns = dict(zip(names, grid, strict=True))
    if place:
        table.note(f"the headings are on line {line}, and what is above them is not read.")
    table.keep(is_filled & ~is_heading & (table.lines > line))
    return line


def unique_names(headings: Sequence[str]) -> list[str]:
    """A repeated heading gets a number in brackets, which leaves its `key` the same."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for number, heading in enumerate(headings, 1):
        name = first = " ".join(heading.split()) or f"column {number}"
        while name in names:
            seen[first] += 1
            name = f"{first} ({seen[first] + 1})"
        names[name] = None
    return list(names)


def _place_of_headings(rows: list[list[str]], reading: Reading) -> int:
    scores = [likeness(row, reading) for row in rows]
    widest = max(filled for _, _, filled in scores)
    # A line of details such as `Site, Depot` may hold more known words than a wide table's headings do.
    return max(range(len(rows)), key=lambda row: (scores[row][0] > 2 or 2 * scores[row][2] > widest, scores[row]))


def _with_groups(headings: list[str], groups: list[str]) -> list[str]:
    counts = Counter(headings)
    names, group = [], ""
    for heading, above in zip(headings, groups, strict=True):
        group = above or group
        names.append(above if not heading else f"{group} {heading}" if counts[heading] > 1 else heading)
    return names
