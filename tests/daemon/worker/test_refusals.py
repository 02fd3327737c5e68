"""A worker that Kafka refuses something says so, loses nothing, and goes on once it may."""

import re
from contextlib import contextmanager

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from tests.support.brokers import KafkaCluster
from tests.support.services import wait_until
from tests.support.sites import volumes

pytestmark = pytest.mark.xdist_group("refusals")

AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with KafkaCluster(tmp_path_factory.mktemp("kafka"), properties=AUTHORIZER) as cluster:
        yield cluster.address


@contextmanager
def denied(deployment, operation, kind, name):
    def rule(operation, permission):
        return ACL("User:*", "*", operation, permission, ResourcePattern(kind, name))

    denial = rule(operation, ACLPermissionType.DENY)
    with deployment.admin() as client:
        client.create_acls([rule(ACLOperation.ALL, ACLPermissionType.ALLOW), denial])
        yield
        client.delete_acls([denial])


def wait_unready(worker, reason):
    wait_until(lambda: re.search(reason, worker.get("/readyz")[1]), lambda: f"{worker.get('/readyz')}\n{worker.log}")


def gauge(worker, name):
    return sum(map(float, re.findall(rf"^quaycast_{name}\S* (\S+)$", worker.get("/metrics")[1], re.MULTILINE)))


def test_a_failing_fetch_costs_no_record_and_its_lag_keeps_being_counted(deployment):
    deployment.create_topics()
    capacities = [{"site": "s", "node": node, "capacity": 1} for node in range(303)]
    deployment.send("volumes", volumes("s", range(141), "a"))
    deployment.send("capacities", capacities[:3])
    with denied(deployment, ACLOperation.READ, ResourceType.TOPIC, deployment.settings.topic("capacities")):
        worker = deployment.start_worker()
        wait_unready(worker, "capacities, partition .*[Aa]uthoriz")
        deployment.wait_stored("s", "volumes", 141)
        wait_until(lambda: gauge(worker, "intake_lag_messages") == 3, "the first lag")
        deployment.send("capacities", capacities[3:])
        wait_until(lambda: gauge(worker, "intake_lag_messages") == 303, "the lag to follow")
    worker.wait_ready()
    assert (deployment.history()["s", "capacities"][0], gauge(worker, "intake_lag_messages")) == (303, 0)


def test_the_lag_of_an_owner_that_is_stuck_is_still_exported(deployment, redis_server):
    worker = deployment.start_worker().wait_ready()
    redis_server.stop()
    for hour in range(1, 3):
        deployment.send("volumes", [volumes("s", [hour])])
        wait_until(lambda count=hour: gauge(worker, "partition_lag_messages") == count, "the lag to follow")


def test_a_refused_group_is_named_and_joined_once_it_is_allowed_at_the_start_and_later(deployment):
    deployment.create_topics()
    worker = None
    for hour in range(2):
        with denied(deployment, ACLOperation.READ, ResourceType.GROUP, deployment.settings.group):
            worker = worker or deployment.start_worker()
            deployment.send("volumes", volumes("s", [hour]))
            wait_unready(worker, "Group authorization failed")
        deployment.wait_stored("s", "volumes", 2 * hour + 2)
        worker.wait_ready()
    assert "Group authorization failed" in worker.log


def test_a_refused_write_holds_its_results_until_it_is_allowed(deployment):
    worker = deployment.start_worker().wait_ready()
    with denied(deployment, ACLOperation.WRITE, ResourceType.TOPIC, deployment.settings.topic("node-forecasts")):
        deployment.send("volumes", [volumes("s", range(3))])
        wait_unready(worker, "by-site, partition .*[Aa]uthoriz")
    deployment.wait_for("node-forecasts", lambda forecasts: {forecast["node"] for forecast in forecasts} == {"a", "b"})


def test_a_session_that_the_broker_refuses_ends_the_worker_with_the_reason(deployment):
    deployment.configure(session_seconds=2)
    ended = deployment.run("run", "--port", 0)
    assert ended.returncode == 1
    assert ended.stderr.splitlines()[-1].startswith("quaycast: Kafka refuses `session_seconds` = 2.")
