"""The first release runs and is stopped, and this version takes over its topics, offsets and Redis."""

import shutil
import signal
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from confluent_kafka import Consumer, TopicPartition
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.inspection import describe_history

from tests.support.deployment import latest
from tests.support.services import wait_until
from tests.support.sites import Bench, volumes

ROOT = Path(__file__).parents[3]
RELEASE = "b4bfc4f"


@pytest.fixture
def released(tmp_path):
    """Its command, with the dependencies that it locked."""
    folder, uv = tmp_path / "release", shutil.which("uv") or ROOT / ".tools/uv/bin/uv"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=folder, check=True)
    subprocess.run([uv, "sync", "--quiet", "--frozen", "--no-dev"], cwd=folder, check=True)
    return [str(folder / ".venv/bin/quaycast")]


def partitions_by_key(deployment, name):
    consumer, found = Consumer({"bootstrap.servers": deployment.settings.kafka, "group.id": "reader"}), {}
    consumer.assign([TopicPartition(deployment.settings.topic(name), number, 0) for number in range(3)])
    for message in consumer.consume(len(deployment.read(name)), 60):
        found.setdefault(message.key(), []).append(message.partition())
    consumer.close()
    return found


@pytest.mark.slow
def test_nothing_is_lost_or_read_again(deployment, redis_server, released):
    moves = [move | {"site": "test"} for move in simulate_terminal(1, datetime(2025, 3, 3, tzinfo=UTC), 1, 3)["moves"]]
    parts = [{"volumes": volumes("test", range(24 * n, 24 * n + 24), "abcdef"), "moves": moves[n::3]} for n in range(3)]
    calm = Bench()

    def send(part):
        for kind, records in part.items():
            deployment.send(kind, [records])
            calm.send(kind, records)

    old = deployment.start_worker(released).wait_ready()
    send(parts[0])
    before = deployment.wait_for("node-forecasts", lambda messages: any("16T00" in m["origin"] for m in messages))
    deployment.wait_for("complexity", bool)
    new = deployment.start_worker()
    wait_until(lambda: "stop those first" in new.get("/readyz")[1], lambda: new.log)
    assert new.end(signal.SIGTERM) == 0
    # The second part stays on the internal topic, and the third on the input topics.
    redis_server.stop()
    send(parts[1])
    wait_until(lambda: deployment.offsets_if_caught_up(deployment.settings.input_topics()), "the old intake")
    assert old.end(signal.SIGTERM) == 0
    send(parts[2])
    redis_server.start()

    new = deployment.start_worker().wait_ready()
    calm.wait()
    expected = {forecast["key"]: forecast["forecast"] for forecast in calm.publish("node-forecasts")}
    after = deployment.wait_for(
        "node-forecasts",
        lambda messages: all(latest(messages).get(key, {}).get("forecast") == expected[key] for key in expected),
    )
    assert deployment.history() == {
        ("test", row["kind"]): (row["records"], row["digest"]) for row in describe_history(calm.site)
    }
    assert min(latest(after)[key]["revision"] for key in expected) > min(message["revision"] for message in before)
    assert f'quaycast_records_total{{kind="moves"}} {len(parts[2]["moves"])}.0' in new.get("/metrics")[1]
    assert ('"level": "error"' in new.log, deployment.read("rejected")) == (False, [])
    # A compacted output topic needs each key to stay on its partition.
    places = partitions_by_key(deployment, "complexity").values()
    assert any(len(numbers) > 1 for numbers in places)
    assert all(len(set(numbers)) == 1 for numbers in places)
