"""Sends messages, and returns only once the broker has them."""

import asyncio
import logging
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Producer

from ...operators.core.results import Message, rejected_message
from ...operators.records.decode import Provenance, Rejection
from ..kafka.clients import MAX_BATCH_BYTES, librdkafka_options
from ..kafka.envelope import Headers
from ..settings import Settings
from ..web import counters

log = logging.getLogger(__name__)

# A processor has this much in flight at a time, so that a large site's results do not queue before all others.
_CHUNK_BYTES, _CHUNK_MESSAGES = 4 * 2**20, 2000
_ANY_PARTITION = -1
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_OPTIONS = {
    "enable.idempotence": True,
    # Java's and release 0.1's choice, so that a key stays on its partition.
    "partitioner": "murmur2_random",
    "message.max.bytes": MAX_BATCH_BYTES,
    "batch.size": 2**18,
    "linger.ms": 2,
    "message.timeout.ms": 30_000,
    "queue.buffering.max.messages": 0,
    "reconnect.backoff.max.ms": 2000,
}


class Outgoing(NamedTuple):
    topic: str
    key: bytes
    value: bytes
    partition: int = _ANY_PARTITION
    headers: Headers | None = None


class Publisher:
    def __init__(
        self, settings: Settings, on_fatal: Callable[[BaseException], object], unused: Collection[str] = ()
    ) -> None:
        self._unused = unused
        self._settings, self._on_fatal, self._loop = settings, on_fatal, asyncio.get_running_loop()
        self._producer: Any = Producer(librdkafka_options(settings) | _OPTIONS | {"error_cb": self._on_error})
        self._is_stopping = False
        self._thread = threading.Thread(target=self._serve_receipts, name="receipts", daemon=True)
        self._thread.start()

    async def stop(self) -> None:
        """What is unsent is either still in an outbox, or still before an uncommitted offset."""
        self._is_stopping = True
        self._producer.purge(blocking=False)
        await asyncio.to_thread(self._thread.join)

    async def send(self, messages: Sequence[Outgoing]) -> list[int]:
        """Returns the positions of those too large for their topic, which no retry would help."""
        too_large = []
        for chunk in _chunks(messages):
            for place, error in (await self._delivered({place: messages[place] for place in chunk})).items():
                if error.code() not in _TOO_LARGE:
                    raise KafkaException(error)
                # The broker refuses a whole batch, so only a message sent alone is known to be the cause.
                if len(messages) == 1 or await self.send([messages[place]]):
                    too_large.append(place)
        return too_large

    async def publish(self, results: Sequence[Message]) -> None:
        results = [result for result in results if self._settings.topic(result.topic) not in self._unused]
        outgoing = [Outgoing(self._settings.topic(topic), key.encode(), value) for topic, key, value in results]
        for topic, key, value in map(results.__getitem__, await self.send(outgoing)):
            reason = f"the result {key} has {len(value):,} bytes, more than the max.message.bytes of its topic"
            log.error("Could not publish: %s", reason)
            if topic != "rejected":
                await self.publish([rejected_message(Rejection(Provenance(0, f"{topic}/{key}", 0, 0), value, reason))])
        counters.count_published(results)

    async def _delivered(self, messages: dict[int, Outgoing]) -> dict[int, Any]:
        """The error of each message that the broker did not take."""
        receipts: dict[int, Any] = {}
        are_all_in = asyncio.Event()

        def on_receipt(place: int, error: Any, _: object) -> None:
            receipts[place] = error
            if len(receipts) == len(messages):
                with suppress(RuntimeError):  # The loop has closed.
                    self._loop.call_soon_threadsafe(are_all_in.set)

        for place, (topic, key, value, partition, headers) in messages.items():
            try:
                self._producer.produce(topic, value, key, partition, partial(on_receipt, place), headers=headers)
            except KafkaException as error:
                on_receipt(place, error.args[0], None)
        await are_all_in.wait()
        return {place: error for place, error in receipts.items() if error is not None}

    def _serve_receipts(self) -> None:
        while not self._is_stopping:
            self._producer.poll(0.2)

    def _on_error(self, error: Any) -> None:
        log.debug("Kafka: %s", error.str())
        if error.fatal():
            self._loop.call_soon_threadsafe(self._on_fatal, KafkaException(error))


def _chunks(messages: Sequence[Outgoing]) -> Iterator[range]:
    start = size = 0
    for end, message in enumerate(messages, 1):
        size += len(message.value)
        if size >= _CHUNK_BYTES or end - start == _CHUNK_MESSAGES or end == len(messages):
            yield range(start, end)
            start, size = end, 0
