"""A forecast's totals by hour, shift, day and week."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.periods import DAY, HOUR, WEEK
from ...forecasting.numerics.arrays import Floats, filled
from ...forecasting.numerics.slicing import gathered, slices
from ...forecasting.volume_panel import VolumePanel, weekday
from .rosters.roster import do_overlap
from .site_forecast import PARTS_WEIGHT, SiteForecast

# The length of a shift at a site that names none.
_DEFAULT_SHIFT_HOURS = 8
# A past day is shown while no more of it is unknown than this, which allows for the hour that the clock skips.
_MOST_UNKNOWN = 0.05
_COLUMNS = ["series", "name", "origin", "time", "lead", "forecast", "low", "high", "mean"]


class Totals(NamedTuple):
    """One hour, shift, day or week, for every node."""

    name: str
    # Those of the forecast that it sums.
    rows: slice
    hours: int
    mean: Floats
    low: Floats
    high: Floats
    headcount: Floats | None


def totals_of(site: SiteForecast, by: str) -> list[Totals]:
    """Those that are made of whole periods within the horizon, in order of time."""
    settings, found = site.context.settings, []
    names, spans = _spans(site, by)
    # Where shifts overlap, each one's own volume would count the shared hours twice.
    roster = site.roster if by != "hour" and do_overlap(settings.shifts) else None
    rows = np.minimum(np.searchsorted(site.edges, spans), len(site.times))
    for at in np.flatnonzero((site.edges[rows] == spans).all(axis=1) & (rows[:, 0] < rows[:, 1])).tolist():
        hours, run = int(spans[at, 1] - spans[at, 0]) // HOUR, slice(*rows[at].tolist())
        mean, low, high = site.total(run)
        # A day or a week is staffed in shifts of the usual length.
        usual = np.mean([shift.hours for shift in settings.shifts] or [_DEFAULT_SHIFT_HOURS])
        worked, rate = hours if by in ("hour", "shift") else usual, settings.volumes.rate_per_person
        people = None if rate is None else site.headcount(run, rate * worked)
        if roster:
            people = roster.headcount(spans[at, 0], spans[at, 1], names[at] if by == "shift" else None)
        found.append(Totals(names[at], run, hours, mean, low, high, people))
    return sorted(found, key=lambda total: total.rows.start)


def totals_frame(site: SiteForecast, by: str) -> pd.DataFrame:
    """For a backtest, it has the baselines' sums, each total's `end`, and how many of its `periods` are expected."""
    if not (totals := totals_of(site, by)):
        return pd.DataFrame(columns=pd.Index(_COLUMNS))
    nodes, first = len(site.names), np.array([total.rows.start for total in totals])
    each = {
        "name": np.array([total.name for total in totals], object),
        "origin": np.full(len(totals), site.origin),
        "time": site.edges[first],
        "end": site.edges[[total.rows.stop for total in totals]],
        "lead": first + 1,
    }
    fields = {"forecast": "mean", "low": "low", "high": "high", "mean": "mean"}
    cells = {column: [getattr(total, field) for total in totals] for column, field in fields.items()}
    cells["periods"] = [site.open_periods(total.rows) for total in totals]
    if not np.isnan(site.capacity).all():
        chances = np.where(np.isnan(site.capacity), np.nan, site.probability)
        cells["overload_probability"] = [np.fmax.reduce(chances[total.rows]) for total in totals]
    for column, values in site.baselines.items():
        # As in the periods' own scores, the first baseline stands in for another, and the forecast for that one.
        values = filled(filled(values, site.baselines["baseline"]), site.median)
        cells[column] = [values[total.rows].sum(axis=0) for total in totals]
    if headcounts := [total.headcount.astype(np.int64) for total in totals if total.headcount is not None]:
        cells["headcount"] = headcounts
    columns = {"series": np.tile(site.names, len(totals))} | {name: np.repeat(v, nodes) for name, v in each.items()}
    return pd.DataFrame(columns | {name: np.concatenate(values) for name, values in cells.items()}, copy=False)


def parts_frame(site: SiteForecast, by: str | None) -> pd.DataFrame:
    """A row for each of the forecast's periods, or for each of those totals, in their order."""
    parts: dict[str, Floats] = {}
    for nodes in slices(len(site.names), PARTS_WEIGHT * len(site.times)):
        for name, values in site.parts(nodes=nodes).items():
            # Zeros that are never written take no memory, and most parts are zero throughout.
            whole = parts[name] if name in parts else parts.setdefault(name, np.zeros(site.mean.shape))
            if values.any():
                whole[:, nodes] = values
    if by:
        runs = [total.rows for total in totals_of(site, by)]
        parts = {
            name: site.rounded(np.reshape([values[rows].sum(axis=0) for rows in runs], (-1, len(site.names)))) + 0.0
            for name, values in parts.items()
        }
    return pd.DataFrame({name: values.ravel() for name, values in parts.items()}, copy=False)


def past_days(history: VolumePanel, count: int) -> pd.DataFrame:
    """A total that was stated wins over the sum of the day's periods."""
    per_day = history.period.per_day
    end = history.end // per_day
    first = min(max(end - count, history.start // per_day), end)

    def of_nodes(nodes: slice) -> Floats:
        values = history.read(first * per_day, end * per_day, nodes)
        values = values.reshape(end - first, per_day, values.shape[1])
        sums = np.where(np.isnan(values).mean(axis=1) <= _MOST_UNKNOWN, np.nansum(values, axis=1, dtype=float), np.nan)
        earlier = np.pad(sums, ((count - len(sums), 0), (0, 0)), constant_values=np.nan)
        return filled(history.day_totals(end - count, end, nodes).astype(float), earlier)

    totals = gathered(of_nodes, slices(history.nodes, (end - first) * per_day))
    return pd.DataFrame(totals.round(2), pd.RangeIndex(end - count, end), pd.Index(history.names))


def _spans(site: SiteForecast, by: str) -> tuple[list[str], np.ndarray]:
    """The names of those that might lie within the horizon, and the start and the end of each."""
    calendar, per_day = site.context.calendar, site.period.per_day
    if by == "hour":
        starts = np.unique(calendar.floor(site.times, HOUR))
        return [by] * len(starts), np.stack([starts, starts + HOUR], axis=1)
    days = np.arange(site.slots[0] // per_day, site.slots[-1] // per_day + 1)
    if by == "shift":
        kinds = [(shift.name, shift.start_hour * HOUR, shift.hours * HOUR) for shift in site.context.settings.shifts]
    else:
        kinds, days = ([(by, 0, WEEK)], days[weekday(days) == 0]) if by == "week" else ([(by, 0, DAY)], days)
    walls = [day * DAY + start + at for day in days.tolist() for _, start, length in kinds for at in (0, length)]
    return [name for name, _, _ in kinds] * len(days), calendar.from_wall(walls).reshape(-1, 2)
