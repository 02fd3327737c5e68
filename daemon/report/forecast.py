"""A plotted forecast: recent history, then the median with its band."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from . import panels
from .page import WORDING, figure, render

_MOST_CURVES = 60
_MOST_CALLS = 200
_KEY = ["site", "series"]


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
    sizes = forecast.groupby(_KEY, sort=False)["forecast"].sum()
    chosen = sizes.index if len(sizes) <= _MOST_CURVES else sizes.nlargest(_MOST_CURVES).index
    names = chosen.get_level_values("series")
    parts = [frame.loc[frame["series"].isin(names)] for frame in (history, forecast) if len(frame)]
    rows = pd.concat(parts).sort_values("instant", kind="stable").groupby(_KEY)
    for site, series in chosen:
        own = rows.get_group((site, series))
        peak = own.iloc[own["forecast"].argmax()]
        when = peak["time"][:7] if job == "throughput" else peak["time"][:16].replace("T", " ")
        note = f"Peak {figure(peak['forecast'])} ({figure(peak['low'])} to {figure(peak['high'])}), {when}."
        section["curves"].append(panels.curve(f"{site}: {series}" if has_sites else series, note, own))
    which = f"The {len(chosen)} largest of {len(sizes):,} {words.series}s" if len(chosen) < len(sizes) else ""
    return section | {"note": f"{which or f'Each {words.series}'} ({words.unit}), in local time."}
