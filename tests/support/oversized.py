"""Small files that stand for huge tables, and a command that is run on one with little memory."""

import gzip
import io
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import xlsxwriter

MEMORY_CAP = 10**9

_ODS = "application/vnd.oasis.opendocument.spreadsheet"
_SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def ods_cell(text, repeats=1):
    kind = f' office:value-type="string"><text:p>{text}</text:p></table:table-cell>' if text else "/>"
    return f'<table:table-cell table:number-columns-repeated="{repeats}"{kind}'


def ods_row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def ods(*rows):
    sheet = f'<office:spreadsheet><table:table table:name="A">{"".join(rows)}</table:table></office:spreadsheet>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", _ODS, zipfile.ZIP_STORED)
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        body = f"<office:body>{sheet}</office:body>"
        archive.writestr("content.xml", f"<office:document-content {_SPACES}>{body}</office:document-content>")
    return content.getvalue()


def _far_cell(rows, columns):
    return ods(
        ods_row(ods_cell("node")), ods_row(ods_cell(""), repeats=rows), ods_row(ods_cell("", columns), ods_cell("x"))
    )


def _far_excel_cell():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "node")
        sheet.write("AX1000000", "x")
    return content.getvalue()


def _repeated(first, part, last, megabytes):
    """Members of a gzip file follow each other, so this is quick to make."""
    return gzip.compress(first) + gzip.compress(part * (2**20 // len(part))) * megabytes + gzip.compress(last)


_RECORD = b'{"node":"a","time":"2024-01-01T00:00:00","volume":1}'
FILES = {
    "far-cell.ods": lambda: _far_cell(100_000, 1000),
    "few-columns.ods": lambda: _far_cell(1_000_000, 50),
    "repeated-cell.ods": lambda: ods(ods_row(ods_cell("x", 50), repeats=1_000_000)),
    "far-cell.xlsx": _far_excel_cell,
    "one-array.json.gz": lambda: _repeated(b"[", _RECORD + b",", _RECORD + b"]", 420),
    "one-line.csv.gz": lambda: _repeated(b"node,time,volume", b",1", b"", 500),
    "one-shorter-line.csv.gz": lambda: _repeated(b"", b",", b"", 15),
    "empty-lines.csv.gz": lambda: _repeated(b"node,time,volume", b"\n", b"", 15),
}


def forecast_with_little_memory(path: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [Path(sys.executable).with_name("quaycast"), "forecast", path],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        timeout=300,
        check=False,
    )
