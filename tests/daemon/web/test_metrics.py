from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from quaycast.daemon.web import catalogue as c
from quaycast.daemon.web import counters
from quaycast.daemon.web.reference import reference_page
from quaycast.daemon.web.scrape import scrape
from quaycast.daemon.web.status import instant
from quaycast.daemon.web.status_builder import StatusBuilder
from quaycast.operators.core.periods import DAY, HOUR, MINUTE
from quaycast.operators.core.results import Message
from quaycast.operators.jobs.volumes.settings import VolumeSettings

from tests.daemon.web.support import MARKUP, Partition, overloaded, parsed, values
from tests.support.sites import NOW


def size(metrics):
    return sum(map(len, metrics.values()))


def test_the_reference_page_is_the_catalogues():
    page = Path(__file__).parents[3] / "docs" / "metrics.md"
    assert page.read_text() == reference_page(), "run: python -m quaycast.daemon.web.reference > docs/metrics.md"
    assert {label for metric in c.METRICS for label in metric.labels} == c.LABELS.keys()
    assert len({metric.name for metric in c.METRICS}) == len(c.METRICS)


def test_what_is_exported_is_what_the_catalogue_lists(simulated):
    sites, now = simulated
    counters.PASSED_OVER.labels("orders")
    own = [(c.READY, (), 1), (c.PARTITION_LAG, ("0",), 0)]
    metrics = parsed(scrape([(StatusBuilder(site).build(), now) for site in sites], own, 100_000).decode())
    exported = {name: {tuple(sorted(labels)) for labels, _ in found} for name, found in metrics.items()}
    listed = {
        metric.name + "_count" * (metric.type == "histogram"): {tuple(sorted(metric.labels))} for metric in c.METRICS
    }
    ours = {name: labels for name, labels in exported.items() if name.startswith("quaycast_")}
    assert {name: labels for name, labels in ours.items() if not name.endswith(("_bucket", "_sum"))} == listed
    # Prometheus refuses a scrape that has a series twice.
    assert all(len({str(labels) for labels, _ in found}) == len(found) for found in metrics.values())
    assert values(metrics, c.COMPLEXITY_FORECAST_CLASS, "lead", network="quay").keys() == set("012345")
    months = values(metrics, c.THROUGHPUT_FORECAST, "month", flow="total", lead="1")
    assert months.keys() == {"2025-06"}


@pytest.mark.parametrize(("timezone", "origin"), [("UTC", NOW), ("Asia/Kolkata", NOW + 30 * MINUTE)])
def test_a_breach_twelve_hours_out_shows_now_and_comes_nearer_with_the_scrapes_hour(timezone, origin):
    partition = overloaded(now=origin, timezone=timezone)
    for later, peak_lead in ((0, 12), (HOUR - 1, 12), (HOUR, 11), (5 * HOUR + 30 * MINUTE, 7)):
        metrics = partition.metrics(origin + later)
        low, curve, high = (
            values(metrics, metric, "lead", node="hub")
            for metric in (c.NODE_FORECAST_LOW, c.NODE_FORECAST, c.NODE_FORECAST_HIGH)
        )
        assert list(curve) == [str(lead) for lead in range(36 + peak_lead)]
        assert [lead for lead, volume in curve.items() if volume > 300] == [str(peak_lead), str(peak_lead + 24)]
        assert all(low[lead] <= curve[lead] <= high[lead] for lead in curve)
        hours = pytest.approx(12 - later / HOUR)
        assert values(metrics, c.NODE_HOURS_TO_BREACH, "node")["hub"] == hours
        assert values(metrics, c.WARNING_LEAD, "subject", severity="alert") == {"hub": hours}
        none_open = dict.fromkeys(("complexity", "overrun", "conflict", "stoppage", "silence"), 0)
        assert values(metrics, c.WARNINGS_OPEN, "kind", severity="alert") == {"load": 2} | none_open
        assert values(metrics, c.NODE_BREACH_PROBABILITY, "node")["hub"] > 0.9
        assert values(metrics, c.NODE_CAPACITY, "node") == {"hub": 300}
        assert values(metrics, c.NODE_ACTUAL_TIME, "site") == {"test": origin - HOUR}


def test_days_keep_their_leads_when_the_clocks_change():
    def midnight(day):
        return int(datetime(2025, 3, day, tzinfo=ZoneInfo("Europe/Berlin")).timestamp())

    partition = Partition(midnight(29), timezone="Europe/Berlin", volumes=VolumeSettings(period="1d"), training=False)
    partition.send("volumes", [{"node": "hub", "time": midnight(day), "volume": 100} for day in range(1, 29)])
    partition.settle()
    # 30 March has 23 hours.
    for now, today in ((midnight(30) - 30 * MINUTE, 29), (midnight(30), 30), (midnight(31), 31)):
        metrics = partition.metrics(now)
        starts = values(metrics, c.NODE_LEAD_TIME, "lead")
        assert [labels["lead"] for labels, _ in metrics[c.NODE_FORECAST.name]] == list(map(str, range(len(starts))))
        assert (starts["0"], starts[str(31 - today)]) == (midnight(today), midnight(31))
        assert values(metrics, c.NODE_PERIOD, "period") == {"day": DAY}


