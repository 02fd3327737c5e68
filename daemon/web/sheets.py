"""All that a person can look up of one job: its tables for every series, and a line on each for lists."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ...operators.core.job import Job
from ...operators.core.periods import DAY, HOUR, Calendar
from ...operators.core.warnings import WarningResult
from ...operators.forecasting.volume_panel import weekday

# By name, a table with `series` and `time`, which is in epoch seconds.
Sheets = dict[str, pd.DataFrame]

_OF_PERIODS = ["forecast", "low", "high", "mean", "threshold", "capacity", "probability", "warned", "class"]
_OF_TOTALS = ["name", "end", "forecast", "low", "high", "headcount", "overload_probability"]
_OF_ROSTERS = ["name", "end", "whole", "people", "regular", "temporary"]
# The history that is shown, by the job's period. Periods below an hour show a day.
_LOOK_BACK = {"hour": 7 * DAY, "window": 12 * HOUR, "month": 3 * 366 * DAY, "day": 91 * DAY}
# A larger site shows this share of it, since all is stored again with each forecast.
_LARGE_SITE, _LARGE_SITE_SHARE = 1_000, 2 / 7
# Days and weeks are shown with their history from this horizon on, or when they are asked for.
_LONG_HORIZON = 6 * DAY
_PAST_DAYS, _PAST_WEEKS = 56, 26
# 52 weeks, so that last year's day is the same day of the week.
_YEAR_DAYS = 364


class Viewer:
    """What is shown of a running job. A report has its own."""

    def warnings(self, job: Job, told: Mapping[str, WarningResult]) -> list[WarningResult]:
        """The site's record may have lowered the severity that the job proposes."""
        return [replace(w, severity=told[w.key].severity, status=told[w.key].status) for w in job.restated_warnings()]

    def figures(self, name: str, job: Job, period: str) -> tuple[Sheets, list[dict[str, Any]]]:
        """Its sheets and their listing."""
        sheets = sheets_of(job, period)
        return sheets, listing(sheets, job.particulars(), job.context.calendar)


def sheets_of(job: Job, period: str, by: str | None = None, is_explained: bool = False) -> Sheets:
    """`by` names totals that are wanted whatever the horizon. If `is_explained`, every row has its parts."""
    forecasts = job.forecasts()
    if job.watermark is None or not len(forecasts) or period == "arrival":
        return {}
    is_large = forecasts["series"].nunique() > _LARGE_SITE
    since = job.watermark - round(_LOOK_BACK.get(period, DAY) * (_LARGE_SITE_SHARE if is_large else 1))
    past = job.actuals(since)
    sheets = {"periods": _shown(forecasts, _OF_PERIODS), "past": _shown(past.loc[past["time"] >= since], ["actual"])}
    for total in dict.fromkeys([*(("week",) if period == "day" else ("shift", "day", "week")), by or "week"]):
        if (totals := job.totals(total)) is not None and len(totals):
            sheets[total] = _shown(totals, _OF_TOTALS)
    if (roster := job.roster()) is not None:
        sheets["roster"] = _shown(roster, _OF_ROSTERS)
    if (parts := job.parts(None)) is not None:
        sheets["reasons"] = _reasons(forecasts, parts)
        for name in sheets.keys() & {"periods", by} if is_explained else ():
            own = parts if name == "periods" else job.parts(name)
            sheets[name] = sheets[name].join(_acting(pd.DataFrame(own)).add_prefix("part:"))
    if period == "day" or by in ("day", "week") or forecasts["time"].max() - job.watermark >= _LONG_HORIZON:
        _add_long_history(sheets, job, period)
    return sheets


def listing(sheets: Sheets, particulars: Mapping[str, Mapping[str, Any]], calendar: Calendar) -> list[dict[str, Any]]:
    """Each series' peak, total and chance of reaching its capacity, with what its job adds."""
    if "periods" not in sheets:
        return [{"name": name, **own} for name, own in particulars.items()]
    rows = sheets["periods"].dropna(subset="forecast").reset_index(drop=True)
    peaks = rows.loc[_peaks(rows)].set_index("series")
    found = peaks[["forecast", "low", "high"]].set_axis(["peak", "peak_low", "peak_high"], axis=1)
    found["peak_at"] = calendar.texts(peaks["time"])
    found["total"] = rows.groupby("series")["mean" if "mean" in rows else "forecast"].sum().round(2)
    if "capacity" in rows and len(stated := rows.dropna(subset=["capacity", "probability"])):
        likeliest = stated.loc[stated.groupby("series")["probability"].idxmax()].set_index("series")
        firsts = stated.loc[stated["warned"].eq(True)].groupby("series")["time"].min()
        found = found.join(likeliest[["capacity", "probability"]])
        found["overload_from"] = pd.Series(calendar.texts(firsts), firsts.index, object)
    lines = found.rename_axis("name").reset_index().to_dict("records")
    # NaN differs from itself.
    return [{k: v for k, v in line.items() if v == v} | dict(particulars.get(line["name"], {})) for line in lines]


def _shown(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return rows.filter(["series", "time", *columns])


def _peaks(rows: pd.DataFrame) -> np.ndarray:
    return rows["forecast"].groupby(rows["series"], sort=False).idxmax().to_numpy()


def _acting(parts: pd.DataFrame) -> pd.DataFrame:
    return parts.loc[:, parts.ne(0).any()]


def _reasons(forecasts: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each series: the parts of its `peak`, and of `all` its periods together."""
    parts, peaks = _acting(parts).add_prefix("part:"), _peaks(forecasts)
    at_peak = forecasts.loc[peaks, ["series", "time"]].assign(name="peak").join(parts)
    whole = parts.groupby(forecasts["series"], sort=False).sum().round(6).reset_index()
    return pd.concat([at_peak, whole.assign(time=forecasts["time"].min(), name="all")], ignore_index=True)


def _add_long_history(sheets: Sheets, job: Job, period: str) -> None:
    """`past_day` and `past_week`, and `last_year` beside days and weeks."""
    if (days := job.past_days(_YEAR_DAYS + 7 * _PAST_WEEKS)) is None:
        return
    calendar, numbers = job.context.calendar, days.index.to_numpy()
    weeks = pd.DataFrame(days.groupby(numbers - weekday(numbers)).sum(min_count=7)).round(2)
    for name, totals, shown in (("day", days, _PAST_DAYS), ("week", weeks, _PAST_WEEKS)):
        recent, names = totals.tail(shown), totals.columns.to_numpy()
        starts = calendar.from_wall(recent.index.to_numpy() * DAY)
        columns = {"series": np.tile(names, len(recent)), "time": starts.repeat(len(names))}
        past = pd.DataFrame(columns | {"actual": recent.to_numpy().ravel()}).dropna()
        if name in sheets:
            sheets[f"past_{name}"] = past
        for own in sheets.keys() & {name, f"past_{name}", *(("periods", "past") if period == name else ())}:
            sheets[own] = sheets[own].assign(last_year=_a_year_before(sheets[own], totals, calendar))


def _a_year_before(rows: pd.DataFrame, totals: pd.DataFrame, calendar: Calendar) -> np.ndarray:
    days = totals.index.get_indexer(pd.Index(calendar.wall(rows["time"]) // DAY - _YEAR_DAYS))
    columns = totals.columns.get_indexer(pd.Index(rows["series"]))
    return np.where((days >= 0) & (columns >= 0), totals.to_numpy()[days, columns], np.nan)
