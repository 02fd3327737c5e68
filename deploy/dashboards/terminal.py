"""How hard the next two hours of handling will be."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics

from .boards import SITE_ALERTS, board, choice, freshness, open_warnings, warning_count
from .panels import RISK, Colours, Line, Panel, Value, alert_list, band, chart, curves, figure, listing, moment
from .queries import DEPLOYMENT, SITE, chosen

NETWORK = SITE.where(chosen("network"))
_STARTS = NETWORK.by("lead", metrics.COMPLEXITY_LEAD_TIME)
_CLASSES = ("idle", "low", "medium", "high")
_CLASS_COLOURS: Colours = ((None, "text"), (1, "green"), (2, "yellow"), (3, "red"))
_MEASURES = {
    "nodes": "How much equipment is at work together.",
    "degree": "How many others each piece works with, on average.",
    "clustering": "How often two partners of a piece also work with each other.",
    "communities": "How many groups work mostly among themselves.",
}


def build() -> Dashboard:
    variables = [
        choice("site", "Site", DEPLOYMENT, metrics.COMPLEXITY),
        choice("network", "Network", SITE, metrics.COMPLEXITY),
    ]
    present = Value("Complexity", SITE.by("network", metrics.COMPLEXITY_CLASS), "none", _CLASS_COLOURS, _CLASSES)
    age = Value("Measured", f"1000 * {SITE.by('', metrics.COMPLEXITY_TIME)}", "dateTimeFromNow")
    panels = [
        figure(present, "The class of the newest 20 minutes.", 6, "{{network}}"),
        figure(age, "When those 20 minutes ended.", 4),
        warning_count("complexity", "alert", 3),
        warning_count("complexity", "notice", 3),
        *freshness(4),
        _coming_windows(),
        alert_list(SITE_ALERTS),
        *(panel for measure in _MEASURES for panel in _measure(measure)),
        open_warnings("Warnings of complexity", "complexity", {"subject": "Network", "start": "From"}, {}),
    ]
    return board("terminal", "terminal", "now-6h", variables, panels)


def _coming_windows() -> Panel:
    values = [
        moment("From", _STARTS),
        Value(
            "Likeliest class", NETWORK.by("lead", metrics.COMPLEXITY_FORECAST_CLASS), "none", _CLASS_COLOURS, _CLASSES
        ),
        Value(
            "Chance of high", NETWORK.by("lead", metrics.COMPLEXITY_HIGH_PROBABILITY), "percentunit", RISK, decimals=0
        ),
        Value("Nodes", NETWORK.by("lead", metrics.COMPLEXITY_FORECAST, 'measure="nodes"'), decimals=0),
    ]
    description = "Windows of 20 minutes."
    return listing("$network: the coming windows", description, {}, values, "From", 16)


def _measure(measure: str) -> list[Panel]:
    scope, meaning = NETWORK.where(f'measure="{measure}"'), _MEASURES[measure]
    forecasts = (metrics.COMPLEXITY_FORECAST, metrics.COMPLEXITY_FORECAST_LOW, metrics.COMPLEXITY_FORECAST_HIGH)
    return [
        chart(f"$network: {measure}", meaning, [Line("Measured", scope.by("measure", metrics.COMPLEXITY))]),
        curves(
            f"$network: {measure}, by minutes from now",
            f"{meaning} Each window is drawn at its start. Low to high is the 80% interval.",
            f"({_STARTS} - time()) / 60",
            band(*(scope.by("lead", metric) for metric in forecasts)),
        ),
    ]
