"""A backtest's three files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...operators.core.periods import Calendar
from ...operators.forecasting.metrics import score
from ..files.spreadsheets import write_csv
from ..report.backtest import render_report
from .backtest_warnings import BacktestWarnings
from .comparison import Comparison
from .forecast_tables import with_local_times

_CSV_COLUMNS = ["site", "series", "origin", "time", "lead", "forecast", "low", "high", "actual"]


class BacktestFiles:
    def __init__(self) -> None:
        self._jobs: dict[str, list[pd.DataFrame]] = {}

    def add(self, job: str, rows: pd.DataFrame, calendar: Calendar) -> None:
        if len(rows):
            self._jobs.setdefault(job, []).append(with_local_times(rows.assign(instant=rows["time"]), calendar))

    def write(
        self, folder: Path, warnings: BacktestWarnings, comparison: Comparison, notes: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Returns the scores, by job."""
        jobs = {job: pd.concat(frames, ignore_index=True) for job, frames in self._jobs.items()}
        scores = {job: score(rows) | warnings.scores(job) | comparison.scores(job) for job, rows in jobs.items()}
        # Only totals have a name, which tells apart shifts that start together.
        write_csv(
            pd.concat(rows.filter([*_CSV_COLUMNS, "name", *comparison.columns]) for rows in jobs.values()),
            folder / "forecasts.csv",
        )
        (folder / "scores.json").write_text(json.dumps(scores, indent=1, ensure_ascii=False), "utf-8")
        (folder / "report.html").write_text(render_report(jobs, scores, notes), "utf-8")
        return scores
