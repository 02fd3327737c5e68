"""Which nodes and groups will get too much, and when."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics
from quaycast.operators.records.types import GROUP_PREFIX

from .boards import SITE_ALERTS, board, choice_by_risk, fact, freshness, open_warnings, warning_count
from .panels import (
    DASHED,
    RISK,
    Line,
    Panel,
    Value,
    alert_list,
    band,
    chart,
    coloured,
    curves,
    curves_by,
    listing,
    moment,
    restyle,
)
from .queries import DEPLOYMENT, SITE, chosen, risk

NODES = SITE.where(chosen("job_name"))
NODE = NODES.where(chosen("node"))
_FORECASTS = (metrics.NODE_FORECAST, metrics.NODE_FORECAST_LOW, metrics.NODE_FORECAST_HIGH)
_PERIOD = NODES.by("", metrics.NODE_PERIOD)
_STARTS = NODES.by("lead", metrics.NODE_LEAD_TIME)
# In hours, or in days where the period is a day.
_FROM_NOW = f"({_STARTS} - time()) / scalar(clamp_min({_PERIOD}, 3600))"
_LIMIT = coloured("red") | {"custom.lineStyle": DASHED, "custom.showPoints": "never"}
_LOADED_NODES_SHOWN = 8


def build() -> Dashboard:
    period, day = (
        f"max by (period) ({scope.newest(metrics.NODE_PERIOD)})" for scope in (NODES, NODES.where('period="day"'))
    )
    variables = [
        choice_by_risk("site", "Site", DEPLOYMENT),
        choice_by_risk("job_name", "Nodes of", SITE),
        choice_by_risk("node", "Node or group", NODES),
        fact("period", period, "hour", 3600),
        fact("ahead", f'label_replace({day}, "period", "days", "", "")', "hours", 3600),
    ]
    panels = [
        warning_count("load", "alert", 6),
        warning_count("load", "notice", 6),
        *freshness(6),
        _by_risk("Nodes most at risk", "Node", f'node!~"{GROUP_PREFIX}.*"', 16),
        alert_list(SITE_ALERTS),
        _by_risk("Groups", "Group", f'node=~"{GROUP_PREFIX}.*"', 24),
        _coming_curve(),
        _coming_periods(),
        _past(),
        _loads(),
        _overloads(),
    ]
    return board("network", "network", "now-2d", variables, panels)


def _by_risk(title: str, noun: str, matcher: str, width: int) -> Panel:
    nodes = NODES.where(matcher)
    values = [
        Value("Chance of breach", nodes.by("node", metrics.NODE_BREACH_PROBABILITY), "percentunit", RISK, decimals=0),
        Value("Hours to breach", nodes.by("node", metrics.NODE_HOURS_TO_BREACH), "none", decimals=1),
        Value("Peak forecast", nodes.by("node", metrics.NODE_FORECAST), "locale", decimals=0),
        Value("Threshold", nodes.by("node", metrics.NODE_THRESHOLD), "locale", decimals=0),
        Value("Stated capacity", nodes.by("node", metrics.NODE_CAPACITY), "locale", decimals=0),
    ]
    description = "For one period. The threshold is the stated capacity, or else a learnt level. Click to draw one."
    panel = listing(title, description, {"node": noun}, values, "-Chance of breach", width)
    kept = "&".join(f"${{{name}:queryparam}}" for name in ("datasource", "job", "site", "job_name"))
    url = f"/d/quaycast-network?{kept}&var-node=${{__value.raw:percentencode}}"
    return restyle(panel, noun, {"links": [{"title": "Draw this one", "url": url}]})


def _overloads() -> Panel:
    figures = {
        "For, hours": metrics.WARNING_DURATION,
        "Expected peak": metrics.WARNING_PEAK,
        "Threshold": metrics.WARNING_THRESHOLD,
    }
    return open_warnings("Warnings of load", "load", {"subject": "Node", "start": "From"}, figures, 'shift=""')


def _coming_curve() -> Panel:
    threshold = f"0 * {_STARTS} + on () group_left {NODE.by('', metrics.NODE_THRESHOLD)}"
    lines = [*band(*(NODE.by("lead", metric) for metric in _FORECASTS)), Line("Threshold", threshold, _LIMIT)]
    description = (
        "Each period is drawn at its start. Low to high is the 80% interval. The threshold is the present one."
    )
    return curves("$node: volume each ${period:text}, by ${ahead:text} from now", description, _FROM_NOW, lines, 16)


def _coming_periods() -> Panel:
    values = [
        Value(title, NODE.by("lead", metric), "locale", decimals=0)
        for title, metric in zip(("Forecast", "Low", "High"), _FORECASTS, strict=True)
    ]
    description = "The curve's figures. Low to high is the 80% interval."
    return listing("$node: the coming periods", description, {}, [moment("From", _STARTS), *values], "From", 8, 9)


def _past() -> Panel:
    # A period's volume is scraped during the next, so its last forecast is one period older.
    lead = 'lead="0"'
    forecasts = (f"max({NODE(metric, lead)} offset ${{period:raw}}s)" for metric in _FORECASTS)
    is_newest = f"time() - {NODES.by('', metrics.NODE_ACTUAL_TIME)} < 2 * {_PERIOD}"
    lines = [
        *band(*forecasts),
        Line("Actual", f"{NODE.by('', metrics.NODE_ACTUAL)} and {is_newest}", coloured("text")),
        Line("Threshold", NODE.by("", metrics.NODE_THRESHOLD), _LIMIT),
    ]
    description = "The period that had just ended, beside its last forecast. A gap is a period that was not yet known."
    return chart("$node: what came each ${period:text}", description, lines)


def _loads() -> Panel:
    thresholds = f"({NODES.by('node', metrics.NODE_THRESHOLD)} > 0)"
    riskiest = f"topk({_LOADED_NODES_SHOWN}, {risk(NODES, 'node')})"
    shares = f"{NODES.by('node, lead', metrics.NODE_FORECAST)} / on (node) group_left () ({thresholds} and {riskiest})"
    # For each node too, so that the rows of both queries match one to one.
    from_now = f"0 * {shares} + on (lead) group_left () {_FROM_NOW}"
    description = f"The {_LOADED_NODES_SHOWN} most at risk. Above 100%, the median forecast is a breach."
    title = "Forecast as a share of the threshold, by ${ahead:text} from now"
    return curves_by("node", title, description, from_now, shares, "percentunit")
