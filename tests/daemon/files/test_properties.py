import csv
import io
import json
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast.daemon.errors import UserError
from quaycast.daemon.files.reader import Reading, read_files
from quaycast.daemon.files.source import TableRows
from quaycast.daemon.files.table import Table
from quaycast.daemon.files.vocabulary import REQUIRED, fields_of
from quaycast.daemon.offline.columnar import decode_columns
from quaycast.daemon.offline.recording import record_rows, record_sources
from quaycast.operators.records.columns import ORIGIN
from quaycast.operators.records.decode import Provenance, decode_rows
from quaycast.operators.records.kinds import KINDS

HEADINGS = sorted({field for kind in REQUIRED for field in fields_of(kind)})
HEADINGS += ["Date", "Hour", "Year", "Day", "Jan", "Feb", "Mar", "Total", "Import", "Put CHE Name", "To Position", ""]
HEADINGS += ["2024-01", "2024-02", "2024-03", "13/01/2024", "14/01/2024", "15/01/2024", "1:00", "24:00"]
CELLS = [
    *(
        "",
        "",
        "A",
        "B",
        "0",
        "1",
        "24",
        "-1",
        "1,234",
        "1.234",
        "1,5",
        "1e999",
        "NaN",
        "true",
        "day",
        "Total",
        "Jan-09",
    ),
    *("2024", "2024-03", "2024-03-14", "2024-03-14 08:00", "2024-10-27 01:00", "2024-03-31 01:30", "01/02/03", "45365"),
    *("0001-01-01 00:00+14:00", "9999-12-31 24:00", "1710403200", "24-10-02 0533", "08:00", "V-A-1", "Y-T-1A1", "[]"),
    *('[{"origin": 1}]', "Europe/London", '"', "\n", "\0", "²", "٣"),
]
cells = st.sampled_from(CELLS) | st.text(max_size=6)
readings = st.builds(
    Reading,
    kind=st.none() | st.none() | st.sampled_from(list(REQUIRED)),
    dates=st.sampled_from([None, "dmy"]),
    duplicates=st.sampled_from([None, "sum", "skip", "first"]),
)


@st.composite
def grids(draw):
    known = draw(st.sampled_from([*REQUIRED.values(), ("time",), ("month",), ("node", "Date", *map(str, range(7)))]))
    headings = draw(st.permutations([*known, *draw(st.lists(st.sampled_from(HEADINGS), max_size=4))]))
    columns = [st.sampled_from(draw(st.lists(cells, min_size=1, max_size=3))) for _ in headings]
    return [headings, *draw(st.lists(st.tuples(*columns), max_size=6))]


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def as_workbook(rows):
    content = io.BytesIO()
    plain = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(content, plain) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return content.getvalue()


def saved(records, suffix):
    fields = list(dict.fromkeys(field for record in records for field in record))
    rows = [fields, *([record.get(field) for field in fields] for record in records)]
    if suffix == "jsonl":
        return "\n".join(map(json.dumps, records)).encode()
    if suffix == "parquet":
        return pd.DataFrame(records).to_parquet()
    return as_workbook(rows) if suffix == "xlsx" else as_csv(rows)


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def record(content, suffix, reading=None):
        (path := folder / f"data.{suffix}").write_bytes(content)
        return record_sources(read_files([path], reading or Reading(), lambda _: "Europe/London"))

    return record


@settings(max_examples=200)
@given(grids(), st.sampled_from(",;"), readings)
def test_any_table_gives_records_or_a_message(record, grid, separator, reading):
    with suppress(UserError):
        assert all(fault.reason for fault in record(as_csv(grid, separator), "csv", reading).rejections)


@given(st.binary(max_size=200), st.sampled_from(["csv", "jsonl", "xlsx", "parquet", "gz", "bz2", "xz", "zst", "zip"]))
def test_any_bytes_give_a_message(record, content, suffix):
    with pytest.raises(UserError):
        record(content, suffix)


SAMPLE = [{"node": "A", "time": f"2024-03-14T0{hour}:00", "volume": hour} for hour in range(3)]
SAVED = {suffix: saved(SAMPLE, suffix) for suffix in ("csv", "jsonl", "xlsx", "parquet")}


@settings(max_examples=150)
@given(st.sampled_from(list(SAVED)), st.floats(0, 1), st.binary(min_size=1, max_size=3))
def test_a_damaged_file_gives_records_or_a_message(record, suffix, where, damage):
    content = SAVED[suffix]
    place = int(where * len(content))
    with suppress(UserError):
        recording = record(content[:place] + damage + content[place + len(damage) :], suffix)
        assert recording.sites or recording.rejections


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | cells,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(HEADINGS), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=100)
@given(st.sampled_from(list(REQUIRED)), st.data())
def test_any_json_gives_records_or_a_message(record, kind, data):
    lines = data.draw(st.lists(st.fixed_dictionaries(dict.fromkeys(fields_of(kind)[:7], values)), max_size=3))
    with suppress(UserError):
        assert all(fault.reason for fault in record(saved(lines, "jsonl"), "jsonl").rejections)


