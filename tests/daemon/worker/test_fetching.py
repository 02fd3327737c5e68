"""Whatever Kafka leaves in a topic, and whatever goes wrong in a fetch, every record is stored or rejected."""

import signal
import time

from kafka.structs import TopicPartition
from quaycast.daemon.kafka.clients import read_topic

from tests.support.services import wait_until
from tests.support.sites import volumes
from tests.support.transactions import COMPACTED, JavaProducer


def test_the_empty_batches_of_a_compacted_topic_cost_no_record_of_any_topic(deployment):
    topic = deployment.settings.topic("capacities")
    deployment.create_topic("capacities", COMPACTED, partitions=1)
    deployment.create_topics()
    # Kafka keeps a producer's last batch even when it is empty, so that it can still tell the producer's sequence.
    with JavaProducer(deployment.settings.kafka) as producer:
        producer.transact(topic, {"a": {"site": "s", "node": "a", "capacity": 1}})

    def is_cleaned():
        deployment.send("capacities", [{"site": "s", "node": "a", "capacity": 2}], keys=[b"a"])
        return b'"capacity": 1' not in b"".join(read_topic(deployment.settings, topic))

    wait_until(is_cleaned, "the cleaner", pause=0.6)
    for _ in range(5):
        time.sleep(0.6)
        is_cleaned()
    deployment.send("volumes", volumes("s", range(141), "a"))
    deployment.start_worker()
    deployment.wait_stored("s", "volumes", 141)
    deployment.wait_stored("s", "capacities", 1)
    assert deployment.read("rejected") == []


def test_records_that_expired_unread_are_named_and_the_rest_are_read(deployment):
    worker = deployment.start_worker().wait_ready()
    deployment.send("volumes", volumes("s", range(2), "a"), partition=0)
    deployment.wait_stored("s", "volumes", 2)
    assert worker.end(signal.SIGTERM) == 0
    deployment.send("volumes", volumes("s", range(2, 9), "a"), partition=0)
    with deployment.admin() as client:
        client.delete_records({TopicPartition(deployment.settings.topic("volumes"), 0): 5})
    worker = deployment.start_worker().wait_ready()
    deployment.wait_stored("s", "volumes", 6)
    assert "volumes, partition 0, has lost offset 2" in worker.log


def test_topics_that_are_made_anew_are_read_from_their_start(deployment):
    worker = deployment.start_worker().wait_ready()
    for hour in range(5):
        deployment.send("volumes", [volumes("s", [hour])], partition=0)
        deployment.wait_stored("s", "volumes", 2 * hour + 2)
    assert worker.end(signal.SIGTERM) == 0
    topics = [deployment.settings.topic(name) for name in ("volumes", "by-site")]
    with deployment.admin() as client:
        client.delete_topics(topics)
        wait_until(lambda: not set(topics) & set(client.list_topics()), "the topics to go")
    deployment.start_worker().wait_ready()
    deployment.send("volumes", [volumes("s", [5])], partition=0)
    deployment.wait_stored("s", "volumes", 12)


def test_a_partition_that_is_paused_again_and_again_gives_each_record_once(deployment):
    deployment.create_topics()
    records = [record | {"padding": "x" * 20_000} for record in volumes("s", range(1000))]
    deployment.send("volumes", records, partition=0)
    worker = deployment.start_worker()
    deployment.wait_stored("s", "volumes", 2000)
    assert 'quaycast_records_total{kind="volumes"} 2000.0' in worker.get("/metrics")[1]
