"""A job's sheets as named bytes, in pages, so that any replica finds any series without reading the others."""

import zlib
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from ...operators.core.arrow import pack, split, unpack
from ...operators.core.periods import Calendar
from .sheets import Sheets
from .status import as_json

# Every open warning of a site, the most pressing first.
WARNINGS = "warnings"

# A page of so many is about 100 KB, and is read in a few milliseconds.
_SERIES_A_PAGE = 200
_TIMES = ("time", "end")


class _Page(msgspec.Struct):
    # Compressed JSON: each series' number in the tables and its line of the listing, by its name.
    lines: bytes
    tables: dict[str, bytes]


class Details(NamedTuple):
    # A digest, which is equal for equal figures.
    edition: str = ""
    series: int = 0
    with_capacity: int = 0
    overloaded: int = 0
    fields: Mapping[str, bytes] = {}


def packed(value: object) -> bytes:
    return zlib.compress(as_json(value), 1)


def listing_field(job: str) -> str:
    return f"{job}/listing"


def page_field(job: str, series: str, count: int) -> str:
    return f"{job}/{_page_of(series, count)}"


def details_of(job: str, sheets: Sheets, lines: list[dict[str, Any]]) -> Details:
    names = pd.Index([line["name"] for line in lines], dtype=object)
    places = np.array([_page_of(name, len(names)) for name in names], np.int16)
    tables: dict[int, dict[str, bytes]] = {place: {} for place in np.unique(places).tolist()}
    digest = blake2b(listed := packed(lines), digest_size=8)
    for name, rows in sorted(sheets.items()):
        codes, distinct = pd.factorize(rows["series"])
        numbers = names.get_indexer(distinct).astype(np.int32)[codes]
        order = np.flatnonzero(numbers >= 0)
        order = order[np.lexsort((rows["time"].to_numpy()[order], numbers[order]))]
        table = pa.table({column: numbers if column == "series" else pa.array(rows[column]) for column in rows})
        for place, part in split(table.take(order), places[numbers[order]]) if len(order) else ():
            tables[place][name] = pack(part)
            digest.update(tables[place][name])
    fields = {listing_field(job): listed}
    for place, own in tables.items():
        held = {lines[at]["name"]: (at, lines[at]) for at in np.flatnonzero(places == place).tolist()}
        fields[f"{job}/{place}"] = msgspec.msgpack.encode(_Page(packed(held), own))
    counts = (sum(field in line for line in lines) for field in ("capacity", "overload_from"))
    return Details(digest.hexdigest(), len(names), *counts, fields=fields)


class PageReader:
    def __init__(self, data: bytes, calendar: Calendar) -> None:
        page = msgspec.msgpack.decode(data, type=_Page)
        self._calendar = calendar
        self.lines: dict[str, tuple[int, dict[str, Any]]] = msgspec.json.decode(zlib.decompress(page.lines))
        self._tables = {name: _columns(unpack(table)) for name, table in page.tables.items()}

    def series(self, name: str) -> dict[str, Any]:
        """Its line, and each table as lists by column. A column or a table with nothing in it is left out."""
        number, line = self.lines[name]
        tables = {}
        for title, columns in self._tables.items():
            rows = slice(*np.searchsorted(columns["series"], [number, number + 1]))
            own = {column: values[rows] for column, values in columns.items() if column != "series"}
            if rows.start < rows.stop:
                tables[title] = {column: self._listed(column, v) for column, v in own.items() if not pd.isna(v).all()}
        return {**line, "tables": tables}

    def _listed(self, column: str, values: np.ndarray) -> list[Any]:
        return self._calendar.texts(values) if column in _TIMES else values.tolist()


def _columns(table: pa.Table) -> dict[str, np.ndarray]:
    return {name: table[name].to_numpy() for name in table.column_names}


def _page_of(series: str, count: int) -> int:
    return zlib.crc32(series.encode()) % (count // _SERIES_A_PAGE + 1)
