"""Whatever Kafka leaves in a topic, and whatever goes wrong in a fetch, every record is stored or rejected."""

import time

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
