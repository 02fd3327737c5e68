"""A plotted forecast: where capacity will not do, then recent history and the median with its band."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from ...operators.core.descriptor import JobDescriptor
from ...operators.core.periods import HOUR
from ...operators.forecasting.panel import VOLUME_PERIODS
from . import charts
from .page import amount, day, moment, render
from .series import KEY, described, largest, rows_of

_MOST_CURVES = 60
_MOST_CALLS = 200
_MOST_OVERLOADS = 50
_FEWEST_PAST_PERIODS = 24
_SECONDS = {period.name: period.seconds for period in VOLUME_PERIODS.values()}


def render_forecast(jobs: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]], notes: Sequence[str] = ()) -> str:
    """By job, its history and its forecasts. Both have `site`, `series`, local `time` and its `instant`."""
    sections = [_section(described(name, frames[1]), *frames) for name, frames in jobs.items() if len(frames[1])]
    return render("forecast.html", sections=sections, notes=notes)


def _section(job: JobDescriptor, history: pd.DataFrame, forecast: pd.DataFrame) -> dict[str, Any]:
    has_sites = len(forecast["site"].unique()) > 1
    section = {"job": job, "curves": [], "calls": [], "overloads": None, "has_sites": has_sites}
    if job.period == "arrival":
        calls = forecast.sort_values("instant", kind="stable").head(_MOST_CALLS).to_dict("records")
        which = (
            f"The first {len(calls)} of {len(forecast):,} open calls" if len(calls) < len(forecast) else "Open calls"
        )
        return section | {"calls": calls, "note": f"{which}, in {job.unit}."}
    chosen, count = largest(forecast, "forecast", _MOST_CURVES)
    which = f"The {len(chosen)} largest of {count:,} {job.noun}s" if len(chosen) < count else f"Each {job.noun}"
    if "capacity" in forecast and np.isfinite(forecast["capacity"].to_numpy(float)).any():
        overloads = _overloads(forecast, _SECONDS[job.period])
        section |= {"overloads": overloads.head(_MOST_OVERLOADS).to_dict("records"), "overload_count": len(overloads)}
        overloaded = list(zip(overloads["site"], overloads["series"], strict=True))
        chosen = list(dict.fromkeys(overloaded + chosen))[:_MOST_CURVES]
        which += ", with the overloaded first" if overloaded else ""
    rows = pd.concat([history, forecast]) if len(history) else forecast
    for (site, series), own in zip(chosen, rows_of(rows.sort_values("instant", kind="stable"), chosen), strict=True):
        peak = own.iloc[own["forecast"].argmax()]
        note = f"Peak {amount(peak['forecast'])} ({amount(peak['low'])} to {amount(peak['high'])}), {_when(job, peak)}."
        section["curves"].append(charts.curve(f"{site}: {series}" if has_sites else series, note, _in_view(own)))
    start = day(forecast["time"].iloc[forecast["instant"].argmin()])
    # Only totals have a name.
    unit = f"each {job.period}'s total" if "name" in forecast else job.unit
    clock = "in UTC" if all(time.endswith("+00:00") for time in forecast["time"].unique()) else "local"
    return section | {"note": f"{which} ({unit}). Forecasts start on {start}, and times are {clock}."}


def _when(job: JobDescriptor, row: pd.Series) -> str:
    time = str(row["time"])
    if job.period == "month":
        return f"{datetime.fromisoformat(time):%b %Y}"
    return day(time) if job.period in ("day", "week") else moment(time)


def _overloads(forecast: pd.DataFrame, seconds: int) -> pd.DataFrame:
    """Each run of periods that is warned of against a stated capacity, the soonest first."""
    hours = forecast.loc[forecast["warned"].eq(True) & forecast["capacity"].notna()].sort_values([*KEY, "instant"])
    runs = np.cumsum((hours.groupby(KEY)["instant"].diff().to_numpy() / seconds).round() != 1)
    firsts = {name: (name, "first") for name in (*KEY, "time", "instant")}
    highest = {name: (name, "max") for name in ("forecast", "probability")}
    found = hours.groupby(runs).agg(**firsts, **highest, capacity=("capacity", "min"), hours=("time", "size"))
    if seconds != HOUR:
        found["hours"] = [f"{count * seconds / HOUR:.4g}" for count in found["hours"]]
    return pd.DataFrame(found).sort_values("instant", kind="stable")


def _in_view(rows: pd.DataFrame) -> pd.DataFrame:
    """Leaves the forecast a third of the plot, unless it is very short."""
    coming = int(rows["forecast"].count())
    return rows.tail(coming + max(2 * coming, _FEWEST_PAST_PERIODS))
