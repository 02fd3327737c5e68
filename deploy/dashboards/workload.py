"""What each coming shift will have to do, and whether it has the machines."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics

from .boards import SITE_ALERTS, board, choice, freshness, open_warnings
from .panels import RISK, Panel, Value, alert_list, figure, listing, moment
from .queries import DEPLOYMENT, SITE

_MOVES = {"lifts": "Lifts", "gate": "Gate moves", "rail": "Rail moves"}
_MACHINES = {"gangs": "Gangs", "vehicles": "Vehicles", "yard_cranes": "Yard cranes"}
_SHIFT = "shift, place"


def build() -> Dashboard:
    chance = Value(
        "Chance of a shortage", SITE.by("resource", metrics.WORKLOAD_SHORTAGE_PROBABILITY), "percentunit", RISK
    )
    panels = [
        figure(chance, "The highest of any coming shift.", 14, "{{resource}}"),
        *freshness(5),
        _moves(),
        alert_list(SITE_ALERTS),
        *map(_machines, _MACHINES),
        _shortages(),
    ]
    variables = [choice("site", "Terminal", DEPLOYMENT, metrics.WORKLOAD_START)]
    return board("workload", "workload", "now-6h", variables, panels)


def _shortages() -> Panel:
    names = {"subject": "Short of", "shift": "Shift", "start": "From"}
    figures = {"Needed": metrics.WARNING_PEAK, "Stated": metrics.WARNING_THRESHOLD}
    return open_warnings("Shortages", "load", names, figures, 'shift!=""')


def _of(resource: str, title: str, metric: metrics.Metric, decimals: int = 0) -> Value:
    return Value(title, SITE.by(_SHIFT, metric, f'resource="{resource}"'), "locale", decimals=decimals)


def _by_shift(title: str, description: str, values: list[Value], width: int) -> Panel:
    start = moment("From", SITE.by(_SHIFT, metrics.WORKLOAD_START))
    return listing(title, description, {"shift": "Shift"}, [start, *values], "From", width)


def _moves() -> Panel:
    values = [_of(resource, title, metrics.WORKLOAD_FORECAST) for resource, title in _MOVES.items()]
    values[1:1] = [
        _of("lifts", "Lifts, low", metrics.WORKLOAD_FORECAST_LOW),
        _of("lifts", "Lifts, high", metrics.WORKLOAD_FORECAST_HIGH),
    ]
    description = "Low to high is the 80% interval. What the log has never shown is blank."
    return _by_shift("Moves in each shift", description, values, 16)


def _machines(resource: str) -> Panel:
    chance = SITE.by(_SHIFT, metrics.WORKLOAD_SHORTAGE_PROBABILITY, f'resource="{resource}"')
    values = [
        _of(resource, "Needed", metrics.WORKLOAD_FORECAST, 1),
        _of(resource, "Low", metrics.WORKLOAD_FORECAST_LOW),
        _of(resource, "High", metrics.WORKLOAD_FORECAST_HIGH),
        _of(resource, "Available", metrics.WORKLOAD_AVAILABLE),
        Value("Chance of a shortage", chance, "percentunit", RISK, decimals=0),
    ]
    description = (
        "The most at work at once, with its 80% interval."
        " Where none are stated, those available are the most that have been seen at work, and nothing is warned of."
    )
    return _by_shift(_MACHINES[resource], description, values, 24)
