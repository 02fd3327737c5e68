"""Excel and OpenDocument workbooks."""

import io
import re
import warnings
import zipfile

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import UserError
from .cells import column_of
from .headers import under_headings
from .source import Reading
from .table import Table, listed
from .unpacking import DAMAGED, check_size, check_unpacked

# These were set by hand. A cell of the rectangle takes some 50 bytes, whether it is filled or not.
_ALWAYS_LOADED, _MOST_CELLS_PER_WRITTEN = 2_000_000, 50
_PLACE = re.compile(rb"""\sr=["']([A-Z]{1,7})(\d{1,12})["'][^>]{0,200}(?<!/)>""")
_SHEET = re.compile(rb"<table:table[\s>]")
_ROW_OR_CELL = re.compile(rb"<table:(?:covered-)?table-(row|cell)(?![\w-])([^<>]*)>")
_REPEATED = re.compile(rb"""-repeated\s*=\s*["']\+?(\d{1,18})""")


def read_workbook(name: str, content: bytes, reading: Reading) -> list[Table]:
    """A table for each visible sheet that is not empty, or for the one that is asked for."""
    try:
        _check_extent(name, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {sheet: _cells(name, book, sheet) for sheet in _chosen(name, book, reading.sheet)}
    except (CalamineError, *DAMAGED) as error:
        raise UserError(f"{name} cannot be read as a workbook: {error}.") from None
    sheets = {sheet: rows for sheet, rows in sheets.items() if rows}
    tables = []
    for sheet, rows in sheets.items():
        table = Table(f"{name}:sheet={sheet}" if len(sheets) > 1 else name, np.arange(1, len(rows) + 1), {})
        under_headings(table, [column_of(cells) for cells in zip(*rows, strict=True)], reading)
        tables.append(table)
    return tables


def _chosen(name: str, book: CalamineWorkbook, asked: str | None) -> list[str]:
    if asked is None:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if asked not in book.sheet_names:
        raise UserError(f"{name} has no such sheet; it has {listed(book.sheet_names, 20)}.")
    return [asked]


def _cells(name: str, book: CalamineWorkbook, sheet_name: str) -> list[list]:
    # Newer versions announce a change in how merged cells load, which are not used here.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        sheet = book.get_sheet_by_name(sheet_name)
    last_row, last_column = sheet.end or (0, 0)
    check_size(name, rows=last_row + 1, columns=last_column + 1)
    return sheet.to_python(skip_empty_area=False)


def _check_extent(name: str, content: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far out would take all memory."""
    if not content.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_unpacked(name, len(content), sum(member.file_size for member in archive.infolist()))
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            _check_rectangle(name, *_extent_of_excel(archive.read(member)))
        elif member == "content.xml":
            for sheet in _SHEET.split(archive.read(member)):
                _check_rectangle(name, *_extent_of_open_document(sheet))


def _check_rectangle(name: str, rows: int, columns: int, written: int) -> None:
    if rows * columns > max(_ALWAYS_LOADED, _MOST_CELLS_PER_WRITTEN * written):
        raise UserError(
            f"{name} has a sheet that reaches row {rows:,} and column {columns:,}, but few of those cells are written, "
            "which is past the limit. Delete the rows and columns beyond the table, or save it as CSV."
        )
    check_size(name, rows=rows, columns=columns)


def _extent_of_excel(xml: bytes) -> tuple[int, int, int]:
    """Its rows and columns, and how many cells the file spells out. One that has only a format takes no room."""
    places = _PLACE.findall(xml)
    letters = max({column for column, _ in places}, key=lambda found: (len(found), found), default=b"")
    columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return max((int(row) for _, row in places), default=0), columns, len(places)


def _extent_of_open_document(xml: bytes) -> tuple[int, int, int]:
    """It says how often a row or a cell is repeated, and ends each sheet with a million empty ones."""
    row = column = rows = columns = written = 0
    for tag in _ROW_OR_CELL.finditer(xml):
        count = int(found[1]) if (found := _REPEATED.search(tag[2])) else 1
        if tag[1] == b"row":
            row, column = row + count, 0
            continue
        column += count
        if b"value" in tag[2] or b"formula" in tag[2] or not tag[2].endswith(b"/"):
            rows, columns, written = row, max(columns, column), written + 1
    return rows, columns, written
