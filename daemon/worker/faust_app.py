"""Faust, with whole fetches as its events. Every private hook of Faust is used here only.

Faust spends two tasks on each event, which for single messages is forty times slower than reading them.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping
from itertools import count
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from ..settings import Settings
from .fetches import Fetch, Fetcher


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
