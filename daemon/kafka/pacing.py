"""Keeps an idle consumer from spinning against a broker that answers an empty fetch at once."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from aiokafka.consumer.fetcher import Fetcher

_LEAST_SECONDS = 0.025


def pace_empty_fetches() -> None:
    """For every aiokafka consumer in this process, through a private hook. Kafka itself waits longer than this."""
    fetch = Fetcher._proc_fetch_request

    async def paced(self: Fetcher, assignment: Any, node_id: int, request: Any) -> bool:
        began = time.monotonic()
        if not (has_news := await fetch(self, assignment, node_id, request)):
            # aiokafka cancels this task when it stops, and expects it to return.
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(began + _LEAST_SECONDS - time.monotonic())
        return has_news

    Fetcher._proc_fetch_request = paced
