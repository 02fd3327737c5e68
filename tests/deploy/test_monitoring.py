"""A real Prometheus and Alertmanager, with the compose file's settings, watch a worker with three simulated sites."""

import json
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.deployment import Deployment, http_get
from tests.support.services import RedisServer, wait_until

from .grafana_queries import OpenDashboard
from .tools import COMPOSE, RULE_FILE, Program, dashboards, read_yaml, write_yaml

pytestmark = pytest.mark.xdist_group("monitoring")

HOUR, WINDOW = 3600, 1200
CAPACITY, PEAK = 600, 900


def text(instant):
    return datetime.fromtimestamp(instant, UTC).isoformat()


def parcel_volumes(this_hour):
    """Three weeks in which the hub passes its capacity once a day, next in twelve hours."""
    random = np.random.default_rng(0)
    return [
        {"node": node, "time": text(this_hour + HOUR * hour), "volume": int(random.poisson(rate))}
        for hour in range(-21 * 24, 0)
        for node, rate in (("depot", 100), ("hub", PEAK if hour % 24 == 12 else 300))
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
        deployment = running.enter_context(Deployment(folder / "deployment", kafka, redis.url))
        worker = deployment.start_worker()
        prometheus, alertmanager = start_monitors(running, folder, worker.port)
        worker.wait_ready()
        wait_until(lambda: '"health":"up"' in http_get(f"{prometheus}/api/v1/targets")[1], "the first scrape")

        now = int(time.time())
        volumes = parcel_volumes(now // HOUR * HOUR)
        send(deployment, "parcels", {"capacities": [{"node": "hub", "capacity": CAPACITY}], "volumes": volumes[:-2]})
        send(deployment, "terminal", terminal_records(now // WINDOW * WINDOW))
        send(deployment, "port", simulate_port(0, datetime.fromtimestamp(now, UTC)))
        # The last hour follows its forecast, so that there are live scores.
        deployment.wait_for(
            "node-forecasts",
            lambda sent: any(each["origin"] == volumes[-1]["time"] for each in sent if each["site"] == "parcels"),
        )
        send(deployment, "parcels", {"volumes": volumes[-2:]})
        overload = (now // HOUR + 12) * HOUR
        yield SimpleNamespace(prometheus=prometheus, alertmanager=alertmanager, overload=overload, log=deployment.logs)


def test_every_query_of_every_dashboard_returns_data(watched):
    def empty():
        return [
            query
            for board in dashboards().values()
            for query in OpenDashboard(board, watched.prometheus).empty_queries()
        ]

    wait_until(lambda: not empty(), lambda: f"data for {empty()}\n{watched.log()}", pause=2)


def test_the_network_dashboard_opens_on_the_overload_and_draws_it_twelve_hours_out(watched):
    board = dashboards()["quaycast-network"]
    (panel,) = [panel for panel in board["panels"] if panel["title"].startswith("$node")]

    def lines():
        opened = OpenDashboard(board, watched.prometheus)
        found = {target["legendFormat"]: opened.points(panel, target) for target in panel["targets"]}
        return (
            opened.variables["node"] == "hub"
            and all(found.values())
            and {name: each for name, (each,) in found.items()}
        )

    drawn = wait_until(lines, "the hub's curves", pause=1)
    breaches = [at for at, volume in drawn["Forecast"].items() if volume > drawn["Threshold"][at]]
    assert breaches == [watched.overload, watched.overload + 24 * HOUR]
    assert drawn["Low"][watched.overload] < PEAK < drawn["High"][watched.overload]
    assert set(drawn["Threshold"].values()) == {CAPACITY}
    assert max(drawn["Actual"]) == watched.overload - 13 * HOUR


def test_an_overload_twelve_hours_out_reaches_alertmanager_now(watched):
    def received():
        alerts = json.loads(http_get(f"{watched.alertmanager}/api/v2/alerts")[1])
        return [alert for alert in alerts if alert["labels"].get("site") == "parcels"]

    (alert,) = wait_until(received, lambda: f"the alert\n{watched.log()}")
    assert (alert["labels"]["alertname"], alert["labels"]["subject"]) == ("QuaycastOverloadForecast", "hub")
    assert alert["annotations"]["description"].endswith(("overloaded in 11 h.", "overloaded in 12 h."))
    assert alert["receivers"] == [{"name": "operations"}]
    groups = json.loads(http_get(f"{watched.prometheus}/api/v1/rules")[1])["data"]["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
