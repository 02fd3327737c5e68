"""A backtest's report.html. Its size does not grow with the number of series or origins."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...operators.forecasting.metrics import score
from ..offline.recording import DEFAULT_SITE
from . import panels
from .page import WORDING, Wording, day, figure, render
from .panels import Panel
from .series import KEY, largest, rows_of

_MOST_CURVES = 12
_MOST_POINTS = 96
_MOST_LISTED = 15
_MOST_CALLS = 60
_MOST_WARNING_LEADS = 8


@dataclass
class Section:
    job: str
    words: Wording
    scores: Mapping[str, Any]
    facts: str
    unit: str
    overview: list[Panel] = field(default_factory=list)
    curves: list[Panel] = field(default_factory=list)
    curves_note: str = ""
    warnings: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    # Each table's heading, the noun of its rows, and their names and scores.
    tables: list[tuple[str, str, list[tuple[str, Mapping[str, Any]]]]] = field(default_factory=list)

    @property
    def gain(self) -> float | None:
        """The percentage of the baseline's error that the forecasts save."""
        ours, naive = self.scores[self.words.measure], self.scores["baseline"][self.words.measure]
        return 100 * (1 - ours / naive) if ours is not None and naive else None


def render_report(jobs: Mapping[str, pd.DataFrame], scores: Mapping[str, Mapping[str, Any]]) -> str:
    """`jobs` holds each job's forecasts with their `actual`, local `time` and its `instant`."""
    return render("backtest.html", sections=[_section(job, rows, scores[job]) for job, rows in jobs.items()])


def _section(job: str, issued: pd.DataFrame, scores: Mapping[str, Any]) -> Section:
    words = WORDING[job]
    if scores[words.measure] is None:
        # Nothing happened at all, so there is no share of it to give.
        words = words._replace(measure="mae")
    unit = "%" if words.measure != "mae" else " h" if job == "berth" else ""
    section = Section(job, words, scores, _facts(issued, scores, words), unit)
    rows = issued.dropna(subset="actual")
    if not len(rows):
        return section
    title = f"{words.measure.upper()}, beside the naive baseline's"
    note = "Lower is better."
    if (
        words.period == "hours"
        and len(scores["by_lead"]) > 1
        and len({at[11:13] for at in rows["origin"].unique()}) < 12
    ):
        note += " Origins fall on few hours of the day, so the time of day shows in the leads."
    section.overview = [
        panels.errors_by_lead(title, note, scores["by_lead"], words.measure, unit, words.period),
        panels.coverage_by_lead(scores["by_lead"], words.period),
    ]
    if "reliability" in scores:
        section.overview.append(panels.reliability(scores["reliability"]))
        leads = list(scores["warnings"].items())
        places = np.unique(np.geomspace(1, len(leads), _MOST_WARNING_LEADS).round().astype(int))
        section.warnings = leads if len(leads) <= _MOST_WARNING_LEADS else [leads[place - 1] for place in places]
    if len(scores["by_site"]) > 1:
        section.tables.append(_table("site", scores["by_site"]))
    if job == "berth":
        latest = rows.sort_values("instant", kind="stable").tail(_MOST_CALLS)
        note = "Each with its 80% interval, in the order of berthing."
        section.curves = [
            panels.stays_against_outcomes(rows),
            panels.stays(f"The last {len(latest)} calls", note, latest),
        ]
    else:
        _add_curves(section, issued, rows)
        section.tables.append(_table(words.series, scores["by_series"]))
    return section


def _facts(issued: pd.DataFrame, scores: Mapping[str, Any], words: Wording) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'' if count == 1 else 's'}"

    dated = issued.dropna(subset="actual") if scores["count"] else issued
    first, last = (day(dated["time"].iloc[at]) for at in (dated["instant"].argmin(), dated["instant"].argmax()))
    sites, series = issued["site"].unique().tolist(), len(issued.drop_duplicates(KEY))
    where = "" if sites == [DEFAULT_SITE] else f" of {sites[0] if len(sites) == 1 else counted(len(sites), 'site')}"
    models = ", ".join(scores["models"][:6]) + (" and others" if len(scores["models"]) > 6 else "")
    return (
        f"{counted(scores['count'], 'forecast')} scored, for {counted(series, words.series)}{where}, "
        f"from {first} to {last}. Made by {models}."
    )


def _add_curves(section: Section, issued: pd.DataFrame, rows: pd.DataFrame) -> None:
    """The largest series, each with the freshest forecast that every period had."""
    words, has_sites = section.words, len(section.scores["by_site"]) > 1
    chosen, count = largest(rows, "actual", _MOST_CURVES)
    is_cut = False
    for (site, series), own in zip(chosen, rows_of(issued, chosen), strict=True):
        scores, name = score(own), f"{site}: {series}" if has_sites else series
        known_until = own.loc[own["actual"].notna(), "instant"].max()
        freshest = own.loc[own["instant"] <= known_until].sort_values(["instant", "lead"]).drop_duplicates("instant")
        is_cut |= len(freshest) > _MOST_POINTS
        ours, naive = (figure(part[words.measure], section.unit) for part in (scores, scores["baseline"]))
        note = f"{words.measure.upper()} {ours} over all leads; baseline {naive}."
        section.curves.append(panels.curve(name, note, freshest.tail(_MOST_POINTS)))
    which = f"The {len(chosen)} largest of {count:,} {words.series}s. " if len(chosen) < count else ""
    span = f"The last {_MOST_POINTS} {words.period}, each" if is_cut else "Each period"
    section.curves_note = f"{which}{span} with the freshest forecast that it had ({words.unit})."


def _table(noun: str, scores: Mapping[str, Any]) -> tuple[str, str, list[tuple[str, Mapping[str, Any]]]]:
    worst_first = sorted(scores.items(), key=lambda pair: -pair[1]["mae"] * pair[1]["count"])
    is_cut = len(scores) > _MOST_LISTED
    heading = f"The {_MOST_LISTED} of {len(scores):,} {noun}s with the most error" if is_cut else f"By {noun}"
    return heading, noun, worst_first[:_MOST_LISTED]
