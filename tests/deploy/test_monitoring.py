"""A real Prometheus and Alertmanager, with the compose file's settings, watch a worker with four simulated sites."""

import json
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import itemgetter
from types import SimpleNamespace

import numpy as np
import pytest
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.deployment import Deployment, http_get
from tests.support.services import RedisServer, wait_until

from .grafana_queries import OpenDashboard, transformed
from .tools import COMPOSE, RULE_FILE, Program, dashboards, read_yaml, write_yaml

pytestmark = pytest.mark.xdist_group("monitoring")

DAY, HOUR, WINDOW = 86400, 3600, 1200
CAPACITY, PEAK = 600, 900
PARCELS, HUB, BERTH = 'St John\'s "north" (1)', 'O\'Hare \\ "hub" [a|b]+', "King's"
# These need what a Prometheus that is a minute old lacks, a rail terminal, or luck with the time of day.
MAY_BE_EMPTY = {
    "$node: what came each ${period:text}": "ABC",
    "Moves in each shift": "F",
    "Each kind's record": "ABCDEFG",
    "Warnings of complexity": "AB",
    "Stoppages and silences": "AB",
}


def text(instant):
    return datetime.fromtimestamp(instant, UTC).isoformat()


def parcel_volumes(this_hour):
    """Three weeks in which the hub passes its capacity once a day, next in twelve hours."""
    random = np.random.default_rng(0)
    return [
        {"node": node, "time": text(this_hour + HOUR * hour), "volume": int(random.poisson(rate))}
        for hour in range(-21 * 24, 0)
        for node, rate in (("depot", 100), (HUB, PEAK if hour % 24 == 12 else 300))
    ]


def terminal_records(end):
    """Always the same simulation, moved in time so that it ends at `end`."""
    start, days = datetime(2025, 3, 3, tzinfo=UTC), 4
    shift = end - (start + timedelta(days)).timestamp()

    def moved(name, value):
        is_time = name == "time" or name.endswith(("arrival", "departure"))
        return text(datetime.fromisoformat(value).timestamp() + shift) if is_time else value

    return {
        kind: [{name: moved(name, value) for name, value in record.items()} for record in records]
        for kind, records in simulate_terminal(0, start, days, quay_cranes=6).items()
    }


def crowded_berth(now):
    """One ship will not be done in time, and another is due in its place."""
    ship = {"berth": BERTH, "discharge_moves": 1500, "load_moves": 1500}
    times = {
        "Tern": {"planned_arrival": -HOUR, "arrival": -HOUR, "planned_departure": HOUR},
        "Auk": {"planned_arrival": 2 * HOUR, "planned_departure": 4 * DAY},
    }
    return [
        ship | {"call": f"{vessel}-1", "vessel": vessel} | {name: text(now + later) for name, later in plan.items()}
        for vessel, plan in times.items()
    ]


def send(deployment, site, records_by_kind):
    for kind, records in records_by_kind.items():
        named = [record | {"site": site} for record in records]
        deployment.send(kind, [named[first : first + 2000] for first in range(0, len(named), 2000)])


def start_monitors(running, folder, worker_port):
    listen, storage = "--web.listen-address=127.0.0.1:{port}", f"--storage.path={folder / 'alertmanager'}"
    options = [f"--config.file={COMPOSE / 'alertmanager.yaml'}", "--cluster.listen-address=", storage]
    alertmanager = running.enter_context(Program(folder / "alertmanager", "prometheus-alertmanager", listen, *options))
    config = read_yaml(COMPOSE / "prometheus.yaml")
    config |= {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": [str(RULE_FILE)]}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{worker_port}"]}]
    config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{alertmanager.port}"]}]
    options = [f"--config.file={write_yaml(folder / 'prometheus.yaml', config)}", "--storage.tsdb.path=data"]
    prometheus = running.enter_context(Program(folder / "prometheus", "prometheus", listen, *options))
    return f"http://127.0.0.1:{prometheus.port}", f"http://127.0.0.1:{alertmanager.port}"


