from contextlib import suppress

import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.kafka.clients import KafkaAwayError, existing_topics, exists
from quaycast.daemon.kafka.topics import configs_of, ensure_topics
from quaycast.operators.records.decode import MAX_MESSAGE_BYTES

from tests.support.deployment import Deployment
from tests.support.secured import SecuredKafka
from tests.support.services import wait_until


def shape_of(deployment, name):
    """Replicas, the least in sync, and the largest message."""
    topic = deployment.settings.topic(name)
    with deployment.admin() as client:
        configs = wait_until(lambda: configs_of(client, [topic])[topic], "the topic's settings")
        replicas = wait_until(lambda: existing_topics(client, [topic]), topic)[topic]["partitions"][0]["replica_nodes"]
    return len(replicas), int(configs["min.insync.replicas"]), int(configs["max.message.bytes"])


def test_a_message_of_the_documented_limit_fits(deployment):
    ensure_topics(deployment.settings, ["volumes"])
    deployment.send("volumes", [text := "x" * (MAX_MESSAGE_BYTES - 2)])
    assert deployment.read("volumes") == [text]


def test_one_replica_is_remarked_on(deployment, doctor, caplog):
    assert "fewer than three replicas" in doctor(deployment, "note")
    deployment.create_topics()
    assert "fewer than three replicas" in caplog.text
    assert "fewer than three replicas" in doctor(deployment, "note")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"topic_prefix": "quota."}, "The partition quota is used up"),
        ({"replication": 2}, "only 1 broker"),
        ({"topics.sites": "a b"}, "INVALID_TOPIC"),
    ],
)
def test_a_refusal_keeps_the_brokers_reason(secured, doctor, settings, reason):
    secured.configure(**settings)
    assert reason in doctor(secured)
    with pytest.raises(UserError, match=reason) as raised:
        secured.create_topics()
    assert not isinstance(raised.value, KafkaAwayError)


@pytest.mark.parametrize(("code", "reason"), [(5, "LEADER_NOT_AVAILABLE"), (-1, "UNKNOWN"), (0, "no partitions")])
def test_metadata_with_an_error_is_not_a_topic_without_partitions(code, reason):
    with pytest.raises(UserError, match=reason):
        exists({"name": "a", "error_code": code, "partitions": []})


def test_topics_on_three_brokers(tmp_path, redis_server, doctor):
    with SecuredKafka(tmp_path, size=3) as cluster:
        deployment = Deployment(tmp_path, cluster.address, redis_server.url, partitions=1)
        wait_until(lambda: _created(deployment), "the topics")
        assert shape_of(deployment, "by-site") == (3, 2, 9 * 2**20)
        assert "replicas" not in doctor(deployment, "note", "FIX")

        deployment.configure(topic_prefix="serverless.")
        assert doctor(deployment) == ""
        wait_until(lambda: _created(deployment), "the topics")
        assert shape_of(deployment, "by-site") == (3, 1, 8 * 2**20)
        assert "min.insync.replicas=1" in doctor(deployment, "note")

        deployment.configure(topic_prefix="strict.")
        deployment.create_topic("complexity", {"min.insync.replicas": "3"})
        cluster.brokers[2].stop()
        wait_until(lambda: _created(deployment), "the topics")
        assert shape_of(deployment, "by-site") == (3, 2, 9 * 2**20)
        assert "than min.insync.replicas: strict.complexity." in doctor(deployment)


def _created(deployment):
    """As a worker does, while the news spreads among the brokers."""
    with suppress(KafkaAwayError):
        return ensure_topics(deployment.settings)
