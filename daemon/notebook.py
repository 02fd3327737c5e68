"""quaycast for notebooks: DataFrames or files in, forecasts or a backtest out.

Data is understood exactly as the commands understand files, and the keywords are their options.
"""

import inspect
import logging
import os
import traceback
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import pandas as pd

from ..operators.core.periods import Calendar
from ..operators.forecasting.metrics import score
from .errors import UserError
from .files.reader import Data, Reading
from .offline.checks import check_time
from .offline.forecast_tables import TIME_COLUMNS, Question, check_totals
from .offline.inputs import Inputs
from .offline.notes import Reporter
from .offline.planning import answer
from .settings import load_settings

__all__ = ["Backtest", "DataWarning", "Options", "UserError", "backtest", "forecast"]

_BACKTEST_COLUMNS = ["job", "site", "series", "origin", "time", "lead", "forecast", "low", "high", "baseline", "actual"]

Totals = Literal["hour", "shift", "day", "week"]

log = logging.getLogger(__name__)


class DataWarning(UserWarning):
    """Rows were left out, or something about the data was assumed."""


class Options(TypedDict, total=False):
    """The options that the file commands share. `columns` maps our fields to the data's, as `--column` does."""

    config: str | os.PathLike[str]
    # Where a `live` site is stored.
    redis: str
    site: str
    timezone: str
    absent: Literal["zero", "missing"]
    country: str
    period: Literal["5min", "10min", "15min", "30min", "1h", "1d"]
    columns: Mapping[str, str]
    # Columns beside the volumes, as `--covariate` names them. The two keywords mean the same.
    covariates: str | Sequence[str]
    covariate: str | Sequence[str]
    kind: str
    encoding: str
    dates: Literal["dmy", "mdy", "ymd"]
    decimal: Literal["point", "comma"]
    duplicates: Literal["last", "first", "sum", "skip"]
    fiscal_year: Literal["start", "end"]
    # Rules of meaning, such as "counters".
    fix: str | Sequence[str]
    keep: str | Sequence[str]


@dataclass(frozen=True)
class Backtest:
    # A row for each series, origin and lead. `actual` is NaN where it never became known.
    forecasts: pd.DataFrame
    # By job, as in scores.json.
    scores: dict[str, dict[str, Any]]


def forecast(
    *data: Data,
    horizon: int | str | None = None,
    by: Totals | None = None,
    model: str | None = None,
    job: str | None = None,
    scenario: Data | Sequence[Data] | None = None,
    live: str | None = None,
    explain: bool = False,
    roster: bool = False,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """What comes after the history: a row for each series and lead, with the median and the 80% interval.

    Under a `scenario`, `attrs["overloads"]` lists the warnings that it changes.
    """
    inputs = _read(data, options, live, scenarios := _several(scenario, "scenario"))
    tables = answer(inputs, Question(by, explain, roster), [job] if job else None, horizon, model)
    for table in tables:
        for assumption in table.assumptions:
            inputs.note(table.forecasts["site"].iloc[0], assumption)
    rows = pd.concat([table.shown.assign(job=table.job) for table in tables], ignore_index=True)
    zone = _shared_zone([table.calendar for table in tables])
    times = {name: pd.to_datetime(rows[name], utc=True).dt.tz_convert(zone) for name in TIME_COLUMNS if name in rows}
    rows = rows.assign(**times).loc[:, ["job", *rows.columns.drop("job")]]
    if scenarios:
        rows.attrs["overloads"] = [
            {"site": table.forecasts["site"].iloc[0]} | change for table in tables for change in table.overloads or ()
        ]
    return rows


def backtest(
    *data: Data,
    since: str | date,
    horizon: int | str | None = None,
    every: int | str = 1,
    by: Totals | None = None,
    model: str | None = None,
    job: str | None = None,
    compare: Data | Sequence[Data] | None = None,
    **options: Unpack[Options],
) -> Backtest:
    """What would have been forecast at every `every`-th period from `since` on, beside what then happened."""
    check_time(start := since if isinstance(since, str) else since.isoformat())
    if not isinstance(every, str) and every < 1:
        raise UserError("`every` must be at least 1.")
    inputs = _read(data, options)
    check_totals(by, jobs := inputs.jobs([job] if job else None))
    comparison = inputs.read_comparison(_several(compare, "compare"))
    found = [
        (name, comparison.joined(name, rows, calendar), calendar)
        for name, rows, calendar in inputs.backtests(jobs, start, every, horizon, model, by=by)
    ]
    comparison.report()
    rows = pd.concat([rows.assign(job=name) for name, rows, _ in found], ignore_index=True)
    scores = {
        str(name): score(part) | inputs.warnings.scores(str(name)) | comparison.scores(str(name))
        for name, part in rows.groupby("job", sort=False)
    }
    zone = _shared_zone([calendar for _, _, calendar in found])
    times = {name: pd.to_datetime(rows[name], unit="s", utc=True).dt.tz_convert(zone) for name in ("origin", "time")}
    columns = [*_BACKTEST_COLUMNS, "model", "baseline_name", *(["name"] if "name" in rows else []), *comparison.columns]
    return Backtest(rows.assign(**times).loc[:, columns], scores)


def _several(data: Data | Sequence[Data] | None, keyword: str) -> list[Data]:
    several = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    if not all(isinstance(one, pd.DataFrame | str | os.PathLike) for one in several):
        raise TypeError(f"give `{keyword}` as a DataFrame or a path, or a list of them")
    return several  # pyright: ignore[reportReturnType]


def _read(data: Sequence[Data], options: Options, live: str | None = None, scenarios: Sequence[Data] = ()) -> Inputs:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}; there are {', '.join(Options.__annotations__)}")
    if (not data and live is None) or not all(isinstance(one, pd.DataFrame | str | os.PathLike) for one in data):
        raise TypeError("give the history as one or more DataFrames or paths")
    settling = (options.get(name) for name in ("encoding", "dates", "decimal", "duplicates"))
    reading = Reading(
        *(options.get("kind"), options.get("columns", {}), *settling),
        covariates=[*_names(options.get("covariates")), *_names(options.get("covariate"))],
        fiscal_year=options.get("fiscal_year"),
        fix=_names(options.get("fix")),
        keep=_names(options.get("keep")),
    )
    config = options.get("config")
    settings = load_settings(Path(config) if config else None, site=options.get("site"), redis=options.get("redis"))
    stated = {name: options.get(name) for name in ("timezone", "absent", "country")}
    reporter = Reporter(log.info, _warn, lambda sentences: _warn("\n".join(sentences)))
    return Inputs(
        data, reading, settings, stated, reporter, period=options.get("period"), live=live, scenarios=scenarios
    )


def _names(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _warn(text: str) -> None:
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    # The warning points at the user's own line.
    ours = takewhile(lambda frame: frame.f_globals.get("__name__", "").startswith("quaycast."), frames)
    warnings.warn(text, DataWarning, stacklevel=len(list(ours)) + 1)


def _shared_zone(calendars: Sequence[Calendar]) -> str:
    """A column has one zone, so sites in several give UTC."""
    zones = {calendar.zone.key for calendar in calendars}
    return zones.pop() if len(zones) == 1 else "UTC"
