"""Finds out up to which moment everything sent to the input topics has reached the internal one."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import NamedTuple

from faust.types import TP

from ..errors import UserError
from ..settings import INTERNAL_TOPIC, Settings
from ..web import counters
from .fetches import KAFKA_ERRORS, Fetcher

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5
_SILENCE_SECONDS = 10


class Mark(NamedTuple):
    """A partition that has read to its offset in `ends` has all that was sent before the wall time `at`."""

    at: float
    ends: dict[int, int]


class CatchUp:
    def __init__(self, settings: Settings, fetcher: Fetcher, partitions: int) -> None:
        self.mark: Mark | None = None
        self._fetcher, self._partitions = fetcher, partitions
        self._inputs = list(settings.input_topics())
        self._internal = settings.topic(INTERNAL_TOPIC)
        self._answered_at = -float(_SILENCE_SECONDS)

    @property
    def is_kafka_answering(self) -> bool:
        return time.monotonic() - self._answered_at < _SILENCE_SECONDS

    async def run(self, on_mark: Callable[[], None]) -> None:
        while True:
            try:
                if mark := await self._next_mark():
                    self.mark = mark
                    on_mark()
            except KAFKA_ERRORS as error:
                log.debug("Could not read offsets: %r", error)
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _next_mark(self) -> Mark | None:
        inputs, internal = self._fetcher.partitions(self._inputs), self._fetcher.partitions([self._internal])
        if {partition.topic for partition in inputs} != set(self._inputs) or not internal:
            return None
        if len(internal) > self._partitions:
            raise UserError(f"{self._internal} has gained partitions, which would move sites away from their state.")
        at = time.time()
        ends = await self._fetcher.ends(inputs)
        while await self._lag(ends):
            await asyncio.sleep(_PAUSE_SECONDS / 2)
        return Mark(at, {partition.partition: end for partition, end in (await self._fetcher.ends(internal)).items()})

    async def _lag(self, ends: dict[TP, int]) -> int:
        """Across all workers' intake, by the group's committed offsets."""
        committed = await self._fetcher.committed(partition for partition, end in ends.items() if end)
        self._answered_at = time.monotonic()
        lag = sum(max(0, end - (committed[tp].offset if tp in committed else 0)) for tp, end in ends.items())
        counters.INTAKE_LAG.set(lag)
        return lag
