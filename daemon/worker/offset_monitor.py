"""Watches the topics' ends and the group's offsets, whichever worker reads them, for snapshots and for the lag."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

from ..errors import UserError
from ..kafka.clients import librdkafka_options
from ..kafka.reading import FETCH_OPTIONS, cause_of
from ..settings import INTERNAL_TOPIC, Settings
from ..web import counters
from .fetches import Partition, offsets_in
from .watermarks import InputProgress, Snapshot

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 5
_METADATA_SECONDS = 5
_SILENCE_SECONDS = 10


class OffsetMonitor:
    def __init__(self, settings: Settings, partitions: int, unused: Collection[str] = ()) -> None:
        self.snapshot: Snapshot | None = None
        # By internal partition, the batches that its owner has yet to store.
        self.lags: dict[int, int] = {}
        self._sources = {topic: each for topic, each in settings.input_topics().items() if topic not in unused}
        self._internal = [Partition(settings.topic(INTERNAL_TOPIC), number) for number in range(partitions)]
        self._inputs: list[Partition] = []
        self._progress: defaultdict[Partition, InputProgress] = defaultdict(InputProgress)
        self._described_at = self._answered_at = -float(_SILENCE_SECONDS)
        self._last_error = "it has not been asked yet"
        self._connection_error: str | None = None
        # It never joins the group. librdkafka's admin client crashes when the group's coordinator moves.
        options = {"group.id": settings.group, "reconnect.backoff.max.ms": 2000, "error_cb": self._on_connection_error}
        self._client: Any = Consumer(librdkafka_options(settings) | FETCH_OPTIONS | options)

    def troubles(self) -> list[str]:
        is_answering = time.monotonic() - self._answered_at < _SILENCE_SECONDS
        return [] if is_answering else [f"Kafka does not answer: {self._connection_error or self._last_error}"]

    async def look(self) -> None:
        """Makes a new snapshot, if Kafka answers."""
        try:
            self.snapshot = await asyncio.to_thread(self._next_snapshot)
            self._answered_at, self._connection_error = time.monotonic(), None
        except KafkaException as error:
            last_error, self._last_error = self._last_error, error.args[0].str()
            if last_error != self._last_error:
                log.warning("Could not read the topics' offsets: %s", self._connection_error or self._last_error)

    def _next_snapshot(self) -> Snapshot:
        # Serves the callbacks for errors and for tokens.
        self._client.poll(0)
        if time.monotonic() - self._described_at > _METADATA_SECONDS:
            self._inputs, self._described_at = self._input_partitions(), time.monotonic()
        # In this order, since intake commits an offset only after its batches are on the internal topic.
        at, ends = time.time(), self._ends(self._inputs)
        committed = self._committed()
        for partition, end in ends.items():
            self._progress[partition].note(at, end, committed[partition])
        counters.INTAKE_LAG.set(sum(max(0, end - committed[partition]) for partition, end in ends.items()))
        internal = self._ends(self._internal)
        self.lags = {partition.number: max(0, end - committed[partition]) for partition, end in internal.items()}
        return Snapshot(
            at,
            {partition.number: end for partition, end in internal.items()},
            {partition: self._progress[partition].watermark for partition in self._inputs},
            [topic for topic, sources in self._sources.items() if any(each.kind == "sites" for each in sources)],
        )

    def _input_partitions(self) -> list[Partition]:
        internal = self._internal[0].topic
        if self._partition_count(internal) > len(self._internal):
            raise UserError(f"{internal} has gained partitions, which would move sites away from their state.")
        return [Partition(topic, number) for topic in self._sources for number in range(self._partition_count(topic))]

    def _partition_count(self, topic: str) -> int:
        described = self._client.list_topics(topic, _REQUEST_SECONDS).topics[topic]
        if described.error:
            raise KafkaException(KafkaError(described.error.code(), f"{topic}: {described.error.str()}"))
        return len(described.partitions)

    def _ends(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        latest = [TopicPartition(*partition, OFFSET_END) for partition in partitions]
        return offsets_in(self._client.offsets_for_times(latest, _REQUEST_SECONDS))

    def _committed(self) -> dict[Partition, int]:
        partitions = [TopicPartition(*partition) for partition in (*self._inputs, *self._internal)]
        return offsets_in(self._client.committed(partitions, _REQUEST_SECONDS))

    def _on_connection_error(self, error: Any) -> None:
        self._connection_error = cause_of(error) or self._connection_error
