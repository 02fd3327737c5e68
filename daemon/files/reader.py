"""From files and DataFrames to rows in the records' own field names and spellings.

`formats` gives tables of text, `fields` finds out what their columns mean and parses them, and `clocks`,
`duplicates` and `plans` settle what concerns several rows. The records' own checks come after, as for messages.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...operators.core.settings import Assumed
from ...operators.records.kinds import KINDS
from ...operators.records.types import check_place
from ...operators.records.upgrade import closure_note
from ..errors import UserError
from .clocks import ZoneOf, settle_clock_changes, zones_of_offsets
from .covariates import CARRIED, nodes_by_site, split_off
from .duplicates import settle_duplicates
from .fields import choose_layout, layout_with_covariates, to_fields
from .formats import read_tables, table_of_frame
from .layouts import Headings, NoKindError
from .plans import PlanRows, date_plans, refuse_broken_routes
from .scenarios import allow_partial_calls, date_from_the_origin
from .source import Reading, RecordSource, TableRows
from .table import Table, as_text, each, listed

__all__ = ["Data", "Reading", "RecordSource", "read_file", "read_files"]

# A DataFrame, or `PATH` with any number of `:field=value` and `:option=value` after it.
Data = str | os.PathLike[str] | pd.DataFrame

_SUFFIX = re.compile(r":([a-z_0-9]+)=")
_FILE_OPTIONS = ("sheet", "encoding", "dates", "decimal", "duplicates", "fiscal_year")


@dataclass
class _ParsedTable:
    table: Table
    kind: str
    reading: Reading


def read_files(files: Sequence[Data], reading: Reading, zone_of: ZoneOf = lambda _: "UTC") -> list[RecordSource]:
    """A source for each table. Raises `UserError` for whatever is not a fault of single rows."""
    opened = [_open(data, number, reading) for number, data in enumerate(files, 1)]
    every_sheet = [headings for sheets, _ in opened for headings in sheets]
    columns = listed(dict.fromkeys(name for headings in every_sheet for name in headings.table.columns), 30)
    _check_columns_exist(reading, every_sheet, columns)
    has_volumes = bool(reading.covariates) and any(
        not headings.layout("volumes").missing for sheets, _ in opened for headings in sheets
    )
    parsed_tables = [parsed for sheets, its in opened for parsed in _understand(sheets, its, has_volumes)]
    _check_covariates_exist(reading, parsed_tables, columns)
    routes, volumes = ([one.table for one in parsed_tables if one.kind == kind] for kind in ("routes", "volumes"))
    date_plans(routes, volumes)
    zones, nodes = dict(_stated_zones(parsed_tables)), nodes_by_site(volumes if reading.covariates else [])
    history = [parsed.table for parsed in parsed_tables if parsed.kind in ("volumes", "moves", "calls")]
    shown = zones_of_offsets(history, lambda site: site not in zones and zone_of(site) is Assumed.ZONE)
    return [
        replace(source, zones=shown)
        for parsed in parsed_tables
        for source in _finish(parsed, lambda site: zones.get(site) or shown.get(site) or zone_of(site), nodes)
    ]


def read_scenario_files(files: Sequence[Data], reading: Reading, zone_of: ZoneOf) -> list[RecordSource]:
    """The options of the history's files apply as far as they fit, but for `kind`."""
    parsed_tables = []
    for number, data in enumerate(files, 1):
        sheets, its = _open(data, number, replace(reading, kind=None), may_be_empty=True)
        for headings in sheets:
            allow_partial_calls(headings)
        parsed_tables += _understand(sheets, its, has_volumes=True) if sheets else []
    for parsed in parsed_tables:
        if parsed.kind == "routes":
            date_from_the_origin(parsed.table)
    nodes = nodes_by_site([parsed.table for parsed in parsed_tables if parsed.kind == "volumes"])
    return [source for parsed in parsed_tables for source in _finish(parsed, zone_of, nodes)]


def read_file(file: Data, reading: Reading, zone_of: ZoneOf = lambda _: "UTC") -> RecordSource:
    """For a file with one table."""
    source, *others = read_files([file], reading, zone_of)
    if others:
        raise UserError(f"{file} has several sheets; choose one, as in {source.name}.")
    return source


