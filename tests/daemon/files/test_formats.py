import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import date, datetime, time

import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from quaycast.daemon.errors import UserError
from quaycast.daemon.files import unpacking
from quaycast.daemon.files.reader import Reading, read_files

CLEAN = "node,time,volume\nKöln,2024-03-14 00:00,1234.5\nSouth,2024-03-14 01:00,7\n"
RECORDS = [
    {"node": "Köln", "time": "2024-03-14T00:00:00", "volume": 1234.5},
    {"node": "South", "time": "2024-03-14T01:00:00", "volume": 7.0},
]
TYPED = [["node", "time", "volume"], ["Köln", datetime(2024, 3, 14), 1234.5], ["South", datetime(2024, 3, 14, 1), 7]]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(f"{name}.csv", member)
    return content.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("ö", "o\u0308"),
        CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("node,time,volume", " NODE ,Time,Volume (parcels)"),
        CLEAN.replace("\nSouth", "\n\n,,\nnode,time,volume\nSouth"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Volumes, by hub, by hour\nSite:,Rhine\n\n" + CLEAN,
        "Where,,How much\n" + CLEAN,
        CLEAN + "Total,,1241.5\n",
    ],
)
def test_another_way_of_saving_gives_the_same_records(read, text):
    found = read(text)
    assert (found.records, found.faults) == (RECORDS, {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
        ("a.CSV.BZ2", bz2.compress(CLEAN.encode())),
        ("a.csv.xz", lzma.compress(CLEAN.encode())),
        ("a.csv.zst", pa.compress(CLEAN.encode(), "zstd", asbytes=True)),
        ("a.zip", zipped(a=CLEAN)),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("a.jsonl.gz", gzip.compress(json.dumps(RECORDS).encode())),
        ("a.json", json.dumps(RECORDS, indent=1)),
        ("a.xlsx", workbook(Hours=[["Report"], [], *TYPED], Empty=[])),
        ("a.parquet", pd.DataFrame(TYPED[1:], columns=TYPED[0]).to_parquet()),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_each_format_gives_the_same_records(read, name, content):
    assert read(content, name).records == RECORDS


def test_typed_cells_keep_their_meaning(read):
    days = [["node", "date", "volume"], [3183, date(2024, 3, 14), 1.234], [3184, date(2024, 3, 14), 2]]
    assert read(workbook(Days=days), "a.xlsx").records[0] == {"node": "3183", "time": "2024-03-14", "volume": 1.234}
    apart = [["node", "date", "time", "volume"], ["A", date(2024, 3, 14), time(8), 1]]
    assert read(workbook(Hours=apart), "a.xlsx").values("time") == ["2024-03-14T08:00:00"]


def test_sheets_are_tables_of_their_own(tmp_path, read):
    hours = [["time", "volume"], [datetime(2024, 3, 14, 8), 5]]
    (path := tmp_path / "a.xlsx").write_bytes(workbook(About=[["Made by"], ["planning"]], North=hours, South=hours))
    north, south = read_files([path], Reading())
    assert [row["node"] for source in (north, south) for _, row in source.rows] == ["North", "South"]
    assert "sheet=About" in south.notes[-1]
    assert read(None, "a.xlsx", ":sheet=South").values("node") == ["South"]
    with pytest.raises(UserError, match="it has About, North, South"):
        read(None, "a.xlsx", ":sheet=East")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_option(read, encoding):
    with pytest.raises(UserError, match=r"not UTF-8.*--encoding"):
        read(CLEAN.encode(encoding))
    assert read(None, encoding=encoding).records == read(None, suffix=f":encoding={encoding}").records == RECORDS


def test_bad_rows_are_listed_by_line_and_cost_no_other(read):
    found = read(
        'Title\n\nnode,time,volume\n"Two\nlines",2024-03-14 00:00,1\nA,2024-03-14 01:00,1,234\nA,soon,3\n'
        "A,2024-03-14 03:00,many\n,2024-03-14 04:00,5\n,2024-03-14 04:00,6\nA,2024-03-14 05:00,7\n"
    )
    assert found.lines == [4, 11]
    assert sorted(found.faults) == [6, 7, 8, 9, 10]
    assert "more cells" in found.faults[6]
    assert "'soon'" in found.faults[7]
    assert found.faults[8] == "`volume`: 'many' is not a number"


def test_a_broken_json_line_costs_no_other(read):
    found = read(f"{json.dumps(RECORDS[0])}\n{{oops\n\n{json.dumps(RECORDS[1])}\n", "a.jsonl")
    assert (found.records, found.lines, list(found.faults)) == (RECORDS, [1, 4], [2])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows of data"),
        ("a.csv", "node,time,volume\n", "no rows of data"),
        ("a.csv", CLEAN + '"East,2024-03-14 02:00,1\n', "quotation mark near line 4"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be unpacked"),
        ("a.zip", zipped(a=CLEAN, b=CLEAN), "holds 2 files"),
        ("a.xlsx", CLEAN, "cannot be read as a workbook"),
        ("a.parquet", CLEAN, "cannot be read as Parquet"),
        ("a.jsonl", CLEAN, "cannot be read as JSON Lines"),
        ("a.csv", CLEAN + "," * 30_000, "20,000 columns"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_an_unreadable_file_says_why(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx", "a.parquet"])
def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch, name):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 50_000)
    rows = [[f"{'n' * 150}{number}"] for number in range(1000)]
    content = {
        "a.csv.gz": gzip.compress(b"0" * 10**6),
        "a.zip": zipped(a="0" * 10**6),
        "a.xlsx": workbook(Big=rows),
        "a.parquet": pd.DataFrame(rows, columns=["node"]).to_parquet(),
    }[name]
    assert len(content) < 50_000
    with pytest.raises(UserError, match="more than 50,000 bytes"):
        read(content, name)


def test_a_stray_cell_far_out_is_refused_before_the_sheet_is_loaded(read):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "node")
        sheet.write("XFD1048576", "x")
    with pytest.raises(UserError, match="cells"):
        read(content.getvalue(), "a.xlsx")
