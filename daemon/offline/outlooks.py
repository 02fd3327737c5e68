"""Forecasts as tables for people."""

from collections.abc import Iterator

import pandas as pd

from ...operators.periods import Calendar
from .playback import Playback

_SHOWN = ["site", "series", "name", "origin", "time", "lead", "forecast", "low", "high", "mean", "headcount"]


def with_local_times(rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    return rows.assign(origin=calendar.texts(rows["origin"]), time=calendar.texts(rows["time"]))


def final_outlook(playback: Playback, by: str = "hour") -> Iterator[pd.DataFrame]:
    """Each job's forecasts from the end of the history."""
    if not len(steps := playback.steps()):
        return
    playback.advance(int(steps[-1]), is_last=True)
    for runner in playback.site.runners.values():
        if runner.running and (job := runner.running.job).frontier is not None:
            totals = None if by == "hour" else job.totals(by)
            if len(rows := job.outlook() if totals is None else totals):
                rows = with_local_times(rows, playback.calendar).assign(site=playback.site.name)
                rows = rows.astype({"series": object}).sort_values(["series", "lead"], kind="stable")
                yield rows.loc[:, [name for name in _SHOWN if name in rows]]
