"""The alert rules, under promtool."""

import re

import pytest

from .alert_cases import CASES, SITE, VOLUMES_AGE, warning_series
from .tools import ROOT, RULE_FILE, promtool_test, read_yaml, rules_of, write_yaml

RULES = rules_of(read_yaml(RULE_FILE))


def scenario(name, series, firing_by_minute):
    """`firing_by_minute` gives the labels and the description, or None for silence."""

    def full(short):
        metric, _, labels = short.rstrip("}").partition("{")
        prefix = "" if metric == "up" or metric.startswith("process_") else "quaycast_"
        return f'{prefix}{metric}{{job="quaycast", {labels}}}'

    def alert(labels, description):
        return {
            "exp_labels": {"job": "quaycast"} | labels | RULES[name]["labels"],
            "exp_annotations": RULES[name]["annotations"] | {"description": description},
        }

    return {
        "interval": "1m",
        "input_series": [{"series": full(short), "values": values} for short, values in series.items() if values],
        "alert_rule_test": [
            {"eval_time": f"{minute}m", "alertname": name, "exp_alerts": [alert(*firing)] if firing else []}
            for minute, firing in firing_by_minute.items()
        ],
    }


def check(folder, name, scenarios):
    alone = write_yaml(folder / "rule.yaml", {"groups": [{"name": name, "rules": [RULES[name]]}]})
    promtool_test(folder, scenarios, [alone])


@pytest.mark.parametrize("name", RULES)
def test_each_alert_fires_on_time_and_is_silent_on_near_misses(name, tmp_path):
    case = CASES[name]
    assert case.near_misses
    too_soon = {case.minute - 1: None} if case.minute else {}
    firing = scenario(name, case.series, too_soon | {case.minute: (case.labels, case.description)})
    check(
        tmp_path,
        name,
        [firing, *(scenario(name, case.series | miss, {case.minute: None}) for miss in case.near_misses)],
    )


def test_an_overload_stays_one_alert_through_a_rebalance_and_ends_once_cleared(tmp_path):
    name, case = "QuaycastOverloadForecast", CASES["QuaycastOverloadForecast"]
    series = {
        short.replace("{", f'{{instance="{worker}", ', 1): f"{before}{values}"
        for worker, before in (("a", ""), ("b", "_x8 "))
        for short, values in warning_series("load", "hub", values="x4 stale").items()
    }
    firing = (case.labels, case.description)
    check(tmp_path, name, [scenario(name, series, {4: firing, 7: firing, 10: firing, 20: None})])


def test_a_call_with_no_vessel_or_berth_still_reads_well(tmp_path):
    name = "QuaycastBerthOverrun"
    text = (
        f"Call V17 at {SITE} has a 90% chance of overrunning. "
        "It should leave at Tue 14:00 CET, and is expected 2.5 h later."
    )
    check(tmp_path, name, [scenario(name, warning_series("overrun", "V17"), {0: (CASES[name].labels, text)})])


def test_a_feed_of_days_goes_stale_two_days_later(tmp_path):
    name, case = "QuaycastFeedStale", CASES["QuaycastFeedStale"]
    series = case.series | case.near_misses[-1] | {VOLUMES_AGE: "259200x20"}
    firing = ({"site": "s", "kind": "volumes"}, "The newest volumes of s are 3d 0h 0m 0s old.")
    check(tmp_path, name, [scenario(name, series, {15: firing})])


def test_workers_that_all_fail_their_scrapes_are_down(tmp_path):
    firing = ({}, CASES["QuaycastDown"].description)
    check(tmp_path, "QuaycastDown", [scenario("QuaycastDown", {'up{instance="a"}': "0x9"}, {5: firing})])


def test_each_alert_links_to_its_runbook_entry_and_no_entry_is_left_over():
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert entries == list(RULES)
    for name, rule in RULES.items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"
