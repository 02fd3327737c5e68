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
from .unpacking import DAMAGED, check_size

_LAST_ROW = re.compile(rb'<row r="(\d{1,9})"')
_FAR_COLUMN = re.compile(rb'<c r="([A-Z]{2,3})\d')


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
    check_size(name, size=sum(member.file_size for member in archive.infolist()))
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            xml = archive.read(member)
            letters = max(set(_FAR_COLUMN.findall(xml)), key=lambda found: (len(found), found), default=b"Z")
            columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
            check_size(name, rows=max(map(int, _LAST_ROW.findall(xml)), default=0), columns=columns)
