"""Every metric and label in a rule or a dashboard is one that the catalogue lists."""

import re

import pytest
from quaycast.daemon.web.catalogue import METRICS

from .tools import RULE_FILE, dashboards, read_yaml, rules_of

# Prometheus and its client library provide the first four.
LABELS_OF = {
    name: set()
    for name in ("up", "process_start_time_seconds", "process_cpu_seconds_total", "process_resident_memory_bytes")
}
for metric in METRICS:
    suffixes = {"_sum": (), "_count": (), "_bucket": ("le",)} if metric.type == "histogram" else {"": ()}
    LABELS_OF |= {metric.name + suffix: {*metric.labels, *more} for suffix, more in suffixes.items()}


def unknown_names(query, templates=""):
    query = re.sub(r"`[^`]*`", '""', query)
    selectors = re.findall(r"(\w+)\{([^}]*)\}", query)
    names = {name for name, _ in selectors} | set(re.findall(r"quaycast_\w+", query))
    unknown, available = names - LABELS_OF.keys(), {"job", "instance"}
    for name, matchers in selectors:
        available |= LABELS_OF.get(name, set())
        unknown |= set(re.findall(r"(\w+)[=!~]+\"", matchers)) - {"job"} - LABELS_OF.get(name, set())
    grouped = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on|ignoring) \(([^)]*)\)", query)))
    shown = re.findall(r"(?:\{\{|\$labels\.)(\w+)", templates)
    return unknown | set(grouped) - available | set(shown) - set(grouped)


@pytest.mark.parametrize(
    ("query", "template", "unknown"),
    [
        ('quaycast_node_forcast{job="x"}', "", "quaycast_node_forcast"),
        ('quaycast_ready{site="x"}', "", "site"),
        ('max by (nod) (quaycast_node_actual{job="x"})', "", "nod"),
        ('max by (node) (quaycast_node_actual{job="x"})', "{{site}}", "site"),
    ],
)
def test_a_wrong_name_would_be_caught(query, template, unknown):
    assert unknown_names(query, template) == {unknown}


def test_the_rules_use_known_names_and_keep_to_their_job():
    for name, rule in rules_of(read_yaml(RULE_FILE)).items():
        assert (name, unknown_names(rule["expr"], rule["annotations"]["description"])) == (name, set())
        looked_up = set(re.findall(r"quaycast_\w+", rule["annotations"]["description"]))
        assert looked_up <= LABELS_OF.keys()
        assert not re.findall(r'\b(?:quaycast_\w+|process_\w+|up)\b(?!\{job="quaycast")', rule["expr"])


def test_the_dashboards_use_known_names_and_variables():
    for board in dashboards().values():
        defined = {"__range_s", "__rate_interval"}
        for variable in board["templating"]["list"]:
            assert unknown_names(variable["query"]) == set()
            assert set(re.findall(r"\$\{?(\w+)", variable["query"])) <= defined
            defined.add(variable["name"])
        for panel in board["panels"]:
            for target in panel.get("targets", []):
                assert unknown_names(target["expr"], target.get("legendFormat", "")) == set(), panel["title"]
                assert set(re.findall(r"\$\{?(\w+)", target["expr"] + panel["title"])) <= defined


def test_no_query_asks_about_the_future_or_lets_grafana_escape_a_name():
    for board in dashboards().values():
        assert board["time"]["to"] == "now"
        queries = [variable["query"] for variable in board["templating"]["list"]]
        queries += [target["expr"] for panel in board["panels"] for target in panel.get("targets", [])]
        for query in queries:
            assert not re.search(r"offset -|@", query)
            assert "$" not in re.sub(r"=`\$\{\w+:raw\}`|\$\{?__\w+|offset \$\{period:raw\}", "", query)