@pytest.fixture(scope="module")
def watched(tmp_path_factory, kafka):
    folder = tmp_path_factory.mktemp("monitoring")
    with ExitStack() as running:
        redis = running.enter_context(RedisServer(folder / "redis"))
        deployment = running.enter_context(
            Deployment(folder / "deployment", kafka, redis.url, sites__days__volumes__period="1d")
        )
        worker = deployment.start_worker()
        prometheus, alertmanager = start_monitors(running, folder, worker.port)
        worker.wait_ready()
        wait_until(lambda: '"health":"up"' in http_get(f"{prometheus}/api/v1/targets")[1], "the first scrape")

        now = int(time.time())
        volumes = parcel_volumes(now // HOUR * HOUR)
        limits = [{"node": node, "capacity": CAPACITY} for node in (HUB, "group:all")]
        groups = [{"node": node, "group": "all"} for node in (HUB, "depot")]
        send(deployment, PARCELS, {"capacities": limits, "groups": groups, "volumes": volumes[:-2]})
        days = [{"node": "depot", "time": text(now - ago * DAY)[:10], "volume": 2400} for ago in range(28, 0, -1)]
        send(deployment, "days", {"volumes": days})
        terminal = terminal_records(now // WINDOW * WINDOW)
        terminal["calls"] += crowded_berth(now // HOUR * HOUR)
        send(deployment, "terminal", terminal | {"capacities": [{"node": "gangs", "capacity": 1}]})
        send(deployment, "port", simulate_port(0, datetime.fromtimestamp(now, UTC)))
        # The last hour follows its forecast, so that there are live scores.
        deployment.wait_for(
            "node-forecasts",
            lambda sent: any(each["origin"] == volumes[-1]["time"] for each in sent if each["site"] == PARCELS),
        )
        send(deployment, PARCELS, {"volumes": volumes[-2:]})
        overload = (now // HOUR + 12) * HOUR
        yield SimpleNamespace(prometheus=prometheus, alertmanager=alertmanager, overload=overload, log=deployment.logs)


@pytest.fixture(scope="module")
def opened(watched):
    """The dashboards as they open, and the network's for the days and for the hub, once every query has data."""

    def opening(uid):
        return OpenDashboard(boards[uid], watched.prometheus, **({"site": PARCELS} if "models" in uid else {}))

    def empty(uid):
        return (query for query in opening(uid).empty_queries() if query[1] not in MAY_BE_EMPTY.get(query[0], ""))

    boards = dashboards()
    for uid in boards:
        wait_until(
            lambda uid=uid: not any(empty(uid)), lambda uid=uid: f"data for {[*empty(uid)]}\n{watched.log()}", pause=1
        )
    network = partial(OpenDashboard, boards["quaycast-network"], watched.prometheus)
    return {uid: opening(uid) for uid in boards} | {
        "days": network(site="days"),
        "hub": network(site=PARCELS, node=HUB),
    }


@pytest.fixture(scope="module")
def tables(opened):
    return transformed(opened)


def rows(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def titled(tables, words):
    (table,) = [table for title, table in tables.items() if words in title]
    return table


def test_the_network_dashboard_opens_on_the_overload_whatever_its_name(opened):
    network = opened["quaycast-network"]
    assert network.variables["site"] == PARCELS
    assert set(list(network.options["node"])[:2]) == {HUB, "group:all"}


def test_each_table_has_a_row_for_each_thing_and_the_columns_that_its_panel_names(opened, tables):
    for name, by_title in tables.items():
        for panel in opened[name].board["panels"]:
            if (table := by_title.get(panel["title"])) is None or not rows(table):
                continue
            options, styled = panel["options"], panel["fieldConfig"]["overrides"]
            named = {each["matcher"]["options"] for each in styled}
            named |= {each["displayName"] for each in options.get("sortBy", [])}
            assert named <= table.keys(), panel["title"]
            assert not [heading for heading in table if heading.startswith(("Value", "Time"))], panel["title"]
            if panel["type"] == "trend":
                assert table[options["xField"]] == sorted(set(table[options["xField"]])), panel["title"]
            else:
                most = max(len(opened[name].answer(target)) for target in panel["targets"])
                assert len(rows(table)) == most, panel["title"]


def test_the_overload_is_drawn_twelve_hours_out(watched, opened, tables):
    hub, drawn = opened["hub"], tables["hub"]

    def hour_of(row):
        return round(hub.now + HOUR * row["From now"])

    curve = rows(titled(drawn, "volume each"))
    breaches = [row for row in curve if row["Forecast"] > row["Threshold"]]
    assert list(map(hour_of, breaches)) == [watched.overload, watched.overload + DAY]
    assert breaches[0]["Low"] < PEAK < breaches[0]["High"]
    assert {row["Threshold"] for row in curve} == {CAPACITY}
    periods = rows(titled(drawn, "coming periods"))
    assert {row["From"] / 1000: row["Forecast"] for row in periods} == {hour_of(row): row["Forecast"] for row in curve}
    assert [row[HUB] for row in rows(titled(drawn, "share"))] == [row["Forecast"] / CAPACITY for row in curve]
    assert set(drawn["Nodes most at risk"]["Node"]) == {HUB, "depot"}
    assert (drawn["Groups"]["Group"], drawn["Groups"]["Stated capacity"]) == (["group:all"], [CAPACITY])


def test_days_are_drawn_as_days(opened, tables):
    for name, words in (("days", ["day", "days"]), ("quaycast-network", ["hour", "hours"])):
        assert [*opened[name].options["period"].values(), *opened[name].options["ahead"].values()] == words
    days = titled(tables["days"], "volume each")["From now"]
    assert -1 < days[0] <= 0
    assert np.diff(days) == pytest.approx([1] * 27)


def test_the_line_up_and_the_shifts_say_who_waits_and_what_is_short(tables):
    berths, workload = tables["quaycast-berths"], tables["quaycast-workload"]
    tern, auk = sorted((row for row in rows(berths["Calls"]) if row["Berth"] == BERTH), key=itemgetter("Berthing"))
    assert (tern["Vessel"], auk["Vessel"], auk["Waits for"]) == ("Tern", "Auk", "Tern-1")
    assert auk["Berthing"] >= tern["Expected departure"] > tern["Planned departure"]
    (conflict,) = [row for row in rows(berths["Conflicts"]) if row["Berth"] == BERTH]
    assert (conflict["In the way"], conflict["Wait, hours"]) == ("Tern", auk["Wait, hours"])
    (shortage,) = rows(workload["Shortages"])
    assert (shortage["Short of"], shortage["Stated"]) == ("gangs", 1)
    assert shortage["Needed"] > 1
    assert set(workload["Gangs"]["Available"]) == {1}


def test_alerts_reach_alertmanager_now_and_say_what_when_and_where(watched):
    def received():
        alerts = json.loads(http_get(f"{watched.alertmanager}/api/v2/alerts")[1])
        found = {(alert["labels"]["alertname"], alert["labels"].get("subject")): alert for alert in alerts}
        return found.keys() >= expected.keys() and found

    def clock(instant):
        moment = datetime.fromtimestamp(instant, UTC)
        return f"{moment:%a} {moment.day} {moment:%b %H:%M} UTC"

    this_hour = watched.overload - 12 * HOUR
    expected = {
        ("QuaycastOverloadForecast", HUB): [f"{HUB} at {PARCELS}", clock(watched.overload), f"against {CAPACITY}."],
        ("QuaycastBerthOverrun", "Tern-1"): ["(Tern)", f"berth {BERTH}", clock(this_hour + HOUR), "Auk is due next."],
        ("QuaycastBerthConflict", "Auk-1"): ["(Auk)", "for Tern to leave", clock(this_hour + 2 * HOUR)],
        ("QuaycastShortage", "gangs"): ["short of gangs", "against 1."],
    }
    alerts = wait_until(received, lambda: f"the alerts\n{watched.log()}")
    for key, phrases in expected.items():
        description = alerts[key]["annotations"]["description"]
        assert all(phrase in description for phrase in phrases), description
        assert alerts[key]["receivers"] == [{"name": "operations"}]
    assert ("QuaycastOverloadForecast", "gangs") not in alerts
    groups = json.loads(http_get(f"{watched.prometheus}/api/v1/rules")[1])["data"]["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
