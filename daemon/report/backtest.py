"""A backtest's report.html. Its size does not grow with the number of series or origins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...operators.core.descriptor import JobDescriptor
from ...operators.forecasting.metrics import score
from ..offline.recording import DEFAULT_SITE
from . import charts
from .charts import Chart
from .page import PERIOD_NOUNS, day, figure, render
from .series import KEY, described, largest, rows_of

_MOST_CURVES = 12
_MOST_POINTS = 96
_MOST_LISTED = 15
_MOST_CALLS = 60
_MOST_WARNING_LEADS = 8
_MOST_MODELS = 6
# Half of the hours of a day.
_FEW_ORIGIN_HOURS = 12


@dataclass
class Section:
    job: JobDescriptor
    # The error that it leads with.
    metric: str
    scores: Mapping[str, Any]
    facts: str
    unit: str
    # What its leads count.
    periods: str
    overview: list[Chart] = field(default_factory=list)
    curves: list[Chart] = field(default_factory=list)
    curves_note: str = ""
    warnings: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    # Each table's heading, the noun of its rows, and their names and scores.
    tables: list[tuple[str, str, list[tuple[str, Mapping[str, Any]]]]] = field(default_factory=list)

    @property
    def gain(self) -> float | None:
        """The percentage of the baseline's error that the forecasts save."""
        ours, baseline = self.scores[self.metric], self.scores["baseline"][self.metric]
        return 100 * (1 - ours / baseline) if ours is not None and baseline else None


def render_report(
    jobs: Mapping[str, pd.DataFrame], scores: Mapping[str, Mapping[str, Any]], notes: Sequence[str] = ()
) -> str:
    """`jobs` holds each job's forecasts with their `actual`, local `time` and its `instant`."""
    sections = [_section(described(name, rows), rows, scores[name]) for name, rows in jobs.items()]
    return render("backtest.html", sections=sections, notes=notes)


def _section(job: JobDescriptor, issued: pd.DataFrame, scores: Mapping[str, Any]) -> Section:
    # Where nothing happened at all, there is no share of it to give.
    metric = "mae" if scores[job.headline_metric] is None else job.headline_metric
    unit = "%" if metric != "mae" else " h" if job.period == "arrival" else ""
    periods = PERIOD_NOUNS[issued["step"].iloc[0] if "step" in issued else job.period]
    section = Section(job, metric, scores, _facts(issued, scores, job.noun), unit, periods)
    rows = issued.dropna(subset="actual")
    if not len(rows):
        return section
    title = f"{metric.upper()}, beside the baseline's"
    note = "Lower is better."
    if (
        job.period == "hour"
        and len(scores["by_lead"]) > 1
        and len({at[11:13] for at in rows["origin"].unique()}) < _FEW_ORIGIN_HOURS
    ):
        note += " Origins fall on few hours of the day, so the time of day shows in the leads."
    section.overview = [
        charts.errors_by_lead(title, note, scores["by_lead"], metric, unit, periods),
        charts.coverage_by_lead(scores["by_lead"], periods),
    ]
    if "reliability" in scores:
        section.overview.append(charts.reliability(scores["reliability"]))
        leads = list(scores["warnings"].items())
        places = np.unique(np.geomspace(1, len(leads), _MOST_WARNING_LEADS).round().astype(int))
        section.warnings = leads if len(leads) <= _MOST_WARNING_LEADS else [leads[place - 1] for place in places]
    if len(scores["by_site"]) > 1:
        section.tables.append(_table("site", scores["by_site"]))
    if job.period == "arrival":
        latest = rows.sort_values("instant", kind="stable").tail(_MOST_CALLS)
        note = "Each with its 80% interval, in the order of berthing."
        section.curves = [
            charts.stays_against_actuals(rows),
            charts.stays(f"The last {len(latest)} calls", note, latest),
        ]
    else:
        _add_curves(section, issued, rows)
        section.tables.append(_table(job.noun, scores["by_series"]))
    return section


def _facts(issued: pd.DataFrame, scores: Mapping[str, Any], noun: str) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'' if count == 1 else 's'}"

    dated = issued.dropna(subset="actual") if scores["count"] else issued
    first, last = (day(dated["time"].iloc[at]) for at in (dated["instant"].argmin(), dated["instant"].argmax()))
    sites, series = issued["site"].unique().tolist(), len(issued.drop_duplicates(KEY))
    where = "" if sites == [DEFAULT_SITE] else f" of {sites[0] if len(sites) == 1 else counted(len(sites), 'site')}"
    models = ", ".join(scores["models"][:_MOST_MODELS]) + (
        " and others" if len(scores["models"]) > _MOST_MODELS else ""
    )
    return (
        f"{counted(scores['count'], 'forecast')} scored, for {counted(series, noun)}{where}, "
        f"from {first} to {last}. Made by {models}."
    )


def _add_curves(section: Section, issued: pd.DataFrame, rows: pd.DataFrame) -> None:
    """The largest series, each with the freshest forecast that every period had."""
    job, has_sites = section.job, len(section.scores["by_site"]) > 1
    chosen, count = largest(rows, "actual", _MOST_CURVES)
    is_cut = False
    for (site, series), own in zip(chosen, rows_of(issued, chosen), strict=True):
        scores, name = score(own), f"{site}: {series}" if has_sites else series
        known_until = own.loc[own["actual"].notna(), "instant"].max()
        freshest = own.loc[own["instant"] <= known_until].sort_values(["instant", "lead"]).drop_duplicates("instant")
        is_cut |= len(freshest) > _MOST_POINTS
        ours, baseline = (figure(part[section.metric], section.unit) for part in (scores, scores["baseline"]))
        note = f"{section.metric.upper()} {ours} over all leads; baseline {baseline}."
        section.curves.append(charts.curve(name, note, freshest.tail(_MOST_POINTS)))
    which = f"The {len(chosen)} largest of {count:,} {job.noun}s. " if len(chosen) < count else ""
    span = f"The last {_MOST_POINTS} {PERIOD_NOUNS[job.period]}, each" if is_cut else "Each period"
    section.curves_note = f"{which}{span} with the freshest forecast that it had ({job.unit})."


def _table(noun: str, scores: Mapping[str, Any]) -> tuple[str, str, list[tuple[str, Mapping[str, Any]]]]:
    worst_first = sorted(scores.items(), key=lambda pair: -pair[1]["mae"] * pair[1]["count"])
    is_cut = len(scores) > _MOST_LISTED
    heading = f"The {_MOST_LISTED} of {len(scores):,} {noun}s with the most error" if is_cut else f"By {noun}"
    return heading, noun, worst_first[:_MOST_LISTED]
