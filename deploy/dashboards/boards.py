"""What all dashboards share: their frame, their variables, and the figures of a site."""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    VariableHide,
    VariableRefresh,
    VariableSort,
)
from quaycast.daemon.web import catalogue as metrics

from .panels import NONE_IS_GOOD, RISK, SOURCE, Panel, Value, figure, listing
from .queries import SITE, Scope, risk

# The alert list reads its filter itself, and knows no raw strings.
SITE_ALERTS = "job=${job:doublequote}, site=${site:doublequote}"


def board(
    name: str,
    title: str,
    since: str,
    variables: Sequence[dashboard.QueryVariable],
    panels: Sequence[Panel],
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("quaycast").type(DashboardLinkType.DASHBOARDS).tags(["quaycast"])
    built = (
        dashboard.Dashboard(f"quaycast: {title}")
        .uid(f"quaycast-{name}")
        .tags(["quaycast"])
        .time(since, "now")
        .refresh("1m")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(others)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"))
    )
    for variable in (choice("job", "Deployment", Scope(()), metrics.BUILD_INFO), *variables):
        built.with_variable(variable)
    for number, panel in enumerate(panels, 1):
        built.with_panel(panel.id(number))
    return built


def choice(label: str, title: str, scope: Scope, metric: metrics.Metric) -> dashboard.QueryVariable:
    return _values_of(label, title, f"group by ({label}) ({scope.newest(metric)})").sort(VariableSort.NATURAL_ASC)


def choice_by_risk(label: str, title: str, scope: Scope) -> dashboard.QueryVariable:
    """The dashboard opens on the value with the node most at risk."""
    return _values_of(label, title, f"sort_desc({risk(scope, label)})").sort(VariableSort.DISABLED)


def fact(name: str, query: str, text: str, value: int) -> dashboard.QueryVariable:
    """A hidden variable, with the text of the query's label `period` and its value, or else with those given."""
    query = f'{query} or on () label_replace(vector({value}), "period", "{text}", "", "")'
    variable = _variable(name, name, query).regex(r'/"(?<text>\w+)"} (?<value>\d+)/')
    return variable.hide(VariableHide.HIDE_VARIABLE)


def open_warnings(
    title: str, kinds: str, names: Mapping[str, str], figures: Mapping[str, metrics.Metric], only: str = 'start!=""'
) -> Panel:
    """`names` gives the headings of labels of the warnings' info, which `only` filters. `figures` is by heading."""
    scope, key = SITE.where(f'kind=~"{kinds}"'), "kind, severity, subject"
    labels = {**names, "severity": "Severity", "start": f"{names['start']}, by the site's clock"}
    info = scope.by(", ".join({"kind": "", **labels}), metrics.WARNING_INFO, only)

    def described(metric: metrics.Metric) -> str:
        return f"{scope.by(key, metric)} * on ({key}) group_right {info}"

    values = [
        Value("In, hours", described(metrics.WARNING_LEAD), "none", decimals=1),
        Value("Chance", described(metrics.WARNING_PROBABILITY), "percentunit", RISK, decimals=0),
        *(Value(heading, described(metric), "locale", decimals=1) for heading, metric in figures.items()),
    ]
    description = "Each subject's first open warning. The status page has them all, with their reasons."
    return listing(title, description, labels, values, "In, hours")


def warning_count(kind: str, severity: str, width: int) -> Panel:
    is_alert = severity == "alert"
    query = SITE.by("", metrics.WARNINGS_OPEN, f'kind="{kind}"', f'severity="{severity}"')
    value = Value(
        f"{kind.capitalize()} {severity}s", query, colours=((None, "green"), (1, "red" if is_alert else "yellow"))
    )
    return figure(value, f"Warnings of {kind} that are {'' if is_alert else 'not '}worth waking someone for.", width)


def freshness(width: int) -> list[Panel]:
    stale = Value("Feed", SITE.by("", metrics.SITE_STALE), colours=NONE_IS_GOOD, words=("live", "stale"))
    silence = Value("Last heard", SITE.by("", metrics.SITE_SILENCE), "s", decimals=0)
    return [
        figure(stale, "A stale site's forecasts rest on old data.", width),
        figure(silence, "Time since any record of the site arrived.", width),
    ]


def _values_of(label: str, title: str, query: str) -> dashboard.QueryVariable:
    # Not `label_values`: some of Grafana's settings have it rewrite its selector, with double quotes.
    return _variable(label, title, query).regex(f'/{label}="(.*)"}}/')


def _variable(label: str, title: str, query: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(title).datasource(SOURCE)
    return variable.query(f"query_result({query})").refresh(VariableRefresh.ON_DASHBOARD_LOAD)
