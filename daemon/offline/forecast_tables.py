"""Forecasts as tables for people."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...operators.core.periods import Calendar
from ...operators.forecasting.cores import on_cores
from ...operators.jobs.catalogue import JOBS
from ..cpu import usable_cores
from ..errors import UserError
from .playback import Playback

_TOTALS = ("hour", "shift", "day", "week")

# Of calls, these are times too.
_CALL_TIMES = ("expected_berthing", "departure", "departure_low", "departure_high")
TIME_COLUMNS = ("origin", "time", *_CALL_TIMES, "base_expected_berthing", "base_departure")
_SHOWN = [
    *("site", "series", "name", "origin", "time", "lead", "forecast", "low", "high", "mean", "headcount"),
    *("expected_berthing", "wait_hours", "blocked_by", "departure", "departure_low", "departure_high"),
]
_SHOWN_OF_ROSTERS = ["site", "series", "time", "name", "people", "regular", "temporary", "hours", "whole"]
_SHOWN_OF_SCENARIOS = [
    *("base", "difference", "base_expected_berthing", "base_wait_hours", "base_departure", "departure_difference"),
    "overload",
]
# These follow a forecast's own columns. A terminal's table has only those of them that say something there.
SHOWN_BESIDE = ["capacity", "threshold", "probability", "overload_probability", "class", "model", "baseline"]


class Question(NamedTuple):
    by: str | None = None
    explain: bool = False
    roster: bool = False


class ForecastTable(NamedTuple):
    """One job's forecasts at one site. They have local `time` and its `instant`."""

    job: str
    calendar: Calendar
    forecasts: pd.DataFrame
    # Sentences for what a table of leads cannot hold.
    remarks: Sequence[str] = ()
    # The columns that add up to `mean`.
    parts: Sequence[str] = ()
    # Under a scenario, the warnings that it changes.
    overloads: Sequence[dict[str, Any]] | None = None
    # What the job has had to assume or pass over.
    assumptions: Sequence[str] = ()

    @property
    def shown(self) -> pd.DataFrame:
        own = _SHOWN_OF_ROSTERS if "people" in self.forecasts else [*_SHOWN, *SHOWN_BESIDE]
        return self.forecasts.filter([*own, *_SHOWN_OF_SCENARIOS, *self.parts])

    @property
    def title(self) -> str:
        if "people" in self.forecasts:
            return f"Roster: people on each shift ({self.calendar.zone.key})"
        descriptor = JOBS[self.job].over(self.forecasts["period"].iloc[0])
        # Only totals have a name: their shift's, or such as `day`.
        what = (
            "totals: expected value" if "name" in self.forecasts else f"{descriptor.unit}: {descriptor.point_forecast}"
        )
        return f"{descriptor.title}, {what}, 80% interval ({self.calendar.zone.key})"

    @property
    def on_screen(self) -> pd.DataFrame:
        """Without what is the same on every row, and with times as a clock or a calendar shows them."""
        rows = self.shown.drop(columns=["site", "origin", "threshold", "model", "baseline"], errors="ignore")
        if "capacity" in rows and rows["capacity"].notna().to_numpy().any():
            rows["probability"] = rows["probability"].where(rows["capacity"].notna())
        else:
            rows = rows.drop(columns=["capacity", "probability"], errors="ignore")
        period = self.forecasts["period"].iloc[0]
        example = {"month": "2025-03", "day": "2025-03-22", "week": "2025-03-22"}.get(period, "2025-03-22 08:00")
        times = rows.filter(TIME_COLUMNS).items()
        rows = rows.assign(**{str(name): texts.str[: len(example)].str.replace("T", " ") for name, texts in times})
        return rows if period == "shift" else rows.drop(columns="name", errors="ignore")


def joined(tables: Iterable[ForecastTable]) -> pd.DataFrame:
    """Every job's own columns come before any that follow them, so that those keep their places."""
    rows = pd.concat([table.shown for table in tables], ignore_index=True)
    return rows.reindex(columns=sorted(rows.columns, key=lambda name: name not in _SHOWN))


