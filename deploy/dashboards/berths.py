"""When each ship will berth and leave, and what the next year holds."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics
from quaycast.daemon.web.catalogue import Metric

from .boards import SITE_ALERTS, board, choice, open_warnings, warning_count
from .panels import RISK, Line, Panel, Value, alert_list, chart, figure, listing, moment
from .queries import DEPLOYMENT, SITE, chosen

# Throughput is often a port's, where calls are a terminal's.
FLOW = DEPLOYMENT.where(chosen("site", "port"), chosen("flow"))
_SHIP = {"berth": "Berth", "vessel": "Vessel"}
_CALL = _SHIP | {"call": "Call", "status": "Status"}


def build() -> Dashboard:
    variables = [
        choice("site", "Terminal", DEPLOYMENT, metrics.CALLS_OPEN),
        choice("site", "Port", DEPLOYMENT, metrics.THROUGHPUT_FORECAST).name("port"),
        choice("flow", "Flow", DEPLOYMENT.where(chosen("site", "port")), metrics.THROUGHPUT_FORECAST),
    ]
    panels = [
        figure(Value("Open calls", SITE.by("", metrics.CALLS_OPEN)), "Calls that are planned or at berth.", 4),
        *(warning_count(kind, "alert", 4) for kind in ("overrun", "conflict", "stoppage")),
        *(warning_count(kind, "notice", 4) for kind in ("overrun", "silence")),
        _calls(),
        *_warnings(),
        _delays(),
        alert_list(SITE_ALERTS, height=9),
        *_year(),
        _months(),
    ]
    return board("berths", "berths and throughput", "now-24h", variables, panels)


def _calls() -> Panel:
    def of_calls(metric: Metric) -> str:
        return SITE.by(", ".join(_CALL), metric)

    values = [
        moment("Berthing", of_calls(metrics.BERTH_ARRIVAL)),
        Value("Wait, hours", SITE.by(", ".join([*_CALL, "blocked_by"]), metrics.BERTH_WAIT), "none", decimals=1),
        Value("Done", of_calls(metrics.BERTH_PROGRESS), "percentunit", decimals=0),
        Value("Stay, hours", of_calls(metrics.BERTH_STAY), "none", decimals=1),
        moment("Planned departure", of_calls(metrics.BERTH_PLANNED_DEPARTURE)),
        moment("Expected departure", of_calls(metrics.BERTH_DEPARTURE)),
        moment("Early", of_calls(metrics.BERTH_DEPARTURE_LOW)),
        moment("Late", of_calls(metrics.BERTH_DEPARTURE_HIGH)),
        Value("Chance of overrun", of_calls(metrics.BERTH_OVERRUN_PROBABILITY), "percentunit", RISK, decimals=0),
    ]
    description = "A planned call's berthing is the expected one. Early to late is the departure's 80% interval."
    return listing("Calls", description, _CALL | {"blocked_by": "Waits for"}, values, "Berthing", height=10)


def _warnings() -> list[Panel]:
    overrun = {"subject": "Call", **_SHIP, "other_ship": "Due next", "start": "Should leave"}
    conflict = {"subject": "Call", **_SHIP, "other_ship": "In the way", "start": "Due"}
    still = {"kind": "Kind", "subject": "Crane or feed", **_SHIP, "start": "Last move"}
    return [
        open_warnings("Overruns", "overrun", overrun, {"Late by, hours": metrics.WARNING_DURATION}),
        open_warnings("Conflicts", "conflict", conflict, {"Wait, hours": metrics.WARNING_PEAK}),
        open_warnings("Stoppages and silences", "stoppage|silence", still, {}),
    ]


def _delays() -> Panel:
    expected, planned = (
        SITE.by("call, vessel", metric, 'status="at_berth"')
        for metric in (metrics.BERTH_DEPARTURE, metrics.BERTH_PLANNED_DEPARTURE)
    )
    lines = [Line("{{call}} {{vessel}}", f"({expected} - {planned}) / 3600")]
    description = "How the estimate of each ship at berth has moved. Below zero is early."
    return chart("Expected hours behind the plan", description, lines, "none", 16)


def _year() -> list[Panel]:
    coming, past = (FLOW.by("", metric) for metric in (metrics.THROUGHPUT_YEAR, metrics.THROUGHPUT_PREVIOUS_YEAR))
    newest = Value("Newest month, TEU", FLOW.by("", metrics.THROUGHPUT_ACTUAL), "locale", decimals=0)
    growth = Value("Change on the last twelve", f"{coming} / {past} - 1", "percentunit", decimals=1)
    return [
        figure(newest, "The newest month that is known.", 8),
        figure(Value("Next twelve months, TEU", coming, "locale", decimals=0), "The median of their total.", 8),
        figure(growth, "Against the newest twelve known months.", 8),
    ]


def _months() -> Panel:
    columns = {
        "Low": metrics.THROUGHPUT_FORECAST_LOW,
        "Forecast": metrics.THROUGHPUT_FORECAST,
        "High": metrics.THROUGHPUT_FORECAST_HIGH,
    }
    values = [Value(title, FLOW.by("month", metric), "locale", decimals=0) for title, metric in columns.items()]
    description = "Low to high is the 80% interval."
    return listing("$port, $flow: TEU a month", description, {"month": "Month"}, values, "Month", height=14)
