"""From a file of any format, or a DataFrame, to tables of text under their own headings."""

import io
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import UserError
from .cells import column_of, columns_of
from .delimited import read_delimited
from .headers import unique_names
from .source import Reading
from .table import Table
from .unpacking import check_size, unpack
from .workbooks import read_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
_NOT_JSON = (msgspec.MsgspecError, RecursionError)


def read_tables(name: str, path: Path, reading: Reading) -> list[Table]:
    content, suffix = unpack(path)
    if suffix in _WORKBOOKS:
        return read_workbook(name, content, reading)
    if suffix in (".parquet", ".pq"):
        return [_read_parquet(name, content)]
    text = _decode(name, content, reading.encoding)
    del content
    is_json = suffix in _JSON or text.startswith('{"')
    return [_read_json(name, text) if is_json else read_delimited(name, text, reading)]


def table_of_frame(name: str, frame: pd.DataFrame) -> Table:
    """Rows are numbered from 1. An index that has a name, or that holds times, counts as a column."""
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    headings = column_of(label[-1] if isinstance(label, tuple) else label for label in frame.columns)
    table = _numbered(name, np.arange(1, len(frame) + 1), headings.tolist(), columns_of(frame))
    table.zones = [str(dtype.tz) for dtype in frame.dtypes if isinstance(dtype, pd.DatetimeTZDtype)]
    return table


def _numbered(name: str, lines: np.ndarray, headings: list[str], columns: list[np.ndarray]) -> Table:
    table = Table(name, lines, dict(zip(unique_names(headings), columns, strict=True)))
    table.keep(np.any([np.zeros(len(lines), bool), *(column != "" for column in columns)], axis=0))
    return table


def _decode(name: str, content: bytes, encoding: str | None) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8").read()
    except LookupError:
        raise UserError(f"--encoding {encoding} is not known; try cp1252, gbk, cp949, cp932 or utf-16.") from None
    except UnicodeError:
        raise UserError(
            f"{name} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, "
            "or name its encoding with --encoding, such as cp1252, gbk, cp949, cp932 or utf-16."
        ) from None
    return text.removeprefix("\ufeff").replace("\0", "")


def _read_parquet(name: str, content: bytes) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_size(name, size, about.num_rows, about.num_columns)
        # As dictionaries, or a long text that every row repeats would be copied for each.
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=flat)
        return table_of_frame(name, file.read().to_pandas(integer_object_nulls=True))
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise UserError(f"{name} cannot be read as Parquet: {str(error).strip().rstrip('.')}.") from None


def _read_json(name: str, text: str) -> Table:
    """A line holds a record or an array of them, as a message does. So may the whole file."""
    # Before any is decoded, since a record takes far more memory than its text.
    check_size(name, rows=max(text.count("\n"), text.count("{")))
    decode = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]]).decode
    records: list[tuple[int, dict[str, Any]]] = []
    broken: list[tuple[int, str, Exception]] = []
    try:
        whole = decode(text)
        records += enumerate(whole if isinstance(whole, list) else [whole], 1)
    except _NOT_JSON:
        for number, line in enumerate(text.split("\n"), 1):
            try:
                found = decode(line) if line.strip() else []
                records += [(number, record) for record in (found if isinstance(found, list) else [found])]
            except _NOT_JSON as error:
                broken.append((number, line, error))
    if broken and not records:
        raise UserError(f"{name} cannot be read as JSON Lines; on line {broken[0][0]}: {broken[0][2]}.")
    fields = list(dict.fromkeys(field for _, record in records for field in record))
    check_size(name, rows=len(records), columns=len(fields))
    columns = [column_of(record.get(field) for _, record in records) for field in fields]
    table = _numbered(name, np.array([number for number, _ in records], int), column_of(fields).tolist(), columns)
    for number, line, error in broken:
        table.reject(number, line.encode(), f"it is not a JSON record ({error})")
    return table
