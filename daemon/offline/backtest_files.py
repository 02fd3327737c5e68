"""A backtest's three files."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ...operators.core.periods import Calendar
from ...operators.forecasting.metrics import score
from ..files.spreadsheets import write_csv
from ..report.backtest import render_report
from .about import About
from .backtest_warnings import BacktestWarnings
from .comparison import Comparison
from .forecast_tables import SHOWN_BESIDE, with_local_times

_CSV_COLUMNS = ["site", "series", "origin", "time", "lead", "forecast", "low", "high", "actual"]


class BacktestFiles:
    def __init__(self) -> None:
        self._jobs: dict[str, list[pd.DataFrame]] = {}
        self._zones: dict[str, str] = {}

    def add(self, job: str, rows: pd.DataFrame, calendar: Calendar) -> None:
        if len(rows):
            self._zones[rows["site"].iloc[0]] = calendar.zone.key
            self._jobs.setdefault(job, []).append(with_local_times(rows.assign(instant=rows["time"]), calendar))

    def write(self, folder: Path, warnings: BacktestWarnings, comparison: Comparison, about: About) -> dict[str, Any]:
        """Returns the scores, by job."""
        jobs = {job: pd.concat(frames, ignore_index=True) for job, frames in self._jobs.items()}
        scores = {job: score(rows) | warnings.scores(job) | comparison.scores(job) for job, rows in jobs.items()}
        # Only totals have a name, which tells apart shifts that start together.
        columns = [*_CSV_COLUMNS, "name", *comparison.columns, *SHOWN_BESIDE, "baseline_name"]
        write_csv(pd.concat(rows.filter(columns) for rows in jobs.values()).filter(columns), folder / "forecasts.csv")
        (folder / "scores.json").write_text(json.dumps(scores, indent=1, ensure_ascii=False), "utf-8")
        (folder / "report.html").write_text(render_report(jobs, scores, self._zones, about), "utf-8")
        return scores
