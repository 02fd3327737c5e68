import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.kafka.clients import KafkaAwayError, read_topic

from tests.support.brokers import KafkaCluster
from tests.support.deployment import QUAYCAST, Deployment
from tests.support.services import wait_until
from tests.support.transactions import COMPACTED, JavaProducer


def test_a_compacted_topic_of_transactions_is_read_to_its_end(deployment, kafka):
    deployment.create_topic("sites", COMPACTED, partitions=1)
    topic, rounds = deployment.settings.topic("sites"), []
    with JavaProducer(kafka) as java:
        java.transact(topic, {"aborted": "aborted"}, "abort")
        java.transact(topic, {"kept": "kept"})
        java.transact(topic, {"a": "replaced"})
    wait_until(lambda: deployment.read("sites") == ["kept", "replaced"], "the transactions")

    # The cleaner keeps a producer's last marker as an empty batch, some passes after its records have gone.
    def is_compacted():
        rounds.append(len(rounds))
        deployment.send("sites", rounds[-1:], [b"a"])
        read = deployment.read("sites")
        assert (read[0], read[-1]) == ("kept", rounds[-1])
        return len(read) < len(rounds) - 15

    wait_until(is_compacted, "compaction", pause=0.3)


def test_reading_gives_every_partition_and_no_tombstone(deployment):
    deployment.create_topic("warnings", {})
    assert deployment.read("warnings") == []
    deployment.send("warnings", [*range(50), None])
    assert sorted(deployment.read("warnings")) == list(range(50))
    assert list(read_topic(deployment.settings, deployment.settings.topic("warnings"), from_start=False)) == []


def test_a_topic_is_read_while_its_partitions_still_get_their_leaders(deployment):
    # The broker names itself as their leader well before it has made so many logs.
    deployment.create_topic("warnings", {}, partitions=200)
    assert deployment.read("warnings") == []


@pytest.mark.parametrize(("topic", "reason"), [("absent", "has no topic absent"), ("a b", "INVALID_TOPIC")])
def test_a_topic_that_cannot_exist_is_an_error_and_not_empty(deployment, topic, reason):
    with pytest.raises(UserError, match=reason) as raised:
        list(read_topic(deployment.settings, topic))
    assert not isinstance(raised.value, KafkaAwayError)


def test_a_frozen_or_lost_broker_is_said_and_tail_goes_on_when_it_is_back(tmp_path):
    out, err = tmp_path / "out", tmp_path / "err"
    with KafkaCluster(tmp_path) as cluster, out.open("w") as stdout, err.open("w") as stderr:
        (broker,), deployment = cluster.brokers, Deployment(tmp_path, cluster.address, "redis://unused", partitions=1)
        for name in ("warnings", "complexity"):
            deployment.create_topic(name, {})
        deployment.send("warnings", [1])
        # More than a reader fetches ahead.
        deployment.send("complexity", [b"x" * 900_000] * 100)
        command = [*QUAYCAST, "tail", "warnings", "--limit", "2", "--config", deployment.config]
        tail = subprocess.Popen(command, stdout=stdout, stderr=stderr)
        try:
            wait_until(out.read_text, "the first message")
            values = read_topic(deployment.settings, deployment.settings.topic("complexity"))
            next(values)
            broker.process.send_signal(signal.SIGSTOP)
            with ThreadPoolExecutor() as pool:
                rest = pool.submit(list, values)
                wait_until(lambda: "cannot be read" in err.read_text(), "word of the frozen broker")
            with pytest.raises(KafkaAwayError, match="complexity cannot be read"):
                rest.result()
            broker.kill()
            wait_until(lambda: "Connection refused" in err.read_text(), err.read_text)
            broker.start()
            cluster.wait_whole()
            deployment.send("warnings", [2])
            assert tail.wait(120) == 0
        finally:
            tail.kill()
    assert out.read_text() == "1\n2\n"
