import re
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import Consumer
from quaycast.daemon.settings import OUTPUT_TOPICS

from tests.support.services import free_port, wait_until

MANUAL = Path(__file__).parents[3] / "docs" / "operating.md"
REDIS_RULES = re.search(r"^~quaycast:\* (.+)", MANUAL.read_text(), re.MULTILINE)[1].split()


def test_doctor_creates_nothing_and_leaves_nothing_in_redis(deployment, redis_server, doctor):
    assert doctor(deployment) == ""
    assert redis_server.client().keys() == []
    with deployment.admin() as client:
        assert not [topic for topic in client.list_topics() if topic.startswith(deployment.settings.topic_prefix)]


def test_doctor_writes_beside_a_worker_without_a_rebalance_or_a_result(deployment, doctor):
    def members():
        with deployment.admin() as client:
            (group,) = client.describe_groups([deployment.settings.group]).values()
        return group["group_state"], [member["member_id"] for member in group["members"]]

    worker = deployment.start_worker().wait_ready()
    before = members()
    assert "Kafka takes a write" in doctor(deployment, "ok")
    assert members() == before
    wait_until(lambda: deployment.offsets_if_caught_up([deployment.settings.topic("by-site")]), "the worker to read it")
    assert doctor(deployment) == ""
    assert [deployment.read(topic) for topic in OUTPUT_TOPICS] == [[]] * len(OUTPUT_TOPICS)
    assert list(deployment.state().site_names()) == []
    assert worker.get("/readyz")[0] == 200


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda redis: redis.config_set("maxmemory", 1), "maxmemory"),
        (lambda redis: redis.replicaof("127.0.0.1", free_port()), "read only replica"),
        (lambda redis: redis.config_set("min-replicas-to-write", 1), "Not enough good replicas"),
        (lambda redis: redis.execute_command("ACL", "SETUSER", "default", "-@scripting"), "no permissions"),
    ],
)
def test_a_redis_that_answers_but_takes_no_commit_must_be_fixed(deployment, redis_server, doctor, fault, reason):
    fault(redis_server.client())
    assert reason in doctor(deployment)
    assert redis_server.client().keys() == []


def test_the_manuals_redis_rules_are_enough_and_doctor_misses_each(deployment, redis_server, doctor):
    def allow(rules):
        user = ("quaycast", "reset", "on", ">secret", f"~{deployment.settings.group}:*")
        redis_server.client().execute_command("ACL", "SETUSER", *user, *rules)

    deployment.configure(redis=f"redis://quaycast:secret@127.0.0.1:{redis_server.port}/1")
    for rule in REDIS_RULES:
        allow([other for other in REDIS_RULES if other != rule])
        assert "Redis at" in doctor(deployment), rule
    allow(REDIS_RULES)
    assert doctor(deployment) == ""
    deployment.start_worker().wait_ready()
    deployment.send("volumes", [{"site": "s", "node": "gate", "time": "2024-03-01T10:00:00Z", "volume": 1}])
    deployment.wait_stored("s", "volumes", 1)


@pytest.mark.parametrize("seconds", [5.9, 1801])
def test_a_session_that_the_broker_would_refuse_must_be_fixed(deployment, doctor, seconds):
    deployment.configure(session_seconds=seconds)
    assert doctor(deployment) == f"The broker allows a `session_seconds` from 6 to 1800, not {seconds}."


def test_a_topic_that_refuses_the_write_must_be_fixed(deployment, doctor):
    deployment.create_topic("by-site", {"max.message.bytes": "10"})
    assert "MessageSizeTooLarge" in doctor(deployment)


def test_a_group_that_others_hold_must_be_fixed(deployment, kafka, doctor):
    deployment.create_topics()
    options = {"group.id": deployment.settings.group, "partition.assignment.strategy": "range"}
    with closing(Consumer({"bootstrap.servers": kafka} | options)) as other:
        other.subscribe([deployment.settings.topic("volumes")])
        wait_until(lambda: other.poll(0.1) or other.assignment(), "the other consumer")
        assert "members with the assignor 'range'" in doctor(deployment)
