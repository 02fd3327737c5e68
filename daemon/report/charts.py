"""The plots that reports are made of."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .axes import Ticks, number_ticks, time_ticks
from .plot import Floats, Plot

_MOST_MARKED_LEADS = 12
_MOST_DOTS = 600
_PROMISED_COVERAGE = 80
_PERCENT_TICKS = [(float(share), f"{share}%") for share in range(0, 101, 20)]


class Chart(NamedTuple):
    title: str
    note: str
    plot: Plot


def curve(title: str, note: str, rows: pd.DataFrame) -> Chart:
    """Whichever the rows have of `actual`, `forecast`, `low`, `high`, `threshold` and `capacity`, over `time`."""
    x = pd.to_datetime(rows["time"].str[:19]).to_numpy("datetime64[s]").astype(float)
    actual, forecast, low, high, threshold = _columns(rows, "actual", "forecast", "low", "high", "threshold")
    span = float(x.min()), float(x.max())
    y_ticks = _from_zero(actual, forecast, high)
    plot = Plot(title, time_ticks(*span), y_ticks, span)
    plot.band(x, low, high)
    is_in_view, is_stated = threshold <= y_ticks[-1][0], np.isfinite(*_columns(rows, "capacity"))
    plot.line(x, np.where(is_in_view & is_stated, threshold, np.nan), "threshold")
    plot.line(x, np.where(is_in_view & ~is_stated, threshold, np.nan), "baseline dashed")
    plot.line(x, forecast, "forecast")
    plot.line(x, actual, "actual")
    return Chart(title, note, plot)


def errors_by_lead(title: str, note: str, by_lead: Mapping[str, Any], metric: str, unit: str, period: str) -> Chart:
    leads = np.array(list(by_lead), float)
    ours = np.array([score[metric] for score in by_lead.values()], float)
    baseline = np.array([score["baseline"][metric] for score in by_lead.values()], float)
    if len(leads) == 1:
        heights = [ours[0], baseline[0]]
        y_ticks = _from_zero(1.12 * np.array(heights), suffix=unit)
        plot = Plot(title, [(1, "forecast"), (2, "baseline")], y_ticks, (0.2, 2.8), height=194)
        plot.bars([1, 2], heights, ["forecast", "baseline"], [f"{height:,.2f}{unit}" for height in heights])
    else:
        plot = _over_leads(title, leads, _from_zero(ours, baseline, suffix=unit), period)
        _mark(plot, leads, baseline, "baseline")
        _mark(plot, leads, ours, "forecast")
    return Chart(title, note, plot)


def coverage_by_lead(by_lead: Mapping[str, Any], period: str) -> Chart:
    title, leads = "Outcomes inside the 80% interval", np.array(list(by_lead), float)
    covered = np.array([score["coverage"] for score in by_lead.values()], float)
    if len(leads) == 1:
        plot = Plot(title, [(1, "observed"), (2, "promised")], _PERCENT_TICKS, (0.2, 2.8), height=194)
        heights = [covered[0], _PROMISED_COVERAGE]
        plot.bars([1, 2], heights, ["forecast", "baseline"], [f"{height:.1f}%" for height in heights])
    else:
        plot = _over_leads(title, leads, _PERCENT_TICKS, period)
        plot.line(leads[[0, -1]], [_PROMISED_COVERAGE] * 2, "ideal")
        _mark(plot, leads, covered, "forecast")
    return Chart(title, "Under 80%, the intervals are too narrow.", plot)


def reliability(bins: Sequence[Mapping[str, Any]]) -> Chart:
    title = "Reliability of warning probabilities"
    stated, observed, counts = _columns(pd.DataFrame(bins), "stated", "observed", "count")
    plot = Plot(title, _PERCENT_TICKS, _PERCENT_TICKS, x_name="stated probability")
    plot.line([0, 100], [0, 100], "ideal")
    plot.line(100 * stated, 100 * observed, "forecast")
    plot.dots(100 * stated, 100 * observed, "forecast", 2 + 4 * np.sqrt(counts / counts.max()))
    return Chart(title, "How often it then happened. A larger dot holds more forecasts.", plot)


def stays_against_actuals(rows: pd.DataFrame) -> Chart:
    title = "Forecast stay against the real one"
    actual, forecast = _columns(rows.iloc[:: -(-len(rows) // _MOST_DOTS)], "actual", "forecast")
    ticks = _from_zero(actual, forecast, suffix=" h")
    plot = Plot(title, ticks, ticks, x_name="real stay")
    plot.line([0, ticks[-1][0]], [0, ticks[-1][0]], "ideal")
    plot.dots(actual, forecast, "forecast faint", 2)
    return Chart(title, f"{len(actual):,} of {len(rows):,} calls, each as forecast when it berthed.", plot)


def stays(title: str, note: str, rows: pd.DataFrame) -> Chart:
    """Each call's interval, side by side."""
    actual, forecast, low, high = _columns(rows, "actual", "forecast", "low", "high")
    x, days = np.arange(len(rows)), rows["time"].str[:10].tolist()
    marked = sorted({len(rows) // 8, len(rows) // 2, len(rows) * 7 // 8})
    plot = Plot(title, [(at, days[at]) for at in marked], _from_zero(actual, high, suffix=" h"), (-1, len(rows)))
    plot.whiskers(x, low, high)
    plot.dots(x, forecast, "forecast", 2)
    plot.dots(x, actual, "actual", 2)
    return Chart(title, note, plot)


def _over_leads(title: str, leads: Floats, y_ticks: Ticks, period: str) -> Plot:
    first, last = leads.min(), leads.max()
    ticks = [(at, label) for at, label in number_ticks(first, last, whole=True) if first < at <= last]
    return Plot(title, [(first, f"{first:.0f}"), *ticks], y_ticks, (first, last), f"{period} ahead")


def _mark(plot: Plot, leads: Floats, values: Floats, style: str) -> None:
    plot.line(leads, values, style)
    if len(leads) <= _MOST_MARKED_LEADS:
        plot.dots(leads, values, style)


def _from_zero(*columns: Floats, suffix: str = "") -> Ticks:
    values = np.concatenate(columns)
    return number_ticks(0, float(values[np.isfinite(values)].max(initial=0)), suffix)


def _columns(rows: pd.DataFrame, *names: str) -> list[Floats]:
    return [rows[name].to_numpy(float) if name in rows else np.full(len(rows), np.nan) for name in names]