names = st.text("abZ019é港 ,;\"'=<.-", min_size=1, max_size=8).map(str.strip).filter(bool)
amounts = st.integers(0, 10**9) | st.integers(0, 10**9).map(lambda number: number / 1000)
moments = st.datetimes(datetime(2020, 1, 1), datetime(2025, 1, 1)).map(lambda moment: moment.replace(microsecond=0))
times = moments.map(lambda moment: f"{moment.isoformat()}+05:30")
months = moments.map(lambda moment: f"{moment:%Y-%m}")
RECORDS = {
    "volumes": {"node": names, "time": times, "volume": amounts, "period": st.sampled_from(["hour", "day"])},
    "capacities": {"node": names, "capacity": amounts, "valid_from": times},
    "events": {"name": names, "from": times, "to": times, "node": names},
    "moves": {"container": names, "time": times, "quay_crane": names, "id": names, "twin": st.booleans()},
    "calls": {"call": names, "arrival": times, "discharge_moves": amounts, "load_moves": amounts, "vessel": names},
    "throughput": {"flow": names, "month": months, "teu": amounts, "site": names},
    "indicators": {"name": names, "month": months, "value": amounts.map(lambda n: -n), "site": names},
    "heartbeats": {"complete_until": times, "site": names},
    "sites": {"site": names, "timezone": st.just("Asia/Seoul"), "absent": st.just("zero")},
}


def stored(recording):
    assert not recording.rejections
    return {
        (site, kind): table.drop_columns([*ORIGIN.names, "appended"]).to_pylist()
        for site, tables in recording.sites.items()
        for kind, table in tables.items()
    }


@settings(max_examples=100)
@given(st.sampled_from(list(RECORDS)), st.sampled_from(list(SAVED)), st.data())
def test_any_record_survives_a_round_trip(record, kind, suffix, data):
    records = [data.draw(st.fixed_dictionaries(RECORDS[kind]))]
    assert stored(record(saved(records, suffix), suffix)) == stored(record_rows({kind: records}))


BY_LINE = [("offset", "ascending"), ("place", "ascending")]
VOLUME_CELLS = {
    "site": ["", "A", "B", "*"],
    "node": ["", "N", "7", "n" * 201],
    "time": ["", "2024-03-14", "2024-03-14T08:00:00", "2024-03-14T08:00:00+02:00", "1710403200", "1800-01-01"],
    "volume": ["", 0.0, 5.5, -1.0],
    "period": ["", "hour", "day", "week"],
    "id": ["", "1", "i" * 201],
    "deleted": ["", True, False],
}
CELLS = {
    "volumes": VOLUME_CELLS,
    "covariates": {name: VOLUME_CELLS[name] for name in ("site", "node", "time", "deleted")}
    | {"name": ["", "rain", "wind"], "known_from": VOLUME_CELLS["time"], "value": ["", 0.0, -2.5, 1e300]},
}


@settings(max_examples=100)
@given(st.sampled_from(list(CELLS)), st.integers(0, 4), st.integers(1, 60), st.integers(0, 999))
def test_records_checked_by_column_are_those_checked_by_row(kind, absent, count, seed):
    random = np.random.default_rng(seed)
    columns = {name: random.choice(np.array(cells, object), count) for name, cells in CELLS[kind].items()}
    lacking = random.choice(list(columns), absent).tolist()
    table = Table("a", np.sort(random.integers(1, 30, count)), {n: c for n, c in columns.items() if n not in lacking})

    def outcome(decoded):
        sites = {site: (rows.schema, rows.to_pylist()) for site, rows in decoded.sites.items() if len(rows)}
        return sites, sorted((fault.origin.offset, fault.reason) for fault in decoded.rejections)

    origin = Provenance(1_750_000_000_000, "a", 0, 0)
    by_row = decode_rows(KINDS[kind], origin, TableRows(table), "A")
    by_column = decode_columns(KINDS[kind], origin, table, "A")
    for decoded in (by_row, by_column):
        decoded.sites.update({site: rows.sort_by(BY_LINE) for site, rows in decoded.sites.items()})
    assert outcome(by_column) == outcome(by_row)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_records_survive_a_round_trip(record, suffix):
    plans = [
        {"valid_from": "2024-03-14", "routes": [{"origin": "A", "destination": "B", "volume": 1.5}]},
        {"valid_from": "2024-04-14", "routes": []},
    ]
    sites = [{"site": "A", "shifts": [{"name": "day", "start": "06:00", "hours": 12}]}]
    for kind, records in (("routes", plans), ("sites", sites)):
        assert stored(record(saved(records, suffix), suffix)) == stored(record_rows({kind: records}))
