"""The worker's processors, which come and go with the group's rebalances."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from ..inputs.decoders import InputDecoder
from .consumer import Consumer
from .fetches import Fetch, Partition
from .intake import Intake
from .owner import Owner
from .processor import Processor
from .services import Services
from .watermarks import NEVER

log = logging.getLogger(__name__)

# How long a rebalance or a stop waits for the fetches in hand.
_FINISH_SECONDS = 5


class Assignment:
    def __init__(
        self, services: Services, decoders: Mapping[str, InputDecoder], end: Callable[[BaseException | None], None]
    ) -> None:
        self._services, self._decoders, self._end = services, decoders, end
        self._processors: dict[Partition, tuple[Processor, asyncio.Task[None]]] = {}
        self._is_stopping = False

    def owners(self) -> list[Owner]:
        return [processor for processor, _ in list(self._processors.values()) if isinstance(processor, Owner)]

    def troubles(self) -> list[str]:
        """Only this worker's own partitions count, so that a new worker can get ready beside one that is stuck."""
        processors = [processor for processor, _ in self._processors.values()]
        intakes = [processor for processor in processors if isinstance(processor, Intake)]
        troubles = []
        for processor in processors:
            is_owner = isinstance(processor, Owner)
            snapshot = (
                processor.shard and processor.shard.passed if is_owner else self._services.offset_monitor.snapshot
            )
            has_caught_up = snapshot and all(
                snapshot.inputs.get(intake.partition, NEVER).complete >= intake.assigned_at
                for intake in (intakes if is_owner else [processor])
            )
            if processor.trouble or not has_caught_up:
                topic, number = processor.partition
                troubles.append(f"{topic}, partition {number}: {processor.trouble or 'catching up'}")
        return troubles

    def deliver(self, fetch: Fetch) -> None:
        if fetch.partition in self._processors:
            self._processors[fetch.partition][0].deliver(fetch)

    async def assigned(self, consumer: Consumer, partitions: list[Partition]) -> None:
        if self._is_stopping or not partitions:
            return
        for partition in partitions:
            if partition.topic in self._decoders:
                processor = Intake(partition, consumer, self._services, self._decoders[partition.topic])
            else:
                processor = Owner(partition, consumer, self._services)
            future = asyncio.ensure_future(processor.run())
            future.add_done_callback(self._end_on_error)
            self._processors[partition] = processor, future
        self._log_assignment()

    async def revoked(self, partitions: list[Partition], are_lost: bool) -> None:
        """Lets each processor finish the fetch in hand. One that cannot is abandoned; fencing makes that safe."""
        leaving = [self._processors.pop(partition) for partition in partitions if partition in self._processors]
        for processor, _ in leaving:
            processor.stop()
        if leaving and not are_lost:
            await asyncio.wait([future for _, future in leaving], timeout=_FINISH_SECONDS)
        for _, future in leaving:
            future.cancel()
        if are_lost:
            log.warning("The group has gone on without this worker, which will join it again")
        if leaving and not self._is_stopping:
            self._log_assignment()

    async def stop(self) -> None:
        self._is_stopping = True
        await self.revoked(list(self._processors), are_lost=False)

    def end(self, error: BaseException | None = None) -> None:
        self._end(error)

    def _end_on_error(self, future: asyncio.Task[None]) -> None:
        if not future.cancelled() and (error := future.exception()):
            self._end(error)

    def _log_assignment(self) -> None:
        owned = sorted(owner.partition.number for owner in self.owners())
        log.info(
            "Assigned %d input partitions, and the internal partitions %s", len(self._processors) - len(owned), owned
        )