def with_local_times(rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    unsure = {name: _texts(rows[name].to_numpy(float), calendar) for name in _CALL_TIMES if name in rows}
    return rows.assign(origin=calendar.texts(rows["origin"]), time=calendar.texts(rows["time"]), **unsure)


def _texts(instants: np.ndarray, calendar: Calendar) -> np.ndarray:
    return np.where(np.isnan(instants), np.array(None), np.array(calendar.texts(np.nan_to_num(instants)), object))


def check_totals(by: str | None, jobs: Iterable[str]) -> None:
    if by is not None and by not in _TOTALS:
        raise UserError(f"--by {by} is not hour, shift, day or week.")
    if by not in (None, "hour") and not any(JOBS[job].has_totals or JOBS[job].row_span == by for job in jobs):
        raise UserError(f"--by {by} adds up hourly volumes; for those of a move log's machines, add --job equipment.")


def final_forecasts(
    playbacks: Iterable[Playback],
    question: Question,
    of_site: Callable[[Playback, Question], Iterable[ForecastTable]],
    note: Callable[[str, str], object],
) -> list[ForecastTable]:
    """Each site's and job's forecasts from the end of the history. Says why, if there is none."""
    tables: list[ForecastTable] = []
    reasons: dict[str, None] = {}
    skipped: dict[str, str] = {}
    for playback in playbacks:
        if reason := playback.why_no_totals("shift" if question.roster else question.by):
            skipped[playback.site.name], reasons[reason] = reason, None
            continue
        with on_cores(usable_cores()):
            tables += of_site(playback, question)
        reasons |= dict.fromkeys(_why_none(playback, question))
    if not tables:
        raise UserError(f"There is nothing to forecast: {'; '.join(reasons) or 'every row was left out'}.")
    for site, reason in skipped.items():
        note(site, f"This site is left out: {reason}.")
    return tables


def site_tables(playback: Playback, question: Question) -> Iterator[ForecastTable]:
    if not len(steps := playback.steps()):
        return
    by = "shift" if question.roster else question.by
    periods = {name: shown_by(playback, name, by) for name in playback.site.runners}
    playback.advance(int(steps[-1]), is_last=True)
    site, calendar = playback.site.name, playback.calendar
    for name, runner in playback.site.runners.items():
        if runner.running and (job := runner.running.job).watermark is not None:
            period = periods[name]
            totals = job.roster() if question.roster else job.totals(period) if period else None
            if question.roster and totals is None:
                continue
            if len(rows := job.forecasts() if totals is None else totals):
                parts = job.parts(period) if question.explain else None
                rows = rows if parts is None else rows.join(parts)
                rows = playback.labelled(
                    name, rows.assign(site=site, instant=rows["time"], model=job.model_label()), period
                )
                rows = with_local_times(rows, calendar)
                rows = rows.astype({"series": object}).sort_values(["series", "lead"], kind="stable")
                yield ForecastTable(
                    name,
                    calendar,
                    rows,
                    list(JOBS[name].remarks(view := job.view())),
                    [] if parts is None else list(parts),
                    assumptions=list(JOBS[name].assumptions(view)),
                )


def shown_by(playback: Playback, job: str, by: str | None) -> str | None:
    """Days that nobody has stated as the period are shown as totals."""
    is_unstated = playback.period(job) == "day" and not playback.site.history.settings.volumes.period
    return playback.totals_by(job, by) or ("day" if is_unstated else None)


def _why_none(playback: Playback, question: Question) -> Iterator[str]:
    by = question.by
    if question.roster and not playback.site.history.settings.shifts:
        yield "a roster needs the setting `shifts`"
        return
    for name, runner in playback.site.runners.items():
        if runner.is_active or JOBS[name].kinds[0] in playback.timeline.rows:
            yield no_whole_total(by) if playback.totals_by(name, by) else JOBS[name].no_forecast_reason


def no_whole_total(by: str | None) -> str:
    span = "week, from a Monday," if by == "week" else by
    return f"no whole {span} lies within --horizon, which counts hours or the stated periods; try --horizon 14d"
