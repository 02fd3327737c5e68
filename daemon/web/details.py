"""A job's sheets as named bytes, in pages, so that any replica finds any series without reading the others."""

import zlib
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from ...operators.core.periods import Calendar
from .columns import PackedColumn
from .sheets import Sheets
from .status import packed

# Every open warning of a site, the most pressing first.
WARNINGS = "warnings"

# A page of so many is about 60 KB, and is read in a few milliseconds.
_SERIES_A_PAGE = 200
_TIMES = ("time", "end")


class _Table(msgspec.Struct):
    # Its rows are in the order of the page's lines, and each line has so many.
    counts: list[int]
    columns: dict[str, PackedColumn]


class _Page(msgspec.Struct):
    # Compressed JSON: its series' lines of the listing.
    lines: bytes
    tables: dict[str, _Table]


class Details(NamedTuple):
    # A digest, which is equal for equal figures.
    edition: str = ""
    series: int = 0
    with_capacity: int = 0
    overloaded: int = 0
    fields: Mapping[str, bytes] = {}


def listing_field(job: str) -> str:
    return f"{job}/listing"


def page_field(job: str, series: str, count: int) -> str:
    return f"{job}/{_page_of(series, count)}"


def details_of(job: str, sheets: Sheets, lines: list[dict[str, Any]]) -> Details:
    places = np.array([_page_of(line["name"], len(lines)) for line in lines], int)
    in_order = [lines[at] for at in np.argsort(places, kind="stable").tolist()]
    names = pd.Index([line["name"] for line in in_order], dtype=object)
    used, sizes = np.unique(places, return_counts=True)
    spans = list(pairwise([0, *sizes.cumsum().tolist()]))
    pages = [_Page(packed(in_order[first:end]), {}) for first, end in spans]
    for name, rows in sorted(sheets.items()):
        for page, table in zip(pages, _tables(rows, names, spans), strict=True):
            page.tables[name] = table
    fields = {listing_field(job): packed(lines)}
    fields |= {f"{job}/{place}": msgspec.msgpack.encode(page) for place, page in zip(used, pages, strict=True)}
    digest = blake2b(b"".join(fields.values()), digest_size=8)
    counts = (sum(field in line for line in lines) for field in ("capacity", "overload_from"))
    return Details(digest.hexdigest(), len(names), *counts, fields=fields)


def _tables(rows: pd.DataFrame, names: pd.Index, spans: list[tuple[int, int]]) -> Iterator[_Table]:
    """For each span of `names`, their rows in order of time. Only a page's rows are ever copied."""
    codes, distinct = pd.factorize(rows["series"])
    # Those that have no line get the last number. NumPy sorts 16-bit numbers by radix, in linear time.
    numbers = (names.get_indexer(distinct) % (len(names) + 1)).astype(np.min_scalar_type(len(names)))[codes]
    order = np.argsort(rows["time"].to_numpy(), kind="stable")
    order = order[np.argsort(numbers[order], kind="stable")]
    counts = np.bincount(numbers, minlength=len(names))
    starts = np.append(0, counts.cumsum())
    columns = {str(name): values.to_numpy() for name, values in rows.items() if name != "series"}
    for first, end in spans:
        own = order[starts[first] : starts[end]]
        packed_columns = {name: PackedColumn.of(values[own]) for name, values in columns.items() if len(own)}
        yield _Table(counts[first:end].tolist(), packed_columns)


class PageReader:
    def __init__(self, data: bytes, calendar: Calendar) -> None:
        page = msgspec.msgpack.decode(data, type=_Page)
        lines: list[dict[str, Any]] = msgspec.json.decode(zlib.decompress(page.lines))
        self.lines = {line["name"]: (number, line) for number, line in enumerate(lines)}
        self._tables = {name: _unpacked(table, calendar) for name, table in page.tables.items()}

    def series(self, name: str) -> dict[str, Any]:
        """Its line, and each table as lists by column. A column or a table with nothing in it is left out."""
        number, line = self.lines[name]
        tables = {}
        for title, (starts, columns) in self._tables.items():
            rows = slice(starts[number], starts[number + 1])
            own = {column: values[rows] for column, values in columns.items()}
            if rows.start < rows.stop:
                tables[title] = {column: v.tolist() for column, v in own.items() if not pd.isna(v).all()}
        return {**line, "tables": tables}


def _unpacked(table: _Table, calendar: Calendar) -> tuple[list[int], dict[str, np.ndarray]]:
    starts = list(accumulate(table.counts, initial=0))
    columns = {name: column.values(starts[-1]) for name, column in table.columns.items()}
    return starts, columns | {
        name: np.array(calendar.texts(columns[name]), object) for name in _TIMES if name in columns
    }


def _page_of(series: str, count: int) -> int:
    return zlib.crc32(series.encode()) % (count // _SERIES_A_PAGE + 1)
