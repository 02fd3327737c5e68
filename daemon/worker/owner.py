"""The owner of one internal partition: claims it, and takes each step through the one commit."""

import asyncio
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from ...operators.core.results import Message
from ...operators.core.warnings import WarningResult
from ...operators.forecasting.selection import Challenge
from ...operators.history.shelf import ShelfError
from ...state.connection import REDIS_ERRORS
from ...state.format import StateError
from ...state.keys import Keys, partition_of
from ...state.lease import Commit, FencedError, Lease
from ..kafka.clients import read_topic
from ..kafka.members import noted_offset
from ..web import counters
from .consumer import Consumer
from .fetches import Partition
from .processor import KAFKA_ERRORS, Processor
from .services import Services
from .shard import Shard
from .site_queue import SiteQueue

log = logging.getLogger(__name__)


class Owner(Processor):
    passing_errors = (*KAFKA_ERRORS, *REDIS_ERRORS, FencedError, ShelfError, StateError)

    def __init__(self, partition: Partition, consumer: Consumer, services: Services) -> None:
        super().__init__(partition, consumer, services)
        self.shard: Shard | None = None
        self._loop = asyncio.get_running_loop()
        # The warnings topic is being read, since the shard had this many losses.
        self._reading: tuple[int, asyncio.Future[list[WarningResult]]] | None = None

    async def work(self) -> None:
        services = self._services
        lease, shard = await self._claim()
        self.trouble = None
        while not self.is_stopping:
            if lease.is_due_to_attend:
                await asyncio.to_thread(lease.attend)
            self._start_training(shard)
            self._correct_warnings(shard)
            fetch = await self.next_fetch(shard.position)
            if self.is_stopping:
                return
            may_train = not services.trainer.turn.locked()
            commit = await asyncio.to_thread(
                shard.step, fetch, services.offset_monitor.snapshot, may_train, time.time()
            )
            await self._commit(lease, shard, commit)
            if shard.has_work_left:
                self.nudge()

    async def _commit(self, lease: Lease, shard: Shard, commit: Commit) -> None:
        """State changes exactly once, and each output arrives at least once."""
        if not commit:
            await asyncio.to_thread(lease.verify)
            shard.commit_id = lease.last_commit
            return
        # 1. State, offsets and outputs, in one fenced write.
        with counters.COMMIT_SECONDS.time():
            await asyncio.to_thread(lease.commit, commit)
        shard.commit_id = lease.last_commit
        await self._announce(lease, shard, commit.outbox)

    async def _announce(self, lease: Lease, shard: Shard, outbox: Sequence[Message]) -> None:
        # 2. The group's fence. It also serves lag monitors, and lets a successor tell if Redis has lost this commit.
        await self._consumer.commit(self.partition, shard.state.offset, str(lease.sequence))
        if outbox:
            # 3. The outputs. 4. Strike them off.
            await self._services.publisher.publish(outbox)
            await asyncio.to_thread(lease.strike_outbox)

    async def _claim(self) -> tuple[Lease, Shard]:
        services, number = self._services, self.partition.number
        # A worker that was paused still believes in its assignment, and must not fence its successor.
        offset, note = await asyncio.to_thread(noted_offset, services.settings, *self.partition)
        await self._consumer.commit(self.partition, offset, note)
        keys = Keys(services.settings.group, number)
        lease = await asyncio.to_thread(Lease, services.redis, keys, services.partitions)
        if self.shard is None or self.shard.commit_id != lease.last_commit:
            self.shard = self._reading = None
            arguments = number, lease, services.settings, services.site_threads, time.time()
            self.shard = await asyncio.to_thread(Shard, *arguments)
            self.shard.wake = self._wake
        shard = self.shard
        shard.commit_id = lease.last_commit
        if note.isdigit() and int(note) > lease.sequence:
            log.error(
                "Redis has lost the last %d commits of partition %d. Replaying it from offset %d; "
                "models and live scores since then are gone, and models will be trained again.",
                *(int(note) - lease.sequence, number, shard.state.offset),
            )
            shard.note_lost_state()
            await asyncio.to_thread(lease.commit, await asyncio.to_thread(shard.pending))
            shard.commit_id = lease.last_commit
        await self._announce(lease, shard, await asyncio.to_thread(lease.outbox))
        return lease, shard

    def _wake(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.nudge)

    def _start_training(self, shard: Shard) -> None:
        while shard.challenges:
            threading.Thread(target=self._train, args=shard.challenges.pop(), daemon=True).start()

    def _train(self, queue: SiteQueue, challenge: Challenge) -> None:
        """The evaluation goes to the memory that asked. If the site was lost meanwhile, so is the evaluation."""
        trainer = self._services.trainer
        try:
            with trainer.turn:
                evaluation = trainer.run(challenge)
            counters.CHALLENGES.labels("held" if evaluation.winner is None else "won").inc()
            log.info("Challenged %s of site %r: %s", challenge.task, challenge.site, evaluation.losses)
            queue.answer = challenge, evaluation
        except Exception as error:  # Without an answer, the site would never be challenged again.
            counters.CHALLENGES.labels("failed").inc()
            log.error("The challenge for %s of site %r failed: %s", challenge.task, challenge.site, error)
            queue.answer = challenge, str(error)
        self._wake()

    def _correct_warnings(self, shard: Shard) -> None:
        """The topic may be long, so it is read beside the steps."""
        if self._reading and self._reading[1].done():
            (losses, reading), self._reading = self._reading, None
            if losses == shard.losses:
                shard.correct_warnings(reading.result(), time.time())
                self.nudge()
        if shard.needs_warnings_corrected and not self._reading:
            self._reading = shard.losses, self._loop.run_in_executor(None, self._published_warnings)
            self._reading[1].add_done_callback(lambda _: self.nudge())

    def _published_warnings(self) -> list[WarningResult]:
        """The highest revision of each warning on the topic, for this partition's sites."""
        settings, latest = self._services.settings, {}
        for value in read_topic(settings, settings.topic("warnings")):
            try:
                warning = msgspec.json.decode(value, type=WarningResult)
            except (msgspec.MsgspecError, ValueError):
                continue
            is_mine = partition_of(warning.site or "", self._services.partitions) == self.partition.number
            if is_mine and warning.revision >= latest.get(warning.key, warning).revision:
                latest[warning.key] = warning
        return list(latest.values())
