"""The Faust application. It runs without its Kafka transport, and each of its events is a partition's whole fetch.

Faust spends two tasks on each event, which for single messages is forty times slower than reading them.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import faust

from .fetches import Fetch


class App(faust.App):
    class BootStrategy(faust.App.BootStrategy):  # pyright: ignore[reportIncompatibleVariableOverride]
        enable_kafka = False

    # It would otherwise log under this module's name, and so at quaycast's level.
    logger = logging.getLogger("faust.app")


class Application:
    """Faust would restart an agent that raises, and skip its event. Here, any exception goes to `on_error`."""

    def __init__(self, name: str, folder: str, on_error: Callable[[BaseException], object]) -> None:
        self._app = App(name, datadir=folder, web_enabled=False, topic_disable_leader=True)
        self._on_error = on_error
        self._channels: list[Any] = []

    def add_agent(self, name: str, partitions: int, handle: Callable[[Fetch], None]) -> Callable[[Fetch], object]:
        """Returns what puts a fetch on the agent's channel, which has room for one from each partition."""
        channel: Any = self._app.channel(maxsize=partitions)
        self._channels.append(channel)

        async def agent(stream: Any) -> None:
            async for fetch in stream:
                try:
                    handle(fetch)
                except Exception as error:
                    self._on_error(error)

        self._app.agent(channel, name=name)(agent)
        return lambda fetch: self._app.add_future(channel.put(fetch))

    def add_timer(self, seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        async def timer() -> None:
            try:
                await work()
            except Exception as error:
                self._on_error(error)

        self._app.timer(seconds, traced=False)(timer)

    async def start(self) -> None:
        await self._app.start()
        self._app.flow_control.resume()

    async def stop(self) -> None:
        await self._app.stop()
