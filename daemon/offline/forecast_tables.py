"""Forecasts as tables for people."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ...operators.core.job import Job
from ...operators.core.periods import DAY, HOUR, Calendar
from ...operators.jobs.catalogue import JOBS
from ..errors import UserError
from .playback import Playback

_TOTALS = ("hour", "shift", "day", "week")

_SHOWN = ["site", "series", "name", "origin", "time", "lead", "forecast", "low", "high", "mean", "headcount"]
# How much history a plot shows, by the job's period. Periods below an hour show a day.
_RECENT = {"hour": 7 * DAY, "window": 12 * HOUR, "month": 3 * 366 * DAY, "arrival": 0, "day": 91 * DAY}


class ForecastTable(NamedTuple):
    """One job's forecasts at one site. Both tables have local `time` and its `instant`."""

    job: str
    calendar: Calendar
    forecasts: pd.DataFrame
    recent: pd.DataFrame
    # Sentences for what a table of leads cannot hold.
    remarks: Sequence[str] = ()

    @property
    def shown(self) -> pd.DataFrame:
        return self.forecasts.loc[:, [name for name in _SHOWN if name in self.forecasts]]

    @property
    def title(self) -> str:
        descriptor = JOBS[self.job].over(self.forecasts["period"].iloc[0])
        # Only totals have a name: their shift's, or such as `day`.
        what = (
            "totals: expected value" if "name" in self.forecasts else f"{descriptor.unit}: {descriptor.point_forecast}"
        )
        return f"{descriptor.title}, {what}, 80% interval ({self.calendar.zone.key})"

    @property
    def on_screen(self) -> pd.DataFrame:
        """Without what is the same on every row, and with times as a clock or a calendar shows them."""
        rows = self.shown.drop(columns=["site", "origin"])
        period = self.forecasts["period"].iloc[0]
        example = {"month": "2025-03", "day": "2025-03-22", "week": "2025-03-22"}.get(period, "2025-03-22 08:00")
        rows = rows.assign(time=rows["time"].str[: len(example)].str.replace("T", " "))
        return rows if period == "shift" else rows.drop(columns="name", errors="ignore")


def with_local_times(rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    return rows.assign(origin=calendar.texts(rows["origin"]), time=calendar.texts(rows["time"]))


def check_totals(by: str | None, jobs: Iterable[str]) -> None:
    if by is not None and by not in _TOTALS:
        raise UserError(f"--by {by} is not hour, shift, day or week.")
    if by not in (None, "hour") and not any(JOBS[job].has_totals or JOBS[job].row_span == by for job in jobs):
        raise UserError(f"--by {by} adds up hourly volumes; for those of a move log's machines, add --job equipment.")


def final_forecasts(playbacks: Iterable[Playback], by: str | None = None) -> list[ForecastTable]:
    """Each site's and job's forecasts from the end of the history. Says why, if there is none."""
    tables: list[ForecastTable] = []
    reasons: dict[str, None] = {}
    for playback in playbacks:
        tables += _of_site(playback, by)
        reasons |= dict.fromkeys(_why_none(playback, by))
    if not tables:
        raise UserError(f"There is nothing to forecast: {'; '.join(reasons) or 'every row was left out'}.")
    return tables


def _of_site(playback: Playback, by: str | None) -> Iterator[ForecastTable]:
    if not len(steps := playback.steps()):
        return
    shown_by = {name: _shown_by(playback, name, by) for name in playback.site.runners}
    playback.advance(int(steps[-1]), is_last=True)
    site, calendar = playback.site.name, playback.calendar
    for name, runner in playback.site.runners.items():
        if runner.running and (job := runner.running.job).watermark is not None:
            period = shown_by[name]
            totals = job.totals(period) if period else None
            if len(rows := job.forecasts() if totals is None else totals):
                rows = playback.labelled(name, rows.assign(site=site, instant=rows["time"]), period)
                rows = with_local_times(rows, calendar)
                rows = rows.astype({"series": object}).sort_values(["series", "lead"], kind="stable")
                # Shorter periods are no history for totals.
                recent = _recent(job, _RECENT.get(runner.period, DAY) if period in (None, runner.period) else 0)
                recent = recent.assign(site=site, instant=recent["time"], time=calendar.texts(recent["time"]))
                yield ForecastTable(name, calendar, rows, recent, list(JOBS[name].remarks(job.view())))


def _shown_by(playback: Playback, job: str, by: str | None) -> str | None:
    """Days that nobody has stated as the period are shown as totals."""
    is_unstated = playback.period(job) == "day" and not playback.site.history.settings.volumes.period
    return playback.totals_by(job, by) or ("day" if is_unstated else None)


def _recent(job: Job, seconds: int) -> pd.DataFrame:
    since = (job.watermark or 0) - seconds
    rows = job.actuals(since).loc[:, ["series", "time", "actual"]].astype({"series": object})
    return rows.loc[(rows["time"] >= since) & bool(seconds)]


def _why_none(playback: Playback, by: str | None) -> Iterator[str]:
    for name in playback.site.runners:
        if JOBS[name].kinds[0] in playback.timeline.rows:
            yield no_whole_total(by) if playback.totals_by(name, by) else JOBS[name].no_forecast_reason


def no_whole_total(by: str | None) -> str:
    span = "week, from a Monday," if by == "week" else by
    return f"no whole {span} lies within --horizon, which counts hours or the stated periods; try --horizon 14d"
