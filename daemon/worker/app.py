"""The worker: starts its services, follows the group's rebalances, and stops cleanly."""

import asyncio
import gc
import logging
import signal
import sys
import tempfile
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from faust.types import TP

from ...operators.catalogue import import_everything
from ...state.connection import REDIS_ERRORS, Client, check_durability
from ...state.reading import StoredState
from ..inputs.decoders import input_decoders
from ..kafka.clients import KafkaAwayError
from ..kafka.members import remove_crashed_predecessors
from ..kafka.topics import ensure_topics
from ..redis import open_redis, redis_problem
from ..settings import INTERNAL_TOPIC, Settings
from ..web.server import serve_worker
from ..web.statuses import Statuses
from .catch_up import CatchUp
from .faust_app import add_agent, on_rebalance, whole_fetch_app
from .fetches import KAFKA_ERRORS, Fetch, Fetcher
from .intake import Intake
from .lane import Lane
from .owner import Owner
from .publisher import Publisher
from .services import Services
from .shard import Shard
from .trainer import Trainer

log = logging.getLogger(__name__)
T = TypeVar("T")

_RETRY_SECONDS = 2
_MOST_THREADS = 256
# A site gives up the GIL in each array call, and beside a backlog would wait Python's usual 5 ms to get it back.
_SWITCH_SECONDS = 0.0002
# More than a fetch has records, so that they are gone before the collector would take them for long-lived.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# How long a rebalance or a stop waits for the fetches in hand.
_FINISH_SECONDS = 20


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._services: Services | None = None
        self._waiting_for: str | None = "starting"
        self._lanes: dict[TP, tuple[Lane, asyncio.Task[None]]] = {}
        self._parked: dict[int, Shard] = {}
        self._decoders = input_decoders(settings)
        self._ended: asyncio.Future[None]

    def unready(self) -> list[str]:
        """Why the worker is not ready; nothing if it is."""
        if self._waiting_for or self._services is None:
            return [self._waiting_for or "starting"]
        reasons = [] if self._services.catch_up.is_kafka_answering else ["Kafka does not answer"]
        for (topic, number), (lane, _) in self._lanes.items():
            if lane.trouble:
                reasons.append(f"{topic}, partition {number}: {lane.trouble}")
            elif isinstance(lane, Owner) and not (lane.shard and lane.shard.has_caught_up):
                reasons.append(f"{topic}, partition {number}: catching up")
        return reasons

    def statuses(self) -> Iterator[Statuses]:
        """Of the partitions that this worker owns now."""
        for lane, _ in list(self._lanes.values()):
            if isinstance(lane, Owner) and lane.shard and not lane.trouble:
                yield lane.shard.statuses

    @property
    def redis(self) -> Client | None:
        return self._services and self._services.redis

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        self._ended = loop.create_future()
        # A thread for every lane that needs one, so that one partition's backlog never queues another.
        loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
        sys.setswitchinterval(_SWITCH_SECONDS)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._end)
        async with serve_worker(self):
            connecting = asyncio.ensure_future(self._connect())
            await asyncio.wait([connecting, self._ended], return_when=asyncio.FIRST_COMPLETED)
            if not connecting.done():
                connecting.cancel()
                return
            self._services = services = connecting.result()
            try:
                with tempfile.TemporaryDirectory(prefix="quaycast-") as folder:
                    await self._consume(services, folder)
            finally:
                services.trainer.stop()
                with suppress(TimeoutError):
                    await asyncio.wait_for(services.publisher.stop(), _RETRY_SECONDS)
        log.info("Stopped")

    async def _connect(self) -> Services:
        settings = self.settings
        counts = await self._once_there(lambda: ensure_topics(settings))
        partitions = counts[settings.topic(INTERNAL_TOPIC)]

        def checked_redis() -> Client:
            client = open_redis(settings)
            for advice in check_durability(client):
                log.warning(advice)
            StoredState(client, settings.group).partition(0).check_partitions(partitions)
            return client

        redis = await self._once_there(checked_redis)
        while True:
            publisher = Publisher(settings)
            try:
                await publisher.start()
                break
            except KAFKA_ERRORS as error:
                await publisher.stop()
                await self._wait_for(f"Kafka at {settings.kafka} does not answer: {error}")
        await asyncio.to_thread(import_everything)
        # Searching the libraries' own objects for garbage would halt every lane for a fifth of a second.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        await asyncio.to_thread(remove_crashed_predecessors, settings)
        fetcher = Fetcher(settings)
        catch_up, trainer = CatchUp(settings, fetcher, partitions), Trainer(settings.trainer_seconds)
        return Services(settings, partitions, redis, fetcher, publisher, catch_up, trainer)

    async def _once_there(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return await asyncio.to_thread(attempt)
            except KafkaAwayError as error:
                await self._wait_for(str(error))
            except REDIS_ERRORS as error:
                await self._wait_for(redis_problem(self.settings, error))

    async def _wait_for(self, problem: str) -> None:
        if problem != self._waiting_for:
            log.warning("%s Waiting.", problem)
        self._waiting_for = problem
        await asyncio.sleep(_RETRY_SECONDS)

    async def _consume(self, services: Services, folder: str) -> None:
        app = whole_fetch_app(self.settings, services.fetcher, folder)
        add_agent(app, "intake", self._decoders, self._deliver)
        add_agent(app, "sites", [self.settings.topic(INTERNAL_TOPIC)], self._deliver)
        on_rebalance(app, self._revoke, self._assign)
        self._waiting_for = "joining the consumer group"

        async def run_app() -> None:
            await app.start()
            await app.wait_until_stopped()
            if app.crash_reason:
                raise app.crash_reason

        tasks = [self._watched(run_app()), self._watched(services.catch_up.run(self._nudge_owners))]
        try:
            await self._ended
        finally:
            await self._revoke()
            self._waiting_for = "stopping"
            for task in tasks:
                task.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(app.stop(), 3 * _RETRY_SECONDS)

    async def _assign(self, partitions: set[TP]) -> None:
        assert self._services is not None
        await self._revoke()
        if self._ended.done():
            return
        for partition in sorted(partitions):
            if partition.topic in self._decoders:
                lane = Intake(partition, self._decoders[partition.topic], self._services)
            else:
                lane = Owner(partition, self._services, self._parked.get(partition.partition))
            self._lanes[partition] = lane, self._watched(lane.run())
        self._parked, self._waiting_for = {}, None
        owned = sorted(partition.partition for partition in partitions if partition.topic not in self._decoders)
        log.info("Assigned %d input partitions, and the internal partitions %s", len(partitions) - len(owned), owned)

    async def _revoke(self) -> None:
        """Lets each lane finish the fetch in hand. One that cannot is abandoned; fencing makes that safe."""
        lanes, self._lanes, self._waiting_for = self._lanes, {}, "rebalancing"
        for lane, _ in lanes.values():
            lane.stop()
        if lanes:
            await asyncio.wait([task for _, task in lanes.values()], timeout=_FINISH_SECONDS)
        for lane, task in lanes.values():
            if not task.cancel() and isinstance(lane, Owner) and lane.shard:
                self._parked[lane.partition.partition] = lane.shard
        if self._services:
            self._services.fetcher.forget_all()

    def _deliver(self, fetch: Fetch) -> None:
        if fetch.partition in self._lanes:
            self._lanes[fetch.partition][0].deliver(fetch)

    def _nudge_owners(self) -> None:
        for lane, _ in self._lanes.values():
            if isinstance(lane, Owner):
                lane.nudge()

    def _watched(self, work: Coroutine[object, object, None]) -> asyncio.Task[None]:
        """A task whose exception ends the worker."""
        task = asyncio.ensure_future(work)
        task.add_done_callback(lambda _: task.cancelled() or (task.exception() and self._end(task.exception())))
        return task

    def _end(self, error: BaseException | None = None) -> None:
        if self._ended.done():
            return
        if error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)
