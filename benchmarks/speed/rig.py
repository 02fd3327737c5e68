"""A broker, a Redis and a deployment on them, with clients that are fast enough not to be what is measured."""

import json
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka import Consumer, Producer, TopicPartition
from quaycast.daemon.kafka.clients import MAX_BATCH_BYTES
from quaycast.daemon.redis import open_redis
from quaycast.daemon.settings import INTERNAL_TOPIC
from quaycast.operators.core.partition import Fields, PartitionState
from quaycast.state.keys import Keys, partition_of
from quaycast.state.lease import Commit, Lease

from tests.support.brokers import KafkaCluster
from tests.support.deployment import Deployment
from tests.support.services import RedisServer

Record = dict[str, Any]
# A message's key and value.
Encoded = tuple[str, bytes]

# What the image sets that bears on memory.
IMAGE_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2"}
_PATIENCE_SECONDS = 1800
# A large site in one commit would set Redis's peak of memory.
_FIELDS_A_COMMIT = 10
# Idempotent, or a retry would put records out of order, and the peers drop what comes late.
_PRODUCER = {"queue.buffering.max.messages": 0, "message.max.bytes": MAX_BATCH_BYTES, "enable.idempotence": True}


def encoded(records: Iterable[Record]) -> list[Encoded]:
    """One record a message, keyed by site, which the peers need."""
    return [(record["site"], json.dumps(record).encode()) for record in records]


def cpu_of(*process_ids: int) -> float:
    return sum(sum(psutil.Process(process_id).cpu_times()[:2]) for process_id in process_ids)


def peak_of(process_id: int) -> float:
    """The most resident memory that it has had, in MB."""
    return 1024e-6 * int(Path(f"/proc/{process_id}/status").read_text().partition("VmHWM:")[2].split()[0])


class Rig(ExitStack):
    def __init__(self, **settings: object) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.kafka = self.enter_context(KafkaCluster(self.folder / "broker", java_options=()))
        self.redis = self.enter_context(RedisServer(self.folder / "redis"))
        self._settings, self._deployed = settings, self.enter_context(ExitStack())
        self._client = {"bootstrap.servers": self.kafka.address, "log_level": 2}
        self._producer = Producer(self._client | _PRODUCER)
        self.renew_deployment()

    def renew_deployment(self) -> None:
        """Ends the workers, and starts afresh with topics of its own."""
        self._deployed.close()
        self.redis.client().flushall()
        self.deployment = Deployment(self.folder, self.kafka.address, self.redis.url, **self._settings)
        self._deployed.enter_context(self.deployment).create_topics()
        self._consumers: dict[str, Consumer] = {}

    def store(self, sites: Mapping[str, Fields]) -> None:
        """As a worker would have left them. Call it before any starts."""
        settings = self.deployment.settings
        for number in range(count := settings.partitions):
            held = {name: dict(fields) for name, fields in sites.items() if partition_of(name, count) == number}
            own = PartitionState({}, held, {}, settings.of_site, 0).take_writes()[0]
            counts = {None: len(own)} | {name: len(fields) for name, fields in held.items()}
            lease = Lease(open_redis(settings), Keys(settings.group, number), count)
            for name, fields in held.items():
                items = list(fields.items())
                for first in range(0, len(items), _FIELDS_A_COMMIT):
                    lease.commit(Commit({}, {name: dict(items[first : first + _FIELDS_A_COMMIT])}, counts))
            lease.commit(Commit(own, {}, counts))

    def send(self, kind: str, messages: Iterable[Encoded], partition: int = -1) -> None:
        topic = self.deployment.settings.topic(kind)
        for key, value in messages:
            self._producer.produce(topic, value, key, partition)
        self._producer.flush()

    def read_until(self, topic: str, take: Callable[[Record], object], sites: Iterable[str] = ("",)) -> None:
        """Goes on from the last call, until `take` returns true. Other sites' results are passed over unparsed."""
        consumer, deadline = self._consumer(topic), time.monotonic() + _PATIENCE_SECONDS
        prefixes = tuple(site.encode() for site in sites)
        while time.monotonic() < deadline:
            is_wanted = (message := consumer.poll(1)) and not message.error() and message.key().startswith(prefixes)
            if is_wanted and take(json.loads(message.value())):
                return
        raise TimeoutError(f"gave up waiting for {topic}\n{self.deployment.logs()}")

    def is_caught_up(self, kind: str) -> bool:
        return bool(self.deployment.offsets_if_caught_up(map(self.deployment.settings.topic, (kind, INTERNAL_TOPIC))))

    def _consumer(self, topic: str) -> Consumer:
        if topic not in self._consumers:
            settings = self.deployment.settings
            options = {"group.id": "benchmark", "enable.auto.commit": False, "auto.offset.reset": "earliest"}
            self._consumers[topic] = consumer = Consumer(
                self._client | options | {"fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 10}
            )
            consumer.assign([TopicPartition(settings.topic(topic), n, 0) for n in range(settings.partitions)])
            self._deployed.callback(consumer.close)
        return self._consumers[topic]
