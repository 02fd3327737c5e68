"""Other people's forecasts: a Nixtla cross-validation table, a backtest's forecasts.csv, or a plain table."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import UserError
from .dates import parse_dates
from .formats import read_tables, table_of_frame
from .numbers import holds_numbers, parse_numbers
from .source import Reading
from .spreadsheets import from_text
from .table import Table, each, listed
from .vocabulary import key, names_of

_HEADINGS = {
    "site": ("site",),
    "series": ("series", "uniqueid", *names_of("volumes", "node"), "flow", "call"),
    "time": ("time", "ds", *names_of("volumes", "time"), "date", "month"),
    "origin": ("origin",),
    "cutoff": ("cutoff",),
    "actual": ("actual", "y"),
}
# Columns of numbers that are no forecasts. A heading that pandas left blank is its index.
_NOT_MODELS = ("index", "lead", "h", "horizon", "fold", "window")


class OtherForecasts(NamedTuple):
    """One model's. Times are text, since a time without an offset is in its site's zone."""

    name: str
    file: str
    # `series, time, forecast, low, high`, and whichever of `site, origin, cutoff, actual` the file has.
    rows: pd.DataFrame


def read_comparisons(files: Sequence[str | os.PathLike[str] | pd.DataFrame], reading: Reading) -> list[OtherForecasts]:
    found: dict[str, OtherForecasts] = {}
    for number, data in enumerate(files, 1):
        if isinstance(data, pd.DataFrame):
            tables = [table_of_frame("other" if len(files) == 1 else f"other {number}", data)]
        else:
            tables = read_tables(os.fspath(data), Path(data), reading)
        for other in (other for table in tables for other in _models_in(table, reading)):
            name = other.name if other.name not in found else f"{other.name} ({number})"
            found[name] = other._replace(name=name)
    return list(found.values())


def _models_in(table: Table, reading: Reading) -> Iterator[OtherForecasts]:
    by_key, columns = {key(heading): heading for heading in table.columns}, listed(table.columns, 30)
    fields = {
        field: heading
        for field, names in _HEADINGS.items()
        if (heading := reading.columns.get("node" if field == "series" else field)) in table.columns
        or (heading := next((by_key[name] for name in names if name in by_key), None))
    }
    models = _model_columns(table, [heading for heading in table.columns if heading not in fields.values()])
    if not (models and len(table) and {"series", "time"} <= fields.keys()):
        raise UserError(
            f"--compare {table.name} needs rows with `series, origin, time, forecast`, or Nixtla's "
            f"`unique_id, ds, cutoff` and a column for each model; its columns are {columns or 'none'}."
        )
    times = [fields[field] for field in ("time", "origin", "cutoff") if field in fields]
    for heading in times:
        table.columns[heading] = each(table.columns[heading], lambda cell: cell + "-01" * (cell[4:-2] == "-"))
    parse_dates(table, times, [], reading.dates)
    figures = [heading for own in models.values() for heading in own.values() if heading in table.columns]
    figures += [fields["actual"]] if "actual" in fields else []
    parse_numbers(table, figures, reading.decimal)
    if table.rejections:
        first = table.rejections[0]
        raise UserError(f"--compare {table.name}, line {first.origin.offset}: {first.reason}.")

    def numbers(heading: str) -> np.ndarray:
        return each(table.get(heading), lambda cell: np.nan if cell == "" else cell, float)

    shared = {
        field: numbers(heading) if field == "actual" else each(table.columns[heading], from_text)
        for field, heading in fields.items()
    }
    for name, own in models.items():
        rows = pd.DataFrame(shared | {field: numbers(heading) for field, heading in own.items()})
        yield OtherForecasts(name, table.name, rows.dropna(subset="forecast"))


def _model_columns(table: Table, headings: list[str]) -> dict[str, dict[str, str]]:
    """Each model's headings. A column called `forecast` is the file's one model, and is named after the file."""
    by_key = {key(heading): heading for heading in headings}
    if "forecast" in by_key:
        return {Path(table.name).stem: {field: by_key.get(field, field) for field in ("forecast", "low", "high")}}
    return {
        heading: {"forecast": heading, "low": _end(headings, heading, "lo"), "high": _end(headings, heading, "hi")}
        for heading in headings
        if not (
            key(heading) in _NOT_MODELS or heading in ("low", "high") or key(heading).startswith(("unnamed", "column"))
        )
        and not any(mark in heading for mark in ("-lo-", "-hi-"))
        and holds_numbers(table.columns[heading])
    }


def _end(headings: list[str], model: str, side: str) -> str:
    """NeuralForecast calls the point `MODEL-median`, and some of its releases write the level as 80.0."""
    name = f"{model.removesuffix('-median')}-{side}-80"
    return f"{name}.0" if f"{name}.0" in headings else name
