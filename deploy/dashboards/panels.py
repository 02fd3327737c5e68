"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as look
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColorModeId,
    Threshold,
    ThresholdsMode,
    ValueMap,
    ValueMappingResult,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = look.DataSourceRef(type_val="prometheus", uid="${datasource}")
# The SDK's panel builders share their methods, but no base class.
Panel = Any
# A colour for low values, then each further one with the value at which it starts.
Colours = tuple[tuple[float | None, str], ...]
PLAIN: Colours = ((None, "text"),)
RISK: Colours = ((None, "green"), (0.2, "yellow"), (0.5, "red"))
NONE_IS_GOOD: Colours = ((None, "green"), (1, "red"))
DASHED = {"fill": "dash", "dash": [10, 10]}


@dataclass(frozen=True)
class Value:
    """A number of the present: a column of a table, or a figure by itself."""

    title: str
    query: str
    unit: str = "short"
    colours: Colours = PLAIN
    # Words for the values 0, 1, 2 and so on.
    words: Sequence[str] = ()
    decimals: int | None = None


@dataclass(frozen=True)
class Line:
    legend: str
    query: str
    # The least step, where the query depends on it.
    step: str | None = None
    style: Mapping[str, Any] = field(default_factory=dict)


def figure(value: Value, description: str, width: int = 4, legend: str = "") -> Panel:
    panel = _present(stat.Panel(), value.title, description, width, 4, [_query(value.query).legend_format(legend)])
    panel.unit(value.unit).thresholds(_thresholds(value.colours)).mappings(_mappings(value.words))
    if value.decimals is not None:
        panel.decimals(value.decimals)
    return (
        panel.graph_mode(look.BigValueGraphMode.NONE)
        .text_mode(look.BigValueTextMode.VALUE_AND_NAME if legend else look.BigValueTextMode.VALUE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def listing(
    title: str,
    description: str,
    labels: Mapping[str, str],
    values: Sequence[Value],
    sort: str,
    width: int = 24,
    height: int = 8,
) -> Panel:
    """A table, with a row for each set of `labels` (label to heading). A `-` before `sort` puts the highest first."""
    queries = [_query(value.query).format(PromQueryFormat.TABLE) for value in values]
    panel = _present(table.Panel(), title, description, width, height, queries)
    # Grafana names a value's column after its query, unless there is only one.
    columns = [f"Value #{_reference(place)}" for place in range(len(values))] if len(values) > 1 else ["Value"]
    headings = {**labels, **{column: value.title for column, value in zip(columns, values, strict=True)}}
    arrangement = {
        "excludeByName": {"Time": True},
        "indexByName": {name: place for place, name in enumerate(headings)},
        "renameByName": headings,
    }
    panel.with_transformation(DataTransformerConfig("merge", options={}))
    panel.with_transformation(DataTransformerConfig("organize", options=arrangement))
    for value in values:
        style: dict[str, Any] = {"unit": value.unit}
        if value.decimals is not None:
            style["decimals"] = value.decimals
        if value.words:
            style["mappings"] = _mappings(value.words)
        if value.colours != PLAIN:
            style |= {"thresholds": _thresholds(value.colours).build(), "custom.cellOptions": {"type": "color-text"}}
        restyle(panel, value.title, style)
    order = common.TableSortByFieldState().display_name(sort.lstrip("-")).desc(sort.startswith("-"))
    return panel.sort_by([order])


def chart(title: str, description: str, lines: Sequence[Line], unit: str = "short", width: int = 12) -> Panel:
    queries = [_query(line.query).range().legend_format(line.legend) for line in lines]
    panel = _panel(timeseries.Panel(), title, description, width, 9, queries)
    for line, query in zip(lines, queries, strict=True):
        if line.step:
            query.interval(line.step)
        if line.style:
            restyle(panel, line.legend, line.style)
    legend = common.VizLegendOptions().show_legend(True).display_mode(look.LegendDisplayMode.LIST)
    return (
        panel.unit(unit)
        .line_width(2)
        .axis_soft_min(0)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend.placement(look.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(look.TooltipDisplayMode.MULTI).sort(look.SortOrder.DESCENDING))
    )


def band(median: str, low: str, high: str, step: str) -> list[Line]:
    """A forecast inside its 80% interval."""
    edge = coloured("blue") | {"custom.lineWidth": 0, "custom.showPoints": "never"}
    return [
        Line("High", high, step, edge | {"custom.fillBelowTo": "Low", "custom.fillOpacity": 20}),
        Line("Low", low, step, edge),
        Line("Forecast", median, step, coloured("blue")),
    ]


def alert_list(matchers: str, width: int = 8, height: int = 8) -> Panel:
    states = {"firing": True, "pending": True, "normal": False, "noData": False, "error": True}
    options = {
        "alertName": "Quaycast",
        "alertInstanceLabelFilter": f"{{{matchers}}}",
        "stateFilter": states,
        "viewMode": "list",
        "groupMode": "default",
        "maxItems": 20,
        # By importance.
        "sortOrder": 3,
    }
    panel = dashboard.Panel().type("alertlist").title("Alerts").span(width).height(height)
    return panel.description("Prometheus's alerts. The runbook has an entry for each.").options(options)


def coloured(colour: str) -> dict[str, Any]:
    return {"color": {"mode": "fixed", "fixedColor": colour}}


def restyle(panel: Panel, name: str, style: Mapping[str, Any]) -> Panel:
    return panel.override_by_name(name, [DynamicConfigValue(key, value) for key, value in style.items()])


def _panel(panel: Panel, title: str, description: str, width: int, height: int, queries: Sequence[Any]) -> Panel:
    for place, query in enumerate(queries):
        panel.with_target(query.ref_id(_reference(place)))
    return panel.title(title).description(description).span(width).height(height).datasource(SOURCE)


def _present(panel: Panel, title: str, description: str, width: int, height: int, queries: Sequence[Any]) -> Panel:
    # An instant query is asked at the end of the panel's range, and the dashboard's may end in the future.
    panel.time_from("5m").hide_time_override(True)
    return _panel(panel, title, description, width, height, [query.instant() for query in queries])


def _query(expression: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).datasource(SOURCE)


def _reference(place: int) -> str:
    return chr(ord("A") + place)


def _thresholds(colours: Colours) -> dashboard.ThresholdsConfig:
    return dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps([Threshold(*step) for step in colours])


def _mappings(words: Sequence[str]) -> list[Any]:
    return [ValueMap({str(number): ValueMappingResult(word) for number, word in enumerate(words)})] if words else []
