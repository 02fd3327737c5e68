"""Which nodes will get too much, and when."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics
from quaycast.daemon.web.catalogue import Metric

from .boards import SITE_ALERTS, board, choice_by_risk, freshness, warning_count
from .panels import DASHED, RISK, Line, Panel, Value, alert_list, band, chart, coloured, listing, restyle
from .queries import DEPLOYMENT, SITE, Scope, future_curve, held, risk

HOURS = 48
NODES = SITE.where('job_name="$job_name"')
NODE = NODES.where('node="$node"')
_LOADED_NODES_SHOWN = 8


def build() -> Dashboard:
    variables = [
        choice_by_risk("site", "Site", DEPLOYMENT),
        choice_by_risk("job_name", "Nodes of", SITE),
        choice_by_risk("node", "Node", NODES),
    ]
    panels = [
        warning_count("load", "alert", 6),
        warning_count("load", "notice", 6),
        *freshness(6),
        _nodes_by_risk(),
        alert_list(SITE_ALERTS),
        _node_curve(),
        _loads(),
    ]
    return board("network", "network", ("now-24h", f"now+{HOURS}h"), variables, panels)


def _curve(scope: Scope, metric: Metric) -> str:
    return future_curve(scope, metric, "node", HOURS, 60)


def _nodes_by_risk() -> Panel:
    values = [
        Value("Chance of breach", NODES.by("node", metrics.NODE_BREACH_PROBABILITY), "percentunit", RISK, decimals=0),
        Value("Hours to breach", NODES.by("node", metrics.NODE_HOURS_TO_BREACH), "none", decimals=0),
        Value("Peak forecast", NODES.by("node", metrics.NODE_FORECAST), "locale", decimals=0),
        Value("Threshold", NODES.by("node", metrics.NODE_THRESHOLD), "locale", decimals=0),
        Value("Stated capacity", NODES.by("node", metrics.NODE_CAPACITY), "locale", decimals=0),
    ]
    description = "The threshold is the stated capacity, or else a learnt level. Click a node to draw it below."
    panel = listing("Nodes most at risk", description, {"node": "Node"}, values, "-Chance of breach", 16)
    kept = "&".join(f"${{{name}:queryparam}}" for name in ("datasource", "job", "site", "job_name"))
    url = f"/d/quaycast-network?{kept}&var-node=${{__value.raw:percentencode}}"
    return restyle(panel, "Node", {"links": [{"title": "Draw this node", "url": url}]})


def _node_curve() -> Panel:
    def actual_as_scraped(hours_later: int) -> str:
        volume, hour = (
            f"max(last_over_time({selector}[1h] offset -{hours_later + 1}h))"
            for selector in (NODE(metrics.NODE_ACTUAL), NODES(metrics.NODE_ACTUAL_TIME))
        )
        return f"({volume} and abs({hour} - time()) <= 1800)"

    # An hour's volume is scraped during the next, or later if the feed is late. Its time says where it belongs.
    actual = " or ".join(map(actual_as_scraped, (3, 2, 1)))
    threshold = held(NODE.by("node", metrics.NODE_THRESHOLD), HOURS)
    forecasts = (metrics.NODE_FORECAST, metrics.NODE_FORECAST_LOW, metrics.NODE_FORECAST_HIGH)
    median, low, high = (_curve(NODE, metric) for metric in forecasts)
    lines = [
        *band(median, low, high, "1h"),
        Line("Actual", actual, "1h", coloured("text")),
        Line(
            "Threshold", threshold, "1h", coloured("red") | {"custom.lineStyle": DASHED, "custom.showPoints": "never"}
        ),
    ]
    description = "The freshest forecast of each hour, drawn at the hour's start. Low to high is the 80% interval."
    return chart("$node: volume an hour", description, lines, width=24)


def _loads() -> Panel:
    thresholds = held(NODES.by("node", metrics.NODE_THRESHOLD), HOURS)
    risks = risk(NODES, "node")
    query = f"{_curve(NODES, metrics.NODE_FORECAST)} / ({thresholds} > 0) and topk({_LOADED_NODES_SHOWN}, {risks})"
    description = f"The {_LOADED_NODES_SHOWN} nodes most at risk. Above 100%, the median forecast is a breach."
    return chart(
        "Forecast as a share of the threshold", description, [Line("{{node}}", query, "1h")], "percentunit", 24
    )
