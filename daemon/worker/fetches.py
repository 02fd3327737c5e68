"""Whole fetches from our own offsets. aiokafka's private hooks are used here and in `kafka/pacing.py` only.

A partition is fetched only when its lane asks, from the offset that it names. So at most one fetch a
partition is in hand, and one that Faust drops in a rebalance is simply asked for again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, OffsetAndMetadata, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import KafkaError, UnknownMemberIdError
from aiokafka.protocol.group import JoinGroupRequest
from faust.types import TP

from ..kafka.clients import client_options
from ..kafka.envelope import Received
from ..kafka.members import member_name
from ..kafka.pacing import pace_empty_fetches
from ..settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

KAFKA_ERRORS = (KafkaError, TimeoutError, ConnectionError)
_REQUEST_SECONDS = 15


@dataclass(frozen=True)
class Fetch:
    partition: TP
    asked: int
    records: list[Received]
    # The offset to ask for next. It passes transaction markers and aborted records too.
    end: int
    has_more: bool


class _Coordinator(GroupCoordinator):
    """Keeps its member id until a join is refused for it.

    aiokafka gives the id up after any stale commit. The group then waits for a member that will never return.
    """

    def reset_generation(self) -> None:
        member_id = self.member_id
        super().reset_generation()
        self.member_id = member_id

    async def _send_req(self, request: Any) -> Any:
        response: Any = await super()._send_req(request)
        if isinstance(request, JoinGroupRequest) and response.error_code == UnknownMemberIdError.errno:
            self.member_id = JoinGroupRequest.UNKNOWN_MEMBER_ID
        return response


# aiokafka copies each record that it has parsed into a dataclass, which takes longer than decoding its JSON.
PartitionRecords._consumer_record = lambda self, tp, record: record
pace_empty_fetches()


class _Consumer(AIOKafkaConsumer):
    async def start(self) -> None:
        await super().start()
        self._coordinator.__class__ = _Coordinator  # pyright: ignore[reportAttributeAccessIssue, reportOptionalMemberAccess]


class Fetcher:
    """The worker's one consumer, as lanes use it from the main loop. The consumer has a thread of its own."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._wanted: dict[TP, int] = {}
        self._handed_until: dict[TP, int] = {}
        self._has_news = asyncio.Event()
        self._consumer: Any = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def want(self, partition: TP, offset: int) -> None:
        self._tell(self._want, partition, offset)

    def forget_all(self) -> None:
        self._tell(self._forget_all)

    async def position(self, partition: TP) -> int:
        return await self._ask(lambda: self._consumer.position(TopicPartition(*partition)))

    async def commit(self, partition: TP, offset: int, note: str = "") -> None:
        """The broker refuses this unless the partition is still this worker's."""
        await self._ask(lambda: self._consumer.commit({TopicPartition(*partition): OffsetAndMetadata(offset, note)}))

    async def committed(self, partitions: Iterable[TP]) -> dict[TP, OffsetAndMetadata]:
        """The group's offsets, whichever worker reads the partition."""
        found = await self._ask(lambda: self._consumer._coordinator.fetch_committed_offsets(_theirs(partitions)))
        return {TP(*partition): offset for partition, offset in found.items() if offset.offset >= 0}

    async def ends(self, partitions: Iterable[TP]) -> dict[TP, int]:
        found = await self._ask(lambda: self._consumer.end_offsets(_theirs(partitions)))
        return {TP(*partition): offset for partition, offset in found.items()}

    def partitions(self, topics: Iterable[str]) -> list[TP]:
        if self._consumer is None:
            return []
        return [TP(topic, number) for topic in topics for number in self._consumer.partitions_for_topic(topic) or ()]

    def open_consumer(self) -> AIOKafkaConsumer:
        session_ms = int(self._settings.session_seconds * 1000)
        self._loop = asyncio.get_running_loop()
        options = client_options(self._settings)
        options["client_id"] = member_name()
        self._consumer = _Consumer(
            **options,
            group_id=self._settings.group,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],  # pyright: ignore[reportArgumentType]
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            # Other requests to a broker queue behind its waiting fetch.
            fetch_max_wait_ms=100,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
            rebalance_timeout_ms=max(session_ms, 60_000),
            request_timeout_ms=max(session_ms, 60_000) + 5000,
            metadata_max_age_ms=30_000,
        )
        return self._consumer

    async def next_fetches(self, active: set[TP], seconds: float) -> list[Fetch]:
        try:
            return await self._ask(lambda: self._poll(active, seconds))
        except KAFKA_ERRORS as error:
            log.warning("Could not fetch from Kafka: %r", error)
            await asyncio.sleep(seconds)
            return []

    async def _poll(self, active: set[TP], seconds: float) -> list[Fetch]:
        self._has_news.clear()
        assigned = self._consumer.assignment()
        asked = {tp: offset for tp, offset in self._wanted.items() if tp in active and tp in assigned}
        for partition, offset in asked.items():
            if self._handed_until.get(partition) != offset:
                self._consumer.seek(TopicPartition(*partition), offset)
                self._handed_until[partition] = offset
        # Without partitions, `getmany` would take from all of them.
        records = (
            self._consumer.getmany(*_theirs(asked), timeout_ms=seconds * 1000) if asked else asyncio.sleep(seconds)
        )
        fetching, news = asyncio.ensure_future(records), asyncio.ensure_future(self._has_news.wait())
        try:
            await asyncio.wait([fetching, news], timeout=2 * seconds, return_when=asyncio.FIRST_COMPLETED)
            fetched = (fetching.result() if fetching.done() else None) or {}
        finally:
            fetching.cancel()
            news.cancel()
        return [fetch for tp, offset in asked.items() if (fetch := self._hand(tp, offset, fetched.get(tp, [])))]

    def _hand(self, partition: TP, asked: int, records: list[Received]) -> Fetch | None:
        subscriptions = self._consumer._subscription
        if self._wanted.get(partition) != asked or not subscriptions.is_assigned(partition):
            self._handed_until.pop(partition, None)
            return None
        state = subscriptions.subscription.assignment.state_value(partition)
        if not state.has_valid_position or (state.position == asked and not records):
            return None
        del self._wanted[partition]
        self._handed_until[partition] = state.position
        return Fetch(partition, asked, records, state.position, state.position < (state.lso or 0))

    def _want(self, partition: TP, offset: int) -> None:
        if self._wanted.get(partition) != offset:
            self._wanted[partition] = offset
            self._has_news.set()

    def _forget_all(self) -> None:
        self._wanted.clear()
        self._handed_until.clear()
        self._has_news.set()

    def _tell(self, action: Callable[..., None], *arguments: object) -> None:
        if self._loop is not None:
            with suppress(RuntimeError):  # The consumer's loop has closed.
                self._loop.call_soon_threadsafe(action, *arguments)

    async def _ask(self, request: Callable[[], Awaitable[T]]) -> T:
        """Not through Faust's method queue, whose two workers a slow request would block."""
        if self._loop is None:
            raise ConnectionError("the consumer has not started")

        async def run() -> T:
            async with asyncio.timeout(_REQUEST_SECONDS):
                return await request()

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), self._loop))


def _theirs(partitions: Iterable[TP]) -> list[TopicPartition]:
    return [TopicPartition(*partition) for partition in partitions]