def _open(data: Data, number: int, reading: Reading, may_be_empty: bool = False) -> tuple[list[Headings], Reading]:
    fixed: dict[str, str] = {}
    if isinstance(data, pd.DataFrame):
        tables = [table_of_frame(name := f"DataFrame {number}", data)]
    else:
        argument = os.fspath(data)
        path, *pairs = [argument] if os.path.exists(argument) else _SUFFIX.split(argument)
        fixed = dict(zip(pairs[::2], map(as_text, pairs[1::2]), strict=True))
        reading = replace(reading, **{option: fixed.pop(option) for option in _FILE_OPTIONS if option in fixed})
        tables = read_tables(name := as_text(argument), Path(path), reading)
    if not any(len(table) for table in tables):
        faults = [rejection for table in tables for rejection in table.rejections]
        why = f"; on line {faults[0].origin.offset}, {faults[0].reason}" if faults else ""
        if faults or not may_be_empty:
            raise UserError(f"{name} has no rows of data{why}.")
    return [Headings(table, dict(reading.columns), fixed) for table in tables if len(table)], reading


def _check_columns_exist(reading: Reading, sheets: list[Headings], columns: str) -> None:
    for field, theirs in reading.columns.items():
        if not any(field in headings.matched for headings in sheets):
            raise UserError(f"--column {field}={theirs} matches no file; the columns are {columns}.")


def _check_covariates_exist(reading: Reading, parsed_tables: list[_ParsedTable], columns: str) -> None:
    for name in reading.covariates:
        tables = [parsed.table for parsed in parsed_tables if parsed.kind in ("volumes", "covariates")]
        if not any(CARRIED + name in table.columns or (table.get("name") == name).any() for table in tables):
            raise UserError(f"--covariate {name} matches no column beside volumes; the columns are {columns}.")


def _understand(sheets: list[Headings], reading: Reading, has_volumes: bool) -> list[_ParsedTable]:
    """A workbook's sheets of notes or charts are passed over, as long as one holds records."""
    parsed_tables, refusals = [], []
    for headings in sheets:
        try:
            layout = layout_with_covariates(headings, reading, has_volumes) if reading.covariates else None
            layout = layout or choose_layout(headings, reading.kind)
        except NoKindError as error:
            refusals.append(error)
            continue
        to_fields(headings.table, layout, reading)
        parsed_tables.append(_ParsedTable(headings.table, layout.kind, reading))
    if not parsed_tables:
        raise refusals[0]
    parsed_tables[-1].table.notes += [f"A sheet is not read: {refusal}" for refusal in refusals]
    return parsed_tables


def _stated_zones(parsed_tables: list[_ParsedTable]) -> Iterator[tuple[str, str]]:
    for table in (parsed.table for parsed in parsed_tables if parsed.kind == "sites"):
        for site, zone in zip(table.get("site"), table.get("timezone"), strict=True):
            with suppress(ValueError):
                check_place(zone, None)
                yield site, zone


def _finish(parsed: _ParsedTable, zone_of: ZoneOf, nodes: dict[str, set[str]]) -> Iterator[RecordSource]:
    table, kind, duplicates = parsed.table, parsed.kind, parsed.reading.duplicates
    if kind == "calls" and "call" not in table.columns:
        _name_calls(table)
        # Without an id, nothing says that the later of two rows corrects the earlier.
        duplicates = duplicates or "skip"
    if kind == "routes":
        refuse_broken_routes(table)
    settle_clock_changes(table, kind, zone_of)
    covariates = split_off(table, parsed.reading, nodes)
    settle_duplicates(table, kind, duplicates)
    if kind == "events" and (note := closure_note(row for _, row in TableRows(table))):
        table.note(note)
    rows = PlanRows(table) if kind == "routes" else TableRows(table)
    yield RecordSource(table.name, KINDS[kind], rows, table.rejections, table.summary, table.notes)
    if (found := covariates) is not None:
        yield RecordSource(
            found.name, KINDS["covariates"], TableRows(found), found.rejections, found.summary, found.notes
        )


def _name_calls(table: Table) -> None:
    vessels, arrivals = table.get("vessel"), table.get("arrival")
    arrivals = each(np.where(arrivals != "", arrivals, table.get("planned_arrival")), lambda time: time[:16])
    table.columns["call"] = np.where((vessels != "") & (arrivals != ""), vessels + " " + arrivals, "")
    table.note("no column names the call, so each is named by its vessel and arrival.")
