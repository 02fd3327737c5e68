"""Forecasts as a CSV file or a page of plots."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..errors import UserError
from ..offline.forecast_tables import ForecastTable
from ..report.forecast import render_forecast
from .spreadsheets import write_csv

_PAGES = (".html", ".htm")
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".png", ".svg", ".jpg", ".pdf")


def check_target(path: Path, inputs: Sequence[str], has_plots: bool = True) -> None:
    """Before the work, so that none is lost."""
    if path.is_dir() or path.suffix.lower() in _NOT_WRITTEN:
        raise UserError(f"--out {path} should name a .csv file, or an .html file for plots.")
    if path.suffix.lower() in _PAGES and not has_plots:
        raise UserError(f"--out {path} should name a .csv file, since a roster has no plots.")
    if not path.parent.is_dir():
        raise UserError(f"--out {path}: there is no folder {path.parent}.")
    if path.resolve() in {Path(name).resolve() for file in inputs for name in (file, file.rsplit(":", 1)[0])}:
        raise UserError(f"--out {path} would overwrite the history; choose another name.")


def write_forecasts(tables: Sequence[ForecastTable], path: Path, notes: Sequence[str] = ()) -> None:
    if path.suffix.lower() not in _PAGES:
        write_csv(pd.concat([table.shown for table in tables], ignore_index=True), path)
        return
    jobs = {}
    for job in dict.fromkeys(table.job for table in tables):
        own = [table for table in tables if table.job == job]
        recent = [table.recent for table in own if len(table.recent)] or [own[0].recent]
        jobs[job] = (
            pd.concat(recent, ignore_index=True),
            pd.concat([table.forecasts for table in own], ignore_index=True),
        )
    has_sites = len({table.forecasts["site"].iloc[0] for table in tables}) > 1
    remarks = [
        f"{table.forecasts['site'].iloc[0]}: " * has_sites + remark
        for table in tables
        for remark in (*table.assumptions, *table.remarks)
    ]
    path.write_text(render_forecast(jobs, [*notes, *remarks]), "utf-8")
