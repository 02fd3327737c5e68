"""The owner of one internal partition: claims it, and takes each step through the one commit."""

import asyncio
import logging
import threading
import time
from collections.abc import Sequence

import msgspec
from faust.types import TP

from ...operators.learning.challenge import Challenge
from ...operators.results import Message
from ...operators.warnings import WarningResult
from ...state.connection import REDIS_ERRORS
from ...state.format import StateError
from ...state.keys import Keys, partition_of
from ...state.lease import Commit, FencedError, Lease
from ..kafka.clients import KafkaAwayError, read_topic
from ..web import counters
from .fetches import KAFKA_ERRORS
from .lane import Lane
from .services import Services
from .shard import Shard
from .trainer import TrainingError

log = logging.getLogger(__name__)


class Owner(Lane):
    passing_errors = (*KAFKA_ERRORS, *REDIS_ERRORS, FencedError, StateError, KafkaAwayError)

    def __init__(self, partition: TP, services: Services, shard: Shard | None) -> None:
        """`shard` is what the worker held before a rebalance. It is used only if Redis still equals it."""
        super().__init__(partition, services.fetcher)
        self.shard = shard
        self._services = services

    async def work(self) -> None:
        lease, shard = await self._claim()
        self.trouble = None
        while not self.is_stopping:
            fetch = await self.next_fetch(shard.fleet.offset)
            if self.is_stopping:
                return
            commit = await asyncio.to_thread(shard.step, fetch, self._services.catch_up.mark, time.time())
            await self._commit(lease, shard, commit)
            if shard.needs_warnings_corrected:
                published = await asyncio.to_thread(self._published_warnings)
                await self._commit(
                    lease, shard, await asyncio.to_thread(shard.correct_warnings, published, time.time())
                )
            if shard.has_work_left:
                self.nudge()
            elif not (fetch and fetch.has_more):
                await self._train_if_due(lease, shard)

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
        # 2. For lag monitors, and so that a successor can tell if Redis has lost this commit.
        await self._fetcher.commit(self.partition, shard.fleet.offset, str(lease.sequence))
        if outbox:
            # 3. The outputs. 4. Strike them off.
            await self._services.publisher.publish(outbox)
            await asyncio.to_thread(lease.strike_outbox)

    async def _claim(self) -> tuple[Lease, Shard]:
        services, number = self._services, self.partition.partition
        # A worker that was paused still believes in its assignment, and must not fence its successor.
        noted = (await self._fetcher.committed([self.partition])).get(self.partition)
        offset, note = noted or (0, "")
        await self._fetcher.commit(self.partition, offset, note or "")
        keys = Keys(services.settings.group, number)
        lease = await asyncio.to_thread(Lease, services.redis, keys, services.partitions)
        if self.shard is None or self.shard.commit_id != lease.last_commit:
            self.shard = None
            self.shard = await asyncio.to_thread(Shard, number, lease, services.settings, time.time())
        shard = self.shard
        shard.commit_id = lease.last_commit
        if note and note.isdigit() and int(note) > lease.sequence:
            log.error(
                "Redis has lost the last %d commits of partition %d. Replaying it from offset %d; "
                "models and live scores since then are gone, and models will be trained again.",
                *(int(note) - lease.sequence, number, shard.fleet.offset),
            )
            shard.note_lost_state()
            await asyncio.to_thread(lease.commit, await asyncio.to_thread(shard.pending, time.time()))
            shard.commit_id = lease.last_commit
        await self._announce(lease, shard, await asyncio.to_thread(lease.outbox))
        return lease, shard

    async def _train_if_due(self, lease: Lease, shard: Shard) -> None:
        turn = self._services.trainer.turn
        if not turn.acquire(blocking=False):
            return
        try:
            if challenge := await asyncio.to_thread(shard.next_challenge, time.time()):
                await self._commit(lease, shard, await asyncio.to_thread(shard.pending, time.time()))
                threading.Thread(target=self._train, args=(shard, challenge), daemon=True).start()
                return
        except BaseException:
            turn.release()
            raise
        turn.release()

    def _train(self, shard: Shard, challenge: Challenge) -> None:
        """The verdict goes to the memory that asked. If the site was lost meanwhile, so is the verdict."""
        trainer = self._services.trainer
        try:
            verdict = trainer.run(challenge)
            counters.CHALLENGES.labels("held" if verdict.winner is None else "won").inc()
            log.info("Challenged %s of site %r: %s", challenge.task, challenge.site, verdict.losses)
            shard.answers.append((challenge, verdict))
        except TrainingError as error:
            counters.CHALLENGES.labels("failed").inc()
            log.error("The challenge for %s of site %r failed: %s", challenge.task, challenge.site, error)
            shard.answers.append((challenge, str(error)))
        finally:
            trainer.turn.release()

    def _published_warnings(self) -> list[WarningResult]:
        """The highest revision of each warning on the topic, for this partition's sites."""
        settings, latest = self._services.settings, {}
        for value in read_topic(settings, settings.topic("warnings")):
            try:
                warning = msgspec.json.decode(value, type=WarningResult)
            except (msgspec.MsgspecError, ValueError):
                continue
            is_mine = partition_of(warning.site or "", self._services.partitions) == self.partition.partition
            if is_mine and warning.revision >= latest.get(warning.key, warning).revision:
                latest[warning.key] = warning
        return list(latest.values())
