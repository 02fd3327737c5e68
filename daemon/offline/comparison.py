"""Scores other people's forecasts beside a backtest's, on the rows that both have."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ...operators.core.periods import ALL_TIME, DAY, HOUR, WEEK, WINDOW, Calendar, Seconds
from ...operators.forecasting.metrics import score
from ...operators.forecasting.panel import VOLUME_PERIODS
from ...operators.forecasting.volume_panel import weekday
from ...operators.records.times import parse_time
from ..errors import UserError
from ..files.comparisons import OtherForecasts
from ..files.table import listed

# A backtest's rows gain a column of this and each model's name.
_COMPARED = "compared:"
_ERRORS = ("wape", "mape", "mae", "rmse", "bias", "coverage")
_SECONDS = {period.name: period.seconds for period in VOLUME_PERIODS.values()} | {"window": WINDOW}
_PERIODS = {period.seconds: period.name for period in VOLUME_PERIODS.values()}
_TOTALS = {HOUR: "hour", DAY: "day", WEEK: "week"}
# A file's actual is ours within this share, which allows for rounding.
_SAME_ACTUAL = 0.01


class Comparison:
    def __init__(
        self, others: Sequence[OtherForecasts], say: Callable[[str], object], note: Callable[[str], object]
    ) -> None:
        """`say` is told how many rows matched, and `note` what may be wrong."""
        self._others, self._say, self._note = others, say, note
        # By model and job: our rows that it has too.
        self._matched: dict[str, dict[str, list[pd.DataFrame]]] = {other.name: {} for other in others}
        self._ours = ""
        self._summed: set[str] = set()

    @property
    def columns(self) -> list[str]:
        """Those that `joined` adds."""
        return [_COMPARED + other.name for other in self._others]

    def joined(self, job: str, rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
        """One job's rows at one site, with each model's forecast beside ours."""
        if self._others:
            origins, times = (calendar.texts(np.unique(rows[name])) for name in ("origin", "time"))
            self._ours = _described(rows.loc[:, "series"], times, "origins", origins)
        for other in self._others:
            theirs, shorter = _placed(other, rows, calendar)
            keys = [name for name in ("series", "origin", "time") if name in theirs]
            if theirs.duplicated(keys).any():
                series, time = theirs.loc[theirs.duplicated(keys), ["series", "time"]].iloc[0]
                raise UserError(
                    f"--compare {other.file} has two forecasts of {series} for {calendar.text(time)}; "
                    "tell them apart with a column `origin`, `cutoff` or `site`."
                )
            if shorter:
                theirs = _totals(theirs, rows, shorter)
                self._summed.add(other.name)
            found = rows[keys].merge(theirs.astype({"series": object}), on=keys, how="left").set_index(rows.index)
            both = rows.join(found.drop(columns=keys).add_prefix("their_")).dropna(subset=["their_forecast", "actual"])
            if len(both):
                self._matched[other.name].setdefault(job, []).append(both)
            rows = rows.assign(**{_COMPARED + other.name: found["forecast"]})
        return rows

    def report(self) -> None:
        """Says how many rows matched. A file that matches none is an error."""
        for other in self._others:
            matched = [rows for found in self._matched[other.name].values() for rows in found]
            if not matched and not any(self._matched[each.name] for each in self._others if each.file == other.file):
                raise UserError(self._no_match(other))
            rows = pd.concat(matched) if matched else pd.DataFrame({"their_row": []})
            count, own = rows["their_row"].nunique(), f"its {len(other.rows):,} forecasts"
            own = f"totals of {own}" if other.name in self._summed else f"of {own}"
            self._say(f"{other.name}: {count:,} {own} match ours.")
            if not {"origin", "cutoff"} & set(other.rows):
                self._note(f"{other.name} names no origin, so it is scored against our forecasts from every origin.")
            if "their_actual" in rows:
                apart = int(((rows["their_actual"] - rows["actual"]).abs() > _SAME_ACTUAL * rows["actual"]).sum())
                if apart:
                    self._note(
                        f"{other.name}: its actual differs from ours in {apart:,} rows, and ours is used. "
                        "If that is most of them, check the time zone and the period."
                    )

    def scores(self, job: str) -> dict[str, Any]:
        """To go with the job's own."""
        found = {name: _scores(pd.concat(jobs[job])) for name, jobs in self._matched.items() if job in jobs}
        return {"compared": found} if found else {}

    def _no_match(self, other: OtherForecasts) -> str:
        rows = other.rows
        issued = next((name for name in ("origin", "cutoff") if name in rows), "origin")
        times, origins = (sorted(set(rows[name])) if name in rows else [] for name in ("time", issued))
        return (
            f"--compare {other.file} matches no forecast of ours that has an actual. It has "
            f"{_described(rows.loc[:, 'series'], times, f'{issued}s', origins)}. We have {self._ours}. "
            "Set --from and --every to its origins; an origin is one period after a cutoff."
        )


