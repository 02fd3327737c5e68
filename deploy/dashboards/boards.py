"""What all dashboards share: their frame, their variables, and the figures of a site."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    VariableRefresh,
    VariableSort,
)
from quaycast.daemon.web import catalogue as metrics

from .panels import NONE_IS_GOOD, SOURCE, Panel, Value, figure
from .queries import SITE, Scope, risk

SITE_ALERTS = 'job="$job", site="$site"'


def board(
    name: str,
    title: str,
    span: tuple[str, str],
    variables: Sequence[dashboard.QueryVariable],
    panels: Sequence[Panel],
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("quaycast").type(DashboardLinkType.DASHBOARDS).tags(["quaycast"])
    built = (
        dashboard.Dashboard(f"quaycast: {title}")
        .uid(f"quaycast-{name}")
        .tags(["quaycast"])
        .time(*span)
        .refresh("1m")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(others)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"))
    )
    for variable in (choice("job", "Deployment", metrics.BUILD_INFO.name), *variables):
        built.with_variable(variable)
    for number, panel in enumerate(panels, 1):
        built.with_panel(panel.id(number))
    return built


def choice(label: str, title: str, selector: str) -> dashboard.QueryVariable:
    return _variable(label, title, f"label_values({selector}, {label})").sort(VariableSort.NATURAL_ASC)


def choice_by_risk(label: str, title: str, scope: Scope) -> dashboard.QueryVariable:
    """The dashboard opens on the value with the node most at risk."""
    variable = _variable(label, title, f"query_result(sort_desc({risk(scope, label)}))")
    return variable.regex(f'/{label}="(.*)"}}/').sort(VariableSort.DISABLED)


def warning_count(kind: str, severity: str, width: int) -> Panel:
    is_alert = severity == "alert"
    query = SITE.by("", metrics.WARNINGS_OPEN, f'kind="{kind}"', f'severity="{severity}"')
    value = Value(f"Open {severity}s", query, colours=((None, "green"), (1, "red" if is_alert else "yellow")))
    return figure(value, f"Warnings of {kind} that are {'' if is_alert else 'not '}worth waking someone for.", width)


def freshness(width: int) -> list[Panel]:
    stale = Value("Feed", SITE.by("", metrics.SITE_STALE), colours=NONE_IS_GOOD, words=("live", "stale"))
    silence = Value("Last heard", SITE.by("", metrics.SITE_SILENCE), "s", decimals=0)
    return [
        figure(stale, "A stale site's forecasts rest on old data.", width),
        figure(silence, "Time since any record of the site arrived.", width),
    ]


def _variable(label: str, title: str, query: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(title).datasource(SOURCE)
    return variable.query(query).refresh(VariableRefresh.ON_DASHBOARD_LOAD)
