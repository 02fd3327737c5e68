"""Reads one topic outside any group, and says so when it cannot.

librdkafka does the reading, because kafka-python 3.0.13 raises on the empty control batches of a compacted topic.
"""

import logging
import re
import time
from collections.abc import Iterator
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from .errors import KafkaAwayError, NotAllowedError

log = logging.getLogger(__name__)

FETCH_OPTIONS = {
    "enable.auto.commit": False,
    "auto.offset.reset": "earliest",
    "isolation.level": "read_committed",
    # Only this event tells of markers and aborted records at a partition's end.
    "enable.partition.eof": True,
    "check.crcs": True,
    # A partition that resumes waits for the fetch in flight.
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
}
_PATIENCE_SECONDS, _RETRY_SECONDS = 10, 0.2
_BETWEEN_LEADERS = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
)
# librdkafka's own codes are negative, and named with a leading underscore.
_END_OF_PARTITION, _ALL_BROKERS_DOWN = "_PARTITION_EOF", "_ALL_BROKERS_DOWN"


def cause_of(error: Any) -> str | None:
    """librdkafka's text without its timings, which would make each repeat look new. None for a mere summary."""
    return None if error.name() == _ALL_BROKERS_DOWN else re.sub(r" \(after \d+ms in state .*", "", error.str())


class TopicReader:
    def __init__(self, options: dict[str, Any], group: str, topic: str, partitions: int) -> None:
        self._topic, self._partitions = topic, range(partitions)
        self._cause: str | None = None
        self._said: str | None = None
        # The library demands a group. It is never joined, and nothing is committed.
        self._consumer = Consumer(options | FETCH_OPTIONS | {"group.id": group, "error_cb": self._note})

    def close(self) -> None:
        self._consumer.close()

    def values(self, from_start: bool, follow: bool) -> Iterator[bytes]:
        # Only a poll fetches the first token.
        self._consumer.poll(0)
        spans = self._spans()
        ends = [end for _, end in spans]
        reached = [start if from_start else end for start, end in spans]
        starts = [OFFSET_BEGINNING] * len(ends) if from_start else ends
        self._consumer.assign([TopicPartition(self._topic, number, start) for number, start in enumerate(starts)])
        # Only time spent waiting counts, since our own reader may be slow.
        waited, before = 0.0, list(reached)
        while follow or any(offset < end for offset, end in zip(reached, ends, strict=True)):
            began = time.monotonic()
            message: Any = self._consumer.poll(0.5)
            waited += time.monotonic() - began
            if message is None:
                if follow and self._cause:
                    self._say(self._trouble())
            elif (error := message.error()) is None:
                reached[message.partition()] = message.offset() + 1
                if (value := message.value()) is not None:
                    yield value
            elif error.name() == _END_OF_PARTITION:
                # Transaction markers and compacted records leave gaps before the end.
                reached[message.partition()] = message.offset()
            else:
                self._failed(error)
            if waited >= _PATIENCE_SECONDS:
                if follow:
                    ends = self._watch(before, reached, ends)
                elif reached == before:
                    raise self._trouble()
                waited, before = 0.0, list(reached)

    def _spans(self) -> list[Any]:
        """Each partition's first offset, and the one after its last."""
        return [self._span(TopicPartition(self._topic, number)) for number in self._partitions]

    def _span(self, partition: TopicPartition) -> Any:
        """librdkafka does not ask again when the partition is new, or its leader has just moved."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                if span := self._consumer.get_watermark_offsets(partition, timeout=_PATIENCE_SECONDS):
                    return span
                raise self._trouble()
            except KafkaException as failure:
                if failure.args[0].code() not in _BETWEEN_LEADERS or time.monotonic() > deadline:
                    self._cause = self._cause or cause_of(failure.args[0])
                    raise self._trouble() from None
            time.sleep(_RETRY_SECONDS)

    def _watch(self, before: list[int], reached: list[int], ends: list[int]) -> list[int]:
        """Tells a quiet topic from fetches that librdkafka retries without a word. Returns the new ends."""
        is_stuck = any(then == now < end for then, now, end in zip(before, reached, ends, strict=True))
        try:
            ends = [end for _, end in self._spans()]
            if is_stuck:
                raise self._trouble()
        except KafkaAwayError as error:
            self._say(error)
        else:
            if self._said:
                log.warning("Reading %s again.", self._topic)
            self._cause = self._said = None
        return ends

    def _failed(self, error: Any) -> None:
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise NotAllowedError("Read", f"the topic {self._topic}")
        if error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
            self._note(error)

    def _note(self, error: Any) -> None:
        self._cause = cause_of(error) or self._cause

    def _trouble(self) -> KafkaAwayError:
        cause = self._cause or f"its fetches have brought nothing for {_PATIENCE_SECONDS} seconds"
        return KafkaAwayError(f"The topic {self._topic} cannot be read: {cause}.")

    def _say(self, error: KafkaAwayError) -> None:
        if str(error) != self._said:
            log.warning("%s Still trying.", error)
        self._said = str(error)
