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


class Outlook(NamedTuple):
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
    if by != "hour" and not any(JOBS[job].period == "hour" for job in jobs):
        raise UserError(f"--by {by} adds up hourly volumes; for those of a move log's machines, add --job equipment.")


def final_outlooks(playbacks: Iterable[Playback], by: str = "hour") -> list[Outlook]:
    """Each site's and job's forecasts from the end of the history. Says why, if there is none."""
    outlooks: list[Outlook] = []
    reasons: dict[str, None] = {}
    for playback in playbacks:
        outlooks += _of_site(playback, by)
        reasons |= dict.fromkeys(_why_none(playback, by))
    if not outlooks:
        raise UserError(f"There is nothing to forecast: {'; '.join(reasons) or 'every row was left out'}.")
    return outlooks


def _of_site(playback: Playback, by: str) -> Iterator[Outlook]:
    if not len(steps := playback.steps()):
        return
    playback.advance(int(steps[-1]), is_last=True)
    site, calendar = playback.site.name, playback.calendar
    for name, runner in playback.site.runners.items():
        if runner.running and (job := runner.running.job).watermark is not None:
            period = "day" if name == "volumes" and playback.timeline.is_daily and by == "hour" else by
            totals = None if period == "hour" else job.totals(period)
            if len(rows := job.forecasts() if totals is None else totals):
                rows = with_local_times(rows.assign(site=site, instant=rows["time"]), calendar)
                rows = rows.astype({"series": object}).sort_values(["series", "lead"], kind="stable")
                # Hours are no history for totals.
                recent = _recent(job, _RECENT[JOBS[name].period] if totals is None else 0)
                recent = recent.assign(site=site, instant=recent["time"], time=calendar.texts(recent["time"]))
                yield Outlook(name, calendar, rows, recent, list(_year_totals(job)))


def _year_totals(job: Job) -> Iterator[str]:
    for flow, year in job.view().get("years", {}).items():
        total = f"{year['forecast']:,.0f} TEU ({year['low']:,.0f} to {year['high']:,.0f})"
        yield f"{flow}, {year['from']} to {year['to']}: {total}, by {year['model']}. {year['fallback'] or ''}".strip()


def _recent(job: Job, seconds: int) -> pd.DataFrame:
    since = (job.watermark or 0) - seconds
    rows = job.actuals(since).loc[:, ["series", "time", "actual"]].astype({"series": object})
    return rows.loc[(rows["time"] >= since) & bool(seconds)]


def _why_none(playback: Playback, by: str) -> Iterator[str]:
    timeline = playback.timeline
    if timeline.is_daily and by == "shift":
        yield "the volumes are days' totals, so shifts need a file of hours too"
    elif timeline.is_daily or ("volumes" in timeline.rows and by != "hour"):
        yield f"no whole {'day' if timeline.is_daily else by} lies within --horizon, which counts hours"
    elif "calls" in timeline.rows:
        yield (
            "every call has ended, so add the coming ones with a `planned_arrival` and no `departure`, "
            "or score past ones with `quaycast backtest`"
        )
    elif timeline.rows:
        yield "there is too little history"
