"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries, trend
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
_CHART_HEIGHT = 9
_X = "From now"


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
    style: Mapping[str, Any] = field(default_factory=dict)


def moment(title: str, seconds: str) -> Value:
    return Value(title, f"1000 * {seconds}", "time:ddd D MMM HH:mm")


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
    """A table of `labels` (label to heading), and then the values. A `-` before `sort` puts the highest first."""
    panel = _joined(table.Panel(), title, description, width, height, labels, {v.title: v.query for v in values})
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
    return _drawn(_panel(timeseries.Panel(), title, description, width, _CHART_HEIGHT, queries), lines, unit)


def curves(title: str, description: str, x: str, lines: Sequence[Line], width: int = 12) -> Panel:
    """Draws the future from queries of the present, which give `x` and each line for each lead."""
    columns = {_X: x} | {line.legend: line.query for line in lines}
    panel = _joined(trend.Panel(), title, description, width, _CHART_HEIGHT, {}, columns)
    return _drawn(_along(panel), lines, "short")


def curves_by(label: str, title: str, description: str, x: str, y: str, unit: str) -> Panel:
    """As `curves`, with a line for each value of the label."""
    panel = _joined(trend.Panel(), title, description, 12, _CHART_HEIGHT, {label: label}, {_X: x, "y": y})
    pivot = {"rowField": _X, "columnField": label, "valueField": "y", "emptyValue": "null"}
    panel.with_transformation(DataTransformerConfig("groupingToMatrix", options=pivot))
    return _drawn(_along(panel), [], unit)


def _along(panel: Panel) -> Panel:
    panel.with_transformation(DataTransformerConfig("sortBy", options={"sort": [{"field": _X}]}))
    return restyle(panel.x_field(_X), _X, {"unit": "none", "decimals": 1})


def _drawn(panel: Panel, lines: Sequence[Line], unit: str) -> Panel:
    for line in lines:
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


def band(median: str, low: str, high: str) -> list[Line]:
    """A forecast inside its 80% interval."""
    edge = coloured("blue") | {"custom.lineWidth": 0, "custom.showPoints": "never"}
    return [
        Line("High", high, edge | {"custom.fillBelowTo": "Low", "custom.fillOpacity": 20}),
        Line("Low", low, edge),
        Line("Forecast", median, coloured("blue")),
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
    return _panel(panel, title, description, width, height, [query.instant() for query in queries])


def _joined(
    panel: Panel,
    title: str,
    description: str,
    width: int,
    height: int,
    labels: Mapping[str, str],
    queries: Mapping[str, str],
) -> Panel:
    """Joins the queries (by heading) on all their labels, into one table that shows only `labels` of those."""
    _present(
        panel, title, description, width, height, [_query(q).format(PromQueryFormat.TABLE) for q in queries.values()]
    )
    # Grafana names a value's column after its query, unless there is only one.
    columns = [f"Value #{_reference(place)}" for place in range(len(queries))] if len(queries) > 1 else ["Value"]
    headings = {**labels, **dict(zip(columns, queries, strict=True))}
    arrangement = {
        "includeByName": dict.fromkeys(headings, True),
        "indexByName": {name: place for place, name in enumerate(headings)},
        "renameByName": headings,
    }
    panel.with_transformation(DataTransformerConfig("merge", options={}))
    return panel.with_transformation(DataTransformerConfig("organize", options=arrangement))


def _query(expression: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).datasource(SOURCE)


def _reference(place: int) -> str:
    return chr(ord("A") + place)


def _thresholds(colours: Colours) -> dashboard.ThresholdsConfig:
    return dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps([Threshold(*step) for step in colours])


def _mappings(words: Sequence[str]) -> list[Any]:
    return [ValueMap({str(number): ValueMappingResult(word) for number, word in enumerate(words)})] if words else []
