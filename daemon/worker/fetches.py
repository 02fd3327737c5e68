"""Whole fetches and our own offsets under Faust. Every private hook of Faust and aiokafka is used here only.

Faust spends two tasks on each event, so an event here is a partition's whole fetch. A partition is fetched
only when its lane asks, from the offset that it names. So at most one fetch a partition is in hand, and
one that Faust drops in a rebalance is simply asked for again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, OffsetAndMetadata, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from ..kafka.clients import client_options
from ..kafka.members import member_name
from ..settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

KAFKA_ERRORS = (KafkaError, TimeoutError, ConnectionError)
_REQUEST_SECONDS = 15


@dataclass(frozen=True)
class Fetch:
    partition: TP
    asked: int
    records: list[ConsumerRecord]
    # The offset to ask for next. It passes transaction markers and aborted records too.
    end: int
    has_more: bool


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
        self._consumer = AIOKafkaConsumer(
            **client_options(self._settings) | {"client_id": member_name()},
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

    def _hand(self, partition: TP, asked: int, records: list[ConsumerRecord]) -> Fetch | None:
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


def whole_fetch_app(settings: Settings, fetcher: Fetcher, folder: str) -> faust.App:
    """An app whose agents get a `Fetch` as each event's `message.value`."""
    # Faust drops an event whose offset is below the last one's, which would undo a rewind.
    event_numbers = count(1)

    class ConsumerThread(driver.AIOKafkaConsumerThread):
        def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> AIOKafkaConsumer:
            return fetcher.open_consumer()

        def verify_event_path(self, now: float, tp: TP) -> None:
            """Faust's watchdog expects acknowledgements, and would log an error for each partition."""

    class Consumer(driver.Consumer):
        def _new_consumer_thread(self) -> ConsumerThread:
            return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

        async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Mapping[TP, list[Any]]:
            fetches = await fetcher.next_fetches(set(active_partitions or ()), timeout / 4)
            return {fetch.partition: [fetch] for fetch in fetches}

        def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
            number, generation = next(event_numbers), self.app.consumer_generation_id
            return ConsumerMessage(*tp, number, 0, 0, None, None, record, None, 0, 0, tp, generation_id=generation)

        async def seek_to_committed(self) -> Mapping[TP, int]:
            return {}

        def highwater(self, tp: TP) -> int:
            return 0

    class Transport(driver.Transport):
        pass

    Transport.Consumer = Consumer

    class App(faust.App):
        class BootStrategy(faust.App.BootStrategy):  # pyright: ignore[reportIncompatibleVariableOverride]
            enable_kafka_producer = False

        def _new_transport(self) -> Transport:
            return Transport(self.conf.broker_consumer, self)

        async def _on_agent_error(self, agent: Any, exc: BaseException) -> None:
            # Faust would restart the agent and go on.
            await self.crash(exc)

    # They would otherwise log under this module's name, and so at quaycast's level.
    App.logger = Consumer.logger = ConsumerThread.logger = driver.logger
    return App(
        settings.group,
        # Only `Fetcher.open_consumer` connects, so this address is never used.
        broker="kafka://127.0.0.1",
        datadir=folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_recovery_delay=0,
        stream_wait_empty=False,
        broker_session_timeout=60,
    )


def add_agent(app: faust.App, name: str, topics: Iterable[str], handle: Callable[[Fetch], None]) -> None:
    async def agent(stream: Any) -> None:
        async for event in stream.noack().events():
            handle(event.message.value)

    topic: Any = app.topic(*topics, acks=False, key_serializer="raw", value_serializer="raw")

    async def undecoded(message: ConsumerMessage, *, propagate: bool = False) -> Any:
        return app.create_event(None, message.value, None, message)

    topic._compile_decode = lambda: undecoded
    app.agent(topic, name=name)(agent)


def on_rebalance(
    app: faust.App,
    revoked: Callable[[], Coroutine[Any, Any, None]],
    assigned: Callable[[set[TP]], Coroutine[Any, Any, None]],
) -> None:
    """The eager protocol revokes every partition, and the group waits until `revoked` returns."""

    async def on_revoked(_: object, partitions: set[TP], **__: object) -> None:
        await revoked()

    async def on_assigned(_: object, partitions: set[TP], **__: object) -> None:
        await assigned(partitions)

    app.on_partitions_revoked.connect(on_revoked)  # pyright: ignore[reportArgumentType]
    app.on_partitions_assigned.connect(on_assigned)  # pyright: ignore[reportArgumentType]
