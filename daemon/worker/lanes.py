"""The worker's lanes, which come and go with the group's rebalances."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from ..inputs.decoders import InputDecoder
from .consumer import Consumer
from .fetches import Fetch, Partition
from .intake import Intake
from .lane import Lane
from .owner import Owner
from .services import Services
from .watermarks import NEVER

log = logging.getLogger(__name__)

# How long a rebalance or a stop waits for the fetches in hand.
_FINISH_SECONDS = 5


class Lanes:
    def __init__(
        self, services: Services, decoders: Mapping[str, InputDecoder], end: Callable[[BaseException | None], None]
    ) -> None:
        self._services, self._decoders, self._end = services, decoders, end
        self._lanes: dict[Partition, tuple[Lane, asyncio.Task[None]]] = {}
        self._is_stopping = False

    def owners(self) -> list[Owner]:
        return [lane for lane, _ in list(self._lanes.values()) if isinstance(lane, Owner)]

    def troubles(self) -> list[str]:
        """Only this worker's own partitions count, so that a new worker can get ready beside one that is stuck."""
        lanes = [lane for lane, _ in self._lanes.values()]
        intakes = [lane for lane in lanes if isinstance(lane, Intake)]
        troubles = []
        for lane in lanes:
            is_owner = isinstance(lane, Owner)
            mark = lane.shard and lane.shard.passed if is_owner else self._services.catch_up.mark
            has_caught_up = mark and all(
                mark.inputs.get(intake.partition, NEVER).complete >= intake.assigned_at
                for intake in (intakes if is_owner else [lane])
            )
            if lane.trouble or not has_caught_up:
                topic, number = lane.partition
                troubles.append(f"{topic}, partition {number}: {lane.trouble or 'catching up'}")
        return troubles

    def deliver(self, fetch: Fetch) -> None:
        if fetch.partition in self._lanes:
            self._lanes[fetch.partition][0].deliver(fetch)

    async def assigned(self, consumer: Consumer, partitions: list[Partition]) -> None:
        if self._is_stopping or not partitions:
            return
        for partition in partitions:
            if partition.topic in self._decoders:
                lane = Intake(partition, consumer, self._services, self._decoders[partition.topic])
            else:
                lane = Owner(partition, consumer, self._services)
            task = asyncio.ensure_future(lane.run())
            task.add_done_callback(self._end_on_error)
            self._lanes[partition] = lane, task
        self._log_assignment()

    async def revoked(self, partitions: list[Partition], are_lost: bool) -> None:
        """Lets each lane finish the fetch in hand. One that cannot is abandoned; fencing makes that safe."""
        leaving = [self._lanes.pop(partition) for partition in partitions if partition in self._lanes]
        for lane, _ in leaving:
            lane.stop()
        if leaving and not are_lost:
            await asyncio.wait([task for _, task in leaving], timeout=_FINISH_SECONDS)
        for _, task in leaving:
            task.cancel()
        if are_lost:
            log.warning("The group has gone on without this worker, which will join it again")
        if leaving and not self._is_stopping:
            self._log_assignment()

    async def stop(self) -> None:
        self._is_stopping = True
        await self.revoked(list(self._lanes), are_lost=False)

    def end(self, error: BaseException | None = None) -> None:
        self._end(error)

    def _end_on_error(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._end(error)

    def _log_assignment(self) -> None:
        owned = sorted(owner.partition.number for owner in self.owners())
        log.info("Assigned %d input partitions, and the internal partitions %s", len(self._lanes) - len(owned), owned)
