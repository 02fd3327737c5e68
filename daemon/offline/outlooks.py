"""Forecasts as tables for people."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from ...operators.catalogue import JOBS
from ...operators.job import Job
from ...operators.periods import DAY, HOUR, Calendar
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

    @property
    def shown(self) -> pd.DataFrame:
        return self.forecasts.loc[:, [name for name in _SHOWN if name in self.forecasts]]


def with_local_times(rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    return rows.assign(origin=calendar.texts(rows["origin"]), time=calendar.texts(rows["time"]))


def check_period(by: str) -> None:
    if by not in PERIODS:
        raise UserError(f"--by {by} is not hour, shift or day.")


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
        if runner.running and (job := runner.running.job).frontier is not None:
            totals = None if by == "hour" else job.totals(by)
            if len(rows := job.outlook() if totals is None else totals):
                rows = with_local_times(rows.assign(site=site, instant=rows["time"]), calendar)
                rows = rows.astype({"series": object}).sort_values(["series", "lead"], kind="stable")
                # Hours are no history for totals.
                recent = _recent(job, _RECENT[JOBS[name].period] if totals is None else 0)
                recent = recent.assign(site=site, instant=recent["time"], time=calendar.texts(recent["time"]))
                yield Outlook(name, calendar, rows, recent)


def _recent(job: Job, seconds: int) -> pd.DataFrame:
    since = (job.frontier or 0) - seconds
    rows = job.outcomes(since).loc[:, ["series", "time", "actual"]].astype({"series": object})
    return rows.loc[(rows["time"] >= since) & bool(seconds)]


def _why_none(playback: Playback, by: str) -> Iterator[str]:
    timeline = playback.timeline
    if "volumes" in timeline.rows and not len(timeline.times("volumes")) and by != "day":
        yield "the volumes are days' totals, so add --by day, or a file of hours"
    elif "volumes" in timeline.rows and by != "hour":
        yield f"no whole {by} lies within the horizon, so give a longer --horizon"
    elif "calls" in timeline.rows:
        yield (
            "every call has ended, so add the coming ones with a `planned_arrival` and no `departure`, "
            "or score past ones with `quaycast backtest`"
        )
    elif timeline.rows:
        yield "there is too little history"
