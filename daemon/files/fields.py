"""From a table under its own headings to one with a column for each field, in the records' spellings."""

import re
import unicodedata
from functools import cache

import pyarrow as pa

from ...operators.records.columns import stored_schema, time_columns
from ...operators.records.kinds import KINDS
from ...operators.records.types import MOVE_COUNTS
from . import wide
from .covariates import CARRIED, as_figures, gives_only_covariates
from .dates import LOCAL_LENGTH, clear_placeholders, parse_dates, with_hours
from .layouts import Headings, Layout
from .navis import derive_fields
from .numbers import holds_numbers, parse_numbers
from .outlines import flatten
from .periods import move_to_starts, refuse_quarters, settle_fiscal_years, settle_periods, take_fiscal_labels
from .source import NESTED, Reading, nested
from .table import FLAGS, Column, Table, distinct, each, listed, quoted
from .vocabulary import IN_UTC, REQUIRED, fields_of, key, means_nothing

_NAMES = [("origin", "destination"), *zip(("site", "node", "flow", "name", "vessel", "quay_crane", "yard_crane"))]
_NAMES += zip(("group", "kind", "vehicle", "block", "berth"))
_LABELS = {*(name for names in _NAMES for name in names), "call", "container", "id", "send_to"}
_TELLING_FIELDS = 3
_ENDING = re.compile(r"^end(time|of)|(?<!week)end(ing|time|s)?$")
_MIDNIGHT = re.compile(r"[^:]{6,}[ T](24|0?0):00(:00)?$")
_WHOLE = re.compile(r"\d+\.0", re.ASCII)


def choose_layout(headings: Headings, stated_kind: str | None) -> Layout:
    kinds = [stated_kind] if stated_kind else list(REQUIRED)
    if not stated_kind and "time" in headings.layout("volumes").fields:
        # A region beside a node's figures only describes it.
        kinds.remove("groups")
    layout = headings.best(kinds)
    if not stated_kind:
        # Figures under any headings are volumes, unless the user says otherwise.
        kinds.remove("covariates")
    may_be_wide = (
        headings.listed or layout.kind == "groups" or (layout.kind == "throughput" and wide.has_flows(headings.table))
    )
    # A move log that lacks its containers has figures too, but they are no nodes.
    words = [name for name, *_ in layout.fields.values() if not holds_numbers(headings.samples[name])]
    if layout.missing and layout.kind not in wide.SHAPES and len(words) >= _TELLING_FIELDS:
        kinds = []
    if layout.missing or may_be_wide:
        widened = (wide.widen(headings, kind) for kind in wide.SHAPES if kind in kinds)
        # A withdrawal needs only its identity.
        is_usable = not layout.missing or (stated_kind and "deleted" in layout.fields)
        if not (found := next(filter(None, widened), layout if is_usable else None)):
            refuse_quarters(headings.table, headings.table.columns)
            raise headings.no_kind(layout)
        layout = found
    if layout.kind == "throughput":
        refuse_quarters(headings.table, layout.fields.get("month", ()))
    headings.check_unique(layout)
    if strange := layout.fixed.keys() - set(fields_of(layout.kind)):
        fields = ", ".join(fields_of(layout.kind))
        raise headings.table.error(f"{layout.kind} have no field {min(strange)!r}; they have {fields}.")
    _join_minutes(headings, layout)
    return layout


def layout_with_covariates(headings: Headings, reading: Reading, has_volumes_elsewhere: bool) -> Layout | None:
    """For a table of volumes that has a column that `--covariate` names, or one with nothing else but times."""
    table, whole = headings.table, headings.best([reading.kind] if reading.kind else list(REQUIRED))
    named = {column: name for name in reading.covariates for column in headings.find([name])}
    if not named or (not whole.missing and whole.kind not in ("volumes", "groups")):
        return None
    carried = {CARRIED + name: as_figures(table, column) for column, name in named.items()}
    known = [name for name in headings.layout("covariates").fields.get("known_from", ()) if name not in named]
    others = {name: cells for name, cells in table.columns.items() if name not in (*named, *known)}
    carried |= {"known_from": table.columns[known[0]]} if known else {}
    table.columns = others
    rest = Headings(table, dict(reading.columns), headings.fixed)
    layout = rest.layout("volumes")
    has_figures = any(holds_numbers(rest.samples[name]) for name in others if name not in layout.used)
    if "time" not in layout.fields or "volume" not in layout.missing or (has_figures and not has_volumes_elsewhere):
        layout = choose_layout(rest, "volumes")
    else:
        _join_minutes(rest, layout)
    table.columns |= carried
    layout.carried = list(carried)
    return layout


def _join_minutes(headings: Headings, layout: Layout) -> None:
    """Without their minutes, the parts of an hour would look like repeats."""
    minute, columns = headings.part("minute"), headings.table.columns
    parts = [name for name in layout.fields.get("time", ()) if name not in minute]
    if minute and len(parts) > 1 and parts[-1:] == headings.hour and all(map(str.isdigit, headings.samples[parts[-1]])):
        minutes = each(columns.pop(minute[0]), lambda cell: cell.zfill(2))
        columns[name := f"{parts[-1]}+{minute[0]}"] = columns.pop(parts[-1]) + ":" + minutes
        layout.fields["time"] = [*parts[:-1], name]


