"""Forecasts as tables for people."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ...operators.core.job import Job
from ...operators.core.periods import DAY, HOUR, Calendar
from ...operators.jobs.catalogue import JOBS
from ..errors import UserError
from .playback import Playback

PERIODS = ("hour", "shift", "day")

_SHOWN = ["site", "series", "name", "origin", "time", "lead", "forecast", "low", "high", "mean", "headcount"]
# How much history a plot shows, by the job's period.
_RECENT = {"hour": 7 * DAY, "window": 12 * HOUR, "month": 3 * 366 * DAY, "arrival": 0}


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
        descriptor = JOBS[self.job]
        # Only totals have a name: `day`, or their shift's.
        what = (
            "totals: expected value" if "name" in self.forecasts else f"{descriptor.unit}: {descriptor.point_forecast}"
        )
        return f"{descriptor.title}, {what}, 80% interval ({self.calendar.zone.key})"

    @property
    def on_screen(self) -> pd.DataFrame:
        """Without what is the same on every row, and with times as a clock or a calendar shows them."""
        rows = self.shown.drop(columns=["site", "origin"])
        is_daily = "name" in rows and bool((rows["name"] == "day").all())
        example = "2025-03" if JOBS[self.job].period == "month" else "2025-03-22" if is_daily else "2025-03-22 08:00"
        rows = rows.assign(time=rows["time"].str[: len(example)].str.replace("T", " "))
        return rows.drop(columns="name") if is_daily else rows


def with_local_times(rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    return rows.assign(origin=calendar.texts(rows["origin"]), time=calendar.texts(rows["time"]))


def check_period(by: str, jobs: Iterable[str]) -> None:
    if by not in PERIODS:
        raise UserError(f"--by {by} is not hour, shift or day.")
    if by != "hour" and not any(JOBS[job].has_totals for job in jobs):
        raise UserError(f"--by {by} adds up hourly volumes; for those of a move log's machines, add --job equipment.")


def final_forecasts(playbacks: Iterable[Playback], by: str = "hour") -> list[ForecastTable]:
    """Each site's and job's forecasts from the end of the history. Says why, if there is none."""
    tables: list[ForecastTable] = []
    reasons: dict[str, None] = {}
    for playback in playbacks:
        tables += _of_site(playback, by)
        reasons |= dict.fromkeys(_why_none(playback, by))
    if not tables:
        raise UserError(f"There is nothing to forecast: {'; '.join(reasons) or 'every row was left out'}.")
    return tables


def _of_site(playback: Playback, by: str) -> Iterator[ForecastTable]:
    if not len(steps := playback.steps()):
        return
    playback.advance(int(steps[-1]), is_last=True)
    site, calendar = playback.site.name, playback.calendar
    for name, runner in playback.site.runners.items():
        if runner.running and (job := runner.running.job).watermark is not None:
            period = "day" if playback.is_daily(name) and by == "hour" else by
            totals = None if period == "hour" else job.totals(period)
            if len(rows := job.forecasts() if totals is None else totals):
                rows = with_local_times(rows.assign(site=site, instant=rows["time"]), calendar)
                rows = rows.astype({"series": object}).sort_values(["series", "lead"], kind="stable")
                # Hours are no history for totals.
                recent = _recent(job, _RECENT[JOBS[name].period] if totals is None else 0)
                recent = recent.assign(site=site, instant=recent["time"], time=calendar.texts(recent["time"]))
                yield ForecastTable(name, calendar, rows, recent, list(JOBS[name].remarks(job.view())))


def _recent(job: Job, seconds: int) -> pd.DataFrame:
    since = (job.watermark or 0) - seconds
    rows = job.actuals(since).loc[:, ["series", "time", "actual"]].astype({"series": object})
    return rows.loc[(rows["time"] >= since) & bool(seconds)]


def _why_none(playback: Playback, by: str) -> Iterator[str]:
    for name in playback.site.runners:
        descriptor, is_daily = JOBS[name], playback.is_daily(name)
        if descriptor.kinds[0] not in playback.timeline.rows:
            continue
        if is_daily and by == "shift":
            yield "the volumes are days' totals, so shifts need a file of hours too"
        elif is_daily or (descriptor.has_totals and by != "hour"):
            yield f"no whole {'day' if is_daily else by} lies within --horizon, which counts hours"
        else:
            yield descriptor.no_forecast_reason