def test_a_warning_says_when_by_the_sites_clock_and_by_how_much():
    origin = int(datetime(2025, 3, 3, 9, tzinfo=ZoneInfo("Asia/Kolkata")).timestamp())
    metrics = overloaded(now=origin, timezone="Asia/Kolkata").metrics()
    assert values(metrics, c.WARNING_INFO, "start", severity="alert") == {"Mon 3 Mar 21:00 IST": 1}
    of_alert = [c.WARNING_DURATION, c.WARNING_THRESHOLD, c.WARNING_PEAK]
    found = [values(metrics, metric, "subject", severity="alert")["hub"] for metric in of_alert]
    assert found == [1, 300, pytest.approx(400, rel=0.05)]


def test_shifts_and_groups_are_exported_as_the_status_has_them_and_shifts_run_out(simulated):
    (parcels, terminal, _), now = simulated
    statuses = [StatusBuilder(site).build() for site in (parcels, terminal)]

    def metrics(at):
        return parsed(scrape([(status, at) for status in statuses], [], 100_000).decode())

    first, second, *_ = statuses[1].jobs["workload"].view["shifts"]
    present = metrics(now)
    assert values(present, c.WORKLOAD_FORECAST, "resource", place="0")["lifts"] == first["lifts"]["forecast"]
    assert values(present, c.WORKLOAD_AVAILABLE, "resource", place="0")["gangs"] == 20
    begins = instant(second["time"])
    assert values(metrics(begins), c.WORKLOAD_START, "place")["0"] == begins
    assert c.WORKLOAD_START.name not in metrics(now + 4 * DAY)
    volumes = statuses[0].jobs["volumes"]
    for metric, scores in ((c.GROUP_ACCURACY["mae"], volumes.group_scores), (c.ACCURACY_MAE, volumes.scores)):
        assert values(present, metric, "lead", site="parcels")["1"] == scores[0].mae


def test_a_silent_site_goes_stale_and_its_warnings_and_forecasts_run_out():
    partition = overloaded(stale_seconds=3 * HOUR)
    assert values(partition.metrics(NOW + 3 * HOUR), c.SITE_STALE, "site") == {"test": 0}
    assert values(partition.metrics(NOW + 3 * HOUR + 1), c.SITE_STALE, "site") == {"test": 1}
    assert values(partition.metrics(NOW + DAY), c.WARNINGS_OPEN, "kind", severity="alert")["load"] == 1
    metrics = partition.metrics(NOW + 3 * DAY)
    assert values(metrics, c.SITE_SILENCE, "site") == {"test": 3 * DAY}
    assert values(metrics, c.SITE_DATA_AGE, "kind") == {"volumes": 3 * DAY + HOUR}
    assert {value for _, value in metrics[c.WARNINGS_OPEN.name]} == {0}
    assert not {c.NODE_FORECAST.name, c.NODE_BREACH_PROBABILITY.name, c.WARNING_LEAD.name} & metrics.keys()


def test_the_cap_holds_and_keeps_the_node_most_at_risk_and_whole_curves():
    partition = overloaded(["z-hub", *(f"depot-{number}" for number in range(20))])
    whole = size(partition.metrics())
    for cap in (160, 500, 1_000, whole - 1):
        metrics = partition.metrics(max_series=cap)
        assert cap - 144 < size(metrics) <= cap
        assert size(metrics) + metrics[c.SERIES_DROPPED.name][0][1] == whole
        assert values(metrics, c.WARNING_LEAD, "subject", severity="alert").keys() == {"z-hub"}
        assert "z-hub" in values(metrics, c.NODE_HOURS_TO_BREACH, "node")
        drawn = values(metrics, c.NODE_FORECAST, "node")
        assert ("z-hub" in drawn) == (cap > 160)
        assert len(metrics.get(c.NODE_FORECAST_HIGH.name, [])) == 48 * len(drawn)


def test_ten_thousand_calls_come_and_go_and_leave_no_series_behind():
    partition, sizes = Partition(training=False), []
    for batch in range(4):
        now = int(partition.now)
        # A ship an hour, and the last 151 are still to come.
        times = {f"c{batch}-{number}": now + HOUR * (number - 2_349) for number in range(2_500)}
        calls = [
            {"call": name, "discharge_moves": 20, "load_moves": 20, "planned_arrival": at} for name, at in times.items()
        ]
        ended = [call | {"arrival": times[call["call"]], "departure": times[call["call"]] + HOUR} for call in calls]
        partition.send("calls", ended[:2_349] + calls[2_349:])
        partition.settle()
        metrics = partition.metrics()
        exported = values(metrics, c.BERTH_DEPARTURE, "call").keys()
        assert exported == {call["call"] for call in calls[2_349:2_449]}
        assert values(metrics, c.CALLS_OPEN, "site") == {"test": 151}
        sizes.append(size(metrics))
        partition.now += 2_500 * HOUR
        partition.send("calls", ended[2_349:])
    partition.settle()
    assert c.BERTH_DEPARTURE.name not in partition.metrics()
    assert sizes[1:] == sizes[-1:] * 3


def test_any_name_comes_back_from_a_label_as_it_was_sent():
    name = MARKUP.replace("\n", "") + '"} 1 # 港'
    assert values(overloaded([name]).metrics(), c.NODE_CAPACITY, "node") == {name: 300}


def test_rejections_are_counted_apart():
    def rejected():
        return parsed(scrape([], [], 100).decode())[c.REJECTED.name][0][1]

    before = rejected()
    counters.count_published([Message(topic, "key", b"") for topic in ("rejected", "warnings", "rejected")])
    assert rejected() == before + 2
