"""Sends messages, and returns only once the broker has them."""

import asyncio
import logging
from collections.abc import Sequence
from typing import NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError

from ...operators.records.decode import MAX_MESSAGE_BYTES, Origin, Rejection
from ...operators.results import Message, rejected_message
from ..kafka.clients import client_options
from ..kafka.envelope import Headers
from ..settings import Settings
from ..web import counters

log = logging.getLogger(__name__)


class Outgoing(NamedTuple):
    topic: str
    key: bytes
    value: bytes
    partition: int | None = None
    headers: Headers | None = None


class Publisher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer = AIOKafkaProducer(
            **client_options(settings),
            acks="all",
            max_request_size=MAX_MESSAGE_BYTES + 2**20,
            max_batch_size=2**18,
            request_timeout_ms=15_000,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def send(self, messages: Sequence[Outgoing]) -> list[int]:
        """Returns the positions of those too large for their topic, which no retry would help."""
        receipts = [await self._enqueue(message) for message in messages]
        # Shielded, because aiokafka shares these futures with its sender.
        outcomes = await asyncio.shield(asyncio.gather(*receipts, return_exceptions=True))
        too_large = [place for place, outcome in enumerate(outcomes) if isinstance(outcome, MessageSizeTooLargeError)]
        for outcome in outcomes:
            if isinstance(outcome, BaseException) and not isinstance(outcome, MessageSizeTooLargeError):
                raise outcome
        if len(messages) == 1:
            return too_large
        # The broker refuses a whole batch, so only a message sent alone is known to be the cause.
        return [place for place in too_large if await self.send([messages[place]])]

    async def publish(self, results: Sequence[Message]) -> None:
        outgoing = [Outgoing(self._settings.topic(topic), key.encode(), value) for topic, key, value in results]
        for topic, key, value in map(results.__getitem__, await self.send(outgoing)):
            reason = f"the result {key} has {len(value):,} bytes, more than the max.message.bytes of its topic"
            log.error("Could not publish: %s", reason)
            if topic != "rejected":
                await self.publish([rejected_message(Rejection(Origin(0, f"{topic}/{key}", 0, 0), value, reason))])
        counters.count_published(results)

    async def _enqueue(self, message: Outgoing) -> asyncio.Future[object]:
        topic, key, value, partition, headers = message
        try:
            return await self._producer.send(topic, value, key, partition, headers=headers)
        except MessageSizeTooLargeError as error:
            refusal = asyncio.get_running_loop().create_future()
            refusal.set_exception(error)
            return refusal
