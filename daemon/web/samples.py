"""A site's status as samples, in bundles that are exported whole or not at all."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple, get_args, get_type_hints
from zoneinfo import ZoneInfo

import numpy as np

from ...operators.core.descriptor import MetricFamily
from ...operators.core.periods import HOUR, WINDOW
from ...operators.core.warnings import WarningResult
from ...operators.forecasting.panel import VOLUME_PERIODS
from ...operators.jobs.catalogue import JOBS
from ...operators.meaning.stored import STORED_RULES
from ...operators.papers.handling_complexity.classes import CLASSES
from ...operators.papers.handling_complexity.series import MEASURES
from . import catalogue as c
from .status import Floats, JobStatus, SeriesCurve, SiteStatus, instant, is_stale

Labels = tuple[str, ...]
# A value of None or NaN is not exported.
Sample = tuple[c.Metric, Labels, float | None]

_KINDS, _SEVERITIES = (get_args(get_type_hints(WarningResult)[name]) for name in ("kind", "severity"))
_PERIOD_SECONDS = {period.name: period.seconds for period in VOLUME_PERIODS.values()}
# By a warning's kind, the details that name the other ship: its vessel, or else its call.
_OTHER_SHIP = {"overrun": ("next_vessel", "next_call"), "conflict": ("blocking_vessel", "blocked_by")}
_RESOURCES = ("lifts", "gangs", "vehicles", "yard_cranes", "gate", "rail")
_WORKLOAD = {
    "forecast": c.WORKLOAD_FORECAST,
    "low": c.WORKLOAD_FORECAST_LOW,
    "high": c.WORKLOAD_FORECAST_HIGH,
    "available": c.WORKLOAD_AVAILABLE,
    "probability": c.WORKLOAD_SHORTAGE_PROBABILITY,
}
# A week of three shifts a day.
MOST_SHIFTS = 21


class Tier(IntEnum):
    """What is kept longest comes first."""

    HEALTH = 0
    ALERTS = 1
    JOBS = 2
    NODES = 3
    CURVES = 4


class Bundle(NamedTuple):
    tier: Tier
    risk: float
    size: int
    samples: Callable[[], Iterable[Sample]]


def bundles_of(status: SiteStatus, now: float) -> Iterator[Bundle]:
    site = status.site
    yield _bundle(Tier.HEALTH, 0, _health(status, now))
    yield from _warnings(status, now)
    for name, job in status.jobs.items():
        yield _bundle(Tier.JOBS, 0, _quality(site, name, job, now))
        gauges = [(metric, (site,), job.view.get(key)) for key, metric in c.JOB_GAUGES[name].items()]
        yield _bundle(Tier.JOBS, 0, gauges)
        for family in JOBS[name].metric_families:
            yield from _FAMILIES[family](status, name, now)


def _bundle(tier: Tier, risk: float, samples: Iterable[Sample]) -> Bundle:
    known = [sample for sample in samples if sample[2] is not None and math.isfinite(sample[2])]
    return Bundle(tier, risk, len(known), lambda: known)


def _lead(time: str, period: int, now: float) -> int:
    return math.ceil((instant(time) - now) / period)


def _health(status: SiteStatus, now: float) -> Iterator[Sample]:
    site = (status.site,)
    yield c.SITE_REFUSED, site, status.refused is not None
    if status.refused is not None:
        return
    yield c.SITE_STALE, site, is_stale(status.last_heard, status.stale_seconds, now)
    yield c.SITE_STALE_AFTER, site, status.stale_seconds
    yield c.SITE_SILENCE, site, max(0, now - instant(status.last_heard)) if status.last_heard else None
    for rule in STORED_RULES:
        yield c.SITE_DOUBTED, (*site, rule), sum(doubt.records for doubt in status.doubts if doubt.rule == rule)
    for kind, newest in status.newest.items():
        yield c.SITE_DATA_AGE, (*site, kind), max(0, now - instant(newest))
    for name, job in status.jobs.items():
        yield c.JOB_FAILED, (*site, name), job.failure is not None
    counts = Counter({(kind, severity): 0 for kind in _KINDS for severity in _SEVERITIES})
    for group in status.warning_counts:
        counts[group.kind, group.severity] += group.count * (instant(group.valid_until) > now)
    for labels, count in counts.items():
        yield c.WARNINGS_OPEN, (*site, *labels), count


def _warnings(status: SiteStatus, now: float) -> Iterator[Bundle]:
    first: dict[Labels, WarningResult] = {}
    for warning in status.warnings:
        if instant(warning.valid_until) > now:
            first.setdefault((status.site, warning.kind, warning.severity, warning.subject), warning)
    for labels, warning in first.items():
        # A silence is never an alert, but has an alert rule.
        tier = Tier.ALERTS if warning.severity == "alert" or warning.kind == "silence" else Tier.NODES
        yield _bundle(tier, warning.probability, _warning(labels, warning, ZoneInfo(status.timezone), now))


def _warning(labels: Labels, warning: WarningResult, zone: ZoneInfo, now: float) -> Iterator[Sample]:
    start, details = instant(warning.start), warning.details
    yield c.WARNING_PROBABILITY, labels, warning.probability
    yield c.WARNING_LEAD, labels, max(0, start - now) / HOUR
    yield c.WARNING_DURATION, labels, (instant(warning.end) - start) / HOUR
    yield c.WARNING_PEAK, labels, warning.expected_peak
    yield c.WARNING_THRESHOLD, labels, warning.threshold
    other_ship = next(filter(None, map(details.get, _OTHER_SHIP.get(warning.kind, ()))), None)
    names = (details.get("vessel"), details.get("berth"), other_ship, details.get("shift"))
    # Alert rules know no time zones, so the clock time is a label. The end moves too often to be one.
    local = datetime.fromtimestamp(start, zone)
    yield c.WARNING_INFO, (*labels, f"{local:%a} {local.day} {local:%b %H:%M %Z}", *(name or "" for name in names)), 1


def _quality(site: str, name: str, job: JobStatus, now: float) -> Iterator[Sample]:
    for model in job.models:
        labels = (site, name, model.task)
        yield c.MODEL_INFO, (*labels, model.model), 1
        yield c.MODEL_PINNED, labels, model.pinned
        yield c.MODEL_AGE, labels, max(0, now - instant(model.fitted_until)) if model.fitted_until else 0
        yield c.MODEL_CHALLENGE_OVERDUE, labels, model.challenge_overdue_seconds
    for score in job.scores:
        labels = (site, name, str(score.lead))
        yield from ((metric, labels, getattr(score, field)) for field, metric in c.ACCURACY.items())
        yield c.OVERRIDE_OUTCOMES, labels, score.overridden or None
        yield c.OVERRIDE_SKILL, labels, score.override_skill
        for outcome, count in (("hit", score.hit), ("missed", score.missed), ("false", score.false)):
            yield c.WARNING_OUTCOMES, (*labels, outcome), count
    for score in job.group_scores:
        labels = (site, name, str(score.lead))
        yield from ((metric, labels, getattr(score, field)) for field, metric in c.GROUP_ACCURACY.items())
    for kind in job.warning_scores:
        labels = (site, name, kind.kind)
        yield c.WARNINGS_JUDGED, labels, kind.warnings
        yield c.WARNING_PRECISION, labels, kind.precision
        yield c.ALERTS_JUDGED, labels, kind.alerts
        yield c.ALERT_PRECISION, labels, kind.alert_precision
        yield c.INCIDENTS, labels, kind.incidents
        yield c.WARNING_RECALL, labels, kind.recall
        yield c.WARNING_MEDIAN_LEAD, labels, kind.lead_hours


def _nodes(status: SiteStatus, name: str, now: float) -> Iterator[Bundle]:
    if not (curves := status.jobs[name].curves):
        return
    job = (status.site, name)
    starts, period = np.array([instant(time) for time in curves.times]), status.jobs[name].period
    seconds = _PERIOD_SECONDS.get(period, HOUR)
    leads = _leads(starts, seconds, now)
    coming, hours_until = np.array(list(leads), int), (starts - now) / HOUR
    yield _bundle(Tier.JOBS, 0, [(c.NODE_ACTUAL_TIME, job, instant(time)) for time in curves.past[-1:]])
    yield _bundle(Tier.JOBS, 0, [(c.NODE_PERIOD, (*job, period), seconds)])
    # Just ahead of the job's first curve, which cannot be drawn without them.
    first = max((series.risk for series in curves.series), default=0)
    yield _bundle(Tier.CURVES, first, [(c.NODE_LEAD_TIME, (*job, lead), starts[at]) for at, lead in leads.items()])
    for series in curves.series:
        labels = (*job, series.name)
        yield _bundle(Tier.NODES, series.risk, _node(labels, series, coming, hours_until))
        yield Bundle(Tier.CURVES, series.risk, 3 * len(leads), partial(_node_curve, labels, series, leads))


def _leads(starts: Floats, seconds: int, now: float) -> dict[int, str]:
    """By its place in `starts`, the lead of each period that has not ended. A day may have 23 or 25 hours."""
    lengths = np.diff(starts, append=np.inf)
    coming = np.flatnonzero(starts + np.where(np.round(lengths / seconds) == 1, lengths, seconds) > now)
    if not len(coming):
        return {}
    first = starts[coming[0]]
    leads = max(0, math.ceil((first - now) / seconds)) + np.round((starts[coming] - first) / seconds).astype(int)
    return dict(zip(coming.tolist(), map(str, leads), strict=True))


def _node(labels: Labels, series: SeriesCurve, coming: np.ndarray, hours_until: Floats) -> Iterator[Sample]:
    yield c.NODE_ACTUAL, labels, series.actual[-1] if len(series.actual) else None
    for metric, levels in ((c.NODE_CAPACITY, series.capacity), (c.NODE_THRESHOLD, series.threshold)):
        yield metric, labels, None if levels is None else levels[coming[0] if len(coming) else -1]
    if series.probability is not None and len(coming):
        yield c.NODE_BREACH_PROBABILITY, labels, np.fmax.reduce(series.probability[coming])
    if series.warned is not None and len(warned := coming[series.warned[coming] == 1]):
        yield c.NODE_HOURS_TO_BREACH, labels, max(0, float(hours_until[warned].min()))


def _node_curve(labels: Labels, series: SeriesCurve, leads: dict[int, str]) -> Iterator[Sample]:
    curves = (c.NODE_FORECAST, series.forecast), (c.NODE_FORECAST_LOW, series.low), (c.NODE_FORECAST_HIGH, series.high)
    return ((metric, (*labels, lead), values[place]) for metric, values in curves for place, lead in leads.items())


def _networks(status: SiteStatus, name: str, now: float) -> Iterator[Bundle]:
    yield _bundle(Tier.JOBS, 0, _network_samples(status.site, status.jobs[name].view, now))


def _network_samples(site: str, view: dict[str, Any], now: float) -> Iterator[Sample]:
    for name, network in view.get("networks", {}).items():
        yield c.COMPLEXITY_TIME, (site, name), instant(view["to"])
        yield c.COMPLEXITY_CLASS, (site, name), CLASSES.index(network["class"])
        for measure in MEASURES:
            yield c.COMPLEXITY, (site, name, measure), network[measure]
        for window in network["forecast"]:
            if (lead := _lead(window["time"], WINDOW, now)) < 0:
                continue
            yield c.COMPLEXITY_LEAD_TIME, (site, name, str(lead)), instant(window["time"])
            yield c.COMPLEXITY_FORECAST_CLASS, (site, name, str(lead)), CLASSES.index(window["class"])
            yield c.COMPLEXITY_HIGH_PROBABILITY, (site, name, str(lead)), window["probabilities"]["high"]
            for measure in MEASURES:
                labels, estimate = (site, name, measure, str(lead)), window[measure]
                yield c.COMPLEXITY_FORECAST, labels, estimate["forecast"]
                yield c.COMPLEXITY_FORECAST_LOW, labels, estimate["low"]
                yield c.COMPLEXITY_FORECAST_HIGH, labels, estimate["high"]


def _calls(status: SiteStatus, name: str, now: float) -> Iterator[Bundle]:
    site, view = status.site, status.jobs[name].view
    yield _bundle(Tier.JOBS, 0, [(c.CALLS_OPEN, (site,), view.get("open_calls"))])
    for call in view.get("calls", []):
        labels = (site, call["call"], call["vessel"] or "", call["berth"] or "", call["status"])
        times = {
            c.BERTH_ARRIVAL: call["arrival"],
            c.BERTH_DEPARTURE: call["departure"],
            c.BERTH_DEPARTURE_LOW: call["departure_low"],
            c.BERTH_DEPARTURE_HIGH: call["departure_high"],
            c.BERTH_PLANNED_DEPARTURE: call["planned_departure"],
        }
        values = {metric: instant(time) for metric, time in times.items() if time} | {
            c.BERTH_STAY: call["stay_hours"],
            c.BERTH_PROGRESS: call["progress"],
            c.BERTH_OVERRUN_PROBABILITY: call["overrun_probability"],
        }
        risk = (call["status"] == "at_berth") + (call["overrun_probability"] or 0)
        wait = (c.BERTH_WAIT, (*labels, call["blocked_by"] or ""), call["wait_hours"])
        yield _bundle(Tier.NODES, risk, [wait, *((metric, labels, value) for metric, value in values.items())])


def _shifts(status: SiteStatus, name: str, now: float) -> Iterator[Bundle]:
    shifts = status.jobs[name].view.get("shifts", [])
    coming = [shift for shift in shifts if instant(shift["time"]) + shift["hours"] * HOUR > now]
    for place, shift in enumerate(coming[:MOST_SHIFTS]):
        labels = (status.site, shift["name"], str(place))
        figures = {resource: shift[resource] for resource in _RESOURCES if shift[resource]}
        samples: list[Sample] = [(c.WORKLOAD_START, labels, instant(shift["time"]))]
        for resource, figure in figures.items():
            samples += [(metric, (*labels, resource), figure.get(field)) for field, metric in _WORKLOAD.items()]
        yield _bundle(Tier.NODES, max(figure.get("probability", 0) for figure in figures.values()), samples)


def _flows(status: SiteStatus, name: str, now: float) -> Iterator[Bundle]:
    if not (curves := status.jobs[name].curves):
        return
    site, view, today = status.site, status.jobs[name].view, datetime.fromtimestamp(now, ZoneInfo(status.timezone))
    for series in curves.series:
        flow, year = (site, series.name), view.get("years", {}).get(series.name, {})
        known = series.actual[~np.isnan(series.actual)]
        samples: list[Sample] = [
            (c.THROUGHPUT_ACTUAL, flow, known[-1] if len(known) else None),
            (c.THROUGHPUT_YEAR, flow, year.get("forecast")),
            (c.THROUGHPUT_PREVIOUS_YEAR, flow, year.get("previous")),
        ]
        for place, month in enumerate(map(datetime.fromisoformat, curves.times)):
            if (lead := 12 * (month.year - today.year) + month.month - today.month) >= 0:
                labels = (*flow, f"{month:%Y-%m}", str(lead))
                samples.append((c.THROUGHPUT_FORECAST, labels, series.forecast[place]))
                samples.append((c.THROUGHPUT_FORECAST_LOW, labels, series.low[place]))
                samples.append((c.THROUGHPUT_FORECAST_HIGH, labels, series.high[place]))
        yield _bundle(Tier.NODES, 0, samples)


# Each is given a site's status, the name of the job that fills it, and the present.
_FAMILIES: dict[MetricFamily, Callable[[SiteStatus, str, float], Iterator[Bundle]]] = {
    "nodes": _nodes,
    "networks": _networks,
    "calls": _calls,
    "shifts": _shifts,
    "flows": _flows,
}
