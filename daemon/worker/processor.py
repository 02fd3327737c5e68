"""A processor works through one assigned partition, a fetch at a time."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from confluent_kafka import KafkaException

from ..errors import UserError
from .consumer import Consumer
from .fetches import Fetch, Partition
from .services import Services

log = logging.getLogger(__name__)

KAFKA_ERRORS = (KafkaException, UserError)
_IDLE_SECONDS = 2
_RETRY_SECONDS = 1


class Processor(ABC):
    # Waiting helps with these. Any other exception ends the process, rather than skip a fetch.
    passing_errors: tuple[type[BaseException], ...]

    def __init__(self, partition: Partition, consumer: Consumer, services: Services) -> None:
        self.partition, self._consumer, self._services = partition, consumer, services
        self.assigned_at = time.time()
        # Why the processor is not working, or None while it is.
        self.trouble: str | None = "starting"
        self.is_stopping = False
        self._fetch: Fetch | None = None
        # The offset whose fetch is on its way.
        self._asked: int | None = None
        self._nudged = asyncio.Event()

    @abstractmethod
    async def work(self) -> None:
        """Starts from what is stored, and returns when `is_stopping`."""

    async def run(self) -> None:
        while not self.is_stopping:
            try:
                await self.work()
            except self.passing_errors as error:
                cause = error.args[0].str() if isinstance(error, KafkaException) else str(error)
                trouble = f"{type(error).__name__}: {cause}".removesuffix(": ")
                if trouble != self.trouble and not self.is_stopping:
                    log.warning("Waiting to go on with %s, partition %d: %s", *self.partition, trouble)
                self.trouble = trouble
                self._nudged.clear()
                await self._rest(_RETRY_SECONDS)

    def deliver(self, fetch: Fetch) -> None:
        if fetch.asked == self._asked:
            self._fetch = fetch
            self.nudge()

    def nudge(self) -> None:
        self._nudged.set()

    def stop(self) -> None:
        self.is_stopping = True
        self.nudge()

    async def next_fetch(self, offset: int) -> Fetch | None:
        """The fetch from that offset, or None after a nudge or a short wait."""
        if offset != self._asked:
            self._fetch, self._asked = None, offset
            self._consumer.want(self.partition, offset)
        if self._fetch is None:
            await self._rest(_IDLE_SECONDS)
        fetch, self._fetch = self._fetch, None
        if fetch:
            self._asked = None
        return fetch

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._nudged.wait()
        self._nudged.clear()
