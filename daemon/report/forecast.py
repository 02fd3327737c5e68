"""A plotted forecast: recent history, then the median with its band."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from . import panels
from .page import WORDING, figure, render
from .series import largest, rows_of

_MOST_CURVES = 60
_MOST_CALLS = 200


def render_forecast(jobs: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]]) -> str:
    """By job, its history and its forecasts. Both have `site`, `series`, local `time` and its `instant`."""
    sections = [_section(job, *frames) for job, frames in jobs.items() if len(frames[1])]
    return render("forecast.html", sections=sections)


def _section(job: str, history: pd.DataFrame, forecast: pd.DataFrame) -> dict[str, Any]:
    words, has_sites = WORDING[job], len(forecast["site"].unique()) > 1
    section = {"words": words, "curves": [], "calls": [], "has_sites": has_sites}
    if job == "berth":
        calls = forecast.sort_values("instant", kind="stable").head(_MOST_CALLS).to_dict("records")
        which = (
            f"The first {len(calls)} of {len(forecast):,} open calls" if len(calls) < len(forecast) else "Open calls"
        )
        return section | {"calls": calls, "note": f"{which}, in {words.unit}."}
    chosen, count = largest(forecast, "forecast", _MOST_CURVES)
    rows = pd.concat([history, forecast]) if len(history) else forecast
    for (site, series), own in zip(chosen, rows_of(rows.sort_values("instant", kind="stable"), chosen), strict=True):
        peak = own.iloc[own["forecast"].argmax()]
        when = peak["time"][:7] if job == "throughput" else peak["time"][:16].replace("T", " ")
        note = f"Peak {figure(peak['forecast'])} ({figure(peak['low'])} to {figure(peak['high'])}), {when}."
        section["curves"].append(panels.curve(f"{site}: {series}" if has_sites else series, note, own))
    which = f"The {len(chosen)} largest of {count:,} {words.series}s" if len(chosen) < count else ""
    return section | {"note": f"{which or f'Each {words.series}'} ({words.unit}), in local time."}
