"""One member of the consumer group. A thread of its own polls, whatever the processors are doing."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Iterable
from contextlib import suppress
from itertools import groupby
from typing import Any, Protocol

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from ..errors import UserError
from ..kafka.clients import KafkaAwayError, librdkafka_options
from ..kafka.members import member_name
from ..kafka.reading import FETCH_OPTIONS
from ..settings import Settings
from .fetches import Buffer, Fetch, Partition, offsets_in

log = logging.getLogger(__name__)

# A seek waits for the poll in hand, so polls are short, and shorter while a processor may soon want more.
_POLL_SECONDS, _BUSY_POLL_SECONDS = 0.05, 0.005
_RECORDS_A_POLL = 2000
_RETRY_SECONDS = 1
_REQUEST_SECONDS = 15
_REBALANCE_SECONDS = 60
# A new member gets nothing in a cooperative rebalance's first round, while the others give up its share.
_SECOND_ROUND_SECONDS = 10
_WHILE_REBALANCING = (KafkaError.REBALANCE_IN_PROGRESS, KafkaError.ILLEGAL_GENERATION)
# The names of librdkafka's own error codes start with an underscore, and are public.
_END_OF_PARTITION = KafkaError._PARTITION_EOF


class Listener(Protocol):
    """Called on the event loop. The group waits for `assigned` and `revoked` to return."""

    async def assigned(self, consumer: "Consumer", partitions: list[Partition]) -> None: ...

    async def revoked(self, partitions: list[Partition], are_lost: bool) -> None: ...

    def end(self, error: BaseException | None = None) -> None: ...


class Consumer:
    """A processor gets its partition's records only when it asks, and from the offset that it names."""

    def __init__(
        self, settings: Settings, topics: Iterable[str], listener: Listener, deliver: Callable[[Fetch], object]
    ) -> None:
        self._settings, self._topics, self._listener, self._deliver = settings, list(topics), listener, deliver
        self._loop = asyncio.get_running_loop()
        self._buffers: dict[Partition, Buffer] = {}
        self._lock = threading.Lock()
        self._is_member = self._is_stopping = False
        self._last_error: str | None = None
        self._polled_at = self._assigned_at = time.monotonic()
        self._client: Any = confluent_kafka.Consumer(librdkafka_options(settings) | FETCH_OPTIONS | self._options())
        self._thread = threading.Thread(target=self._run, name="poll", daemon=True)

    def start(self) -> None:
        self._thread.start()

    async def stop(self, seconds: float) -> None:
        """Gives up the partitions, through the listener, and leaves the group."""
        self._is_stopping = True
        await asyncio.to_thread(self._thread.join, seconds)

    def check_polling(self) -> None:
        if time.monotonic() - self._polled_at > 2 * max(_REBALANCE_SECONDS, self._settings.session_seconds):
            # After the whole process was paused, the poll thread only needs a moment.
            self._loop.call_later(_REQUEST_SECONDS, self._end_unless_polled_since, self._polled_at)

    def troubles(self) -> list[str]:
        is_between_rounds = not self._buffers and time.monotonic() < self._assigned_at + _SECOND_ROUND_SECONDS
        if not self._is_member or is_between_rounds:
            return [": ".join(filter(None, ("joining the consumer group", self._last_error)))]
        with self._lock:
            failing = [(partition, buffer.trouble) for partition, buffer in self._buffers.items() if buffer.trouble]
        return [f"{topic}, partition {number}: {trouble}" for (topic, number), trouble in failing]

    def want(self, partition: Partition, offset: int) -> None:
        with self._lock:
            if buffer := self._buffers.get(partition):
                buffer.want(offset)
                self._hand_over(partition, buffer)

    async def committed(self, partition: Partition) -> int:
        """The group's offset, or 0 if it has none."""
        answers = await asyncio.to_thread(self._client.committed, [TopicPartition(*partition)], _REQUEST_SECONDS)
        return offsets_in(answers)[partition]

    async def commit(self, partition: Partition, offset: int, note: str = "") -> None:
        """Succeeds only while the partition is this worker's, so it serves as a fence.

        The broker refuses commits in the middle of a rebalance even for partitions that stay, so those are retried.
        """
        offsets, deadline = [TopicPartition(*partition, offset, note)], time.monotonic() + _REBALANCE_SECONDS
        while partition in self._buffers:
            try:
                (answer,) = await asyncio.to_thread(self._client.commit, offsets=offsets, asynchronous=False)
                if answer.error:
                    raise KafkaException(answer.error)
                return
            except KafkaException as error:
                if error.args[0].code() not in _WHILE_REBALANCING or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_POLL_SECONDS)
        raise KafkaAwayError("the partition is no longer assigned to this worker")

    def _options(self) -> dict[str, Any]:
        session_ms = int(self._settings.session_seconds * 1000)
        return {
            "client.id": member_name(),
            "group.id": self._settings.group,
            "partition.assignment.strategy": "cooperative-sticky",
            "session.timeout.ms": session_ms,
            # Members hear of a rebalance by their heartbeats.
            "heartbeat.interval.ms": min(500, session_ms // 3),
            "max.poll.interval.ms": max(session_ms, _REBALANCE_SECONDS * 1000),
            "enable.auto.offset.store": False,
            # A pause throws away what was fetched ahead.
            "queued.max.messages.kbytes": 2048,
            "topic.metadata.refresh.interval.ms": 30_000,
            "reconnect.backoff.max.ms": 2000,
            "error_cb": self._on_connection_error,
        }

    def _run(self) -> None:
        try:
            self._client.subscribe(self._topics, self._on_assign, self._on_revoke, self._on_lost)
            while not self._is_stopping:
                self._poll()
            self._client.close()
        except BaseException as error:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._listener.end, error)

    def _poll(self) -> None:
        is_busy = self._steer()
        first = self._client.poll(_BUSY_POLL_SECONDS if is_busy else _POLL_SECONDS)
        self._polled_at = time.monotonic()
        if first is None:
            return
        messages = [first, *self._client.consume(_RECORDS_A_POLL, 0)]
        # Errors go by their identity, since comparing one with None raises.
        errors = list(map(Message.error, messages))
        places = zip(map(Message.topic, messages), map(Message.partition, messages), map(id, errors), strict=True)
        start = 0
        with self._lock:
            for (topic, number, _), run in groupby(places):
                end = start + len(list(run))
                self._receive(Partition(topic or "", number or 0), messages[start:end], errors[start])
                start = end
            for partition, buffer in self._buffers.items():
                self._hand_over(partition, buffer)

    def _receive(self, partition: Partition, messages: list[Any], error: Any) -> None:
        buffer = self._buffers.get(partition)
        if buffer is None:
            if error is not None and error.code() != _END_OF_PARTITION:
                self._on_group_error(error)
        elif not buffer.is_in_step:
            return
        elif error is None or error.code() == _END_OF_PARTITION:
            records = messages if error is None else []
            low, high = self._client.get_watermark_offsets(TopicPartition(*partition), cached=True)
            if 0 < buffer.end < low or 0 <= high < buffer.end:
                log.error("%s, partition %d, has lost offset %d, and is read from its start", *partition, buffer.end)
            buffer.extend(records, messages[-1].offset() + bool(records), high)
        else:
            if error.str() != buffer.trouble:
                log.warning("Could not fetch from %s, partition %d: %s", *partition, error.str())
            buffer.trouble, buffer.is_in_step, buffer.retry_at = error.str(), False, time.monotonic() + _RETRY_SECONDS

    def _steer(self) -> bool:
        """Pauses what cannot be read, and sends the rest back to the offset held. Returns whether any is paused."""
        now = time.monotonic()
        with self._lock:
            waiting = {partition: buffer for partition, buffer in self._buffers.items() if not buffer.is_in_step}
            for partition, buffer in waiting.items():
                position = TopicPartition(*partition, buffer.end)
                # librdkafka refuses a seek until it has started the partition, a moment after the assignment.
                with suppress(KafkaException):
                    if not buffer.is_paused:
                        self._client.pause([position])
                        buffer.is_paused = True
                    if buffer.start is not None and not buffer.is_full and now >= buffer.retry_at:
                        self._client.seek(position)
                        self._client.resume([position])
                        buffer.is_in_step, buffer.is_paused = True, False
        return any(buffer.is_full for buffer in waiting.values())

    def _hand_over(self, partition: Partition, buffer: Buffer) -> None:
        if fetch := buffer.take(partition):
            self._loop.call_soon_threadsafe(self._deliver, fetch)

    def _on_assign(self, _: object, theirs: list[Any]) -> None:
        # Nothing is read until a processor names its offset. Never a logical one, such as the end: librdkafka repeats a
        # look-up that a seek overtakes, and then jumps to its answer.
        self._client.incremental_assign([TopicPartition(each.topic, each.partition, 0) for each in theirs])
        partitions = [Partition(each.topic, each.partition) for each in theirs]
        self._reassign(added=partitions)
        self._call(self._listener.assigned(self, partitions))
        self._is_member, self._last_error, self._assigned_at = True, None, time.monotonic()

    def _on_revoke(self, _: object, theirs: list[Any]) -> None:
        partitions = [Partition(each.topic, each.partition) for each in theirs]
        self._call(self._listener.revoked(partitions, are_lost=False))
        self._reassign(removed=partitions)

    def _on_lost(self, _: object, theirs: list[Any]) -> None:
        partitions, self._is_member = [Partition(each.topic, each.partition) for each in theirs], False
        self._reassign(removed=partitions)
        self._call(self._listener.revoked(partitions, are_lost=True))

    def _reassign(self, added: Collection[Partition] = (), removed: Collection[Partition] = ()) -> None:
        with self._lock:
            kept = {partition: buffer for partition, buffer in self._buffers.items() if partition not in removed}
            # librdkafka pauses and resumes every partition around a rebalance, which may move their positions.
            for buffer in kept.values():
                buffer.is_in_step = False
            self._buffers = kept | {partition: Buffer() for partition in added}

    def _call(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _on_group_error(self, error: Any) -> None:
        """librdkafka tries again by itself, so this says why it has to."""
        if error.fatal():
            raise KafkaException(error)
        if error.code() == KafkaError.INVALID_SESSION_TIMEOUT:
            raise UserError(
                f"Kafka refuses `session_seconds` = {self._settings.session_seconds:g}. It must lie between the "
                "broker's group.min.session.timeout.ms and group.max.session.timeout.ms: by default, 6 and 1800."
            )
        text = error.str()
        if error.code() == KafkaError.INCONSISTENT_GROUP_PROTOCOL:
            text = "it has members with another assignor, such as workers of release 0.1.0; stop those first"
        if text != self._last_error:
            log.warning("Trouble with the consumer group %r: %s", self._settings.group, text)
        self._last_error = text

    def _on_connection_error(self, error: Any) -> None:
        log.debug("Kafka: %s", error.str())
        if error.fatal():
            self._loop.call_soon_threadsafe(self._listener.end, KafkaException(error))

    def _end_unless_polled_since(self, moment: float) -> None:
        if self._polled_at == moment:
            self._listener.end(RuntimeError("The Kafka client has stopped answering"))