def to_fields(table: Table, layout: Layout, reading: Reading) -> None:
    if layout.kind == "moves":
        derive_fields(table, layout)
    used = set(layout.used)
    table.unused = [name for name, cells in table.columns.items() if name not in used and (cells != "").any()]
    table.summary = _summary(table, layout)
    flatten(table, layout)
    if layout.across:
        wide.lengthen(table, layout)
    months = layout.fields.get("month", ())
    has_spans = len(months) == 2 and take_fiscal_labels(table, months[0])
    fields = {name: _joined(table, layout, name) for name in fields_of(layout.kind) if name in layout.fields}
    fields |= {name: table.columns[name] for name in layout.carried}
    table.columns = fields | {name: table.filled(value) for name, value in layout.fixed.items()}
    times = [name for name in time_columns(KINDS[layout.kind]) if name in table.columns]
    clear_placeholders(table, times)
    why_ends = _why_ends(table, layout) if "period-ends" not in (*reading.keep, *reading.fix) else None
    parse_dates(table, times, [name for name in table.columns if name == "month"], reading.dates)
    if len(months) == 2:
        settle_fiscal_years(table, months[0], "end" if has_spans else reading.fiscal_year, has_spans)
    if why_ends:
        move_to_starts(table, why_ends)
    parse_numbers(table, [name for name in table.columns if name in _numbers_of(layout.kind)], reading.decimal)
    _parse_the_rest(table)
    for name in times:
        if any(IN_UTC.search(heading) for heading in layout.fields.get(name, ())):
            table.columns[name] = each(table.columns[name], lambda text: text + "+00:00" * (len(text) == LOCAL_LENGTH))
    if layout.kind == "volumes" and "period" not in table.columns and "volume" in table.columns:
        settle_periods(table)
    _refuse_incomplete(table, layout.kind)
    _note_lookalikes(table)


def _why_ends(table: Table, layout: Layout) -> str | None:
    """Why one column of volumes' times gives the ends of their periods, if it does."""
    if layout.kind != "volumes" or len(headings := layout.fields.get("time", ())) != 1:
        return None
    if _ENDING.search(key(headings[0])):
        return f"the heading is {headings[0]!r}"
    midnights = {found[1] for cell in distinct(table.columns["time"]) if (found := _MIDNIGHT.match(cell))}
    return "they run to 24:00 and none is 00:00" if midnights == {"24"} else None


def _summary(table: Table, layout: Layout) -> str:
    renamed = [
        f"{name}={'+'.join(found)}" for name, found in layout.fields.items() if list(map(key, found)) != [key(name)]
    ]
    how = [", ".join(renamed), wide.describe(layout) if layout.across else ""]
    if table.unused:
        how.append(f"not used: {listed(table.unused)}")
    details = "; ".join(filter(None, how))
    kind = "covariates" if layout.carried and not layout.across and "volume" in layout.missing else layout.kind
    return f"{table.name}: {len(table):,} row{'s' * (len(table) != 1)} of {kind}{details and f' ({details})'}."


def _joined(table: Table, layout: Layout, name: str) -> Column:
    parts = [table.columns[column] for column in layout.fields[name]]
    is_time = name in time_columns(KINDS[layout.kind])
    hours = parts.pop() if is_time and len(parts) in (2, 4) else None
    joined = parts[0]
    for part in parts[1:]:
        joined = joined + "-" + part
    if hours is None:
        return joined
    is_hourly = layout.kind in ("volumes", "covariates")
    return with_hours(table, joined, hours, is_hourly, bool(_ENDING.search(key(layout.fields[name][-1]))))


@cache
def _numbers_of(kind: str) -> set[str]:
    return {"volume", *(field.name for field in stored_schema(KINDS[kind]) if field.type == pa.float64())}


def _parse_the_rest(table: Table) -> None:
    for name in list(table.columns):
        if name in ("deleted", "twin"):
            table.parse(name, lambda cell: "" if means_nothing(cell) else FLAGS.get(cell.lower()), "yes or no")
        elif name in ("period", "absent", "kind"):
            table.columns[name] = each(table.columns[name], str.lower)
        elif name in NESTED:
            table.parse(name, lambda cell: cell if not cell or nested(cell) is not None else None, "a JSON array")
        elif name in _LABELS and len(cells := distinct(table.columns[name])) > 1 and all(map(_WHOLE.fullmatch, cells)):
            # A tool that took the names for numbers has saved them, and other files will have them plain.
            table.columns[name] = each(table.columns[name], lambda cell: cell.removesuffix(".0"))
            table.note(f"`{name}` {cells[0]} is read as {cells[0].removesuffix('.0')}, and the others likewise.")


def _refuse_incomplete(table: Table, kind: str) -> None:
    """Before duplicates are looked for, since a row that lacks a field is no rival to another."""
    for name in REQUIRED[kind] if kind != "sites" else ():
        if name in table.columns and name not in MOVE_COUNTS and (is_empty := table.columns[name] == "").any():
            is_excused = each(table.get("deleted"), bool, bool) | (table.get("routes") != "")
            is_excused |= gives_only_covariates(table) & (name != "time")
            table.refuse(is_empty & ~is_excused, lambda _, name=name: f"`{name}` is missing")


def _note_lookalikes(table: Table) -> None:
    for fields in _NAMES:
        seen: dict[str, str] = {}
        for name in (name for field in fields if field in table.columns for name in distinct(table.columns[field])):
            if (first := seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)) != name:
                table.note(
                    f"{quoted(first)} and {quoted(name)} are read as two names; if they are one, spell them alike."
                )
                break
