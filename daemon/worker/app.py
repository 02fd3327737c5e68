"""The worker: starts its services, joins the group, and stops cleanly."""

import asyncio
import gc
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from ...operators.jobs.catalogue import import_everything
from ...state.connection import REDIS_ERRORS, Client, check_durability
from ...state.reading import StoredState
from ..inputs.decoders import input_decoders
from ..kafka.clients import KafkaAwayError
from ..kafka.members import remove_crashed_predecessors
from ..kafka.topics import ALL_TOPICS, ensure_worker_topics
from ..redis import open_redis, redis_problem
from ..settings import INTERNAL_TOPIC, Settings
from ..web.server import serve_worker
from ..web.statuses import Statuses
from .assignment import Assignment
from .consumer import Consumer
from .faust_app import Application
from .freed_memory import FreedMemory
from .offset_monitor import OffsetMonitor
from .publisher import Publisher
from .services import Services
from .trainer import Trainer

log = logging.getLogger(__name__)
T = TypeVar("T")

_RETRY_SECONDS = 2
_MOST_THREADS = 256
# A site gives up the GIL in each array call, and beside a backlog would wait Python's usual 5 ms to get it back.
_SWITCH_SECONDS = 0.0002
# More than a fetch has records, so that they are gone before the collector would take them for long-lived.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SNAPSHOT_SECONDS = 0.4
_LEAVE_SECONDS = 20
_EXIT_SECONDS = 3


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._services: Services | None = None
        self._waiting_for: str | None = "starting"
        self._assignment: Assignment | None = None
        self._consumers: list[Consumer] = []
        self._decoders = input_decoders(settings)
        self._ended: asyncio.Future[None]

    def unready(self) -> list[str]:
        """Why the worker is not ready; nothing if it is."""
        if self._waiting_for or self._services is None or self._assignment is None:
            return [self._waiting_for or "starting"]
        parts = (self._services.offset_monitor, *self._consumers, self._assignment)
        return list(dict.fromkeys(trouble for part in parts for trouble in part.troubles()))

    def statuses(self) -> Iterator[Statuses]:
        """Of the partitions that this worker owns now."""
        owners = self._assignment.owners() if self._assignment else []
        return (shard.statuses for owner in owners if (shard := owner.shard) and not owner.trouble)

    def lags(self) -> dict[int, int]:
        """Of the same partitions, and also while their owners are stuck."""
        if self._services is None or self._assignment is None:
            return {}
        lags = self._services.offset_monitor.lags
        return {
            number: lags[number] for owner in self._assignment.owners() if (number := owner.partition.number) in lags
        }

    @property
    def redis(self) -> Client | None:
        return self._services and self._services.redis

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        self._ended = loop.create_future()
        # A thread for every processor that needs one, so that one partition's backlog never queues another.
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
                await services.publisher.stop()
                self._exit_soon()
        log.info("Stopped")

    async def _connect(self) -> Services:
        settings = self.settings
        counts = await self._once_there(lambda: ensure_worker_topics(settings))
        partitions = counts[settings.topic(INTERNAL_TOPIC)]
        unused = {settings.topic(name) for name in ALL_TOPICS} - counts.keys()
        self._decoders = {topic: decoder for topic, decoder in self._decoders.items() if topic not in unused}

        def checked_redis() -> Client:
            client = open_redis(settings)
            for advice in check_durability(client):
                log.warning(advice)
            StoredState(client, settings.group).partition(0).check_partitions(partitions)
            return client

        redis = await self._once_there(checked_redis)
        await asyncio.to_thread(import_everything)
        # Searching the libraries' own objects for garbage would halt every processor for a fifth of a second.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        await asyncio.to_thread(remove_crashed_predecessors, settings)
        publisher, offset_monitor = Publisher(settings, self._end, unused), OffsetMonitor(settings, partitions, unused)
        site_threads = ThreadPoolExecutor(_MOST_THREADS, "site")
        trainer = Trainer(settings.trainer_seconds, settings.plugin_limits)
        return Services(settings, partitions, redis, publisher, offset_monitor, trainer, site_threads)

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
        settings, app = self.settings, Application(self.settings.group, folder, self._end)
        self._assignment = assignment = Assignment(services, self._decoders, self._end)
        # The assignor evens out partitions, whatever their topic. With one member, a worker might get all the sites.
        for name, topics in (("intake", list(self._decoders)), ("sites", [settings.topic(INTERNAL_TOPIC)])):
            put = app.add_agent(name, len(topics) * services.partitions, assignment.deliver)
            self._consumers.append(Consumer(settings, topics, assignment, put))

        freed = FreedMemory()

        async def make_snapshot() -> None:
            for consumer in self._consumers:
                consumer.check_polling()
            await services.offset_monitor.look()
            for owner in assignment.owners():
                owner.nudge()
            await asyncio.to_thread(freed.release_after_work)

        app.add_timer(_SNAPSHOT_SECONDS, make_snapshot)
        await app.start()
        for consumer in self._consumers:
            consumer.start()
        self._waiting_for = None
        try:
            await self._ended
        finally:
            self._waiting_for = "stopping"
            await assignment.stop()
            await asyncio.gather(*(consumer.stop(_LEAVE_SECONDS) for consumer in self._consumers))
            with suppress(TimeoutError):
                await asyncio.wait_for(app.stop(), _EXIT_SECONDS)

    def _end(self, error: BaseException | None = None) -> None:
        if self._ended.done():
            return
        if error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)

    def _exit_soon(self) -> None:
        """Python would wait for a site's turn, which may take minutes, and whose outcome nobody will commit."""
        error = self._ended.exception() if self._ended.done() else None

        def leave() -> None:
            if error:
                log.error("Stopped by an error", exc_info=error)
            os._exit(int(error is not None))

        timer = threading.Timer(_EXIT_SECONDS, leave)
        timer.daemon = True
        timer.start()