def compared_rows(scores: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """For a table, from the scores by job."""
    for job, own in scores.items():
        for name, theirs in own.get("compared", {}).items():
            for model, errors in ((name, theirs), ("quaycast, on the same rows", theirs["quaycast"])):
                figures = {"WAPE %": "wape", "MAE": "mae", "RMSE": "rmse", "80% interval covers %": "coverage"}
                yield {"job": job, "model": model, "rows": theirs["count"]} | {
                    title: errors[figure] for title, figure in figures.items()
                }


def _scores(rows: pd.DataFrame) -> dict[str, Any]:
    rows = rows.drop(columns=["is_group", "probability"], errors="ignore")
    ours = score(rows)
    theirs = score(rows.assign(**{name: rows[f"their_{name}"] for name in ("forecast", "low", "high")}))
    has_interval = bool(rows[["their_low", "their_high"]].notna().to_numpy().all())

    def paired(theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
        errors = {name: theirs[name] for name in ("count", *_ERRORS)} | ({} if has_interval else {"coverage": None})
        return errors | {"quaycast": {name: ours[name] for name in ("count", *_ERRORS)}}

    by_lead = {lead: paired(errors, ours["by_lead"][lead]) for lead, errors in theirs["by_lead"].items()}
    return paired(theirs, ours) | {"by_lead": by_lead}


def _placed(other: OtherForecasts, ours: pd.DataFrame, calendar: Calendar) -> tuple[pd.DataFrame, int | None]:
    """Their rows for our site, with instants for times, and the origin that follows a cutoff.

    Also gives the seconds in their period, where that is shorter than ours.
    """
    rows, (site, period, step) = other.rows, ours[["site", "period", "step"]].iloc[0]
    if "site" in rows:
        rows = rows.loc[rows["site"].isin([site, ""])]
    times = {name: _instants(rows.loc[:, name], calendar) for name in ("time", "origin", "cutoff") if name in rows}
    own, length = _usual_gap(rows.assign(**times)), int(np.median(_lengths(ours)))
    if own in _TOTALS and period != "shift" and 0 < 2 * length <= own:
        raise UserError(
            f"--compare {other.file} forecasts by the {_TOTALS[own]}, and the backtest by shorter periods; "
            f"add --by {_TOTALS[own]}."
        )
    shorter = own if own in _PERIODS and 1.5 * own <= length else None
    cutoffs, period = times.pop("cutoff", None), _PERIODS[shorter] if shorter else period
    if period in ("week", "month"):
        # pandas labels these by their first day or by their last.
        times["time"] = _start(times["time"], period, calendar, 0)
    if cutoffs is not None and "origin" not in times:
        times["origin"] = _start(cutoffs, step if period == "shift" else period, calendar, 1)
    return rows.drop(columns=["site", "cutoff"], errors="ignore").assign(**times, row=rows.index), shorter


def _usual_gap(rows: pd.DataFrame) -> int | None:
    """The commonest number of seconds from one time of a forecast to its next."""
    same = [name for name in ("series", "origin", "cutoff") if name in rows]
    gaps = rows.sort_values("time").groupby(same)["time"].diff()
    return int(modes.iloc[0]) if len(modes := gaps.where(gaps > 0).mode()) else None


def _lengths(ours: pd.DataFrame) -> Seconds:
    """Of our rows of volumes, in seconds. Other jobs' forecasts do not add up, and have 0."""
    period = ours["period"].iloc[0]
    if "periods" in ours:
        return (ours["end"] - ours["time"]).to_numpy()
    return np.full(len(ours), _SECONDS[period] if period in _PERIODS.values() else 0)


def _totals(theirs: pd.DataFrame, ours: pd.DataFrame, seconds: int) -> pd.DataFrame:
    """Their sums over each of our rows of which they have every period. Intervals do not add up."""
    spans = pd.DataFrame({"start": ours["time"].to_numpy(), "length": _lengths(ours)}).drop_duplicates()
    times = np.unique(theirs["time"])
    within = np.searchsorted(times, [spans["start"], spans["start"] + spans["length"]]).T
    spans = spans.assign(time=[times[first:end] for first, end in within]).explode("time").dropna().astype(np.int64)
    keys = [name for name in ("series", "origin") if name in theirs]
    parts = theirs.merge(spans, on="time").groupby([*keys, "start", "length"])
    sums = parts[[name for name in ("forecast", "actual") if name in theirs]].sum().assign(count=parts.size())
    sums = sums.reset_index().rename(columns={"start": "time"})
    sums = sums.loc[sums["count"] == (sums["length"] / seconds).round()].drop_duplicates([*keys, "time"], keep=False)
    return sums.drop(columns=["count", "length"]).assign(low=np.nan, high=np.nan, row=sums.index)


def _instants(texts: pd.Series, calendar: Calendar) -> Seconds:
    codes, distinct = pd.factorize(texts)
    seconds, is_local = np.full(len(distinct), ALL_TIME.first), np.zeros(len(distinct), bool)
    for at, text in enumerate(distinct):
        with suppress(ValueError):
            stamp = parse_time(text)
            seconds[at], is_local[at] = stamp.seconds, stamp.is_local
    seconds[is_local] = calendar.from_wall(seconds[is_local])
    return seconds[codes]


def _start(instants: Seconds, period: str, calendar: Calendar, later: int) -> Seconds:
    """Of the period that many after the one which holds each instant."""
    instants = np.maximum(instants, 0)
    if period == "month":
        return calendar.month_start(calendar.month_of(instants) + later)
    days = calendar.wall(instants) // DAY
    if period == "week":
        return calendar.from_wall((days - weekday(days)) * DAY + later * WEEK)
    return calendar.from_wall((days + later) * DAY) if period == "day" else instants + later * _SECONDS.get(period, 0)


def _described(series: pd.Series, times: Sequence[str], title: str, origins: Sequence[str]) -> str:
    if not times:
        return "no forecasts"
    issued = f", and the {title} {listed(origins, 3)}" if origins else ""
    return f"the series {listed(series.unique(), 3)}, times from {times[0]} to {times[-1]}{issued}"
