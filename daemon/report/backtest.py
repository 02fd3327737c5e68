"""A backtest's report.html: its scores, and every series' forecasts beside its outcomes."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ...operators.forecasting.metrics import score
from ...operators.jobs.catalogue import JOBS
from ..offline.about import About
from .page import Report

_KEY = ["site", "series"]
_DRAWN = ["time", "lead", "actual", "forecast", "low", "high", "baseline"]
# Each series is drawn over its share of these periods, counted back from its last, which bounds the file at 10 MB.
_PERIODS_IN_ALL, _FEWEST_PERIODS = 200_000, 24


def render_report(
    jobs: Mapping[str, pd.DataFrame], scores: Mapping[str, Mapping[str, Any]], zones: Mapping[str, str], about: About
) -> str:
    """`jobs` holds each job's forecasts with their `actual`, local `time` and its `instant`. `zones` is by site."""
    report, described = Report("backtest"), {}
    for name, issued in jobs.items():
        job = JOBS[name].over(issued["period"].iloc[0]) if "period" in issued else JOBS[name]
        own, rows = scores[name], issued.dropna(subset="actual").sort_values(["instant", "lead"], kind="stable")
        described[name] = {field: getattr(job, field) for field in ("title", "noun", "unit", "period")} | {
            "step": issued["step"].iloc[0] if "step" in issued else job.period,
            # Where nothing happened at all, there is no share of it to give.
            "metric": "mae" if own[job.headline_metric] is None else job.headline_metric,
            "scores": {field: own[field] for field in own if field != "by_series"},
            "span": rows["time"].iloc[[0, -1]].tolist() if len(rows) else [],
            "origin_hours": len({origin[11:13] for origin in issued["origin"].unique()}),
        }
        if job.period == "arrival":
            described[name]["calls"] = rows.filter([*_KEY, *_DRAWN]).round(2).to_dict("records")
        elif len(rows):
            described[name]["series"] = list(_series_scores(rows, own))
            _add_curves(report, name, rows)
    report.add("backtest", {"jobs": described, "zones": zones})
    return report.render(about)


def _series_scores(rows: pd.DataFrame, scores: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Those of scores.json, unless that joins the series of several sites."""
    sites = rows.groupby("site")
    for site, own in sites:
        whole = scores if len(sites) == 1 else score(own)
        for part in filter(None, (whole, whole.get("groups"))):
            for name, errors in part["by_series"].items():
                yield {"site": site, "name": name, "is_group": part is not whole, **errors}


def _add_curves(report: Report, job: str, rows: pd.DataFrame) -> None:
    """Each period with the freshest forecast that it had."""
    freshest = rows.drop_duplicates([*_KEY, "instant"])
    columns, by_series = {name: freshest[name].round(4).to_numpy() for name in _DRAWN[1:]}, freshest.groupby(_KEY)
    columns["time"], most = freshest["time"].to_numpy(), max(_PERIODS_IN_ALL // len(by_series), _FEWEST_PERIODS)
    for key, places in by_series.indices.items():
        site, series = key  # pyright: ignore[reportGeneralTypeIssues]
        drawn = {name: values[places[-most:]].tolist() for name, values in columns.items()}
        report.add("series", {"periods": len(places), "tables": {"periods": drawn}}, site=site, job=job, series=series)
