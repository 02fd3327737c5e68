"""A lane is the task that works through one assigned partition, a fetch at a time."""

import asyncio
import logging
from abc import ABC, abstractmethod
from contextlib import suppress

from faust.types import TP

from .fetches import Fetch, Fetcher

log = logging.getLogger(__name__)

_ASK_AGAIN_SECONDS = 2
_RETRY_SECONDS = 1


class Lane(ABC):
    # Waiting helps with these. Any other exception ends the process, rather than skip a fetch.
    passing_errors: tuple[type[BaseException], ...]

    def __init__(self, partition: TP, fetcher: Fetcher) -> None:
        self.partition, self._fetcher = partition, fetcher
        # Why the lane is not working, or None while it is.
        self.trouble: str | None = "starting"
        self.is_stopping = False
        self._fetch: Fetch | None = None
        self._nudged = asyncio.Event()

    @abstractmethod
    async def work(self) -> None:
        """Starts from what is stored, and returns when `is_stopping`."""

    async def run(self) -> None:
        while not self.is_stopping:
            try:
                await self.work()
            except self.passing_errors as error:
                trouble = f"{type(error).__name__}: {error}".removesuffix(": ")
                if trouble != self.trouble and not self.is_stopping:
                    log.warning("Waiting to go on with %s, partition %d: %s", *self.partition, trouble)
                self.trouble = trouble
                await self._rest(_RETRY_SECONDS)

    def deliver(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self.nudge()

    def nudge(self) -> None:
        self._nudged.set()

    def stop(self) -> None:
        self.is_stopping = True
        self.nudge()

    async def next_fetch(self, offset: int) -> Fetch | None:
        """The fetch from that offset, or None after a nudge or a short wait."""
        if self._fetch is None or self._fetch.asked != offset:
            self._fetcher.want(self.partition, offset)
            await self._rest(_ASK_AGAIN_SECONDS)
        fetch, self._fetch = self._fetch, None
        return fetch if fetch and fetch.asked == offset else None

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._nudged.wait()
        self._nudged.clear()
