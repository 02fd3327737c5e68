"""A partition's records on their way from the poll thread to its processor."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from confluent_kafka import KafkaException

from ..kafka.envelope import Received

# A partition is paused once this much waits for its processor. A record's Python objects count too.
_FULL_BYTES = 4 * 2**20
_BYTES_PER_RECORD = 100


class Partition(NamedTuple):
    topic: str
    number: int


def offsets_in(answers: Iterable[Any]) -> dict[Partition, int]:
    """0 where the group has none. An error is raised, and never taken for that."""
    offsets = {}
    for answer in answers:
        if answer.error:
            raise KafkaException(answer.error)
        offsets[Partition(answer.topic, answer.partition)] = max(0, answer.offset)
    return offsets


@dataclass(frozen=True)
class Fetch:
    partition: Partition
    asked: int
    records: list[Received]
    # The offset to ask for next. It passes transaction markers and aborted records too.
    end: int
    has_more: bool


@dataclass
class Buffer:
    """Holds the partition's position, so that librdkafka's own never matters: reading always resumes with a seek."""

    # The offset that the processor last asked for, or None before it has.
    start: int | None = None
    end: int = 0
    records: list[Received] = field(default_factory=list)
    size: int = 0
    high_watermark: int = 0
    is_wanted: bool = False
    # Whether what librdkafka gives follows on from `end`. Anything else is dropped.
    is_in_step: bool = False
    is_paused: bool = False
    # Why the last fetch failed, and the monotonic time at which to try again.
    trouble: str | None = None
    retry_at: float = 0

    @property
    def is_full(self) -> bool:
        return self.size >= _FULL_BYTES

    def want(self, offset: int) -> None:
        if offset != self.start:
            self.start, self.end, self.records, self.size, self.is_in_step = offset, offset, [], 0, False
        self.is_wanted = True

    def extend(self, records: list[Received], end: int, high_watermark: int) -> None:
        """Offsets may go back only to the start of a partition that no longer reaches as far as it did."""
        offsets = [record.offset() for record in records] or [end]
        is_back, has_shrunk = offsets[0] < self.end, 0 <= high_watermark < self.end
        if (is_back and (self.records or not has_shrunk)) or offsets != sorted(offsets):
            self.is_in_step = False
            return
        self.records += records
        self.size += sum(map(len, records)) + _BYTES_PER_RECORD * len(records)
        self.end, self.high_watermark, self.trouble = end, high_watermark, None
        self.is_in_step = not self.is_full

    def take(self, partition: Partition) -> Fetch | None:
        """All that has come, if the processor is waiting for it."""
        if not self.is_wanted or self.start is None or (self.end == self.start and not self.records):
            return None
        # The last offset may be a transaction's marker.
        fetch = Fetch(partition, self.start, self.records, self.end, has_more=self.high_watermark > self.end + 1)
        self.start, self.records, self.size, self.is_wanted = self.end, [], 0, False
        return fetch
