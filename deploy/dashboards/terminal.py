"""How hard the next two hours of handling will be."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics

from .boards import SITE_ALERTS, board, choice, freshness, warning_count
from .panels import RISK, Colours, Line, Panel, Value, alert_list, band, chart, coloured, figure, listing
from .queries import DEPLOYMENT, SITE, future_curve

NETWORK = SITE.where('network="$network"')
_WINDOWS, _WINDOW_MINUTES = 7, 20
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
        choice("site", "Site", DEPLOYMENT(metrics.COMPLEXITY)),
        choice("network", "Network", SITE(metrics.COMPLEXITY)),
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
        *map(_measure, _MEASURES),
    ]
    return board("terminal", "terminal", ("now-6h", "now+2h"), variables, panels)


def _coming_windows() -> Panel:
    values = [
        Value(
            "Likeliest class", NETWORK.by("lead", metrics.COMPLEXITY_FORECAST_CLASS), "none", _CLASS_COLOURS, _CLASSES
        ),
        Value(
            "Chance of high", NETWORK.by("lead", metrics.COMPLEXITY_HIGH_PROBABILITY), "percentunit", RISK, decimals=0
        ),
        Value("Nodes", NETWORK.by("lead", metrics.COMPLEXITY_FORECAST, 'measure="nodes"'), decimals=0),
    ]
    description = "Windows of 20 minutes. Window 0 is the one under way."
    return listing("$network: the coming windows", description, {"lead": "Window"}, values, "Window", 16)


def _measure(measure: str) -> Panel:
    scope = NETWORK.where(f'measure="{measure}"')
    # At the window's end, where the rolling measure covers the same 20 minutes.
    median, low, high = (
        future_curve(scope, metric, "measure", _WINDOWS, _WINDOW_MINUTES, at_end=True)
        for metric in (metrics.COMPLEXITY_FORECAST, metrics.COMPLEXITY_FORECAST_LOW, metrics.COMPLEXITY_FORECAST_HIGH)
    )
    lines = [
        *band(median, low, high, f"{_WINDOW_MINUTES}m"),
        Line("Measured", scope.by("measure", metrics.COMPLEXITY), style=coloured("text")),
    ]
    return chart(f"$network: {measure}", f"{_MEASURES[measure]} Low to high is the 80% interval.", lines)
