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
    codes, names = pd.factorize(forecasts["series"])
    since = job.watermark - round(_LOOK_BACK.get(period, DAY) * (_LARGE_SITE_SHARE if len(names) > _LARGE_SITE else 1))
    past, periods = job.actuals(since), _shown(forecasts, _OF_PERIODS)
    # As categories, the names are looked up once.
    periods["series"] = pd.Categorical.from_codes(codes, pd.Index(np.asarray(names), dtype=object))
    is_shown = past["time"].to_numpy() >= since
    sheets = {"periods": periods, "past": _shown(past if is_shown.all() else past.loc[is_shown], ["actual"])}
    for total in dict.fromkeys([*(("week",) if period == "day" else ("shift", "day", "week")), by or "week"]):
        if (totals := job.totals(total)) is not None and len(totals):
            sheets[total] = _shown(totals, _OF_TOTALS)
    if (roster := job.roster()) is not None:
        sheets["roster"] = _shown(roster, _OF_ROSTERS)
    if (parts := job.parts(None)) is not None:
        sheets["reasons"] = _reasons(periods, parts)
        for name in sheets.keys() & {"periods", by} if is_explained else ():
            own = parts if name == "periods" else job.parts(name)
            sheets[name] = sheets[name].assign(**_acting(pd.DataFrame(own)))
    if period == "day" or by in ("day", "week") or forecasts["time"].max() - job.watermark >= _LONG_HORIZON:
        _add_long_history(sheets, job, period)
    return sheets


def listing(sheets: Sheets, particulars: Mapping[str, Mapping[str, Any]], calendar: Calendar) -> list[dict[str, Any]]:
    """Each series' peak, total and chance of reaching its capacity, with what its job adds."""
    if "periods" not in sheets:
        return [{"name": name, **own} for name, own in particulars.items()]
    rows = sheets["periods"]
    codes, names = pd.factorize(rows["series"])
    column = {str(name): values.to_numpy() for name, values in rows.items() if name != "series"}
    is_known = ~pd.isna(column["forecast"])

    def highest(values: np.ndarray, is_counted: np.ndarray) -> tuple[list[int], np.ndarray]:
        return _highest(np.where(is_counted, values, np.nan), codes, len(names))

    listed, at = highest(column["forecast"], is_known)
    summed = np.where(is_known, column.get("mean", column["forecast"]), 0).astype(float, copy=False)
    totals = np.bincount(codes, np.nan_to_num(summed, copy=False))[listed].round(2)
    fields = {"name": np.asarray(names)[listed], "peak": column["forecast"][at]}
    fields |= {"peak_low": column["low"][at], "peak_high": column["high"][at]}
    fields |= {"peak_at": np.array(calendar.texts(column["time"][at]), object), "total": totals}
    cells = zip(*(values.tolist() for values in fields.values()), strict=True)
    # NaN differs from itself.
    lines = {
        code: {k: v for k, v in zip(fields, own, strict=True) if v == v}
        for code, own in zip(listed, cells, strict=True)
    }
    if "capacity" in column and (is_stated := is_known & ~pd.isna(column["capacity"])).any():
        stated, at = highest(column["probability"], is_stated)
        capacities, chances = column["capacity"][at].tolist(), column["probability"][at].tolist()
        for code, capacity, chance in zip(stated, capacities, chances, strict=True):
            lines[code] |= {"capacity": capacity, "probability": chance}
        warned, at = highest(-column["time"], is_stated & ~pd.isna(column["probability"]) & rows["warned"].eq(True))
        for code, text in zip(warned, calendar.texts(column["time"][at]), strict=True):
            lines[code]["overload_from"] = text
    for line in lines.values() if particulars else ():
        line.update(particulars.get(line["name"], {}))
    return list(lines.values())


def _shown(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """It shares their memory."""
    return pd.DataFrame({name: rows[name].array for name in ("series", "time", *columns) if name in rows}, copy=False)


def _highest(values: np.ndarray, codes: np.ndarray, count: int) -> tuple[list[int], np.ndarray]:
    """The series that have any value, and the first row with each one's highest."""
    values, tops = values.astype(float, copy=False), np.full(count, np.nan)
    np.fmax.at(tops, codes, values)
    rows = np.flatnonzero(values == tops[codes])
    found, firsts = np.unique(codes[rows], return_index=True)
    return found.tolist(), rows[firsts]


def _acting(parts: pd.DataFrame) -> dict[str, np.ndarray]:
    return {f"part:{name}": values for name in parts if (values := parts[name].to_numpy()).any()}


def _reasons(periods: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each series: the parts of its `peak`, and of `all` its periods together."""
    (codes, names), times = pd.factorize(periods["series"]), periods["time"].to_numpy()
    found, peaks = _highest(periods["forecast"].to_numpy(), codes, len(names))
    columns = {
        "series": np.tile(np.asarray(names)[found], 2),
        "time": np.append(times[peaks], np.full(len(found), times.min())),
        "name": np.array(["peak", "all"], object).repeat(len(found)),
    }
    for name, values in _acting(parts).items():
        columns[name] = np.append(values[peaks], np.bincount(codes, np.nan_to_num(values))[found].round(6))
    return pd.DataFrame(columns, copy=False)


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
