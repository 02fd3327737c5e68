"""A broker, a Redis and a deployment on them, with clients that are fast enough not to be what is measured."""

import json
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka import Consumer, Producer, TopicPartition
from quaycast.daemon.settings import INTERNAL_TOPIC

from tests.support.brokers import KafkaCluster
from tests.support.deployment import Deployment
from tests.support.services import RedisServer

Record = dict[str, Any]
# A message's key and value.
Encoded = tuple[str, bytes]

_PATIENCE_SECONDS = 1800


def encoded(records: Iterable[Record]) -> list[Encoded]:
    """One record a message, keyed by site, which the peers need."""
    return [(record["site"], json.dumps(record).encode()) for record in records]


def cpu_of(*process_ids: int) -> float:
    return sum(sum(psutil.Process(process_id).cpu_times()[:2]) for process_id in process_ids)


class Rig(ExitStack):
    def __init__(self, **settings: object) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.broker = self.enter_context(KafkaCluster(self.folder / "broker"))
        self.redis = self.enter_context(RedisServer(self.folder / "redis"))
        self.deployment = self.enter_context(Deployment(self.folder, self.broker.address, self.redis.url, **settings))
        self.deployment.create_topics()
        self._client = {"bootstrap.servers": self.broker.address, "log_level": 2}
        self._producer = Producer(self._client | {"queue.buffering.max.messages": 0})
        self._consumers: dict[str, Consumer] = {}

    def send(self, kind: str, messages: Iterable[Encoded]) -> None:
        topic = self.deployment.settings.topic(kind)
        for key, value in messages:
            self._producer.produce(topic, value, key)
        self._producer.flush()

    def read_until(self, topic: str, take: Callable[[Record], object]) -> None:
        """Goes on from the last call, until `take` returns true."""
        consumer, deadline = self._consumer(topic), time.monotonic() + _PATIENCE_SECONDS
        while not ((message := consumer.poll(1)) and not message.error() and take(json.loads(message.value()))):
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting for {topic}\n{self.deployment.logs()}")

    def is_caught_up(self, kind: str) -> bool:
        return bool(self.deployment.offsets_if_caught_up(map(self.deployment.settings.topic, (kind, INTERNAL_TOPIC))))

    def _consumer(self, topic: str) -> Consumer:
        if topic not in self._consumers:
            settings = self.deployment.settings
            options = {"group.id": "benchmark", "enable.auto.commit": False, "auto.offset.reset": "earliest"}
            self._consumers[topic] = consumer = Consumer(self._client | options | {"fetch.wait.max.ms": 20})
            consumer.assign([TopicPartition(settings.topic(topic), n, 0) for n in range(settings.partitions)])
            self.callback(consumer.close)
        return self._consumers[topic]
