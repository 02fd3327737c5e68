"""When each ship will leave, and what the next year holds."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics
from quaycast.daemon.web.catalogue import Metric

from .boards import SITE_ALERTS, board, choice, warning_count
from .panels import RISK, Line, Panel, Value, alert_list, chart, figure, listing
from .queries import DEPLOYMENT, SITE

# Throughput is often a port's, where calls are a terminal's.
FLOW = DEPLOYMENT.where('site="$port"', 'flow="$flow"')
_CALL = {"berth": "Berth", "vessel": "Vessel", "call": "Call", "status": "Status"}


def build() -> Dashboard:
    variables = [
        choice("site", "Terminal", DEPLOYMENT(metrics.CALLS_OPEN)),
        choice("site", "Port", DEPLOYMENT(metrics.THROUGHPUT_FORECAST)).name("port"),
        choice("flow", "Flow", DEPLOYMENT(metrics.THROUGHPUT_FORECAST, 'site="$port"')),
    ]
    panels = [
        figure(Value("Open calls", SITE.by("", metrics.CALLS_OPEN)), "Calls that are planned or at berth.", 8),
        warning_count("overrun", "alert", 8),
        warning_count("overrun", "notice", 8),
        _calls(),
        _delays(),
        alert_list(SITE_ALERTS, height=9),
        *_year(),
        _months(),
    ]
    return board("berths", "berths and throughput", ("now-24h", "now"), variables, panels)


def _calls() -> Panel:
    def of_calls(metric: Metric) -> str:
        return SITE.by(", ".join(_CALL), metric)

    def moment(title: str, metric: Metric) -> Value:
        return Value(title, f"1000 * {of_calls(metric)}", "time:ddd D MMM HH:mm")

    values = [
        Value("Done", of_calls(metrics.BERTH_PROGRESS), "percentunit", decimals=0),
        Value("Stay, hours", of_calls(metrics.BERTH_STAY), "none", decimals=1),
        moment("Planned departure", metrics.BERTH_PLANNED_DEPARTURE),
        moment("Expected departure", metrics.BERTH_DEPARTURE),
        moment("Early", metrics.BERTH_DEPARTURE_LOW),
        moment("Late", metrics.BERTH_DEPARTURE_HIGH),
        Value("Chance of overrun", of_calls(metrics.BERTH_OVERRUN_PROBABILITY), "percentunit", RISK, decimals=0),
    ]
    return listing("Calls", "Early to late is the 80% interval.", _CALL, values, "Expected departure", height=10)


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
