"""Real workers: one exports a site, and any answers for it."""

import json
import signal
import time

from quaycast.daemon.web import catalogue
from quaycast.operators.core.periods import HOUR

from tests.daemon.web.support import parsed, peaking, values
from tests.support.services import wait_until


def test_a_warned_node_moves_to_another_worker(deployment, redis_server):
    workers = [deployment.start_worker(), deployment.start_worker()]
    for worker in workers:
        worker.wait_ready()
    origin = int(time.time()) // HOUR * HOUR
    deployment.send("capacities", [{"site": "north", "node": "hub", "capacity": 300}])
    deployment.send("volumes", [[record | {"site": "north"} for record in peaking(["hub"], origin)], b"{"])

    def metrics(worker):
        return parsed(worker.get("/metrics")[1])

    def exporters():
        return [worker for worker in workers if values(metrics(worker), catalogue.NODE_HOURS_TO_BREACH, "node")]

    def forecasts():
        answers = [worker.get("/api/forecast?site=north&series=hub") for worker in workers]
        return answers[0][0] == 200 and answers[0] == answers[1] and json.loads(answers[0][1])

    def is_shared_out():
        lags = [values(metrics(worker), catalogue.PARTITION_LAG, "partition") for worker in workers]
        return all(lags) and sorted(pair for lag in lags for pair in lag.items()) == [("0", 0), ("1", 0), ("2", 0)]

    wait_until(is_shared_out, deployment.logs, pause=0.5)
    (owner,) = wait_until(exporters, deployment.logs, pause=0.5)
    (other,) = set(workers) - {owner}
    forecast = wait_until(forecasts, deployment.logs, pause=0.5)
    assert "north" not in other.get("/metrics")[1]
    assert json.loads(other.get("/api/sites")[1]) == {"mode": "live", "sites": ["north"]}
    assert json.loads(other.get("/api/warnings")[1])["warnings"][0]["subject"] == "hub"
    assert other.get("/api/status?site=south")[0] == 404
    wait_until(lambda: sum(metrics(each)[catalogue.REJECTED.name][0][1] for each in workers), deployment.logs)

    assert owner.end(signal.SIGTERM) == 0
    assert wait_until(exporters, deployment.logs, pause=0.5) == [other]
    assert values(metrics(other), catalogue.WARNINGS_OPEN, "kind", severity="alert")["load"] == 2
    assert json.loads(other.get("/api/forecast?site=north&series=hub")[1]) == forecast

    redis_server.stop()
    wait_until(lambda: metrics(other)[catalogue.READY.name] == [({}, 0)], deployment.logs, pause=0.5)
    assert other.get("/api/sites") == (503, '{"error": "Redis does not answer"}')
    assert other.get("/healthz")[0] == 200
